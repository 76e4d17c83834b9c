// Once the loop is unrolled, the array has only constant subscripts and is promoted.
kernel void k(global int *out) {
    int a[2];
    for (int i = 0; i < 2; i++) a[i] = i;
    *out = a[1];
}
