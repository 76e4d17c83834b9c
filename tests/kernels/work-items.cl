kernel void ids_agree(global int *failed) {
    CHECK(get_work_dim() == 1);
    CHECK(get_global_id(0) == get_group_id(0) * get_local_size(0) + get_local_id(0));
    CHECK(get_global_size(0) == get_num_groups(0) * get_local_size(0));
    CHECK(get_global_id(1) == 0 && get_global_size(2) == 1);
}

/* launch
kernel = "offset_grid"
global = [4, 2]
local = [2, 2]
offset = [10, 20]
args.out = { count = 8, expect = [1020, 1120, 1220, 1320, 1021, 1121, 1221, 1321] }
*/
kernel void offset_grid(global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[(y - get_global_offset(1)) * 4 + x - get_global_offset(0)] = x * 100 + y;
}
