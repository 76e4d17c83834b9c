// Two threads and one kernel object. In the wrong twins they take turns by the clock, and never overlap.
#include "twins.h"
#include <semaphore.h>
#include <threads.h>

static cl_kernel shared;
static cl_mem buffers[2];
static void (*before)(long), (*after)(long);

static void set(long t) {
    ARGS(shared, buffers[t]);
}

static void *work(void *t) {
    if (t) usleep(100000);
    if (before) before((long)t);
    set((long)t);
    launch(shared, 64, 64);
    if (after) after((long)t);
    return NULL;
}

static void prepare(void) {
    FOR(t, 2) buffers[t] = ramp(RW, 64);
    shared = increment(buffers[0]);
}

static void in_two_threads(void *(*body)(void *)) {
    pthread_t threads[2];
    prepare();
    FOR(t, 2) REQUIRE(!pthread_create(&threads[t], NULL, body, (void *)(long)t));
    FOR(t, 2) pthread_join(threads[t], NULL);
}

static void guarded(void (*enter)(long), void (*leave)(long)) {
    before = enter, after = leave;
    in_two_threads(work);
}

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static void lock(long t) { pthread_mutex_lock(&mutexes[wrong * t]); }
static void unlock(long t) { pthread_mutex_unlock(&mutexes[wrong * t]); }
static void mutex(void) { guarded(lock, unlock); }

static mtx_t c11;
static void lock_c11(long t) { if (!wrong) mtx_lock(&c11); }
static void unlock_c11(long t) { if (!wrong) mtx_unlock(&c11); }
static void c11_mutex(void) { mtx_init(&c11, mtx_plain), guarded(lock_c11, unlock_c11); }

static sem_t turn;
static void take_turn(long t) { if (t && !wrong) sem_wait(&turn); }
static void give_turn(long t) { sem_post(&turn); }
static void semaphore(void) { sem_init(&turn, 0, 0), guarded(take_turn, give_turn); }

static pthread_barrier_t meeting;
static void meet_first(long t) { if (t || wrong) pthread_barrier_wait(&meeting), usleep(100000 * t); }
static void meet_last(long t) { if (!t && !wrong) pthread_barrier_wait(&meeting); }
static void barrier(void) { pthread_barrier_init(&meeting, NULL, 2), guarded(meet_first, meet_last); }

// The first thread waits, with the mutex unlocked by the wait, until the second has had its turn.
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int has_run;
static void await_second(long t) {
    lock(0);
    while (!t && !has_run) pthread_cond_wait(&changed, &mutexes[0]);
}
static void wake_first(long t) { has_run = 1, pthread_cond_signal(&changed), unlock(0); }
static void condition(void) { guarded(await_second, wake_first); }

static cl_event gate;
static void pass_gate(long t) { if (t && !wrong) OK(clWaitForEvents(1, &gate)); }
static void open_gate(long t) { if (!t) OK(clSetUserEventStatus(gate, CL_COMPLETE)); }
static void user_event(void) {
    gate = clCreateUserEvent(context, NULL);
    guarded(pass_gate, open_gate);
    OK(clReleaseEvent(gate));
}

static void created_and_joined(void) {
    pthread_t thread;
    prepare();
    REQUIRE(!pthread_create(&thread, NULL, work, NULL));
    if (wrong) usleep(100000);
    else pthread_join(thread, NULL);
    work(NULL);
    if (wrong) pthread_join(thread, NULL);
}

static void *free_own_id(void *id) {
    munmap(id, PAGE);
    sem_post(&turn);
    return NULL;
}

static void id_freed_at_once(void) {
    pthread_attr_t detached;
    prepare();
    sem_init(&turn, 0, 0);
    REQUIRE(!pthread_attr_init(&detached) && !pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED));
    FOR(round, 5000) {
        pthread_t *id = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(!pthread_create(id, &detached, free_own_id, id));
        sem_wait(&turn);
    }
}

static void work_in_callback(cl_event event, cl_int reached, void *unused) {
    work(NULL);
    sem_post(&turn);
}

static void callback(void) {
    prepare();
    sem_init(&turn, 0, 0);
    gate = clCreateUserEvent(context, NULL);
    OK(clSetEventCallback(gate, CL_COMPLETE, work_in_callback, NULL));
    work(NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&turn);
    work(NULL);
    OK(clReleaseEvent(gate));
}

// Each call has the lock, but the set and the enqueue do not have it together.
static void *work_in_two_steps(void *t) {
    if (t) usleep(50000);
    pthread_mutex_lock(&mutexes[0]);
    set((long)t);
    if (wrong) pthread_mutex_unlock(&mutexes[0]), pthread_barrier_wait(&meeting), pthread_mutex_lock(&mutexes[0]);
    launch(shared, 64, 64);
    pthread_mutex_unlock(&mutexes[0]);
    return NULL;
}

static void lock_too_short(void) {
    pthread_barrier_init(&meeting, NULL, 2);
    in_two_threads(work_in_two_steps);
}

static cl_command_queue queues[2];

static void *fill_one_buffer(void *thread) {
    long t = (long)thread;
    usleep(100000 * t);
    lock(t);
    OK(clEnqueueFillBuffer(queues[t], buffers[0], &(cl_int){1}, 4, 0, 4, NO_EVENTS));
    OK(clFinish(queues[t]));
    unlock(t);
    return NULL;
}

static void own_queues(void) {
    FOR(t, 2) queues[t] = new_queue();
    in_two_threads(fill_one_buffer);
}

static void *wait_for_ever(void *unused) {
    sem_wait(&turn);
    return NULL;
}

static void cancelled(void) {
    pthread_t thread;
    void *result;
    prepare();
    sem_init(&turn, 0, 0);
    REQUIRE(!pthread_create(&thread, NULL, wait_for_ever, NULL) && !pthread_cancel(thread));
    REQUIRE(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
}

#ifdef _OPENMP
static void openmp(void) {
    prepare();
#pragma omp parallel for num_threads(2)
    for (long t = 0; t < 2; t++) FOR(round, 50) {
        if (wrong) {
            set(t), usleep(500), launch(shared, 64, 64);
            continue;
        }
#pragma omp critical
        set(t), launch(shared, 64, 64);
    }
}
#endif

#ifdef ATOMICS
static _Atomic int is_taken;
static void spin(long t) { while (__atomic_exchange_n(&is_taken, 1, __ATOMIC_ACQUIRE)) continue; }
static void stop_spinning(long t) { is_taken = 0; }
static void own_lock(void) { guarded(spin, stop_spinning); }
#endif

#ifdef ONCE
static pthread_once_t once = PTHREAD_ONCE_INIT;
static void set_first(void) { set(0); }
static void *launch_after_one_set(void *unused) {
    pthread_once(&once, set_first);
    launch(shared, 64, 64);
    return NULL;
}
static void set_once(void) { in_two_threads(launch_after_one_set); }
#endif

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(mutex);
    TEST(c11_mutex);
    TEST(semaphore);
    TEST(barrier);
    TEST(condition);
    TEST(user_event);
    TEST(created_and_joined);
    TEST(callback);
    TEST(lock_too_short);
    TEST(own_queues);
    TEST(cancelled);
    TEST(id_freed_at_once);
#ifdef ONCE
    TEST(set_once);
#endif
#ifdef _OPENMP
    TEST(openmp);
#endif
#ifdef ATOMICS
    TEST(own_lock);
#endif
    return 3;
}
