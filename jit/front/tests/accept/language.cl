#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef unsigned int uint;
typedef float triple __attribute__((ext_vector_type(3)));
typedef struct node { global struct node *next; float4 v; int a[300]; bool flag; union { int i; float f; }; } node;
constant sampler_t sampler = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant char *constant names[] = {"a", "b"};

int __attribute__((overloadable)) twice(int x) { return 2 * x; }
float __attribute__((overloadable)) twice(float x) { return 2 * x; }
static inline node changed(node n, int rows[][2]) { n.i += rows[1][0]; return n; }
int falls_off(int x) { if (x) return 1; }
kernel void inner(global int *p) { local int shared; shared = *p; }

kernel void everything(global node *nodes, global int *p, global half *h, read_only image2d_t image, int x) {
    const int n = 2;
    int rows[n][2] = {{1}, [1][1] = x}, (*row)[2] = rows, uint = 3, *q = *rows;
    node copy = x ? changed(nodes[0], rows) : (node){.v = 1, .f = 2};
    nodes[1] = nodes[2] = copy;
    *p = changed(copy, row).a[x] + changed(copy, row).v.y + twice((char)x) + twice(1.0f) + names[x][0] + 1[q];
    *q = (int[]){1, x}[x];
    triple t = {1, 2, 3};
    t.hi.x = t[x] + (t * 2)[x] + t.zyx[x] + (max)(x, uint);
    t.xz += x++ ? 1 : 0 ? 2 : 3;
    int4 mask = (int4)(x, (int2)(1), 0) && !(int4)x;
    copy.v = mask ? read_imagef(image, sampler, mask.lo) : __builtin_convertvector(mask, float4);
    mask.xy = __builtin_shufflevector(mask, mask, 0, 7) % x;
    h[0] = -h[1] * 2.0h + (half)x > h[2];
    copy.flag |= (size_t)p & 3 || nodes->next == 0;
    p += ({ __typeof__(x) y = x ?: 4; y * y; }) - (p - (global int *)(ulong)x);
    switch (x) {
    case 0: x++;
    case 1 ... 5: break;
        while (x) { case -1: case 7: case 9: if (--x) continue; else goto out; }
    default: do x >>= 1; while (x > 4);
    }
    __attribute__((opencl_unroll_hint(2))) for (int i = 0, j = 1; i < x; i++, j--) (void)falls_off(j);
    x ? inner(p) : (void)printf("%s %v4hld\n", __func__, mask);
out:
    return;
}
