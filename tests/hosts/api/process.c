// Correct programs that depend on the state of their process and threads.
#define _GNU_SOURCE
#include "api.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 1 << 18 };

// Makes the driver start each kind of thread that it has.
static void keep_busy(void) {
    cl_mem data = ramp(RW, ITEMS);
    cl_kernel k = kernel_of("kernel void k(global int *p) { for (int i = 0; i < 99; i++) p[get_global_id(0)] *= 3; }", "");
    cl_int *result = malloc(4 * ITEMS);
    ARGS(k, data);
    FOR(i, 2) launch(k, ITEMS, 64);
    OK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, 4 * ITEMS, result, NO_EVENTS));
    OK(clFinish(queue));
    free(result);
}

static sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static int is_blocked(int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, signal);
}

static void (*callback_body)(void);
static sem_t called;

static void call_body(cl_event event, cl_int reached, void *unused) {
    callback_body();
    sem_post(&called);
}

// Returns the event that sets the callback off.
static cl_event prepare_callback(void (*body)(void)) {
    cl_event gate = clCreateUserEvent(context, NULL);
    callback_body = body;
    sem_init(&called, 0, 0);
    OK(clSetEventCallback(gate, CL_COMPLETE, call_body, NULL));
    return gate;
}

static void await_callback(cl_event gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (sem_wait(&called)) {}
    OK(clReleaseEvent(gate));
}

static void collects_signals(void) {
    keep_busy();
    int signals[] = {SIGUSR1, SIGINT, SIGTERM, SIGALRM, SIGPIPE, SIGRTMIN}, taken;
    FOR(i, 6) {
        sigset_t set = only(signals[i]);
        REQUIRE(!is_blocked(signals[i]) && !pthread_sigmask(SIG_BLOCK, &set, NULL) && !kill(getpid(), signals[i]));
        usleep(20000);
        REQUIRE(!sigwait(&set, &taken) && taken == signals[i]);
    }
    // This waits for every thread to take one of the C library's own signals.
    REQUIRE(!setuid(getuid()));
}

static void signal_and_check_mask(void) {
    REQUIRE(!kill(getpid(), SIGUSR1));
    REQUIRE(is_blocked(SIGUSR1) && !is_blocked(SIGTERM));
}

// What a callback starts inherits its mask, which must be the program's latest.
static void callback_mask(void) {
    cl_event gate = prepare_callback(signal_and_check_mask);
    sigset_t set = only(SIGUSR1);
    int taken;
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    await_callback(gate);
    REQUIRE(!sigwait(&set, &taken));
}

static void waits_for_ever(void) {
    keep_busy();
    cl_event gate = clCreateUserEvent(context, NULL);
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &gate));
    OK(clReleaseEvent(gate));
}

static void waits_for_ever_in_a_child(void) {
    keep_busy();
    int ending;
    pid_t child = fork();
    if (!child) waits_for_ever(), _exit(0);
    REQUIRE(waitpid(child, &ending, 0) == child && ending == 0);
}

static cl_event awaited;
static pthread_t setter;

static void *set_later(void *unused) {
    usleep(700000);
    OK(clSetUserEventStatus(awaited, CL_COMPLETE));
    return NULL;
}

static void start_setter(void) {
    REQUIRE(!pthread_create(&setter, NULL, set_later, NULL));
}

// The thread inherits the name of the driver's, but is the program's.
static void thread_from_a_callback(void) {
    awaited = clCreateUserEvent(context, NULL);
    await_callback(prepare_callback(start_setter));
    OK(clWaitForEvents(1, &awaited));
    REQUIRE(!pthread_join(setter, NULL));
    OK(clReleaseEvent(awaited));
}

static void ends_with_its_last_thread(void) {
    keep_busy();
    done();
    printf("flushed at exit\n");
    pthread_exit(NULL);
}

static void *build_while_cancelled(void *has_returned) {
    pthread_cancel(pthread_self());
    keep_busy();
    *(int *)has_returned = 1;
    pthread_testcancel();
    return NULL;
}

static void cancelled(void) {
    pthread_t thread;
    int has_returned = 0;
    void *result;
    REQUIRE(!pthread_create(&thread, NULL, build_while_cancelled, &has_returned) && !pthread_join(thread, &result));
    REQUIRE(has_returned && result == PTHREAD_CANCELED);
}

