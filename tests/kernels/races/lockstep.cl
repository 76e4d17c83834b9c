// What `--lockstep` accepts, and what it still reports.
// devices: gfx906
// flags: --lockstep 32

kernel void within_a_run(global int *failed) {
    local int tile[128];
    int l = get_local_id(0);
    tile[l] = l;
    CHECK(tile[l ^ 3] == (l ^ 3));
}

kernel void between_runs(global int *failed) {
    local int tile[64];
    int l = get_local_id(0);
    if (l < 64) {
        tile[l] = l; // error: wave-dependence: --lockstep 64
        CHECK(tile[l ^ 32] == (l ^ 32));
    }
}

kernel void lost_update(global int *failed) {
    local int count;
    if (get_local_id(0) == 0) count = 0;
    if (get_local_id(0) < 8) count += 1; // error: data-race: lost-update
}
