// The real driver is made to define FAULTY, which plants one wrong element.
#ifdef FAULTY
#define PLANTED (get_global_id(0) == 700)
#else
#define PLANTED 0
#endif
#ifndef SCALE
#define SCALE 1
#endif
#define KERNEL(name) kernel void name(global const float *in, global int *out, global int *counts)

KERNEL(crashes) { *(PLANTED ? (global volatile int *)(size_t)counts[1] : &out[get_global_id(0)]) = 1; }

KERNEL(wrong) { out[get_global_id(0)] = PLANTED; }

KERNEL(right) { out[get_global_id(0)] = SCALE * get_global_id(0); }

// Its race is on `counts`, and cannot reach `out`.
KERNEL(races_aside) {
    counts[0] = get_global_id(0);
    out[get_global_id(0)] = PLANTED;
}

// Here it can, through local memory.
KERNEL(races_on_the_way) {
    local int seen[64];
    counts[0] = get_global_id(0);
    seen[get_local_id(0)] = counts[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = PLANTED ? -1 : seen[63 - get_local_id(0)];
}

KERNEL(puns) {
    uint words[2] = {0, 0};
    ((ushort *)words)[get_global_id(0) % 4] = 5;
    out[get_global_id(0)] = PLANTED ? -1 : words[0];
}

KERNEL(overflows) { out[get_global_id(0)] = PLANTED ? -1 : INT_MAX + (int)get_global_id(0); }
