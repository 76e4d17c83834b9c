/* launch
global = 3
local = 3
args.in = { values = [1, 2, 3, 4, 5, 6] }
args.out = { values = [0, 0, 0, 0, 0, 0], expect = [15, 0, 3, 0, 8, 0] }
args.events = 2
*/
kernel void gather_and_scatter(global const int *in, global int *out, int events) {
    local int odd[3], first[3], products[3];
    event_t copies[2];
    prefetch(in, 6);
    copies[0] = async_work_group_strided_copy(odd, in, 3, 2, 0);
    copies[1] = async_work_group_copy(first, in, 3, 0);
    wait_group_events(events, copies);
    size_t id = get_local_id(0);
    products[(id + 1) % 3] = odd[id] * first[id] + 2 * (id < 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_strided_copy(out, products, 3, 2, 0);
    wait_group_events(1, &done);
}
