kernel void add_one(global int *sum) { *sum += 1; }
