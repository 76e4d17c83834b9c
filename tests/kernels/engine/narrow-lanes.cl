// Lanes of 8 and 16 bits are held in 32, whose upper bits must stay zero.
kernel void all_ones_leave_the_upper_bits_alone(global int *failed) {
    uchar small = get_global_id(0);
    ushort middle = get_global_id(0) * 300;
    CHECK(hadd(small, (uchar)0xff) == (small + 0xff) / 2);
    CHECK(rhadd((ushort)0xffff, middle) == (middle + 0x10000) / 2);
    CHECK(convert_uint2((uchar2)small ^ (uchar2)0xff).x == 0xff - small);
    CHECK((((ushort2)middle ^ (ushort2)0xffff) < (ushort2)0xff00).x == -(middle > 0xff));
}
