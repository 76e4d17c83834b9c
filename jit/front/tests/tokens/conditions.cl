#define ONE 1
#define HAS_ONE defined(ONE)
#if -1 < 0u || -1 >> 63 != -1 || (1 ? -1 : 0u) < 0 || 0x8000000000000000 < 0
wrong
#elif defined ONE && HAS_ONE && !defined(TWO) && UNKNOWN == 0 && 'a' == 97 && '\377' < 0
right
#elif 1 / 0
#else
wrong
#endif
#if 0 && 1 / 0 || (1 || 1 % 0) && 2 + 3 * 4 == 14 && (7 & 3 | 8 ^ 1) == 11 && ~0 == -1 && 010 == 8
right
#endif
#if 0
it's skipped, "with /* this
#if nested
#else
#endif
/*
#endif
*/
#else
right
#endif
#if __has_attribute(aligned) && __has_builtin(__builtin_expect) && !__has_include("absent.h") && true
right
#endif
#
CL_VERSION_1_2 __OPENCL_C_VERSION__ __ENDIAN_LITTLE__