// Constants that the compiler folds, values that the kernel computes, and a colour that the driver converts.
static void compute(cl_uint bits[8]) {
    cl_kernel k = kernel_of("constant float folded[] = {FLT_MIN / 4, 1.0f / 3.0f * 0.7f, 1.0f / 0.0f, 0.7f};"
                            "kernel void k(global float *out) {"
                            "    for (int i = 0; i < 4; i++) out[i] = folded[i];"
                            "    out[4] = (float)16777217, out[5] = out[0] * out[3], out[6] = out[2] * 0 < 1;"
                            "}", "");
    cl_mem out = ramp(RW, 7);
    ARGS(k, out);
    launch(k, 1, 1);
    download(out, 7 * 4, bits);
    cl_mem image = clCreateImage2D(context, RW, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, 1, 1, 0, NULL, NULL);
    static const float colour[] = {0.1f, 0.5f, 0.301f, NAN};
    OK(clEnqueueFillImage(queue, image, colour, XYZ(0, 0, 0), XYZ(1, 1, 1), NO_EVENTS));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), XYZ(1, 1, 1), 0, 0, &bits[7], NO_EVENTS));
    OK(clReleaseMemObject(image));
    OK(clReleaseProgram(owned.program));
    owned.program = NULL;
}

static void flush_denormals(void) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

static void float_modes(void) {
    cl_uint bits[4][8];
    FOR(mode, 4) {
        fenv_t before, after;
        fesetenv(FE_DFL_ENV);
        if (mode == 0) flush_denormals();
        if (mode == 1) fesetround(FE_UPWARD);
        if (mode == 2) feenableexcept(FE_ALL_EXCEPT);
        if (mode == 3) feraiseexcept(FE_DIVBYZERO);
        fegetenv(&before);
        errno = EDOM;
        compute(bits[mode]);
        fegetenv(&after);
        REQUIRE(errno == EDOM && !memcmp(&before, &after, sizeof before));
    }
    FOR(mode, 3) REQUIRE(!memcmp(bits[mode], bits[3], sizeof bits[3]));
}

static int rounds_up(void) {
    volatile float one = 1, tiny = 1e-20f;
    return one + tiny > one;
}

static void round_to_nearest(cl_mem memory, void *unused) {
    REQUIRE(rounds_up());
    fesetround(FE_TONEAREST);
}

// A callback on the program's own thread is the program's code like any other.
static void float_mode_in_a_callback(void) {
    cl_mem memory = clCreateBuffer(context, RW, 4, NULL, NULL);
    OK(clSetMemObjectDestructorCallback(memory, round_to_nearest, NULL));
    fesetround(FE_UPWARD);
    OK(clReleaseMemObject(memory));
    REQUIRE(!rounds_up());
}

static void lose_reader(int descriptor) {
    int ends[2];
    REQUIRE(!pipe(ends) && dup2(ends[1], descriptor) == descriptor && !close(ends[0]));
}

// The driver can neither store its finding nor print it.
static void no_room_for_a_finding(void) {
    lose_reader(STDERR_FILENO);
    REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}));
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer(context, RW, 0, NULL, &status));
    keep_busy();
    REQUIRE(!is_blocked(SIGPIPE) && !is_blocked(SIGXFSZ));
    puts("alive");
}

// As in `program | head`.
static void prints_to_nobody(void) {
    cl_kernel k = kernel_of("kernel void k() { printf(\"line\\n\"); }", "");
    cl_event printed;
    lose_reader(STDOUT_FILENO);
    OK(clEnqueueTask(queue, k, 0, NULL, &printed));
    while (event_status(printed) != CL_COMPLETE) usleep(1000);
    OK(clReleaseEvent(printed));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(collects_signals);
    TEST(callback_mask);
    TEST(waits_for_ever);
    TEST(waits_for_ever_in_a_child);
    TEST(thread_from_a_callback);
    TEST(ends_with_its_last_thread);
    TEST(cancelled);
    TEST(float_modes);
    TEST(float_mode_in_a_callback);
    TEST(no_room_for_a_finding);
    TEST(prints_to_nobody);
    return 3;
}
