// Each rule of "What happens before what" in docs/reference/races.md, kept and then broken.
// options: -cl-std=CL2.0

#define GLOBAL CLK_GLOBAL_MEM_FENCE
#define LOCAL CLK_LOCAL_MEM_FENCE
#define STORE(flag, value, order, scope) atomic_store_explicit(&flag, value, memory_order_##order, memory_scope_##scope)
#define AWAIT(flag, value, order, scope) while (atomic_load_explicit(&flag, memory_order_##order, memory_scope_##scope) != value)
#define FENCE(flags, order, scope) atomic_work_item_fence(flags, memory_order_##order, memory_scope_##scope)
// Work-items 0 and 70 are in different wavefronts of the first group, and 100 and 170 in the second.
#define BY(item) if (get_global_id(0) == item)

global int x, row[100];
global atomic_int flag, other_flag;

kernel void release_and_acquire(global int *failed) {
    BY(0) { x = 1; STORE(flag, 1, release, device); }
    BY(100) { AWAIT(flag, 1, acquire, device); CHECK(x == 1); }
}

kernel void only_the_acquiring_lane_is_ordered(global int *failed) {
    BY(0) { x = 1; STORE(flag, 1, release, device); } // error: data-race
    BY(100) AWAIT(flag, 1, acquire, device);
    BY(101) CHECK(x < 2);
}

kernel void only_the_releasing_lane_is_ordered(global int *failed) {
    BY(1) x = 1; // error: data-race
    BY(0) STORE(flag, 1, release, device);
    BY(100) { AWAIT(flag, 1, acquire, device); CHECK(x < 2); }
}

kernel void another_flag(global int *failed) {
    BY(0) { STORE(other_flag, 1, release, device); x = 1; STORE(flag, 1, release, device); } // error: data-race: was not released after
    BY(100) { AWAIT(other_flag, 1, acquire, device); CHECK(x < 2); }
}

kernel void transitive(global int *failed) {
    BY(0) { x = 1; STORE(flag, 1, release, work_group); }
    BY(70) { AWAIT(flag, 1, acquire, work_group); STORE(other_flag, 1, release, device); }
    BY(100) { AWAIT(other_flag, 1, acquire, device); CHECK(x == 1); }
}

kernel void release_sequence(global int *failed) {
    BY(0) { x = 1; STORE(flag, 1, release, device); STORE(flag, 2, relaxed, device); }
    BY(70) { AWAIT(flag, 2, relaxed, device); atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed); }
    BY(100) { AWAIT(flag, 3, acquire, device); CHECK(x == 1); }
}

kernel void broken_release_sequence(global int *failed) {
    BY(0) { x = 1; STORE(flag, 1, release, device); } // error: data-race
    BY(70) { AWAIT(flag, 1, relaxed, device); STORE(flag, 2, relaxed, device); }
    // A poll with acquire order might happen to see the 1, and would then be ordered.
    BY(100) { AWAIT(flag, 2, relaxed, device); AWAIT(flag, 2, acquire, device); CHECK(x < 2); }
}

kernel void fences(global int *failed) {
    BY(0) { x = 1; FENCE(GLOBAL, release, device); STORE(flag, 1, relaxed, device); }
    BY(100) { AWAIT(flag, 1, relaxed, device); FENCE(GLOBAL, acquire, device); CHECK(x == 1); }
}

kernel void swapped_fences(global int *failed) {
    BY(0) { x = 1; FENCE(GLOBAL, acquire, device); STORE(flag, 1, relaxed, device); } // error: data-race: this fence does not release
    BY(100) { AWAIT(flag, 1, relaxed, device); FENCE(GLOBAL, release, device); CHECK(x < 2); }
}

kernel void fence_for_other_memory(global int *failed) {
    BY(0) { x = 1; FENCE(LOCAL, release, device); STORE(flag, 1, relaxed, device); } // error: data-race: this fence covers local memory only
    BY(100) { AWAIT(flag, 1, acquire, device); CHECK(x < 2); }
}

