#define STORE(array, index) array[index] = 1

kernel void overrun(global int *out) {
    STORE(out, get_global_id(0));
}
