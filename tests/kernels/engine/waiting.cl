// flags: --threads 1
// Waiting for another wavefront, an earlier group or a later one that a card could hold is legal.
kernel void on_a_later_wavefront(global int *failed) {
    volatile local int flag;
    if (get_local_id(0) == 0) flag = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 99) atomic_xchg(&flag, 1);
    if (get_local_id(0) < 3) while (atomic_or(&flag, 0) == 0) {}
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(flag == 1);
}

/* launch
kernel = "on_every_group"
global = 512
local = 64
args.arrived = { count = 1, fill = 0, expect = [8] }
*/
kernel void on_every_group(global int *arrived) {
    if (get_local_id(0) == 0) {
        atomic_inc(arrived);
        while (atomic_or(arrived, 0) < get_num_groups(0)) {}
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}

/* launch
kernel = "lock_released_inside_the_loop"
global = 128
local = 64
args.lock = { count = 1, fill = 0 }
args.total = { count = 1, fill = 0, expect = [128] }
*/
kernel void lock_released_inside_the_loop(global int *lock, global int *total) {
    for (bool done = false; !done;)
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            atomic_inc(total);
            atomic_xchg(lock, 0);
            done = true;
        }
}
