// many-lines COUNT: a kernel prints the numbers below COUNT, on lines of 1,000 bytes. Then stderr gets the peak memory.
#define TRAP
#include "case.h"
#include <sys/resource.h>

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    setup();
    const char *source = "kernel void k(void) { printf(\"%-999d\\n\", (int)get_global_id(0)); }";
    owned.program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(owned.program, 0, NULL, "", NULL, NULL));
    launch(kernel("k"), atol(argv[1]), 10);
    done();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "peak MiB: %ld\n", usage.ru_maxrss >> 10);
}
