// options: -cl-std=CL2.0

kernel void legacy_atomics(global int *failed) {
    local int sum, least;
    local uint greatest;
    local ulong wide;
    local float last;
    int id = get_local_id(0);
    if (id == 0) {
        sum = least = greatest = wide = 0;
        last = -1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, id);
    atomic_dec(&sum);
    atomic_min(&least, 50 - id);
    atomic_max(&greatest, 50 - id);
    atom_add(&wide, 1UL << 40);
    float previous = atomic_xchg(&last, 2.5f);
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(sum == 4850 && least == -49 && greatest == UINT_MAX && wide == 100UL << 40);
    CHECK(last == 2.5f && work_group_reduce_add(previous < 0) == 1);
}

kernel void c11_atomics(global int *failed) {
    local atomic_int count;
    local atomic_flag flag;
    if (get_local_id(0) == 0) {
        atomic_init(&count, 0);
        atomic_flag_clear(&flag);
    }
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    int seen = 0;
    while (!atomic_compare_exchange_strong(&count, &seen, seen + 2)) {
    }
    atomic_fetch_sub_explicit(&count, 1, memory_order_relaxed, memory_scope_work_group);
    int winners = work_group_reduce_add(!atomic_flag_test_and_set(&flag));
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(atomic_load_explicit(&count, memory_order_acquire) == 100 && winners == 1);
}

kernel void work_group_functions(global int *failed) {
    int id = get_local_linear_id();
    CHECK(work_group_scan_inclusive_add(1) == id + 1);
    CHECK(work_group_scan_exclusive_max((float)id) == (id ? id - 1 : -INFINITY));
    CHECK(work_group_broadcast(id * 3L, 70) == 210);
    CHECK(work_group_any(id == 99));
    CHECK(!work_group_all(id));
}

kernel void address_spaces(global int *failed) {
    local int shared;
    int own;
    int *pointer = get_local_id(0) % 2 ? (int *)&shared : (int *)&own;
    CHECK(!to_global(pointer) && to_global((int *)failed) == failed);
    CHECK(get_local_id(0) % 2 ? to_local(pointer) == &shared && !to_private(pointer) : to_private(pointer) == &own);
}
