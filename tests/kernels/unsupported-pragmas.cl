// To ignore these would change results.
#pragma OPENCL SELECT_ROUNDING_MODE rtz // build error: this pragma is not supported
#pragma options align=packed            // build error: this pragma is not supported
#pragma pack(3)                         // build error: this pragma is not supported
struct __attribute__((ms_struct)) s { int a; }; // build error: 'ms_struct' is not supported
kernel void k(void) {}
