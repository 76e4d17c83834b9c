// The host's members come from -DMEMBERS. The arguments are the kernel's members, its parameter, and a count of elements.
#include "twins.h"
#include <stdbool.h>

typedef struct { MEMBERS } Body;
#ifdef MIRROR
typedef struct { MIRROR } GpuBody;
#else
typedef Body GpuBody;
#endif

int main(int argc, char **argv) {
    static Body own_body;
    static GpuBody bodies[64];
    char source[512];
    sink = sizeof own_body;
    setup();
    sprintf(source, "typedef struct { %s } Body;\nkernel void k(%s) {}", argv[1], argv[2]);
    cl_kernel k = kernel_of(source, "");
    if (argc > 3) {
        cl_mem data = buffer(RO, atoi(argv[3]) * sizeof *bodies, bodies);
        ARGS(k, data);
    } else {
        ARGS(k, bodies[0]);
    }
    launch(k, 1, 1);
    return done();
}
