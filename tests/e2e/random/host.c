// host SOURCE LAUNCHES [reference]: runs generated kernels and prints each one's output on a line.
// A line of LAUNCHES has a kernel's name, its global size and its local size, in two dimensions.
#define TRAP
#include "case.h"

enum { INPUTS = 256, WORDS_PER_ITEM = 5, TURNS = 3 };

// Whether to do without barriers, as prelude.cl explains.
static int reference;

static cl_program build_file(const char *path) {
    static char text[1 << 22];
    FILE *file = fopen(path, "r");
    REQUIRE(file && fread(text, 1, sizeof text, file) < sizeof text);
    fclose(file);
    const char *source = text;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, reference ? "-w -DREFERENCE" : "-w", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fail(__FILE__, __LINE__, text);
    }
    return program;
}

static void run(const char *name, const size_t *global, const size_t *local, cl_mem in) {
    size_t count = global[0] * global[1] * WORDS_PER_ITEM;
    cl_uint *words = calloc(count, sizeof *words), sum = 0, n = 0x5bd1e995u;
    cl_mem out = clCreateBuffer(context, RW, count * sizeof *words, NULL, NULL);
    cl_mem total = clCreateBuffer(context, RW, sizeof sum, NULL, NULL);
    cl_mem offers = clCreateBuffer(context, RW, global[0] * global[1] * TURNS * sizeof *words, NULL, NULL);
    cl_kernel k = clCreateKernel(owned.program, name, NULL);
    ARGS(k, out, total, offers, in, n);
    FOR(pass, reference ? TURNS + 1 : 1) {
        OK(clEnqueueWriteBuffer(queue, out, CL_TRUE, 0, count * sizeof *words, words, 0, NULL, NULL));
        OK(clEnqueueWriteBuffer(queue, total, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, global, local, 0, NULL, NULL));
    }
    download(out, count * sizeof *words, words);
    download(total, sizeof sum, &sum);

    FOR(i, count) printf("%x ", words[i]);
    printf("%x\n", sum);
    fflush(stdout);
    OK(clReleaseKernel(k));
    OK(clReleaseMemObject(out));
    OK(clReleaseMemObject(total));
    OK(clReleaseMemObject(offers));
    free(words);
}

int main(int argc, char **argv) {
    REQUIRE(argc >= 3);
    reference = argc > 3;
    setup();
    owned.program = build_file(argv[1]);
    cl_uint inputs[INPUTS];
    FOR(i, INPUTS) inputs[i] = (i + 1) * 2654435761u >> i % 29;
    cl_mem in = buffer(RO, sizeof inputs, inputs);

    FILE *launches = fopen(argv[2], "r");
    REQUIRE(launches);
    char name[64];
    size_t global[2], local[2];
    while (fscanf(launches, "%63s %zu %zu %zu %zu", name, global, global + 1, local, local + 1) == 5)
        run(name, global, local, in);
    fclose(launches);
    return done();
}
