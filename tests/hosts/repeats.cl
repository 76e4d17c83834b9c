// Neither its argument nor its data decides what it does.
kernel void add(global int *values, int step) {
    values[get_global_id(0)] += step;
}

kernel void stride(global int *values, int step) {
    values[get_global_id(0) * (1 + step % 2)] += 1;
}

// It counts down, and then finds the same bytes each time.
kernel void drain(global int *values, int step) {
    if (values[get_global_id(0)] > 61)
        values[get_global_id(0)] -= 1;
}
