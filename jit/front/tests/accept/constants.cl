#define IS(e) _Static_assert(e, #e)
#define HAS_TYPE(e, T) IS(__builtin_types_compatible_p(__typeof__(e), T))

HAS_TYPE(2147483648, long); HAS_TYPE(0x80000000, uint); HAS_TYPE(1u + 1L, long); HAS_TYPE(1.0f + 1UL, float);
HAS_TYPE((uchar)1 + (ushort)1, int); HAS_TYPE(-(uchar)1, int); HAS_TYPE(1 << 1L, int); HAS_TYPE('a', int);
HAS_TYPE((float4)(0) < 1, int4); HAS_TYPE(!(double2)(0), long2); HAS_TYPE((uchar8)(0) >> 1, uchar8);
HAS_TYPE((int8)(0).hi.xy, int2); HAS_TYPE((int3)(0).odd, int2); HAS_TYPE(1 ? 1 : 2.0, double);
HAS_TYPE((int2)(0) ? 1.0f : 2, float2); HAS_TYPE((global int *)0 - (global int *)0, long);
IS(-7 / 2 == -3); IS(-7 % 2 == -1); IS(-1 > 0u); IS(-1L < 0u); IS(-8 >> 1 == -4); IS(1 << 33 == 2);
IS((char)200 == -56); IS((int)2.9 == 2); IS((bool)256 == 1); IS('\xff' == -1); IS((0 ?: 5) == 5);
IS(_Generic(1.0f, int: 1, float: 2, default: 3) == 2); IS(__builtin_choose_expr(0, 1.0, 4) == 4);
enum { A, B = A + 5, C };
IS(C == 6);
