// devices: gfx942

/* launch
global = 200
local = 100
args.sum = { values = [0.5], expect = 9900.5 }
args.most = { values = [-1.0], expect = 199.0 }
*/
kernel void float_atomics(global float *sum, global double *most) {
    local float partial;
    if (get_local_id(0) == 0) partial = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    __builtin_amdgcn_ds_faddf(&partial, get_local_id(0), __ATOMIC_RELAXED, 0, false);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) __builtin_amdgcn_global_atomic_fadd_f32(sum, partial);
    __builtin_amdgcn_global_atomic_fmax_f64(most, get_global_id(0));
}
