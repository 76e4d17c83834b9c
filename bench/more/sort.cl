/* One pass of a bitonic sort, in place. Each work-item orders one pair. */
__kernel void pass(int block, int distance, __global uint *keys)
{
    int pair = get_global_id(0);
    int low = 2 * pair - (pair & (distance - 1)), high = low + distance;
    uint a = keys[low], b = keys[high];
    if ((a > b) == ((low & block) == 0)) {
        keys[low] = b;
        keys[high] = a;
    }
}
