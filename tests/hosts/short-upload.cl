kernel void increment(global int *data) {
    data[get_global_id(0)]++;
}
