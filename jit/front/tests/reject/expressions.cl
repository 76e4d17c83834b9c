struct pair { int a; };
kernel void expressions(global int *g, local int *l, constant int *c, float4 v, int4 i, struct pair s) {
    const int fixed = 1;
    g = l;                                    // error: address spaces differ
    g = (global int *)l;                      // error: address spaces differ
    *c = 1;                                   // error: constant memory
    fixed++;                                  // error: const
    v = i;                                    // error: convert_*
    v = (float4)i;                            // error: convert_*
    v = v * 2.0;                              // error: greater rank
    v = (float4)(1, 2, 3);                    // error: 4 components, but 3
    v.xx = 1;                                 // error: twice
    v.s4 = 1;                                 // error: does not name components
    float *p = &v.x;                          // error: cannot take the address
    v % v;                                    // error: must be integers
    s.b = 1;                                  // error: no member named 'b'
    s + 1;                                    // error: invalid operands
    sqrt(v, v);                               // error: no overload
    absent(1);                                // error: undeclared function 'absent'
}
