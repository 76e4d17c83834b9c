// Programs that manage memory while it is in flight, and neither read nor write it. Each call must keep its effect.
#define _GNU_SOURCE
#include "twins.h"
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

// The destination is the middle of a mapping of its own.
enum { WHOLE = BYTES + 2 * PAGE };
static char *mapping;
static cl_int *result;

static void map_destination(void) {
    mapping = (char *)mmap(NULL, WHOLE + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    REQUIRE(!mprotect(mapping, WHOLE, PROT_READ | PROT_WRITE));
    result = (cl_int *)(mapping + PAGE);
}

// The wrong twins read too early, and what they do next must not hide that.
static void put_in_flight(void) {
    if (!mapping) map_destination();
    start_read(ramp(RW, N), BYTES, result, NULL);
    let_run_unseen();
    if (wrong) sink = result[N / 2];
}

static int is_ramp(void) {
    FOR(i, N) if (result[i] != i) return 0;
    return 1;
}

// Only a mapping that is in one piece can grow.
static void finish_and_grow(void) {
    OK(clFinish(queue));
    REQUIRE(is_ramp() && mremap(mapping, WHOLE, 2 * WHOLE, MREMAP_MAYMOVE) != MAP_FAILED);
}

static void check_child(pid_t child) {
    int ending;
    REQUIRE(waitpid(child, &ending, __WALL) == child && ending == 0);
}

static void check_not_inherited(void) {
    pid_t child = fork();
    if (!child) _exit(msync(result, PAGE, MS_ASYNC) == 0);
    check_child(child);
}

// A system call that bypasses the C library, as liburing's do.
static long direct_call(long number, long a, long b, long c, long d) {
#ifdef __x86_64__
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

static long library_call(long number, long a, long b, long c, long d) {
    return syscall(number, a, b, c, d);
}

static void advised(void) {
    put_in_flight();
    REQUIRE(!madvise(mapping, WHOLE, MADV_WIPEONFORK) && !madvise(mapping, WHOLE, MADV_DONTFORK));
    OK(clFinish(queue));
    check_not_inherited();
    finish_and_grow();
}

static void advised_by_number(void) {
    put_in_flight();
    REQUIRE(!syscall(SYS_madvise, mapping, WHOLE, MADV_DONTFORK));
    finish_and_grow();
}

static void advised_beforehand(void) {
    map_destination();
    REQUIRE(!madvise(mapping, WHOLE, MADV_DONTFORK));
    put_in_flight();
    check_not_inherited();
    finish_and_grow();
}

static void advise(int signal) {
    errno = EDOM;
    REQUIRE(!posix_madvise(mapping, WHOLE, POSIX_MADV_RANDOM) && errno == EDOM);
}

static void advised_in_a_handler(void) {
    put_in_flight();
    signal(SIGUSR1, advise);
    raise(SIGUSR1);
    finish_and_grow();
}

static void prefaulted(void) {
    put_in_flight();
    REQUIRE(!mlock(mapping, WHOLE) && !munlock(mapping, WHOLE));
    finish_and_grow();
}

static void locked_on_fault(void) {
    put_in_flight();
    REQUIRE(!mlock2(mapping, WHOLE, MLOCK_ONFAULT));
    finish_and_grow();
}

// Most users may not lock so much.
static void all_prefaulted(void) {
    put_in_flight();
    REQUIRE((!mlockall(MCL_CURRENT) || errno == ENOMEM) && !munlockall());
    finish_and_grow();
}

static void protected(void) {
    put_in_flight();
    REQUIRE(!mprotect(mapping, WHOLE, PROT_NONE));
    OK(clFinish(queue));
    REQUIRE(write(fileno(tmpfile()), result, 1) == -1 && !mprotect(mapping, WHOLE, PROT_READ));
    finish_and_grow();
}

// A container may refuse the call.
static void bound(void) {
    int policy;
    put_in_flight();
    int is_bound = !syscall(SYS_mbind, mapping, WHOLE, MPOL_LOCAL, NULL, 0, 0);
    OK(clFinish(queue));
    if (is_bound) REQUIRE(!syscall(SYS_get_mempolicy, &policy, NULL, 0, result, MPOL_F_ADDR) && policy == MPOL_LOCAL);
    finish_and_grow();
}

// Not every kernel has names for mappings.
static void named(void) {
    put_in_flight();
    REQUIRE(!prctl(PR_SET_VMA, PR_SET_VMA_ANON_NAME, mapping, WHOLE, "results") || errno == EINVAL);
    finish_and_grow();
}

static void grown_in_place(void) {
    put_in_flight();
    REQUIRE(!munmap(mapping + WHOLE, PAGE) && mremap(mapping, WHOLE, WHOLE + PAGE, 0) == mapping);
    finish_and_grow();
}

static void examined(void) {
    unsigned char is_resident[BYTES / PAGE];
    put_in_flight();
    REQUIRE(!mincore(result, BYTES, is_resident) && is_resident[1] & 1 && !msync(mapping, WHOLE, MS_SYNC));
    finish_and_grow();
}

static int gate[2];

static int check_copy(void *unused) {
    char byte;
    _exit(read(gate[0], &byte, 1) != 1 || !is_ramp());
}

// The child looks at its copy once the parent has made another transfer.
static void check_fork(pid_t (*start_child)(void)) {
    REQUIRE(!pipe(gate));
    put_in_flight();
    pid_t child = start_child();
    if (!child) check_copy(NULL);
    OK(clFinish(queue));
    start_read(ramp(RW, N), BYTES, pages(BYTES), NULL);
    REQUIRE(write(gate[1], "x", 1) == 1);
    check_child(child);
}

static pid_t call_clone(void) {
    return clone(check_copy, (char *)pages(16 * PAGE) + 16 * PAGE, 0, NULL);
}

static pid_t call_clone_by_number(void) {
    return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void cloned(void) {
    check_fork(call_clone);
}

static void cloned_by_number(void) {
    check_fork(call_clone_by_number);
}

static void forked_without_handlers(void) {
#if __GLIBC_PREREQ(2, 34)
    check_fork(_Fork);
#else
    cloned();
#endif
}

// Calls about other memory leave the watch in place.
static void others_managed(void) {
    int waiting;
    map_destination();
    start_read(ramp(RW, N), BYTES, result, NULL);
    let_run();
    REQUIRE(!madvise(mapping, PAGE, MADV_DONTDUMP) && !mlock(mapping + PAGE + BYTES, PAGE));
    REQUIRE(!ioctl(fileno(tmpfile()), FIONREAD, &waiting));
    sink = result[N / 2];
}

static void written_afterwards(void) {
    map_destination();
    start_read(ramp(RW, N), BYTES, result, NULL);
    let_run();
    REQUIRE(!madvise(mapping, WHOLE, MADV_DONTDUMP));
    result[N / 2] = -1;
    OK(clFinish(queue));
}

// The rest have no wrong twin.

// The calls meet each moment of the command's life.
static void advised_at_any_time(void) {
    cl_mem data = ramp(RW, N);
    FOR(round, 100) {
        cl_event read;
        map_destination();
        start_read(data, BYTES, result, &read);
        do REQUIRE(!madvise(mapping, WHOLE, MADV_WIPEONFORK) && !mlock(mapping, WHOLE) && !munlock(mapping, WHOLE));
        while (event_status(read) != CL_COMPLETE);
        OK(clReleaseEvent(read));
        finish_and_grow();
    }
}

typedef long SystemCall(long number, long a, long b, long c, long d);

static struct io_uring_params layout;
static int ring;

// Negative where the system refuses io_uring, as Docker does.
static void open_ring(SystemCall *call) {
    ring = call(SYS_io_uring_setup, 1, (long)&layout, 0, 0);
}

// The system must write what the program has put in the registered pages since.
static void register_and_write(SystemCall *call) {
    if (ring >= 0) REQUIRE(!call(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, (long)&(struct iovec){result, BYTES}, 1));
    OK(clFinish(queue));
    REQUIRE(is_ramp());
    if (ring < 0) return;

    int file = fileno(tmpfile());
    char *submissions = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_WRITE_FIXED, .fd = file, .addr = (size_t)result, .len = BYTES};
    *(unsigned *)(submissions + layout.sq_off.tail) = 1;
    cl_int saved;
    result[N / 2] = 42;
    REQUIRE(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    REQUIRE(pread(file, &saved, 4, BYTES / 2) == 4 && saved == 42);
    result[N / 2] = N / 2;
}

static void pinned(void) {
    put_in_flight();
    open_ring(library_call);
    register_and_write(library_call);
    finish_and_grow();
}

static void pinned_directly(void) {
    open_ring(direct_call);
    put_in_flight();
    register_and_write(direct_call);
    finish_and_grow();
}

// Nothing gives the ring away until the pages are pinned.
static void pinned_by_surprise(void) {
    put_in_flight();
    open_ring(direct_call);
    register_and_write(direct_call);
    REQUIRE(!madvise(result, BYTES, MADV_DONTNEED) && result[N / 2] == 0);
}

// A stand-in for a device's registration call: one that this file does not know.
static void offered_to_a_device(void) {
    put_in_flight();
    REQUIRE(ioctl(fileno(tmpfile()), _IOW(0x1b, 1, long), result) == -1);
    REQUIRE(!direct_call(SYS_madvise, (long)mapping, WHOLE, MADV_WIPEONFORK, 0));
    finish_and_grow();
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(advised);
    TEST(advised_by_number);
    TEST(advised_beforehand);
    TEST(advised_in_a_handler);
    TEST(prefaulted);
    TEST(locked_on_fault);
    TEST(all_prefaulted);
    TEST(protected);
    TEST(bound);
    TEST(named);
    TEST(grown_in_place);
    TEST(examined);
    TEST(cloned);
    TEST(cloned_by_number);
    TEST(forked_without_handlers);
    TEST(others_managed);
    TEST(written_afterwards);
    TEST(advised_at_any_time);
    TEST(pinned);
    TEST(pinned_directly);
    TEST(pinned_by_surprise);
    TEST(offered_to_a_device);
    return 3;
}
