// options: -cl-std=CL2.0

/* launch
kernel = "not_alike"
global = 64
local = 64
args.out = { count = 512, fill = 0 }
*/
kernel void not_alike(global int *out) {
    uint lane = get_sub_group_local_id();
    out += 8 * get_global_id(0);
    if (lane < 3) out[0] = sub_group_reduce_add(1); // error: sub-group: only 3 of
    if (lane % 2) out[1] = sub_group_any(lane == 3); // error: sub-group: not-reached
    out[2] = sub_group_broadcast(lane, lane / 16); // error: sub-group: passes 1
    out[3] = sub_group_clustered_reduce_add(1, 3); // error: sub-group: argument-range
    out[4] = work_group_broadcast(1, get_local_id(0) / 63); // error: sub-group: arguments-differ
    out[5] = work_group_broadcast(1, 64); // error: sub-group: argument-range
    if (lane == 5) return;
    out[6] = sub_group_scan_inclusive_add(1); // error: sub-group
}

/* launch
kernel = "absent_lanes"
global = 64
local = 64
args.out = { count = 256, fill = 0 }
*/
kernel void absent_lanes(global int *out) {
    local int tile[64];
    uint lane = get_sub_group_local_id();
    out += 4 * get_global_id(0);
    if (lane > 0) out[0] = sub_group_shuffle(lane, lane - 1); // error: sub-group: lane 1 reads lane 0, which does not come
    int above = sub_group_shuffle_down(lane, 1); // warning: sub-group: the sub-group does not have
    if (above == 7) out[1] = 1; // warning: sub-group: branches on
    tile[get_local_id(0)] = sub_group_shuffle_up(lane, 2); // error: sub-group
    barrier(CLK_LOCAL_MEM_FENCE);
    out[2] = tile[63 - get_local_id(0)]; // error: sub-group
}

/* launch
kernel = "undefined_operands"
global = 128
local = 128
args.out = { count = 768, fill = 0 }
*/
kernel void undefined_operands(global int *out) {
    local int tile[128]; // error: uninitialized
    size_t i = get_local_id(0);
    if (i != 100) tile[i] = 1;
    int own = tile[i]; // error: uninitialized
    out += 6 * i;
    int sum = work_group_reduce_add(own);
    if (i == 0) out[0] = sum; // error: uninitialized
    int taken = work_group_broadcast(own, 100);
    if (i == 0) out[1] = taken + 1; // error: uninitialized
    sum = sub_group_reduce_add(own);
    if (i == 127) out[2] = sum; // error: uninitialized
    taken = sub_group_shuffle_xor(own, 1);
    if (i == 101) out[3] = taken + 1; // error: uninitialized
    sum = work_group_scan_exclusive_add(own);
    if (i == 101) out[4] = sum; // error: uninitialized
    if (sub_group_all(own)) out[5] = 1; // error: uninitialized
}

kernel void unused_lanes_do_no_harm(global int *failed) {
    uint lane = get_sub_group_local_id();
    uint size = get_sub_group_size();
    int sum = 1;
    for (uint gap = 1; gap < size; gap *= 2) {
        int below = sub_group_shuffle_up(sum, gap);
        if (lane >= gap) sum += below;
    }
    CHECK(sum == lane + 1);
    if (lane % 2) CHECK(sub_group_non_uniform_reduce_add(1) == size / 2 && sub_group_broadcast_first(lane) == 1);
}

kernel void undefined_tails_stay_in_the_tail(global int *failed) {
    local int tile[100];
    uint i = get_local_id(0);
    if (i < 70) tile[i] = 1;
    int own = tile[i];
    int up_to = work_group_scan_inclusive_add(own);
    int before = work_group_scan_exclusive_add(own);
    int in_wavefront = sub_group_scan_inclusive_add(own);
    int pair = sub_group_clustered_reduce_add(own, 2);
    if (i < 70) CHECK(up_to == i + 1 && in_wavefront == get_sub_group_local_id() + 1 && pair == 2);
    if (i <= 70) CHECK(before == i);
    CHECK(work_group_broadcast(own, 69) == 1);
    int is_set = sub_group_any(own);
    if (i < 70) CHECK(is_set);
}

kernel void a_maximum_may_compare_what_is_not_there(global int *failed) {
    uint lane = get_sub_group_local_id();
    int most = lane ^ 5;
    int where = lane;
    for (uint gap = 2; gap > 0; gap /= 2) {
        int other = sub_group_shuffle_down(most, gap);
        int other_place = sub_group_shuffle_down(where, gap);
        if (other > most) most = other, where = other_place;
    }
    if (lane == 0) CHECK(most == 7 && where == 2);
}

/* launch
kernel = "unset_sum"
global = 64
local = 64
args.out = { count = 64, fill = 0 }
*/
kernel void unset_sum(global int *out) {
    int sum; // error: uninitialized
    sum += out[get_global_id(0)];
    sum += sub_group_shuffle_down(sum, 1); // error: uninitialized: may also come
    if (get_sub_group_local_id() == 0) out[get_global_id(0)] = sum; // error: uninitialized
}
