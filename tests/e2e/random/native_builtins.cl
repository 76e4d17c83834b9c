// The built-in functions that generated kernels call, for clang's native code. Each follows the words of the
// specification, in 128 bits so that nothing overflows.
#include <opencl-c-base.h>
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define BUILT_IN static __attribute__((overloadable))
typedef __int128 exact;
typedef unsigned __int128 unsigned_exact;

// native_host.c defines these.
size_t get_local_id(uint), get_local_size(uint), get_group_id(uint), get_num_groups(uint);

static size_t get_global_id(uint axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }
static size_t get_global_size(uint axis) { return get_num_groups(axis) * get_local_size(axis); }

#define BITS(T) (8 * (int)sizeof(T))
#define IS_SIGNED(T) ((T)-1 < 0)
#define LEAST(T) (IS_SIGNED(T) ? -((exact)1 << (BITS(T) - 1)) : 0)
#define MOST(T) (LEAST(T) + ((exact)1 << BITS(T)) - 1)
#define SATURATE(T, e) (T)((e) < LEAST(T) ? LEAST(T) : (e) > MOST(T) ? MOST(T) : (e))
#define TOP_BIT(T, e) ((e) >> (BITS(T) - 1) & 1)

// A body that makes a vector from an expression of `k`, the number of a component.
#define EACH(T, N, e) { T##N result; for (int k = 0; k < N; k++) result[k] = e; return result; }
#define WIDTHS(F, ...) F(2, __VA_ARGS__) F(3, __VA_ARGS__) F(4, __VA_ARGS__) F(8, __VA_ARGS__) F(16, __VA_ARGS__)

#define VECTOR_CONVERSIONS(N, T, FROM) \
    BUILT_IN T##N convert_##T##N(FROM##N a) EACH(T, N, (T)a[k]) \
    BUILT_IN T##N convert_##T##N##_sat(FROM##N a) EACH(T, N, convert_##T##_sat(a[k]))
#define CONVERSIONS(T, FROM) \
    BUILT_IN T convert_##T(FROM a) { return a; } \
    BUILT_IN T convert_##T##_sat(FROM a) { return SATURATE(T, (exact)a); } \
    WIDTHS(VECTOR_CONVERSIONS, T, FROM)

