// What builds here, and not with ROCm's compiler.

kernel void builds_all_the_same(global int *failed) {
    uint i = get_local_id(0);
    CHECK(max(i, 0) == i); // warning: portability: finds a call of `max` ambiguous
    CHECK(max(i, 0u) == i && max((float2)i, 0).x == i && native_sqrt(4) == 2);
    CHECK(popcnt(7) == 3); // warning: portability: has no `popcnt`
    typeof(i) same = i; // warning: portability: does not know `typeof`
    asm("s_nop 0"); // warning: portability: does not know `asm`
    ulong address = failed; // warning: portability: needs a cast
}
