/* Visits the neighbours of a breadth-first search's frontier, and queues those that are new. */
__kernel void expand(int depth, int degree, __global const int *neighbours, __global int *depths,
                     __global const int *frontier, __global int *next, __global int *sizes, int unseen)
{
    for (int i = get_global_id(0); i < sizes[depth]; i += get_global_size(0)) {
        int node = frontier[i];
        for (int edge = node * degree; edge < (node + 1) * degree; edge++) {
            int other = neighbours[edge];
            if (atomic_cmpxchg(&depths[other], unseen, depth + 1) == unseen)
                next[atomic_inc(&sizes[depth + 1])] = other;
        }
    }
}
