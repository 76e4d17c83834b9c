#define KERNEL(name, value) kernel void name(global int *out) { out[get_global_id(0)] += value; }

KERNEL(plain, 1)
KERNEL(local_size, get_local_size(0))

#ifdef __AMDGCN_WAVEFRONT_SIZE
KERNEL(wavefronts, get_global_id(0) / __AMDGCN_WAVEFRONT_SIZE)
#endif

#if defined __gfx1032__
KERNEL(processor, 1032)
#elif defined __x86_64__ || defined __aarch64__
KERNEL(processor, 64)
#else
KERNEL(processor, 0)
#endif
