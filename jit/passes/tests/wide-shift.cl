// 128-bit vectors cannot shift each lane by its own count, so a function does.
kernel void k(global int *out) {
    *out = 1 << (int)get_local_id(0);
}
