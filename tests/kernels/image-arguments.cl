/* launch
global = 2
[args]
in = { size = [2, 2], format = ["CL_R", "CL_FLOAT"], values = [0, 0.2, 0.4, 1] }
out = { size = 2, format = ["CL_BGRA", "CL_UNORM_INT8"], expect = [[0, 0, 102, 255], [0, 0, 153, 255]] }
sampler = "CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR"
*/
kernel void resample(read_only image2d_t in, write_only image1d_t out, sampler_t sampler) {
    int x = get_global_id(0);
    write_imagef(out, x, read_imagef(in, sampler, (float2)(1 + x, 1)));
}
