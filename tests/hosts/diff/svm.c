// Uses each command on SVM. One kernel follows pointers between two blocks, and stores one.
#define TRAP
#include "case2.h"

enum { N = 64 };
typedef struct {
    cl_int *value, *next;
} Link;

int main(void) {
    cl_int host[N];
    setup();
    cl_int *values = clSVMAlloc(context, RW, 2 * sizeof host, 0);
    Link *links = clSVMAlloc(context, RW, N * sizeof *links, 0);
    REQUIRE(values && links);
    FOR(i, N) host[i] = i;
    OK(clEnqueueSVMMemFill(queue, values, &(cl_int){7}, sizeof(cl_int), 2 * sizeof host, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, values, host, sizeof host, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, values + N, values, sizeof host / 2, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, links, N * sizeof *links, 0, NULL, NULL));
    FOR(i, N) links[i] = (Link){&values[N - 1 - i], NULL};
    OK(clEnqueueSVMUnmap(queue, links, 0, NULL, NULL));

    cl_kernel follow = kernel("follow"), negate = kernel("negate");
    OK(clSetKernelArgSVMPointer(follow, 0, links));
    OK(clSetKernelExecInfo(follow, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values));
    launch(follow, N, N);
    OK(clSetKernelArgSVMPointer(negate, 0, values + N));
    launch(negate, N, N);
    cl_mem inside = clCreateBuffer(context, RW | CL_MEM_USE_HOST_PTR, sizeof host, values, NULL);
    ARGS(negate, inside);
    launch(negate, N, N);

    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, values, sizeof host, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, links, N * sizeof *links, 0, NULL, NULL));
    FOR(i, N) REQUIRE(host[i] == -2 * i && links[i].next == &values[N - i]);
    OK(clEnqueueSVMUnmap(queue, links, 0, NULL, NULL));
    OK(clReleaseMemObject(inside));
    OK(clEnqueueSVMFree(queue, 1, (void *[]){links}, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    clSVMFree(context, values);
    return done();
}
