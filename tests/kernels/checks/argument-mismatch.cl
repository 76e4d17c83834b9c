// Bits of another type in an argument, and formats that do not suit theirs.

/* launch
kernel = "bits"
global = 1
args.gain = 4.2e-45
args.count = 1077936128
args.pattern = 1077936128
args.kept = 4.2e-45
args.limit = 1073741824
args.out = { count = 4 }
*/
kernel void bits(float gain, // warning: argument-mismatch: the bits of the `int` 3
                 int count, // warning: argument-mismatch: the bits of the `float` 3.0
                 int pattern, float kept, int limit, global float *out) {
    out[0] = gain * 2; // warning: argument-mismatch
    out[1] = count / 3 + limit / 3;
    out[2] = as_float(pattern) * 2;
    out[3] = as_int(kept) & 1;
}

/* launch
kernel = "formats"
global = 1
*/
kernel void formats() {
    float2 pair = 1;
    char text[] = "a";
    printf("%.0v2f\n", pair); // error: argument-mismatch: use `%v2hlf`
    // prints: 1,1
    printf("%v2hd\n", (int2)1); // error: argument-mismatch
    // prints: 1,1
    printf("%d\n", get_global_id(0)); // warning: argument-mismatch: use `%lu`
    // prints: 0
    printf("%s\n", text); // error: argument-mismatch: string literal
    // prints: a
    printf("%d\n"); // error: argument-mismatch: no argument
    // prints: <printf has no argument for `%d`>
    printf("%.0v2hlf %v2hhu %hd %c %lu %*d %s %.0f %%\n", pair, (uchar2)1, (short)2, 'c', 3ul, 1, 4, "s", 5.0f, 6);
    // prints: 1,1 1,1 2 c 3 4 s 5 %
    if (get_global_id(0)) printf("%f\n", 1);
}
