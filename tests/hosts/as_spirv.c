// Preloaded into a program, this builds each of its sources with clang and hands the driver SPIR-V instead.
// AS_SPIRV holds clang's options, such as "-g -O0".
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { MOST_PROGRAMS = 64, LONGEST = 4096 };

// Each program from source that has been built, with the one from SPIR-V that stands in for it.
static struct {
    cl_program source, twin;
} programs[MOST_PROGRAMS];
static int program_count;

static cl_program twin_of(cl_program program) {
    for (int i = program_count; i--;)
        if (programs[i].source == program) return programs[i].twin;
    return program;
}

static void save_source(cl_program program, const char *path) {
    size_t size;
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *text = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, text, NULL);
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
    free(text);
}

static cl_program load_module(cl_context context, const char *path) {
    FILE *file = fopen(path, "r");
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    rewind(file);
    char *module = malloc(size);
    cl_program program = clCreateProgramWithIL(context, module, fread(module, 1, size, file), NULL);
    fclose(file);
    free(module);
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    char folder[] = "/tmp/as-spirv-XXXXXX", source[64], bitcode[64], module[64], command[LONGEST];
    if (program_count == MOST_PROGRAMS || !mkdtemp(folder)) return CL_OUT_OF_HOST_MEMORY;
    snprintf(source, sizeof source, "%s/k.cl", folder);
    snprintf(bitcode, sizeof bitcode, "%s/k.bc", folder);
    snprintf(module, sizeof module, "%s/k.spv", folder);
    save_source(program, source);
    snprintf(command, sizeof command,
             "export LD_PRELOAD=; clang-15 -c -w -target spir64 -emit-llvm -Xclang -no-opaque-pointers %s %s %s -o %s"
             " && llvm-spirv-15 %s -o %s",
             getenv("AS_SPIRV"), options ? options : "", source, bitcode, bitcode, module);
    cl_int status = CL_BUILD_PROGRAM_FAILURE;
    if (system(command) == 0) {
        cl_context context;
        clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
        cl_program twin = load_module(context, module);
        programs[program_count].source = program;
        programs[program_count++].twin = twin;
        status = NEXT(clBuildProgram)(twin, count, devices, options, notify, data);
    }
    unlink(source), unlink(bitcode), unlink(module), rmdir(folder);
    return status;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
    return NEXT(clCreateKernel)(twin_of(program), name, status);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, size_t size, void *value,
                             size_t *size_out) {
    return NEXT(clGetProgramBuildInfo)(twin_of(program), device, name, size, value, size_out);
}

cl_int clReleaseProgram(cl_program program) {
    for (int i = 0; i < program_count; i++)
        if (programs[i].source == program) {
            NEXT(clReleaseProgram)(programs[i].twin);
            programs[i].source = NULL;
        }
    return NEXT(clReleaseProgram)(program);
}
