// Transfers that just fit the host's memory, or overrun it.
#include "twins.h"
#include <dlfcn.h>
#include <malloc.h>

static void heap(void) {
    cl_int *block = malloc(100), *neighbour = calloc(1, 100);
    download(ramp(RW, N), wrong ? 400 : 60, block + 10);
    REQUIRE(block[24] == 14);
    FOR(i, 25) REQUIRE(neighbour[i] == 0);
    free(block);
    free(neighbour);
}

static void resized(void) {
    char *block = realloc(calloc(1, wrong ? BYTES : 16), BYTES - wrong);
    OK(clEnqueueWriteBuffer(queue, ramp(RW, N), CL_TRUE, 0, BYTES, block, NO_EVENTS));
    free(block);
}

// A library that is loaded with RTLD_DEEPBIND goes straight to the C library's allocator.
static void resized_unseen(void) {
#ifndef __SANITIZE_ADDRESS__
    void *(*direct)(void *, size_t) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "realloc");
    cl_mem data = ramp(RW, N);
    // It grows in place, into the room that it has just given up.
    cl_int *small = realloc(malloc(2 * BYTES), BYTES / 2), *grown = direct(small, BYTES);
    REQUIRE(grown == small);
    download(data, BYTES, grown);
    REQUIRE(grown[N - 1] == N - 1);
    free(grown);
#endif
}

static void usable_size(void) {
    char *block = malloc(1);
    download(ramp(RW, N), malloc_usable_size(block) + wrong, block);
    free(block);
}

static void stack(void) {
    cl_int small[16];
    download(ramp(RW, N), wrong ? 1024 : sizeof small, small);
}

static void variable(void) {
    static cl_int table[16];
    download(ramp(RW, N), sizeof table + wrong, table);
    REQUIRE(table[15] == 15);
}

static void unmapped(void) {
    char *two = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem data = ramp(RW, N);
    munmap(two + PAGE, PAGE);
    download(data, PAGE + wrong, two);
}

static void constant(void) {
    static const cl_int table[4] = {1};
    cl_mem data = ramp(RW, 4);
    if (wrong) download(data, sizeof table, (void *)table);
    else OK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, sizeof table, table, NO_EVENTS));
}

// The last row needs no padding.
static void rectangle(void) {
    char *block = malloc(3 * 64 + 16);
    OK(clEnqueueReadBufferRect(queue, ramp(RW, N), CL_TRUE, XYZ(0, 0, 0), XYZ(0, wrong, 0), XYZ(16, 4, 1), 0, 0, 64, 0, block, NO_EVENTS));
    free(block);
}

static void image(void) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    char *texels = calloc(8 * 8, wrong ? 3 : 4);
    own(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, 8, 8, 0, texels, NULL));
    free(texels);
}

static void adopted(void) {
    cl_int *block = calloc(wrong ? 16 : 64, 4);
    launch(increment(own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64 * 4, block, NULL))), 64, 64);
    OK(clFinish(queue));
    free(block);
}

static void svm(void) {
    char *from = calloc(1, 64), *to = malloc(64 - wrong);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, to, from, 64, NO_EVENTS));
    free(from);
    free(to);
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(heap);
    TEST(resized);
    TEST(resized_unseen);
    TEST(usable_size);
    TEST(stack);
    TEST(variable);
    TEST(unmapped);
    TEST(constant);
    TEST(rectangle);
    TEST(image);
    TEST(adopted);
    TEST(svm);
    return 3;
}
