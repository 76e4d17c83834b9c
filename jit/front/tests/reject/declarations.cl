int counter;                                  // error: constant address space
struct bits { int a : 3; };                   // error: bit-fields
void (*callback)(int);                        // error: pointers to functions
void variadic(int a, ...);                    // error: variadic
flaot misspelt(void);                         // error: unknown type name 'flaot'
kernel int result(void) { return 0; }         // error: must return void
kernel void private_pointer(int *p) {}        // error: must point into
kernel void sized(size_t n) {}                // error: 'size_t' cannot be
void helper(void) { local int a; }            // error: only a kernel
int twice(int);
float twice(int);                             // error: conflicting types
constant int unknown = get_work_dim();        // error: not a compile-time constant
kernel void variables(int n) {
    int a[n];                                 // error: integer constant
    a[0] = 1;
    local int b = 1;                          // error: cannot have an initialiser
    { local int c; }                          // error: outermost block
    half d;                                   // error: cl_khr_fp16
    int n;                                    // error: redefinition of 'n'
    struct absent e;                          // error: incomplete
    global int f;                             // error: address space
}
