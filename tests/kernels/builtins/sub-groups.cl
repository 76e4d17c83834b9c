// options: -cl-std=CL2.0

kernel void whole_sub_groups(global int *failed) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size(), width = get_max_sub_group_size();
    CHECK(get_sub_group_id() * width + lane == get_local_id(0) && get_num_sub_groups() == (99 + width) / width);
    CHECK(sub_group_reduce_add(1u) == size);
    CHECK(sub_group_reduce_min((char)-lane) == 1 - (int)size);
    CHECK(sub_group_scan_inclusive_add(0.5f) == (lane + 1) * 0.5f);
    CHECK(sub_group_scan_exclusive_min(100.0 - lane) == (lane ? 101.0 - lane : INFINITY));
    CHECK(sub_group_scan_exclusive_max((short)-5) == (lane ? -5 : SHRT_MIN));
    CHECK(all(sub_group_broadcast((long2)(lane, -1), 3) == (long2)(3, -1)));
    CHECK(sub_group_any(lane == 2));
    CHECK(!sub_group_all(lane));
    CHECK(sub_group_shuffle_xor((float)lane, 1) == (lane ^ 1));
    uint below = sub_group_shuffle_up(lane, 2), above = sub_group_shuffle_down(lane, 1);
    CHECK((lane < 2 || below == lane - 2) && (lane == size - 1 || above == lane + 1));
    CHECK(sub_group_clustered_reduce_add(lane, 4) == lane / 4 * 16 + 6);
    CHECK(sub_group_ballot_bit_count(get_sub_group_gt_mask()) == size - 1 - lane);
    CHECK(sub_group_ballot_find_msb(get_sub_group_le_mask()) == lane);
    // Also in the short last sub-group.
    CHECK(sub_group_ballot_bit_count((uint4)~0u) == width && sub_group_ballot_find_msb((uint4)~0u) == width - 1);
    CHECK(sub_group_ballot_bit_extract((uint4)~0u, width - 1));
}

kernel void some_lanes(global int *failed) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    if (lane % 2) {
        uint4 active = sub_group_ballot(1);
        CHECK(sub_group_ballot_bit_count(active) == size / 2 && sub_group_ballot_find_lsb(active) == 1);
        CHECK(sub_group_ballot_exclusive_scan(active) == lane / 2 && sub_group_inverse_ballot(active));
        CHECK(sub_group_ballot_bit_extract(active, 3) && !sub_group_ballot_bit_extract(active, 2));
        CHECK(sub_group_elect() == (lane == 1));
        CHECK(sub_group_broadcast_first(lane) == 1);
        CHECK(sub_group_non_uniform_all_equal(lane % 2));
        CHECK(sub_group_non_uniform_scan_inclusive_mul(-1) == (lane % 4 == 1 ? -1 : 1));
        CHECK(sub_group_non_uniform_reduce_and(lane) == 1);
        CHECK(sub_group_non_uniform_scan_exclusive_logical_and(lane - 3) == (lane <= 3));
    }
}
