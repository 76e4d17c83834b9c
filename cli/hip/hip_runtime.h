// Lies before the installed header of this name, and adds what ROCm's device libraries and later headers supply.
#pragma once
#include_next <hip/hip_runtime.h>

#ifdef __HIP__

// Wavegrind reports a lane that is not in the mask.
extern "C" __device__ void __wavegrind_check_mask(unsigned long long mask);

// These are templates, so that a program's own stand-ins for them are preferred.
template <class = void> __device__ unsigned long long __activemask() { return __ballot(1); }

template <class Mask = unsigned long long> __device__ void __syncwarp(Mask mask = ~0ull) {
    __wavegrind_check_mask(mask);
    __builtin_amdgcn_wave_barrier();
}

template <class Mask> __device__ unsigned long long __ballot_sync(Mask mask, int predicate) {
    __wavegrind_check_mask(mask);
    return __ballot(predicate) & mask;
}

template <class Mask> __device__ int __any_sync(Mask mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
template <class Mask> __device__ int __all_sync(Mask mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

#define __WAVEGRIND_SHUFFLE(name, Lane)                                                                      \
    template <class Mask, class T> __device__ T name##_sync(Mask mask, T value, Lane lane, int width = warpSize) { \
        __wavegrind_check_mask(mask);                                                                        \
        return name(value, lane, width);                                                                     \
    }
__WAVEGRIND_SHUFFLE(__shfl, int)
__WAVEGRIND_SHUFFLE(__shfl_up, unsigned)
__WAVEGRIND_SHUFFLE(__shfl_down, unsigned)
__WAVEGRIND_SHUFFLE(__shfl_xor, int)
#undef __WAVEGRIND_SHUFFLE

// How many blocks have reached a grid's barrier in this round, and how many rounds have ended.
static __device__ unsigned __wavegrind_arrivals, __wavegrind_rounds;

extern "C" __device__ inline void __ockl_grid_sync() {
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) {
        unsigned blocks = __ockl_get_num_groups(0) * __ockl_get_num_groups(1) * __ockl_get_num_groups(2);
        unsigned round = atomicAdd(&__wavegrind_rounds, 0u);
        __threadfence();
        if (atomicInc(&__wavegrind_arrivals, blocks - 1) == blocks - 1) {
            __threadfence();
            atomicAdd(&__wavegrind_rounds, 1u);
        }
        while (__hip_atomic_load(&__wavegrind_rounds, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) == round) {}
        __threadfence();
    }
    __syncthreads();
}

// The x for which erfc(x) is `tail`, which is at most 1, by Newton's method on the logarithm.
__device__ inline double __wavegrind_inverse_tail(double tail) {
    if (!(tail > 0))
        return tail == 0 ? __builtin_inf() : __builtin_nan("");
    double x = sqrt(-log(tail));
    for (int step = 0; step < 8; step++) {
        double at = erfc(x);
        x += at > 0 ? log(at / tail) * at * exp(x * x / 2) * exp(x * x / 2) * 0.88622692545275801365 : -0.1;
    }
    return x;
}

extern "C" __device__ inline double __ocml_erfinv_f64(double y) {
    if (!(fabs(y) < 0.5))
        return copysign(__wavegrind_inverse_tail(1 - fabs(y)), y);
    double x = y;
    for (int step = 0; step < 6; step++)
        x -= (erf(x) - y) * exp(x * x) * 0.88622692545275801365;
    return x;
}

extern "C" __device__ inline double __ocml_erfcinv_f64(double y) {
    return y < 0.5 ? __wavegrind_inverse_tail(y) : __ocml_erfinv_f64(1 - y);
}

extern "C" __device__ inline double __ocml_ncdfinv_f64(double p) { return -1.4142135623730950488 * __ocml_erfcinv_f64(2 * p); }
extern "C" __device__ inline float __ocml_erfinv_f32(float y) { return __ocml_erfinv_f64(y); }
extern "C" __device__ inline float __ocml_erfcinv_f32(float y) { return __ocml_erfcinv_f64(y); }
extern "C" __device__ inline float __ocml_ncdfinv_f32(float p) { return __ocml_ncdfinv_f64(p); }

#ifdef __WAVEGRIND_RELOCATABLE__
// Clang registers a file's code only if that has a kernel or a variable.
__attribute__((weak)) __device__ char __wavegrind_anchor;
#endif

#endif
