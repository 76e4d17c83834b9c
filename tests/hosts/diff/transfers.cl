// The test writes this file into the working directory.
#include "offset.h"

kernel void add(global int *to, global const int *from, global int *none, long step, local int *unused) {
    to[get_global_id(0)] += from[get_global_id(0)] + step + (none ? 0 : OFFSET);
}

kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(to, at, read_imageui(from, sampler, at + 1));
}
