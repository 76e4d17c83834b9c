// options: -cl-std=CL2.0

#define MESSAGE(release, scope, acquire, fence)                                             \
    if (get_group_id(0) == 0) atomic_store_explicit(flag, 1, release, scope);               \
    else {                                                                                  \
        while (!atomic_load_explicit(flag, acquire, scope)) {}                              \
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, fence, scope);                         \
        data[1] = data[0];                                                                  \
    }

/* launch
kernel = "both_orders"
global = 2
local = 1
args = { data = { count = 2, expect = 7 }, flag = { values = [0] } }
*/
kernel void both_orders(global int *data, global atomic_int *flag) {
    if (get_group_id(0) == 0) data[0] = 7;
    MESSAGE(memory_order_release, memory_scope_device, memory_order_acquire, memory_order_relaxed)
}

/* launch
kernel = "acquired_by_a_fence"
global = 2
local = 1
args = { data = { count = 2, expect = 7 }, flag = { values = [0] } }
*/
kernel void acquired_by_a_fence(global int *data, global atomic_int *flag) {
    if (get_group_id(0) == 0) data[0] = 7;
    MESSAGE(memory_order_seq_cst, memory_scope_device, memory_order_relaxed, memory_order_acquire)
}

/* launch
kernel = "no_release"
global = 2
local = 1
args = { data = { count = 2 }, flag = { values = [0] } }
*/
kernel void no_release(global int *data, global atomic_int *flag) {
    if (get_group_id(0) == 0) data[0] = 7; // error: data-race
    MESSAGE(memory_order_relaxed, memory_scope_device, memory_order_acquire, memory_order_relaxed)
}

/* launch
kernel = "no_acquire"
global = 2
local = 1
args = { data = { count = 2 }, flag = { values = [0] } }
*/
kernel void no_acquire(global int *data, global atomic_int *flag) {
    if (get_group_id(0) == 0) data[0] = 7; // error: data-race
    MESSAGE(memory_order_release, memory_scope_device, memory_order_relaxed, memory_order_relaxed)
}

/* launch
kernel = "narrow_scope"
global = 2
local = 1
args = { data = { count = 2 }, flag = { values = [0] } }
*/
kernel void narrow_scope(global int *data, global atomic_int *flag) {
    if (get_group_id(0) == 0) data[0] = 7; // error: data-race
    MESSAGE(memory_order_release, memory_scope_work_group, memory_order_acquire, memory_order_relaxed)
}
