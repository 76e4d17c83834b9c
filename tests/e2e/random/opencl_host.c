// opencl_host [reference]: runs the kernels of kernels.cl on the first OpenCL device.
#define TRAP
#include "case.h"
#include "launches.h"

static cl_mem in, other;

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

static void run(const struct launch *launch) {
    size_t items = launch->global[0] * launch->global[1];
    size_t out_bytes = launch->out_words * sizeof(cl_uint);
    cl_uint *words = calloc(1, out_bytes);
    cl_mem out = clCreateBuffer(context, RW, out_bytes, NULL, NULL);
    cl_mem records = clCreateBuffer(context, RW, items * RECORD_BYTES, NULL, NULL);
    cl_mem offers = clCreateBuffer(context, RW, items * TURNS * sizeof(cl_uint), NULL, NULL);
    cl_kernel k = clCreateKernel(owned.program, launch->kernel, NULL);
    ARGS(k, out, records, offers, in, other);
    ARG(k, 5, launch->n);
    ARG(k, 6, launch->wide);
    ARG(k, 7, launch->wide);
    FOR(pass, reference ? TURNS + 1 : 1) {
        OK(clEnqueueWriteBuffer(queue, out, CL_TRUE, 0, out_bytes, words, 0, NULL, NULL));
        OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, launch->global, launch->local, 0, NULL, NULL));
    }
    download(out, out_bytes, words);
    print_words(words, launch->out_words);

    OK(clReleaseKernel(k));
    OK(clReleaseMemObject(out));
    OK(clReleaseMemObject(records));
    OK(clReleaseMemObject(offers));
    free(words);
}

int main(int argc, char **argv) {
    reference = argc > 1;
    setup();
    owned.program = build_file("kernels.cl");
    read_inputs();
    in = buffer(RO, sizeof inputs[0], inputs[0]);
    other = buffer(RO, sizeof inputs[1], inputs[1]);
    for_each_launch(run);
    return done();
}
