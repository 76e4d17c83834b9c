// Memory in flight is watched, and neither the program nor the system may find it any different for that.
#define _GNU_SOURCE
#include "twins.h"
#include <assert.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

static cl_int *arrived(void) {
    cl_int *result = pages(BYTES);
    start_read(ramp(RW, N), BYTES, result, NULL);
    let_run();
    return result;
}

static void check_ramp(const cl_int *values) {
    FOR(i, N) REQUIRE(values[i] == i);
}

static void check_saved(int file) {
    cl_int saved[N];
    lseek(file, 0, SEEK_SET);
    REQUIRE(read(file, saved, BYTES) == BYTES);
    check_ramp(saved);
}

static void saved_by_pwrite(void) {
    int file = fileno(tmpfile());
    REQUIRE(pwrite(file, arrived(), BYTES, 0) == BYTES); // <- saved_by_pwrite
    check_saved(file);
}

static void saved_by_writev(void) {
    int file = fileno(tmpfile());
    REQUIRE(writev(file, &(struct iovec){arrived(), BYTES}, 1) == BYTES);
    check_saved(file);
}

static void saved_by_fwrite(void) {
    FILE *file = tmpfile();
    REQUIRE(fwrite(arrived(), 4, N, file) == N && !fflush(file));
    check_saved(fileno(file));
}

static void sent(void) {
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && send(ends[0], arrived(), BYTES, 0) == BYTES);
    check_saved(ends[1]);
}

static void written_early(void) {
    cl_int *result = arrived();
    result[1025] = -1;
    OK(clFinish(queue));
    FOR(i, N) REQUIRE(result[i] == (i == 1025 ? -1 : i));
}

static void asserts(void) {
    cl_int *result = arrived();
    assert(result[N / 2] == N / 2 + wrong); // <- asserts
}

// The touch is in the C library.
static void compared(void) {
    static volatile size_t size = 8;
    cl_int *result = arrived(), expected[] = {1024, 1025};
    REQUIRE(!memcmp(result + 1024, expected, size)); // <- compared
}

static void large(void) {
    enum { COUNT = 2 << 20, AT = 3 << 19 };
    cl_int *result = aligned_alloc(2 << 20, 4 * COUNT);
    madvise(result, 4 * COUNT, MADV_HUGEPAGE);
    start_read(ramp(RW, COUNT), 4 * COUNT, result, NULL);
    let_run();
    sink = result[AT];
    OK(clFinish(queue));
    FOR(i, COUNT) REQUIRE(result[i] == i);
}

// What the program has put in the destination's place stays there.
static void replaced(void) {
    cl_int *result = arrived();
    REQUIRE(mmap(result, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == result);
    result[0] = 7;
    OK(clFinish(queue));
    FOR(i, N) REQUIRE(result[i] == (i == 0 ? 7 : i < PAGE / 4 ? 0 : i));
}

// The parent's read is in flight as it forks. The child has its own copy, and its own commands are watched.
static void in_a_child(void) {
    cl_int *inherited = pages(BYTES);
    start_read(ramp(RW, N), BYTES, inherited, NULL);
    let_run_unseen();
    pid_t child = fork();
    if (!child) {
        memset(inherited, 1, BYTES);
        sink = arrived()[N / 2];
        _exit(0);
    }
    int ending;
    REQUIRE(waitpid(child, &ending, 0) == child && ending == 0);
    OK(clFinish(queue));
    check_ramp(inherited);
}

// As a daemon does. The numbers then name the program's own files.
static void descriptors_closed(void) {
    int ends[2];
    char byte;
    start_read(ramp(RW, N), BYTES, pages(BYTES), NULL);
    OK(clFinish(queue));
    for (int descriptor = 3; descriptor < 64; descriptor++) close(descriptor);
    REQUIRE(!pipe2(ends, O_NONBLOCK) && write(ends[1], "x", 1) == 1);
    FOR(i, 8) REQUIRE(dup(ends[0]) > 0);
    sink = arrived()[N / 2];
    OK(clFinish(queue));
    REQUIRE(read(ends[0], &byte, 1) == 1);
}

// The rest have no wrong twin.

// The first line and the flags of the mapping that starts at an address.
static void describe(void *start, char text[1024]) {
    char line[512], prefix[32];
    FILE *map = fopen("/proc/self/smaps", "r");
    sprintf(prefix, "%lx-", (unsigned long)start);
    do REQUIRE(fgets(text, 512, map));
    while (strncmp(text, prefix, strlen(prefix)));
    do REQUIRE(fgets(line, sizeof line, map));
    while (strncmp(line, "VmFlags", 7));
    strcat(text, line);
    fclose(map);
}

static void mapping_unchanged(void) {
    char before[1024], after[1024];
    char *block = (char *)mmap(NULL, BYTES + 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    REQUIRE(!mprotect(block, BYTES + 2 * PAGE, PROT_READ | PROT_WRITE) && !madvise(block, BYTES + 2 * PAGE, MADV_DONTDUMP));
    describe(block, before);
    start_read(ramp(RW, N), BYTES, block + PAGE, NULL);
    OK(clFinish(queue));
    describe(block, after);
    REQUIRE(!strcmp(before, after));
    check_ramp((cl_int *)(block + PAGE));
}

// The driver's own test of the pages is no touch.
static void enqueued_twice(void) {
    cl_int *result = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem data = ramp(RW, N);
    FOR(i, 200) start_read(data, BYTES, result, NULL), usleep(i % 20 * 100);
    OK(clFinish(queue));
    check_ramp(result);
}

static void locked(void) {
    cl_mem data = ramp(RW, N);
    FOR(is_early, 2) {
        cl_int *result = pages(BYTES);
        if (is_early) REQUIRE(!mlock(result, BYTES));
        start_read(data, BYTES, result, NULL);
        let_run_unseen();
        if (!is_early) REQUIRE(!mlock(result, BYTES));
        OK(clFinish(queue));
        check_ramp(result);
        REQUIRE(msync(result, BYTES, MS_INVALIDATE) == -1 && errno == EBUSY && !munlock(result, BYTES));
    }
}

static void shared(void) {
    int file = fileno(tmpfile());
    REQUIRE(!ftruncate(file, BYTES));
    start_read(ramp(RW, N), BYTES, mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), NULL);
    OK(clFinish(queue));
    check_saved(file);
}

static cl_int *abandoned;

static __attribute__((destructor)) void check_abandoned(void) {
    if (abandoned) check_ramp(abandoned);
}

// Memory that was never waited for is the program's again once it exits.
static void read_at_exit(void) {
    abandoned = pages(BYTES);
    start_read(ramp(RW, N), BYTES, abandoned, NULL);
    let_run_unseen();
    owned.queues = 0;
    OK(clReleaseCommandQueue(queue));
    done();
    exit(0);
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    if (!strcmp(argv[1], "has_userfaultfd")) return syscall(SYS_userfaultfd, 0) < 0;
    TEST(saved_by_pwrite);
    TEST(saved_by_writev);
    TEST(saved_by_fwrite);
    TEST(sent);
    TEST(written_early);
    TEST(asserts);
    TEST(compared);
    TEST(large);
    TEST(replaced);
    TEST(in_a_child);
    TEST(descriptors_closed);
    TEST(mapping_unchanged);
    TEST(enqueued_twice);
    TEST(locked);
    TEST(shared);
    TEST(read_at_exit);
    return 3;
}
