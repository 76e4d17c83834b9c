// Lies before the installed header of this name, which calls two functions that old clangs leave to ROCm, and new ones do not declare.
#pragma once

#if defined(__HIP__) && __clang_major__ < 17
extern "C" __device__ inline _Float16 __llvm_amdgcn_rcp_f16(_Float16 x) { return 1 / x; }
#elif defined(__HIP__)
template <class = void> __device__ _Float16 __llvm_amdgcn_rcp_f16(_Float16 x) { return 1 / x; }

typedef _Float16 __wavegrind_half2 __attribute__((ext_vector_type(2)));
template <class = void> __device__ __wavegrind_half2 __llvm_amdgcn_rcp_2f16(__wavegrind_half2 x) { return 1 / x; }
#endif

#include_next <hip/hip_fp16.h>
