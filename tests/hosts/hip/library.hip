// A library with a kernel of its own.
#include "check.h"

static __global__ void square(int *result, int x) {
    *result = x * x;
}

int square_on_device(int x) {
    int *result = zeros<int>(1);
    square<<<1, 1>>>(result, x);
    return fetch(result);
}
