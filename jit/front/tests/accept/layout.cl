#define IS(e) _Static_assert(e, #e)
#define LAYOUT(T, size, align) IS(sizeof(T) == size); IS(_Alignof(T) == align)
#define AT(T, member, offset) IS(__builtin_offsetof(T, member) == offset)

typedef struct { char c; float3 v; short s; } padded;
LAYOUT(padded, 48, 16); AT(padded, s, 32);
typedef struct __attribute__((packed)) { char c; long l; int i __attribute__((aligned(2))); } tight;
LAYOUT(tight, 14, 2); AT(tight, l, 1); AT(tight, i, 10);
typedef struct { char c; int i __attribute__((packed)); } __attribute__((aligned(32))) wide;
LAYOUT(wide, 32, 32); AT(wide, i, 1);
typedef union { char c[5]; int i; } either;
LAYOUT(either, 8, 4);
typedef struct { char c; union { short s; struct { char a, b; }; }; either e[2]; global int *p; int rest[]; } nested;
LAYOUT(nested, 32, 8); AT(nested, b, 3); AT(nested, e[1].c[2], 14); AT(nested, rest, 32);
typedef int __attribute__((aligned(1))) loose_int;
typedef struct { char c; loose_int i; _Alignas(8) char d; } loose;
LAYOUT(loose, 16, 8); AT(loose, i, 1);
#pragma pack(push, 2)
typedef struct { char c; long l; } limited;
#pragma pack(pop)
typedef struct { char c; long l; } unlimited;
LAYOUT(limited, 10, 2); LAYOUT(unlimited, 16, 8);
enum __attribute__((packed)) small { SMALL = 200 };
enum large { LARGE = 1L << 40 };
LAYOUT(enum small, 1, 1); LAYOUT(enum large, 8, 8); LAYOUT(double16, 128, 128);
IS(sizeof(int (*)[3]) == 8); IS(sizeof(int *[3]) == 24); IS(sizeof "ab" "c" == 4); IS(vec_step(char3) == 4);
