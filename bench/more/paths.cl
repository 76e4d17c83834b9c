/* Shortens every path that is shorter through one node, in place. That node's row and column are only read. */
__kernel void relax(int nodes, int via, __global uint *lengths)
{
    int to = get_global_id(0), from = get_global_id(1);
    if (from >= nodes || to >= nodes)
        return;
    uint detour = lengths[from * nodes + via] + lengths[via * nodes + to];
    if (detour < lengths[from * nodes + to])
        lengths[from * nodes + to] = detour;
}
