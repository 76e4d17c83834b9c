// A test makes the real driver faulty by having it define FAULTY, which plants one wrong element.
#ifdef FAULTY
#define PLANTED (get_global_id(0) == 700)
#else
#define PLANTED 0
#endif
#define KERNEL(name, type) kernel void name(global const float *in, global type *out, global int *counts)

KERNEL(maths, float) {
    float x = in[get_global_id(0)];
    float y = sin(x) * exp(x) + pow(x, 1.7f) / 3 + erf(x);
    out[get_global_id(0)] = PLANTED ? y * 1.0001f : y;
}

// FUSED stands for a compiler that contracts across statements. No fixed tolerance would allow that.
KERNEL(cancels, float) {
    float x = in[get_global_id(0)], square = x * x;
#ifdef FUSED
    out[get_global_id(0)] = PLANTED ? 0.001f : fma(x, x, -square);
#else
    out[get_global_id(0)] = square - x * x * 1.0f;
#endif
}

// Its race is harmless here: the flag is 0 either way.
KERNEL(races, float) {
    if (get_global_id(0) == 0) counts[0] = 0;
    out[get_global_id(0)] = erf(in[get_global_id(0)]) * pow(in[get_global_id(0)], 1.7f) + counts[0];
}

KERNEL(histogram, int) {
    atomic_add(&out[(int)(in[get_global_id(0)] * 4)], 1 + PLANTED);
}

// The real driver is made to go through the input backwards, as another order of its work-items would.
KERNEL(compacts, int) {
#ifdef REVERSED
    int i = get_global_size(0) - 1 - get_global_id(0);
#else
    int i = get_global_id(0);
#endif
    if (in[i] > 1 || PLANTED) out[atomic_inc(counts)] = PLANTED ? -1 : i;
}

KERNEL(tickets, int) {
    int ticket = atomic_inc(counts);
    out[get_global_id(0)] = PLANTED ? 5000 : ticket;
}

KERNEL(winner, int) {
#ifdef REVERSED
    if (get_global_id(0) != 333) return;
#endif
    if (atomic_cmpxchg(counts, 0, 1) == 0) out[get_global_id(0)] = get_global_id(0) + 1;
}

// Built-ins that the emulator spells out as formulas, and one that has no bound.
KERNEL(formulas, float2) {
    float x = in[get_global_id(0)];
    float4 v = (float4)(x, 3 - x, x * x, 1);
    if (get_global_id(0) < 512) out[get_global_id(0)] = (float2)(dot(v, v.wxyz), lgamma(x));
}

KERNEL(wide_operands, int) {
    out[get_global_id(0)] = mul24((int)get_global_id(0) * 40099, 3);
}

KERNEL(denormals, float) {
    out[get_global_id(0)] = in[get_global_id(0)] * 1e-39f;
}

#ifdef cl_khr_subgroups
KERNEL(widths, int) {
    out[get_global_id(0)] = sub_group_reduce_add(1);
}
#endif

KERNEL(overruns, int) {
    out[get_global_id(0) + 1] = 1;
}

KERNEL(crashes, int) {
    *(PLANTED ? (global volatile int *)(size_t)counts[1] : &out[get_global_id(0)]) = 1;
}

KERNEL(hangs, int) {
    while (PLANTED && !atomic_or(counts, 0)) {}
}
