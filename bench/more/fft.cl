#define POINTS 256

/* Each work-group transforms one signal in local memory, in Stockham's order. */
__kernel void fft(__global const float2 *in, __global float2 *out)
{
    __local float2 data[POINTS];
    int lid = get_local_id(0), base = get_group_id(0) * POINTS;
    float2 a = in[base + lid], b = in[base + lid + POINTS / 2];

    for (int span = 1; span < POINTS; span *= 2) {
        int k = lid & (span - 1), to = 2 * lid - k;
        float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
        float2 turned = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
        barrier(CLK_LOCAL_MEM_FENCE);
        data[to] = a + turned;
        data[to + span] = a - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = data[lid];
        b = data[lid + POINTS / 2];
    }
    out[base + lid] = a;
    out[base + lid + POINTS / 2] = b;
}
