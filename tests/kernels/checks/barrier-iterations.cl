void take_turn(int round, int own) {
    if (round == own) barrier(CLK_LOCAL_MEM_FENCE); // error: barrier-divergence: different iterations
}

/* launch
kernel = "out_of_step"
global = 128
local = 128
args.rounds = 2
*/
kernel void out_of_step(int rounds) {
    int own = get_local_id(0) / 64;
    for (int round = 0; round < rounds; round++) {
        if (round != own) continue;
        barrier(CLK_LOCAL_MEM_FENCE); // error: barrier-divergence: different iterations
    }
    for (int round = 0; round < rounds; round++) take_turn(round, own);
    for (int round = 0; round < rounds; round++)
        for (int step = 0; step < rounds + (round == own); step++)
            barrier(CLK_LOCAL_MEM_FENCE); // error: barrier-divergence: different iterations
}

/* launch
kernel = "in_step"
global = 128
local = 128
args.rounds = 5
*/
kernel void in_step(int rounds) {
    int work = get_local_id(0);
    int round = 0;
    for (;;) {
        while (work % 97) work++;
        work += get_local_id(0);
        if (round % 2) barrier(CLK_LOCAL_MEM_FENCE);
        if (++round == rounds) break;
    }
}
