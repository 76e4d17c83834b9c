/* launch
kernel = "forwarded_too_soon"
global = 8
args.in = { count = 8, fill = 1 }
args.out = { count = 8 }
*/
kernel void forwarded_too_soon(global const int *in, global int *out) {
    local int staged[8];
    event_t event = async_work_group_copy(staged, in, 8, 0);
    event = async_work_group_copy(out, staged + 4, 4, event); // error: async-copy: this copy reads `staged[4]`
    wait_group_events(1, &event);
}

/* launch
kernel = "interleaved"
global = 8
args.in = { count = 8, range = { start = 0 } }
args.out = { count = 8, expect = [0, 4, 1, 5, 2, 6, 3, 7] }
*/
kernel void interleaved(global const int *in, global int *out) {
    local int staged[8];
    event_t event = async_work_group_copy(staged, in, 8, 0);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(out, staged, 4, 2, 0);
    event = async_work_group_strided_copy(out + 1, staged + 4, 4, 2, event);
    wait_group_events(1, &event);
}
