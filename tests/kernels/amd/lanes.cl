// The cross-lane built-ins that every ROCm card has. A group of 100 leaves its last wavefront partly empty.
// options: -cl-std=CL2.0
// devices: gfx906 gfx1100
#define LANE ((int)get_sub_group_local_id())
#define LANES ((int)get_sub_group_size())
#define WIDTH __AMDGCN_WAVEFRONT_SIZE

int held_by(int lane) { return 100 + lane; }

// What a lane holds, or else `absent`.
int from(int lane, int absent) { return lane >= 0 && lane < LANES ? held_by(lane) : absent; }

kernel void masks_of_lanes(global int *failed) {
    CHECK(__builtin_amdgcn_wavefrontsize() == WIDTH);
    CHECK(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)) == LANE);
    ulong all = ~0ul >> (64 - LANES);
    CHECK(__builtin_amdgcn_read_exec() == all);
    CHECK(__builtin_amdgcn_read_exec_lo() == (uint)all && __builtin_amdgcn_read_exec_hi() == all >> 32);
    CHECK(__builtin_amdgcn_uicmp(LANE, 3, 36) == 7 && __builtin_amdgcn_sicmp(LANE - 2, 0, 40) == 3);
    CHECK(__builtin_amdgcn_uicmpl(LANE, 1, 33) == (all & ~2ul));
    CHECK(__builtin_amdgcn_fcmpf(LANE == 3 ? NAN : LANE, 1.0f, 13) == 11);
    if (LANE % 2) {
        ulong odd = __builtin_amdgcn_ballot_w64(true);
        CHECK(odd == (all & 0xaaaaaaaaaaaaaaaa));
        CHECK(__builtin_amdgcn_mbcnt_hi(odd >> 32, __builtin_amdgcn_mbcnt_lo(odd, 5)) == 5 + LANE / 2);
    }
}

kernel void reading_one_lane(global int *failed) {
    int x = held_by(LANE);
    CHECK(__builtin_amdgcn_readlane(x, 3) == 103 && __builtin_amdgcn_readlane(x, WIDTH + get_group_id(0) / 2) == 100);
    if (LANE >= 2) CHECK(__builtin_amdgcn_readfirstlane(x) == 102);
}

kernel void permutations(global int *failed) {
    int x = held_by(LANE);
    int next = (LANE + 1) % WIDTH;
    CHECK(__builtin_amdgcn_ds_bpermute(4 * (LANE + 1), x) == from(next, 0));
    CHECK(__builtin_amdgcn_ds_permute(4 * (LANE + 1), x) == from((LANE + WIDTH - 1) % WIDTH, 0));
    CHECK(__builtin_amdgcn_ds_permute(4 * 2, x) == (LANE == 2 ? held_by(LANES - 1) : 0));
    if (LANE % 2) CHECK(__builtin_amdgcn_ds_bpermute(0, x) == 0);
}

kernel void swizzles(global int *failed) {
    int x = held_by(LANE);
    int run = LANE & 32;
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0x041f) == from(LANE ^ 1, 0));
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0x0058) == from(LANE / 8 * 8 + 2, 0));
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0x801b) == from(LANE ^ 3, 0));
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0xc020) == from(run + (LANE + 1) % 32, 0));
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0xc421) == from(LANE % 2 ? LANE : run + (LANE + 30) % 32, 0));
    CHECK(__builtin_amdgcn_ds_swizzle(x, 0xe000) == from(run + (__builtin_bitreverse32(LANE) >> 27), 0));
}

#define DPP(control) __builtin_amdgcn_update_dpp(-1, x, control, 0xf, 0xf, false)

kernel void moves_within_rows(global int *failed) {
    int x = held_by(LANE);
    int row = LANE / 16 * 16;
    int place = LANE % 16;
    CHECK(__builtin_amdgcn_mov_dpp(x, 0xb1, 0xf, 0xf, false) == held_by(LANE ^ 1));
    CHECK(DPP(0x103) == from(place < 13 ? LANE + 3 : -1, -1));
    CHECK(DPP(0x112) == from(place >= 2 ? LANE - 2 : -1, -1));
    CHECK(DPP(0x121) == from(row + (place + 15) % 16, -1));
    CHECK(DPP(0x140) == from(row + 15 - place, -1));
    CHECK(DPP(0x141) == from(LANE / 8 * 8 + 7 - LANE % 8, -1));
    CHECK(__builtin_amdgcn_mov_dpp(x, 0x111, 0xf, 0xf, true) == (place ? x - 1 : 0));
    // The second and fourth rows, and the first bank.
    int masked = __builtin_amdgcn_update_dpp(-1, x, 0x111, 0xa, 0x1, true);
    CHECK(masked == (row % 32 == 0 || place >= 4 ? -1 : place ? x - 1 : 0));
}

kernel void what_only_some_cards_have(global int *failed) {
    int x = held_by(LANE);
    int row = LANE / 16 * 16;
#ifdef __GFX9__
    CHECK(!__has_builtin(__builtin_amdgcn_permlane16) && !__has_builtin(__builtin_amdgcn_ballot_w32));
    CHECK(DPP(0x130) == from(LANE + 1, -1) && DPP(0x138) == from(LANE - 1, -1));
    CHECK(DPP(0x134) == from((LANE + 1) % 64, -1) && DPP(0x13c) == from((LANE + 63) % 64, -1));
    // The usual inclusive scan.
    int sum = 1;
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 0xf, 0xf, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 0xf, 0xf, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 0xf, 0xe, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 0xf, 0xc, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x142, 0xa, 0xf, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x143, 0xc, 0xf, false);
    CHECK(sum == LANE + 1);
#else
    CHECK(__has_builtin(__builtin_amdgcn_permlane16) && __builtin_amdgcn_ballot_w32(LANE < 3) == 7);
    CHECK(DPP(0x152) == held_by(row + 2) && DPP(0x165) == from(LANE ^ 5, -1));
    CHECK(__builtin_amdgcn_mov_dpp8(x, 001234567) == from(LANE ^ 7, 0));
    CHECK(__builtin_amdgcn_permlane16(-1, x, 0x87654321, 0x0fedcba9, false, false) == from(row + (LANE + 1) % 16, -1));
    CHECK(__builtin_amdgcn_permlanex16(-1, x, 0x76543210, 0xfedcba98, false, true) == from(LANE ^ 16, 0));
    CHECK(__builtin_amdgcn_permlane64(x) == x);
#endif
}
