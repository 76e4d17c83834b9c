// devices: gfx906
kernel void k(global int *out) {
    int x = out[0];
    __builtin_amdgcn_permlane16(x, x, 0, 0, false, false); // build error: needs gfx10 or later
    __builtin_amdgcn_ballot_w32(true); // build error: needs wavefronts of 32 lanes
    __builtin_amdgcn_mov_dpp(x, 0x151, 0xf, 0xf, true); // build error: exists only since gfx90a
    __builtin_amdgcn_mov_dpp(x, 0x100, 0xf, 0xf, true); // build error: is not a DPP control
    __builtin_amdgcn_ds_swizzle(x, x); // build error: must be a constant integer
    __builtin_amdgcn_s_memtime(); // build error: is not supported
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "group"); // build error: the scope must be
    __asm("s_nop 0\n v_add_u32 %0, %0, 1" : "+v"(x)); // build error: 'v_add_u32' is no hint
    __asm("" : "=v"(x)); // build error: has an output
    1u + (int2)(x); // build error: greater rank
    { local int inner; } // build error: outermost block
}
