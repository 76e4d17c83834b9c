// devices: tonga
#if __has_builtin(__builtin_amdgcn_readfirstlane) || defined(__AMDGCN__)
#error
#endif
kernel void k(global int *out) {
    __builtin_amdgcn_readfirstlane(out[0]); // build error: only in ROCm's compiler
    __asm("s_nop 0"); // build error: inline assembly is not supported
}
