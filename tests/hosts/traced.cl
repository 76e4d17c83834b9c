kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }

// The order of the groups shows in both of these.
kernel void ticket(global int *next, global int *tickets) {
    float delay = 1;
    for (int i = 0; i < 200; i++) delay = sqrt(delay + i);
    tickets[get_global_id(0)] = atomic_inc(next) + (delay < 0);
}

kernel void chain(global int *data) {
    int own = get_global_id(0), sum = 0;
    for (int i = 0; i < 200; i++) sum += data[(own + 64 * 97 + i) % get_global_size(0)];
    data[own] = sum % 1000;
}

kernel void shade(read_only image2d_t from, sampler_t sampler, write_only image2d_t to, local int *spare, float2 scale) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, at + 1) * scale.xyxy);
    if (at.x + at.y == 0) printf("shaded by %.2f\n", scale.y);
}

typedef struct Node {
    global struct Node *next;
    long value;
} Node;

kernel void walk(global Node *head) {
    for (global Node *node = head->next; node; node = node->next) head->value += node->value;
}
