#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), exit(3)))
#define OK(call) EXPECT((call) == hipSuccess)

// Zeros on the device.
template <class T> T *zeros(size_t count) {
    T *pointer;
    OK(hipMalloc(&pointer, count * sizeof(T)));
    OK(hipMemset(pointer, 0, count * sizeof(T)));
    return pointer;
}

template <class T> T fetch(const T *pointer) {
    T value;
    OK(hipMemcpy(&value, pointer, sizeof value, hipMemcpyDeviceToHost));
    return value;
}
