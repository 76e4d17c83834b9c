#define DIGITS 16
#define GROUP 256
#define RUN 32
#define DIGIT(key) ((key) >> shift & (DIGITS - 1))

/* One pass of a stable radix sort. Each work-item has a run of keys, and counts their digits. */
__kernel void count(int shift, __global const uint *keys, __global uint *counts)
{
    __local uint own[DIGITS][GROUP];
    int item = get_global_id(0), lid = get_local_id(0);
    for (int digit = 0; digit < DIGITS; digit++)
        own[digit][lid] = 0;
    for (int i = 0; i < RUN; i++)
        own[DIGIT(keys[item * RUN + i])][lid]++;
    for (int digit = 0; digit < DIGITS; digit++)
        counts[digit * get_global_size(0) + item] = own[digit][lid];
}

/* One work-group turns the counts into the places where they start. */
__kernel void offsets(int each, __global uint *counts)
{
    __local uint sums[GROUP];
    int lid = get_local_id(0);
    uint total = 0;
    for (int i = 0; i < each; i++)
        total += counts[lid * each + i];
    sums[lid] = total;
    for (int distance = 1; distance < GROUP; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = lid >= distance ? sums[lid - distance] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += before;
    }
    uint start = sums[lid] - total;
    for (int i = 0; i < each; i++) {
        uint counted = counts[lid * each + i];
        counts[lid * each + i] = start;
        start += counted;
    }
}

__kernel void move(int shift, __global const uint *keys, __global const uint *starts, __global uint *moved)
{
    __local uint next[DIGITS][GROUP];
    int item = get_global_id(0), lid = get_local_id(0);
    for (int digit = 0; digit < DIGITS; digit++)
        next[digit][lid] = starts[digit * get_global_size(0) + item];
    for (int i = 0; i < RUN; i++) {
        uint key = keys[item * RUN + i];
        moved[next[DIGIT(key)][lid]++] = key;
    }
}
