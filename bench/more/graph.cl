/* One level of a breadth-first search. */
__kernel void level(int depth, int degree, __global const int *neighbours, __global int *depths)
{
    int node = get_global_id(0);
    if (atomic_or(&depths[node], 0) != depth)
        return;
    for (int edge = node * degree; edge < (node + 1) * degree; edge++)
        atomic_min(&depths[neighbours[edge]], depth + 1);
}
