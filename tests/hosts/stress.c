// Uses the driver hard, in the way that its argument names, and checks every result.
#define _DEFAULT_SOURCE
#define TRAP
#include "case.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 1 << 15 };

static cl_kernel adding(int addend) {
    char text[128];
    snprintf(text, sizeof text, "kernel void add(global int *p) { p[get_global_id(0)] += %d; }", addend);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel k = clCreateKernel(program, "add", NULL);
    OK(clReleaseProgram(program));
    return k;
}

// Builds a kernel of its own, launches it `launches` times on a new queue and buffer, and releases all.
static void build_and_run(int addend, size_t items, int launches) {
    cl_command_queue own_queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem data = clCreateBuffer(context, RW, items * sizeof(cl_int), NULL, NULL);
    cl_kernel k = adding(addend);
    cl_int last = 0;
    ARGS(k, data);
    OK(clEnqueueFillBuffer(own_queue, data, &last, sizeof last, 0, items * sizeof last, 0, NULL, NULL));
    FOR(i, launches) {
        OK(clEnqueueNDRangeKernel(own_queue, k, 1, NULL, &items, NULL, 0, NULL, NULL));
        if (i % 100 == 99) OK(clFinish(own_queue));
    }
    OK(clEnqueueReadBuffer(own_queue, data, CL_TRUE, (items - 1) * sizeof last, sizeof last, &last, 0, NULL, NULL));
    VERIFY(last == addend * launches);
    OK(clReleaseKernel(k));
    OK(clReleaseMemObject(data));
    OK(clReleaseCommandQueue(own_queue));
}

static void *work(void *number) {
    FOR(round, 6) build_and_run(10 * (int)(size_t)number + round, ITEMS, 3);
    return NULL;
}

static long resident_kib(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%*d %ld", &pages) == 1 && fclose(file) == 0);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(int argc, char **argv) {
    REQUIRE(argc >= 2);
    setup();
    if (!strcmp(argv[1], "threads")) {
        pthread_t threads[8];
        pthread_attr_t small;
        REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 << 10));
        FOR(i, 8) REQUIRE(!pthread_create(&threads[i], &small, work, (void *)(size_t)i));
        FOR(i, 8) REQUIRE(!pthread_join(threads[i], NULL));
    } else if (!strcmp(argv[1], "fork")) {
        int status;
        build_and_run(1, 16 * ITEMS, 3);
        pid_t child = fork();
        build_and_run(2, 16 * ITEMS, 3);
        if (child != 0) REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    } else {
        // Prints how much memory grows over this many builds, with ten launches each.
        int builds = atoi(argv[1]);
        FOR(i, builds / 2) build_and_run(i, 64, 10);
        long before = resident_kib();
        FOR(i, builds) build_and_run(i, 64, 10);
        printf("%ld KiB\n", resident_kib() - before);
    }
    return done();
}
