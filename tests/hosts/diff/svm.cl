#ifndef FAULTY
#define FAULTY 0
#endif

typedef struct {
    global int *value, *next;
} Link;

kernel void follow(global Link *links) {
    global Link *own = &links[get_global_id(0)];
    *own->value *= 2 + FAULTY;
    own->next = own->value + 1;
}

kernel void negate(global int *values) { values[get_global_id(0)] *= -1; }
