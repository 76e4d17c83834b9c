kernel void add(global int *sums) {
    if (get_global_id(0) < 1000)
        sums[get_global_id(0)] += 1;
}

kernel void use_local(local int *tile) { tile[get_local_id(0)] = 0; }
