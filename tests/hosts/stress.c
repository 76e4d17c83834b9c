// Uses the driver hard, in the way that its argument names, and checks every result.
#define _DEFAULT_SOURCE
#define TRAP
#include "case.h"
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 1 << 15 };

static cl_kernel kernel_doing(const char *statement) {
    char text[160];
    snprintf(text, sizeof text, "kernel void k(global int *p) { uint i = get_global_id(0); %s; }", statement);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel k = clCreateKernel(program, "k", NULL);
    OK(clReleaseProgram(program));
    return k;
}

static cl_kernel adding(int addend) {
    char statement[32];
    snprintf(statement, sizeof statement, "p[i] += %d", addend);
    return kernel_doing(statement);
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

static void *work_for_ever(void *number) {
    for (;;) work(number);
    return NULL;
}

enum { MAPPED, RESIDENT };

static long memory_kib(int which) {
    long pages[2];
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%ld %ld", &pages[MAPPED], &pages[RESIDENT]) == 2 && fclose(file) == 0);
    return pages[which] * (sysconf(_SC_PAGESIZE) / 1024);
}

static void leave_room(long mib) {
    rlim_t limit = (rlim_t)(memory_kib(MAPPED) + (mib << 10)) << 10;
    REQUIRE(!setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}));
}

// Makes buffers until the host has no room for another, and uses them. A call or a command may fail, and no more.
static void exhaust(long room_mib) {
    enum { BYTES = 32 << 20, MOST = 64 };
    cl_mem buffers[MOST];
    cl_int code = CL_SUCCESS, count = 0;
    // The race check's history of the second would be several times as large as its buffer.
    cl_kernel kernels[] = {adding(1), kernel_doing("((global char *)p)[i * 4099 % (32 << 20)] = i")};
    build_and_run(1, 16 * ITEMS, 1);
    leave_room(room_mib);
    while (count < MOST && (buffers[count] = clCreateBuffer(context, RW, BYTES, NULL, &code))) count++;
    REQUIRE(code == CL_MEM_OBJECT_ALLOCATION_FAILURE && count >= 2);
    clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, 0, BYTES, 0, NULL, NULL);
    FOR(i, 2) {
        ARGS(kernels[i], buffers[1]);
        clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &(size_t){32 * ITEMS}, NULL, 0, NULL, NULL);
        code = clFinish(queue);
        REQUIRE(code == CL_SUCCESS || code == CL_OUT_OF_RESOURCES);
    }
    FOR(i, count) OK(clReleaseMemObject(buffers[i]));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    FOR(i, 2) OK(clReleaseKernel(kernels[i]));
    puts("survived");
}

// Leaves this much room before a long kernel is built, or before it is compiled for its first launch.
static void cramp(const char *step, long room_mib) {
    static char text[32 << 10] = "kernel void k(global float *p) { float x = p[0];";
    FOR(i, 1000) strcat(text, "x = sin(x) + p[(int)x & 3];");
    const char *source = strcat(text, "p[0] = x; }");
    cl_mem data = ramp(RW, 4);
    owned.program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!strcmp(step, "build")) leave_room(room_mib);
    if (clBuildProgram(owned.program, 0, NULL, "", NULL, NULL) == CL_SUCCESS) {
        cl_kernel k = kernel("k");
        ARGS(k, data);
        if (!strcmp(step, "launch")) leave_room(room_mib);
        clEnqueueTask(queue, k, 0, NULL, NULL);
        clFinish(queue);
    }
    puts("survived");
}

static void enqueue_one(cl_kernel k) {
    OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
}

static void quit(int number) {
    (void)number;
    exit(0);
}

// The signal comes while the driver's thread runs the first launch, and this one waits for its turn at the second.
static void exit_in_a_handler(void) {
    cl_kernel k = kernel_doing("uint x = 1; for (int j = 0; j < 20000000; j++) x = x * x + j; *p = x");
    cl_mem data = buffer(RW, sizeof(cl_int), NULL);
    ARGS(k, data);
    signal(SIGALRM, quit);
    FOR(i, 2) enqueue_one(k);
    OK(clFlush(queue));
    usleep(5000);
    ualarm(5000, 0);
    OK(clFinish(queue));
    pause();
}

static void fork_with_commands_enqueued(void) {
    cl_kernel k = kernel_doing("printf(\"launch\\n\")");
    cl_mem data = buffer(RW, sizeof(cl_int), NULL);
    ARGS(k, data);
    FOR(i, 20) enqueue_one(k);
    pid_t child = fork();
    build_and_run(1, 64, 1);
    if (child != 0) REQUIRE(waitpid(child, NULL, 0) == child);
    OK(clReleaseKernel(k));
}

int main(int argc, char **argv) {
    REQUIRE(argc >= 2);
    setup();
    if (!strcmp(argv[1], "threads")) {
        pthread_t threads[8];
        pthread_attr_t small;
        REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 64 << 10));
        FOR(i, 8) REQUIRE(!pthread_create(&threads[i], &small, work, (void *)(size_t)i));
        FOR(i, 8) REQUIRE(!pthread_join(threads[i], NULL));
    } else if (!strcmp(argv[1], "fork")) {
        int status;
        build_and_run(1, 16 * ITEMS, 3);
        pid_t child = fork();
        build_and_run(2, 16 * ITEMS, 3);
        if (child != 0) REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    } else if (!strcmp(argv[1], "fork-early")) {
        fork_with_commands_enqueued();
    } else if (!strcmp(argv[1], "exit-in-handler")) {
        exit_in_a_handler();
    } else if (!strcmp(argv[1], "exit")) {
        pthread_t thread;
        FOR(i, 4) REQUIRE(!pthread_create(&thread, NULL, work_for_ever, (void *)(size_t)i));
        work(NULL);
        exit(0);
    } else if (!strcmp(argv[1], "endless")) {
        work(NULL);
        puts("working");
        fflush(stdout);
        work_for_ever(NULL);
    } else if (!strcmp(argv[1], "exhaust")) {
        exhaust(atol(argv[2]));
    } else if (!strcmp(argv[1], "cramp")) {
        cramp(argv[2], atol(argv[3]));
    } else {
        // Prints how much memory grows over this many builds, with ten launches each.
        int builds = atoi(argv[1]);
        FOR(i, builds / 2) build_and_run(i, 64, 10);
        long before = memory_kib(RESIDENT);
        FOR(i, builds) build_and_run(i, 64, 10);
        printf("%ld KiB\n", memory_kib(RESIDENT) - before);
    }
    return done();
}
