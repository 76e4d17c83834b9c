constant sampler_t plain = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t normalized = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
constant sampler_t repeating = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

/* launch
global = 1
args.floats = { size = [2, 2], format = ["CL_R", "CL_FLOAT"], fill = 1.0 }
args.integers = { size = [2, 2], format = ["CL_R", "CL_SIGNED_INT32"], fill = 1 }
args.out = { count = 5 }
*/
kernel void samplers(read_only image2d_t floats, read_only image2d_t integers, global float *out) {
    out[0] = read_imagef(floats, normalized, (int2)0).x; // error: access-mode: CLK_NORMALIZED_COORDS_TRUE
    out[1] = read_imagef(floats, linear, (int2)0).x; // error: access-mode: at integer coordinates
    out[2] = read_imagef(floats, repeating, (float2)0).x; // error: access-mode: not normalised
    out[3] = read_imagei(integers, linear, (float2)0).x; // error: access-mode: as integers
    out[4] = read_imagef(floats, plain, (int2)0).x + read_imagef(floats, (int2)0).x + read_imagef(floats, linear, (float2)0).x
           + read_imagei(integers, normalized, (float2)0).x;
}