kernel void narrow_fence(global int *failed) {
    BY(0) { x = 1; FENCE(GLOBAL, release, work_group); STORE(flag, 1, relaxed, device); } // error: data-race: this release has work-group scope
    BY(100) { AWAIT(flag, 1, acquire, device); CHECK(x < 2); }
}

kernel void narrow_atomics(global int *failed) {
    atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed, memory_scope_work_group); // error: data-race: narrow-scope
}

kernel void different_scopes_that_include_both(global int *failed) {
    BY(0) { x = 1; STORE(flag, 1, release, device); }
    BY(70) { AWAIT(flag, 1, acquire, work_group); CHECK(x == 1); }
}

kernel void barriers_as_fences(global int *failed) {
    if (get_group_id(0) == 0) row[get_local_id(0)] = 1;
    BY(170) AWAIT(flag, 1, relaxed, device);
    work_group_barrier(GLOBAL, memory_scope_device);
    BY(0) STORE(flag, 1, relaxed, device);
    if (get_group_id(0) == 1) CHECK(row[get_local_id(0)] == 1);
}

kernel void barrier_with_sub_group_scope(global int *failed) {
    BY(0) x = 1; // error: data-race: this has only sub-group scope
    work_group_barrier(GLOBAL, memory_scope_sub_group);
    BY(70) CHECK(x < 2);
}

kernel void fence_for_a_barrier(global int *failed) {
    BY(0) { x = 1; FENCE(GLOBAL, release, work_group); }
    barrier(LOCAL);
    BY(70) CHECK(x == 1);
}

kernel void local_flag_for_global_data(global int *failed) {
    local atomic_int near;
    if (get_local_id(0) == 0) atomic_init(&near, 0);
    barrier(LOCAL);
    BY(0) { x = 1; STORE(near, 1, seq_cst, work_group); row[0] = 1; STORE(near, 2, release, work_group); } // error: data-race: `row[0]`
    BY(70) { AWAIT(near, 2, seq_cst, work_group); CHECK(x == 1 && row[0] < 2); }
}

kernel void one_race_hides_no_other(global int *failed) {
    BY(0) x = 1; // error: data-race
    BY(70) x = 2; // error: data-race
    BY(100) x = 3; // error: data-race
}

void publish(memory_order order, memory_scope scope) {
    int expected = 0;
    atomic_compare_exchange_strong_explicit(&flag, &expected, 1, order, memory_order_relaxed, scope);
}

kernel void order_in_a_parameter(global int *failed) {
    BY(0) { x = 1; publish(memory_order_release, memory_scope_device); }
    BY(100) { AWAIT(flag, 1, acquire, device); CHECK(x == 1); }
}

kernel void order_that_is_computed(global int *failed) {
    BY(0) { x = 1; publish(row[0] ? memory_order_release : memory_order_relaxed, memory_scope_device); } // error: data-race
    BY(100) { AWAIT(flag, 1, acquire, device); CHECK(x < 2); }
}

kernel void initialised_with_no_barrier(global int *failed) {
    local atomic_int count;
    if (get_local_id(0) == 0) atomic_init(&count, 0); // error: data-race
    atomic_fetch_add(&count, 1);
}

// Work-item 170 follows the read of 100, but 172 does not. So its race is with more than a neighbour.
kernel void neighbour_hides_no_other_reader(global int *failed) {
    int i = get_global_id(0);
    if (i == 100 || i == 170) AWAIT(flag, i / 70, acquire, device);
    if (i == 0 || i == 100 || i == 170) CHECK(x < 2);
    if (i == 0 || i == 100) STORE(flag, i / 100 + 1, release, device);
    BY(172) AWAIT(other_flag, 1, acquire, device);
    BY(0) STORE(other_flag, 1, release, device);
    BY(172) x = 1; // error: data-race: work-item 100 reads
}
