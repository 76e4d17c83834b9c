// Each test here is a correct program. With a second argument, most become one with a single bug.
#include "../api/api.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, N = 4096, BYTES = N * 4 };

static int wrong;
static volatile cl_int sink;

// On request the program does without this call, as most users and containers must.
__attribute__((constructor)) static void give_up_userfaultfd(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (!getenv("NO_USERFAULTFD")) return;
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
}

static inline cl_int *pages(size_t size) {
    return memset(aligned_alloc(PAGE, size), 0, size);
}

static inline void start_read(cl_mem from, size_t size, void *to, cl_event *event) {
    OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, size, to, 0, NULL, event));
}

static inline void start_write(cl_mem to, size_t size, const void *from) {
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, size, from, NO_EVENTS));
}

static inline void finish_if_right(void) {
    OK(wrong ? clFlush(queue) : clFinish(queue));
}

// Lets the commands so far end, in a way that OpenCL does not count as seeing them end.
static inline void let_run_unseen(void) {
    cl_int *flag = clSVMAlloc(context, RW | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0);
    *flag = 0;
    OK(clEnqueueSVMMemFill(queue, flag, &(cl_int){1}, 4, 4, NO_EVENTS));
    OK(clFlush(queue));
    while (!*(volatile cl_int *)flag) usleep(1000);
    // The block goes with the context: freeing it would take seeing the fill end.
}

static inline void let_run(void) {
    if (wrong) let_run_unseen();
    else OK(clFinish(queue));
}

// Adds 1 to each element that it is launched on.
static inline cl_kernel increment(cl_mem data) {
    cl_kernel k = kernel_of("kernel void k(global int *data) { data[get_global_id(0)]++; }", "");
    ARGS(k, data);
    return k;
}

static inline void launch_part(cl_command_queue q, cl_kernel k, size_t first, size_t count) {
    OK(clEnqueueNDRangeKernel(q, k, 1, &first, &count, NULL, NO_EVENTS));
}
