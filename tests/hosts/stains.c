// Doubles a buffer of which only the head was written, and then does with the result what the argument says.
#include "case.h"
#include <string.h>

enum { HEAD = 40, ALL = 64 };

static void run(const char *name, cl_mem in, cl_mem out, size_t count) {
    cl_kernel k = kernel(name);
    ARGS(k, in, out);
    launch(k, count, count);
}

int main(int count, char **words) {
    REQUIRE(count == 3);
    const char *how = words[1];
    int used = strcmp(words[2], "head") == 0 ? HEAD : ALL;
    size_t bytes = used * sizeof(cl_int);
    cl_int values[ALL] = {0};
    setup();
    cl_mem in = buffer(RW, sizeof values, NULL);
    cl_mem doubled = buffer(RW, sizeof values, NULL);
    cl_mem other = buffer(RW, sizeof values, values);
    clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, HEAD * sizeof(cl_int), values, 0, NULL, NULL);
    run("twice", in, doubled, ALL);

    if (strcmp(how, "read") == 0) {
        download(doubled, bytes, values);
    } else if (strcmp(how, "map") == 0) {
        void *mapped = clEnqueueMapBuffer(queue, doubled, CL_TRUE, CL_MAP_READ, 0, bytes, 0, NULL, NULL, NULL);
        clEnqueueUnmapMemObject(queue, doubled, mapped, 0, NULL, NULL);
    } else if (strcmp(how, "copy") == 0) {
        clEnqueueCopyBuffer(queue, doubled, other, 4, 0, sizeof values - 4, 0, NULL, NULL);
        download(other, bytes - 4, values);
    } else if (strcmp(how, "lend") == 0) {
        static cl_int lent[ALL];
        cl_mem borrower = own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof lent, lent, NULL));
        clEnqueueCopyBuffer(queue, doubled, borrower, 0, 0, bytes, 0, NULL, NULL);
        clFinish(queue);
    } else if (strcmp(how, "another") == 0) {
        cl_mem never = buffer(RW, sizeof values, NULL);
        cl_kernel k = kernel("add");
        ARGS(k, never, doubled, other);
        launch(k, ALL, ALL);
        download(other, bytes, values);
    } else if (strcmp(how, "compute") == 0) {
        run("plus_one", doubled, other, ALL);
        download(other, bytes, values);
    } else if (strcmp(how, "branch") == 0) {
        run("count_positive", doubled, other, used);
    } else if (strcmp(how, "overwrite") == 0) {
        size_t tail = sizeof values - bytes;
        if (tail) clEnqueueWriteBuffer(queue, doubled, CL_TRUE, bytes, tail, values, 0, NULL, NULL);
        download(doubled, sizeof values, values);
    } else if (strcmp(how, "exit") == 0) {
        return clFinish(queue);
    }
    return done();
}
