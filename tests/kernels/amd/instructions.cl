// The built-ins of ROCm that stay within a lane, and its hints.
// devices: gfx906 gfx1201
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define AMD(name) __builtin_amdgcn_##name

kernel void bits(global int *failed) {
    // The compiler cannot fold what depends on this.
    uint zero = get_global_id(0) / 1000;
    uint word = 0x12345678 + zero;
    CHECK(AMD(alignbit)(0xabcdef01, word, 36) == 0x11234567 && AMD(alignbyte)(0xabcdef01, word, 1) == 0x01123456);
    CHECK(AMD(ubfe)(word, 4, 8) == 0x67 && AMD(ubfe)(word, 4, 32) == 0 && AMD(ubfe)(~word, 28, 8) == 0xe);
    CHECK(AMD(sbfe)(word, 0, 4) == -8 && AMD(sbfe)(word, 0, 8) == 0x78 && AMD(sbfe)(~word, 28, 8) == -2);
    CHECK(AMD(perm)(0xabcdef01, word, 0x07040300) == 0xab011278);
    CHECK(AMD(perm)(0xabcdef01, word, 0x0d0c0b08) == 0xff00ff00);
    CHECK(AMD(sad_u8)(word, 0x13335678, 1) == 3 && AMD(lerp)(word, word + 2, 0) == word + 1);
    CHECK(all(AMD(cvt_pk_i16)(word, -5) == (short2)(32767, -5)) && AMD(cvt_pk_u16)(7, word).y == 65535);
    CHECK(AMD(udot4)(word, 0x01000002, 5, false) == 0x12 + 2 * 0x78 + 5 && AMD(udot8)(word, 0x11111111, 0, false) == 36);
    CHECK(AMD(udot4)(word, 1, UINT_MAX, true) == UINT_MAX && AMD(udot4)(word, 1, UINT_MAX, false) == 0x77);
#if __has_builtin(__builtin_amdgcn_sdot4)
    CHECK(AMD(sdot4)(0xff02 + zero, 0x0304, 1, false) == 6);
    CHECK(AMD(sdot2)((short2)(-2, 3), (short2)(4, 5), zero, false) == 7);
#else
    CHECK(AMD(sudot4)(true, 0xff02 + zero, false, 0xff04, 1, false) == -246);
#endif
}

kernel void floats(global int *failed) {
    float one = 1 + get_global_id(0) / 1000;
    CHECK(AMD(rcpf)(4 * one) == 0.25f && AMD(rsq)(4 * one) == 0.5 && AMD(sqrtf)(9 * one) == 3);
    CHECK(AMD(rcpf)(FLT_MAX * one) == 0 && AMD(logf)(FLT_MIN / 2 * one) == -INFINITY);
    CHECK(AMD(sinf)(one / 4) == 1 && AMD(cosf)(one / 2) == -1 && AMD(logf)(8 * one) == 3 && AMD(exp2f)(3 * one) == 8);
    CHECK(AMD(frexp_mantf)(12 * one) == 0.75f && AMD(frexp_exp)(12 * one) == 4 && AMD(ldexpf)(one, 5) == 32);
    CHECK(AMD(fractf)(-0.25f * one) == 0.75f && AMD(fmed3f)(5, one, 3) == 3 && AMD(fmed3f)(5, NAN, one) == 1);
    float kinds[] = {as_float(0x7f800001), NAN, -INFINITY, -one, -FLT_MIN / 2, -0.0f, 0, FLT_MIN / 2, one, INFINITY};
    for (int kind = 0; kind < 10; kind++) CHECK(AMD(classf)(kinds[kind], 1 << kind) && !AMD(classf)(kinds[kind], ~(1 << kind)));
    CHECK(AMD(cvt_pkrtz)(2051 * one, 1e9f).x == 2050 && AMD(cvt_pkrtz)(one, 1e9f).y == HALF_MAX);
    CHECK(AMD(fdot2)((half2)(2, 3), (half2)(4, 5), one, false) == 24);
}

kernel void places(global int *failed) {
    CHECK(AMD(workitem_id_x)() == get_local_id(0) && AMD(workgroup_id_x)() == get_group_id(0));
    CHECK(AMD(workgroup_size_x)() == 100 && AMD(grid_size_x)() == 200 && AMD(grid_size_z)() == 1);
}

kernel void hints_change_nothing(global int *failed) {
    int x = get_local_id(0);
    int calls = 0;
    __asm("s_setprio 3");
    __asm__ volatile("S_SLEEP 0 ; rest\n\ts_nop %0" : : "n"(1));
    __asm__ __volatile__("" : [value] "+v"(x) : "v"(calls++) : "memory");
    AMD(s_sleep)(1);
    AMD(s_setprio)(0);
    AMD(sched_barrier)(0);
    CHECK(x == get_local_id(0) && calls == 1);
    __builtin_nontemporal_store(7, &calls);
    CHECK(__builtin_nontemporal_load(&calls) == 7);
}

kernel void macros(global int *failed) {
    CHECK(__AMDGCN__ && __clang__ && __AMDGCN_WAVEFRONT_SIZE__ == AMD(wavefrontsize)());
    CHECK(__has_attribute(amdgpu_flat_work_group_size) && !__has_builtin(__builtin_amdgcn_s_memtime));
}
