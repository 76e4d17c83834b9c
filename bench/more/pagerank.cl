/* One step of PageRank. Each node sums over the nodes that link to it. */
__kernel void step_ranks(int nodes, __global const int *first_link, __global const int *sources,
                         __global const float *shares, __global float *ranks)
{
    int node = get_global_id(0);
    if (node >= nodes)
        return;
    float sum = 0.0f;
    for (int link = first_link[node]; link < first_link[node + 1]; link++)
        sum += shares[sources[link]];
    ranks[node] = 0.15f + 0.85f * sum;
}