#define VECTOR_FUNCTIONS(N, T, U) \
    BUILT_IN T##N min(T##N a, T##N b) EACH(T, N, min(a[k], b[k])) \
    BUILT_IN T##N max(T##N a, T##N b) EACH(T, N, max(a[k], b[k])) \
    BUILT_IN T##N rotate(T##N a, T##N b) EACH(T, N, rotate(a[k], b[k])) \
    BUILT_IN T##N add_sat(T##N a, T##N b) EACH(T, N, add_sat(a[k], b[k])) \
    BUILT_IN T##N mul_hi(T##N a, T##N b) EACH(T, N, mul_hi(a[k], b[k])) \
    BUILT_IN T##N select(T##N a, T##N b, T##N c) EACH(T, N, TOP_BIT(T, c[k]) ? b[k] : a[k]) \
    BUILT_IN T##N shuffle(T##N a, U##N b) EACH(T, N, a[b[k] % N]) \
    BUILT_IN T##N vload##N(size_t at, const global T *p) EACH(T, N, p[at * N + k]) \
    BUILT_IN T##N vload##N(size_t at, const local T *p) EACH(T, N, p[at * N + k]) \
    BUILT_IN T##N vload##N(size_t at, const private T *p) EACH(T, N, p[at * N + k]) \
    BUILT_IN void vstore##N(T##N a, size_t at, global T *p) { for (int k = 0; k < N; k++) p[at * N + k] = a[k]; } \
    BUILT_IN void vstore##N(T##N a, size_t at, private T *p) { for (int k = 0; k < N; k++) p[at * N + k] = a[k]; } \
    BUILT_IN int any(T##N a) { for (int k = 0; k < N; k++) if (TOP_BIT(T, a[k])) return 1; return 0; } \
    BUILT_IN int all(T##N a) { return !any(~a); }

// `U` is the unsigned type of the same size.
#define INTEGER_FUNCTIONS(T, U) \
    BUILT_IN T min(T a, T b) { return b < a ? b : a; } \
    BUILT_IN T max(T a, T b) { return a < b ? b : a; } \
    BUILT_IN U abs(T a) { return a < 0 ? -(exact)a : a; } \
    BUILT_IN U abs_diff(T a, T b) { return (exact)max(a, b) - min(a, b); } \
    BUILT_IN T hadd(T a, T b) { return ((exact)a + b) >> 1; } \
    BUILT_IN T rhadd(T a, T b) { return ((exact)a + b + 1) >> 1; } \
    BUILT_IN T add_sat(T a, T b) { return SATURATE(T, (exact)a + b); } \
    BUILT_IN T sub_sat(T a, T b) { return SATURATE(T, (exact)a - b); } \
    BUILT_IN T mul_hi(T a, T b) { return (unsigned_exact)a * (unsigned_exact)b >> BITS(T); } \
    BUILT_IN T rotate(T a, T b) { unsigned_exact up = (unsigned_exact)(U)a << (U)b % BITS(T); return up | up >> BITS(T); } \
    BUILT_IN T popcount(T a) { return __builtin_popcountl((U)a); } \
    BUILT_IN T clz(T a) { return a ? __builtin_clzl((U)a) - (64 - BITS(T)) : BITS(T); } \
    BUILT_IN T convert_##T##_sat(double a) { \
        return a != a ? 0 : a <= (T)LEAST(T) ? LEAST(T) : a >= (T)MOST(T) ? MOST(T) : (T)a; \
    } \
    BUILT_IN T convert_##T##_sat_rte(double a) { return convert_##T##_sat(__builtin_rint(a)); } \
    BUILT_IN T convert_##T##_sat_rtp(double a) { return convert_##T##_sat(__builtin_ceil(a)); } \
    BUILT_IN T convert_##T##_sat_rtn(double a) { return convert_##T##_sat(__builtin_floor(a)); } \
    CONVERSIONS(T, char) CONVERSIONS(T, uchar) CONVERSIONS(T, short) CONVERSIONS(T, ushort) \
    CONVERSIONS(T, int) CONVERSIONS(T, uint) CONVERSIONS(T, long) CONVERSIONS(T, ulong) \
    WIDTHS(VECTOR_FUNCTIONS, T, U)

INTEGER_FUNCTIONS(char, uchar) INTEGER_FUNCTIONS(uchar, uchar)
INTEGER_FUNCTIONS(short, ushort) INTEGER_FUNCTIONS(ushort, ushort)
INTEGER_FUNCTIONS(int, uint) INTEGER_FUNCTIONS(uint, uint)
INTEGER_FUNCTIONS(long, ulong) INTEGER_FUNCTIONS(ulong, ulong)

#define ATOMIC(name, e) \
    BUILT_IN uint atomic_##name(global uint *p, uint b) { uint a = *p; *p = e; return a; } \
    BUILT_IN uint atomic_##name(local uint *p, uint b) { uint a = *p; *p = e; return a; }

ATOMIC(add, a + b) ATOMIC(sub, a - b) ATOMIC(xchg, b) ATOMIC(min, min(a, b)) ATOMIC(max, max(a, b))
ATOMIC(and, a & b) ATOMIC(or, a | b) ATOMIC(xor, a ^ b)

// `F` ends the names of the C library's functions for the type.
#define FLOAT_FUNCTIONS(T, F) \
    BUILT_IN T fabs(T a) { return __builtin_fabs##F(a); } \
    BUILT_IN T rint(T a) { return __builtin_rint##F(a); } \
    BUILT_IN T trunc(T a) { return __builtin_trunc##F(a); } \
    BUILT_IN T ceil(T a) { return __builtin_ceil##F(a); } \
    BUILT_IN T floor(T a) { return __builtin_floor##F(a); } \
    BUILT_IN T fmin(T a, T b) { return __builtin_fmin##F(a, b); } \
    BUILT_IN T fmax(T a, T b) { return __builtin_fmax##F(a, b); } \
    BUILT_IN T fma(T a, T b, T c) { return __builtin_fma##F(a, b, c); } \
    BUILT_IN T clamp(T a, T least, T most) { return fmin(fmax(a, least), most); }

FLOAT_FUNCTIONS(float, f) FLOAT_FUNCTIONS(double, )
