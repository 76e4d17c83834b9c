// options: -cl-std=CL2.0

/* launch
kernel = "lost_updates"
global = 32
local = 32
args.total = { values = [0], expect = 1 }
*/
kernel void lost_updates(global int *total) {
    *total += 1; // error: data-race: updates are lost
}

/* launch
kernel = "one_instruction"
global = 32
local = 32
args.out = { count = 16 }
*/
kernel void one_instruction(global int *out) {
    out[get_local_id(0) / 2] = get_local_id(0); // error: data-race: different values in one instruction
}

/* launch
kernel = "swap"
global = 32
local = 32
args.data = { count = 32, range = {} }
*/
kernel void swap(global int *data) {
    data[get_local_id(0)] = data[get_local_id(0) ^ 4]; // error: wave-dependence: breaks with 4
}

kernel void sub_group_barriers(global int *failed) {
    local int tile[100];
    int l = get_local_id(0);
    for (int round = 0; round < get_num_groups(0); round++) {
        tile[l] = l + round;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        CHECK(tile[l ^ 3] == (l ^ 3) + round);
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    }
}
