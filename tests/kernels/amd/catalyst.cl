// What Catalyst's compiler let pass.
// devices: tahiti

kernel void local_memory_in_an_inner_block(global int *failed) {
    int i = get_local_id(0);
    for (int round = 0; round < 2; round++) {
        local int shared[100];
        shared[i] = i + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        CHECK(shared[99 - i] == 99 - i + round);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

int first(global read_only int *values) { return values[0]; }

kernel void access_qualifiers_on_pointers(global int *failed) {
    CHECK(first(failed) == 0);
}

kernel void unsigned_scalars_with_signed_vectors(global int *failed) {
    uint one = 1;
    CHECK((one + (int2)(-3)).x < 0);
}

/* launch
kernel = "atomic_counters"
global = 100
args.counter = { values = [5], expect = 105 }
*/
#pragma OPENCL EXTENSION cl_ext_atomic_counters_32 : enable
kernel void atomic_counters(counter32_t counter) { atomic_inc(counter); }
