// Both indices should be y * width + x, and the colour needs an alpha of 0xff in its top byte.
kernel void paint(global uint *data, uint height) {
    uint x = get_global_id(0), y = get_global_id(1);
    uint old = data[y];
    data[y * height + x] = (old & 0xff0000) | (x & 0xffff);
}
