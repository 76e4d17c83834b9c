// Programs that handle faults, fork or exit while a read is in flight.
#include "twins.h"
#include <signal.h>
#include <sys/wait.h>

static char *lazy;
static volatile int faults;
static struct sigaction displaced;

static void open_page(int signal, siginfo_t *info, void *context) {
    REQUIRE((char *)info->si_addr >= lazy && (char *)info->si_addr < lazy + PAGE);
    faults++;
    mprotect(lazy, PAGE, PROT_READ | PROT_WRITE);
}

static void pass_on(int signal, siginfo_t *info, void *context) {
    displaced.sa_sigaction(signal, info, context);
}

static void install(void (*handler)(int, siginfo_t *, void *)) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, &displaced);
}

static void close_page(void) {
    lazy = mmap(lazy, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (lazy ? MAP_FIXED : 0), -1, 0);
}

static void own_handlers(void) {
    cl_int *result = pages(2 * BYTES);
    cl_mem data = ramp(RW, N);
    install(open_page);
    FOR(i, 2) {
        start_read(data, BYTES, result + i * N, NULL);
        close_page();
        *(volatile char *)lazy = 1;
        if (i == 0) install(pass_on);
    }
    finish_if_right();
    sink = result[N];
    OK(clFinish(queue));
    struct sigaction last;
    sigaction(SIGSEGV, NULL, &last);
    REQUIRE(faults == 2 && last.sa_sigaction == pass_on);
    free(result);
}

// As a garbage collector's write barrier does, the handler opens the destination when the transfer touches it.
static void write_barrier(void) {
    install(open_page);
    close_page();
    start_read(ramp(RW, N), PAGE, lazy, NULL);
    OK(clFinish(queue));
    REQUIRE(faults == 1 && lazy[4] == 1);
}

static void forks(void) {
    cl_int *result = pages(BYTES);
    start_read(ramp(RW, N), BYTES, result, NULL);
    pid_t child = fork();
    if (!child) memset(result, 1, BYTES), _exit(0);
    int ending;
    REQUIRE(waitpid(child, &ending, 0) == child && ending == 0);
    OK(clFinish(queue));
    free(result);
}

static void all_blocked(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    cl_int *result = pages(BYTES);
    start_read(ramp(RW, N), BYTES, result, NULL);
    struct sigaction action;
    REQUIRE(!sigaction(SIGSEGV, NULL, &action) && action.sa_handler == SIG_DFL);
    let_run();
    sink = result[N / 2];
    OK(clFinish(queue));
    free(result);
}

static void crashes(void) {
    start_read(ramp(RW, N), BYTES, pages(BYTES), NULL);
    close_page();
    *(volatile char *)lazy = 1;
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(own_handlers);
    TEST(write_barrier);
    TEST(forks);
    TEST(all_blocked);
    TEST(crashes);
    return 3;
}
