kernel void set(global int *data, int value) {
    data[get_global_id(0)] = value;
}

// The order of `list` depends on the schedule, and so does what `weigh` makes of it.
kernel void append(global int *count, global int *list) {
    list[atomic_inc(count)] = get_global_id(0);
}

kernel void weigh(global const int *list, global int *weights) {
    weights[get_global_id(0)] = list[get_global_id(0)] * get_global_id(0);
}

kernel void last(global int *winner) {
    atomic_xchg(winner, get_group_id(0));
}

kernel void say(int word) {
    printf("%d ", word);
}
