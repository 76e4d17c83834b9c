// Building programs, and launching their kernels.
#include "api.h"

static cl_int result_of(cl_kernel k) {
    cl_mem out = ramp(RW, 1);
    cl_int value;
    ARGS(k, out);
    OK(clEnqueueTask(queue, k, NO_EVENTS));
    download(out, sizeof value, &value);
    return value;
}

// The binary outlives the header that it was built with.
static void binaries(void) {
    FILE *header = fopen("answer.h", "w");
    REQUIRE(header && fputs("#define ANSWER (40 + EXTRA)\n", header) >= 0 && !fclose(header));
    cl_program original = from_source("#include \"answer.h\"\nkernel void k(global int *out) { *out = ANSWER; }");
    OK(clBuildProgram(original, 0, NULL, "-I . -DEXTRA=2", NULL, NULL));
    REQUIRE(!remove("answer.h"));
    size_t size;
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    OK(clReleaseProgram(original));
    owned.program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    OK(clBuildProgram(owned.program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(result_of(kernel("k")) == 42);
}

static void linking(void) {
    cl_program header = from_source("int twice(int);"), helper = from_source("int twice(int x) { return 2 * x; }");
    cl_program user = from_source("#include \"twice.h\"\nkernel void k(global int *out) { *out = twice(4); }");
    OK(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    OK(clCompileProgram(user, 0, NULL, NULL, 1, &header, &(const char *){"twice.h"}, NULL, NULL));
    cl_program lacking = clLinkProgram(context, 0, NULL, NULL, 1, &user, NULL, NULL, &status);
    REQUIRE(lacking && status == CL_LINK_PROGRAM_FAILURE);
    cl_program library = clLinkProgram(context, 0, NULL, "-create-library", 1, &helper, NULL, NULL, NULL);
    owned.program = clLinkProgram(context, 0, NULL, NULL, 2, (cl_program[]){user, library}, NULL, NULL, NULL);
    FOR(i, 5) OK(clReleaseProgram(((cl_program[]){header, helper, user, lacking, library})[i]));
    REQUIRE(result_of(kernel("k")) == 8);
}

static void chosen_local_size(void) {
    cl_kernel k = kernel_of("kernel void k(global int *out) { *out = get_local_size(0); }", "");
    cl_mem out = ramp(RW, 1);
    cl_int value;
    ARGS(k, out);
    OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, XYZ(1000, 1, 1), NULL, NO_EVENTS));
    download(out, sizeof value, &value);
    REQUIRE(value == 250);
}

static void argument_info(void) {
    cl_kernel k = kernel_of("kernel void k(const global uint *restrict in) {}", "");
    cl_kernel_arg_type_qualifier qualifiers = -1;
    char type[8];
    OK(clGetKernelArgInfo(k, 0, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, NULL));
    OK(clGetKernelArgInfo(k, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL));
    REQUIRE(qualifiers == (CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT) && !strcmp(type, "uint*"));
}

static void misspelt(void) {
    kernel_of("kernel void k() {} kernel void reduce() {}", "");
    REFUSED(CL_INVALID_KERNEL_NAME, clCreateKernel(owned.program, "redcue", &status));
}

static void svm_pointers(void) {
    cl_kernel k = kernel_of("kernel void k(global ulong *link) { *(global int *)*link = 7; }", "-cl-std=CL2.0");
    cl_int *target = clSVMAlloc(context, RW | CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0);
    cl_int **links = clSVMAlloc(context, RW | CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 0);
    links[1] = target + 1;
    OK(clSetKernelArgSVMPointer(k, 0, links + 1));
    OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, &target));
    OK(clEnqueueTask(queue, k, NO_EVENTS));
    OK(clFinish(queue));
    REQUIRE(target[1] == 7);
    clSVMFree(context, links);
    clSVMFree(context, target);
}

static void printing(void) {
    cl_kernel k = kernel_of("kernel void k() { printf(\"kernel\\n\"); }", "");
    puts("before");
    OK(clEnqueueTask(queue, k, NO_EVENTS));
    OK(clFinish(queue));
    puts("after");
}

// Six faults.
static void bad_launches(void) {
    cl_kernel k = kernel_of("kernel void k(local int *scratch, int n) { scratch[get_local_id(0)] = n; }", "");
    FAILS(CL_INVALID_KERNEL_ARGS, clEnqueueTask(queue, k, NO_EVENTS));
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(k, 1, 8, &(cl_long){1}));
    OK(clSetKernelArg(k, 1, 4, &(cl_int){1}));
    OK(clSetKernelArg(k, 0, 65537, NULL));
    FAILS(CL_OUT_OF_RESOURCES, clEnqueueTask(queue, k, NO_EVENTS));
    OK(clSetKernelArg(k, 0, 65536, NULL));
    FAILS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, k, 1, NULL, XYZ(100, 1, 1), XYZ(64, 1, 1), NO_EVENTS));
    FAILS(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, k, 1, NULL, XYZ(512, 1, 1), XYZ(512, 1, 1), NO_EVENTS));
    FAILS(CL_INVALID_OPERATION, clBuildProgram(owned.program, 0, NULL, "", NULL, NULL));
}

// Like a marker.
static void no_global_size(void) {
    cl_kernel k = kernel_of("kernel void k() { printf(\"ran\"); }", "");
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, NULL, NULL, 0, NULL, &event));
    OK(clWaitForEvents(1, &event));
    OK(clReleaseEvent(event));
}

// One fault. It calls through the dispatch table, as a loader that is newer than the system's does.
static void newer_loader(void) {
    enum { SUGGESTED_LOCAL_WORK_SIZE = 149, FUTURE = 200 };
    typedef cl_int (*Slot)(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *);
    Slot *table = *(Slot **)queue;
    FOR(slot, FUTURE + 100) REQUIRE(table[slot]);
    cl_kernel k = kernel_of("kernel void k(global ulong *n) { if (!get_global_id(0)) *n = get_local_size(0); }", "");
    cl_mem out = ramp(RW, 2);
    size_t global = 1000, suggested[] = {0, 7}, used;
    ARGS(k, out);
    OK(table[SUGGESTED_LOCAL_WORK_SIZE](queue, k, 1, NULL, &global, suggested));
    OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &global, NULL, NO_EVENTS));
    download(out, sizeof used, &used);
    REQUIRE(suggested[0] == used && suggested[1] == 7);
    FAILS(CL_INVALID_OPERATION, table[FUTURE](queue, k, 0, NULL, NULL, NULL));
}

static void never_awaited(void) {
    cl_kernel k = kernel_of("kernel void k(global int *out) { out[1] = 1; }", "");
    cl_mem out = ramp(RW, 1);
    ARGS(k, out);
    OK(clEnqueueTask(queue, k, NO_EVENTS));
    exit(0);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(binaries);
    TEST(linking);
    TEST(chosen_local_size);
    TEST(argument_info);
    TEST(misspelt);
    TEST(svm_pointers);
    TEST(printing);
    TEST(bad_launches);
    TEST(no_global_size);
    TEST(newer_loader);
    TEST(never_awaited);
    return 3;
}
