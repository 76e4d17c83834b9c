kernel void k(int rounds, int chosen) {
    for (int round = 0; round < rounds; round++) {
        if (round == chosen) barrier(CLK_LOCAL_MEM_FENCE);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
