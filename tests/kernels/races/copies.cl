/* launch
kernel = "in_and_out"
global = 256
local = 128
args.data = { count = 256, range = {}, expect = { range = { start = 1 } } }
*/
kernel void in_and_out(global int *data) {
    local int tile[128];
    global int *mine = data + 128 * get_group_id(0);
    event_t event = async_work_group_copy(tile, mine, 128, 0);
    wait_group_events(1, &event);
    tile[127 - get_local_id(0)] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy(mine, tile, 128, 0);
    wait_group_events(1, &event);
}

/* launch
kernel = "no_barrier_before_the_copy"
global = 128
local = 128
args.out = { count = 128 }
*/
kernel void no_barrier_before_the_copy(global int *out) {
    local int tile[128];
    tile[get_local_id(0)] = 1; // error: data-race: a copy by work-group 0 reads it
    event_t event = async_work_group_copy(out, tile, 128, 0);
    wait_group_events(1, &event);
}

/* launch
kernel = "groups_copy_to_one_place"
global = 128
local = 64
args.out = { count = 64 }
*/
kernel void groups_copy_to_one_place(global int *out) {
    local int tile[64];
    tile[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t event = async_work_group_copy(out, tile, 64, 0); // error: data-race: `out[0]`
    wait_group_events(1, &event);
}

/* launch
kernel = "filled_by_the_first"
global = 64
local = 64
args.out = { count = 4 }
*/
kernel void filled_by_the_first(global int *out) {
    local int tile[4];
    if (get_local_id(0) == 0) vstore4((int4)(1), 0, tile); // error: data-race: a copy by work-group 0
    event_t copied = async_work_group_copy(out, tile, 4, 0);
    wait_group_events(1, &copied);
}
