// For a driver that is PoCL with some entries of its dispatch table replaced.
#include <CL/cl_icd.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

// `address` is PoCL's clGetExtensionFunctionAddress.
static cl_icd_dispatch *writable_table(void *(*address)(const char *)) {
    cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = address("clIcdGetPlatformIDsKHR");
    cl_platform_id platform;
    list(1, &platform, NULL);
    cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
    uintptr_t inside = (uintptr_t)table % getpagesize();
    mprotect((char *)table - inside, inside + sizeof *table, PROT_READ | PROT_WRITE);
    return table;
}
