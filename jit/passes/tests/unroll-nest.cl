// The inner loop is entered straight from the outer one's test.
kernel void k(global int *out) {
    int a[1];
    for (int i = 0; i < 1; i++)
        for (int j = 0; j < 1; j++) a[i + j] = 7;
    *out = a[0];
}
