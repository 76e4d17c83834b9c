/* launch
global = 128
local = 64
args.lock = { count = 1, fill = 0 }
*/
kernel void lock_released_after_the_loop(global int *lock) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {} // error: hang: lockstep
    atomic_xchg(lock, 0);
}
