// Moves data in every way that a trace must follow. Each argument names a part to run.
#include "api/api.h"
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void add(cl_mem data, size_t count, cl_int amount) {
    static cl_kernel k;
    if (!k) k = kernel("add");
    ARGS(k, data, amount);
    launch(k, count, 16);
    OK(clFinish(queue));
}

// Element 5 goes 5, 15, 70, 170; then it is filled, and copied to element 21.
static void mapping(void) {
    cl_mem data = ramp(RW, 64);
    add(data, 64, 10);
    cl_int *mapped = clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 16, 32, NO_EVENTS, &status);
    OK(status);
    mapped[1] = 70;
    OK(clEnqueueUnmapMemObject(queue, data, mapped, NO_EVENTS));
    add(data, 64, 100);
    OK(clEnqueueFillBuffer(queue, data, &(cl_int){-1}, 4, 20, 8, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, data, data, 0, 64, 32, NO_EVENTS));
}

static void lent(void) {
    static cl_int host[128], back[128];
    cl_mem data = own(clCreateBuffer(context, RW | CL_MEM_USE_HOST_PTR, sizeof host, host, NULL));
    cl_mem half = own(clCreateSubBuffer(data, RW, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){256, 256}, NULL));
    add(data, 128, 1);
    host[70] = 40;
    add(half, 64, 2);
    REQUIRE(host[70] == 42);
    cl_mem other = buffer(RW, sizeof host, NULL);
    OK(clEnqueueCopyBufferRect(queue, data, other, XYZ(8, 1, 0), XYZ(4, 2, 0), XYZ(16, 3, 1), 64, 0, 32, 0, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(queue, other, CL_TRUE, XYZ(0, 8, 0), XYZ(4, 1, 0), XYZ(8, 2, 1), 32, 0, 16, 0, back, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, other, CL_TRUE, XYZ(4, 2, 0), XYZ(8, 1, 0), XYZ(16, 3, 1), 32, 0, 40, 0, back, NO_EVENTS));
}

static void images(void) {
    cl_uchar texels[8 * 4 * 4];
    FOR(i, sizeof texels) texels[i] = 2 * i;
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_mem from = own(clCreateImage2D(context, RO | CL_MEM_COPY_HOST_PTR, &format, 8, 4, 0, texels, NULL));
    cl_mem to = own(clCreateImage2D(context, WO, &format, 8, 4, 0, NULL, NULL));
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    cl_kernel k = kernel("shade");
    cl_float2 scale = {{1, 0.5f}};
    ARGS(k, from, sampler, to);
    OK(clSetKernelArg(k, 3, 16, NULL));
    ARG(k, 4, scale);
    OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, XYZ(8, 4, 1), XYZ(4, 2, 1), NO_EVENTS));
    OK(clEnqueueFillImage(queue, to, (cl_float[]){1, 0, 0, 1}, XYZ(1, 1, 0), XYZ(2, 2, 1), NO_EVENTS));
    OK(clEnqueueReadImage(queue, to, CL_TRUE, XYZ(1, 0, 0), XYZ(3, 3, 1), 16, 0, texels, NO_EVENTS));
    OK(clReleaseSampler(sampler));
}

static void svm(void) {
    struct Node { struct Node *next; cl_long value; } *nodes[3];
    FOR(i, 3) REQUIRE(nodes[i] = clSVMAlloc(context, RW | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof **nodes, 0));
    FOR(i, 3) *nodes[i] = (struct Node){i < 2 ? nodes[i + 1] : NULL, 1 << i};
    cl_kernel k = kernel("walk");
    OK(clSetKernelArgSVMPointer(k, 0, nodes[0]));
    OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes, nodes));
    FOR(round, 2) {
        launch(k, 1, 1);
        OK(clFinish(queue));
        nodes[2]->value = 100;
    }
    REQUIRE(nodes[0]->value == 109);
    FOR(i, 3) clSVMFree(context, nodes[i]);
}

static void order(void) {
    enum { COUNT = 64 * 200 };
    cl_mem next = ramp(RW, 1), data = ramp(RW, COUNT);
    cl_kernel ticket = kernel("ticket"), chain = kernel("chain");
    ARGS(ticket, next, data);
    ARGS(chain, data);
    launch(ticket, COUNT, 64);
    launch(chain, COUNT, 64);
    static cl_int result[COUNT];
    unsigned hash = 0;
    download(data, sizeof result, result);
    FOR(i, COUNT) hash = 31 * hash + result[i];
    printf("%u\n", hash);
}

static void forks(void) {
    cl_mem data = ramp(RW, 16);
    add(data, 16, 1);
    pid_t child = fork();
    add(data, 16, child ? 20 : 300);
    if (!child) _exit(0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    add(data, 16, 4000);
}

// Host checks protect each mapping's pages until the wait, and the recorder reads the memory around a mapping.
static void neighbours(void) {
    enum { SIZE = 1 << 14 };
    cl_mem data = ramp(RW, SIZE);
    char *mapped[4];
    FOR(i, 4) mapped[i] = clEnqueueMapBuffer(queue, data, CL_FALSE, CL_MAP_WRITE, i * SIZE, SIZE, NO_EVENTS, &status);
    OK(clFinish(queue));
    FOR(i, 4) {
        mapped[i][i] = 9;
        OK(clEnqueueUnmapMemObject(queue, data, mapped[i], NO_EVENTS));
    }
    add(data, SIZE, 1);
}

// A megabyte that does not compress.
static void bulk(void) {
    static cl_int noise[1 << 18];
    FOR(i, 1 << 18) noise[i] = rand();
    add(buffer(RW, sizeof noise, noise), 16, 1);
    puts("survived");
}

static void killed(void) { raise(SIGKILL); }

int main(int argc, char **argv) {
#define PART(name) if (!strcmp(argv[i], #name)) name();
    setup();
    FOR(i, argc) {
        PART(mapping) PART(lent) PART(images) PART(svm) PART(order) PART(forks) PART(neighbours) PART(bulk) PART(killed)
    }
    return done();
}
