// devices: tahiti gfx906 gfx1100
// The index comes from memory, so that nothing is decided when the kernel is built.

/* launch
kernel = "past_the_allocation"
global = 1
args.data = { values = [4096, 7], expect = [4096, 0] }
*/
kernel void past_the_allocation(global int *data) {
    volatile local int a[4];
    a[data[0]] = 5;       // error: out-of-bounds
    data[1] = a[data[0]]; // error: out-of-bounds
}

/* launch
kernel = "into_the_granule"
global = 1
args.data = { values = [63, 7], expect = [63, 5] }
*/
kernel void into_the_granule(global int *data) {
    volatile local int a[4];
    a[data[0]] = 5;       // error: out-of-bounds
    data[1] = a[data[0]]; // error: out-of-bounds
}

/* launch
kernel = "into_the_next_array"
global = 1
args.data = { values = [4, 7], expect = [4, 5] }
*/
kernel void into_the_next_array(global int *data) {
    volatile local int a[4], b[4];
    a[0] = b[0] = 1;
    // `b` lies on one side or the other.
    a[data[0]] = 5;  // error: out-of-bounds
    a[-data[0]] = 5; // error: out-of-bounds
    data[1] = b[0];
}
