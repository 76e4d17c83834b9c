// Checks the results of the runtime's functions and of the device's. It needs two devices, and library.hip.
#include "check.h"

#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>

#include <cassert>
#include <cstring>
#include <numeric>
#include <vector>

int square_on_device(int x);

template <class F> __global__ void each(F body) { body(blockIdx.x * blockDim.x + threadIdx.x); }

static void devices() {
    int count, width;
    OK(hipGetDeviceCount(&count));
    EXPECT(count == 2);
    for (int device = 0; device < count; device++) {
        hipDeviceProp_t card;
        OK(hipSetDevice(device));
        OK(hipGetDeviceProperties(&card, device));
        OK(hipDeviceGetAttribute(&width, hipDeviceAttributeWarpSize, device));
        EXPECT(card.warpSize == width && card.maxThreadsPerBlock == 1024 && card.managedMemory && card.arch.has3dGrid);
        int *seen = zeros<int>(1);
        each<<<1, 1>>>([=] __device__(int) { *seen = warpSize; });
        printf("%.7s has %d lanes\n", card.gcnArchName, fetch(seen));
        EXPECT(fetch(seen) == width);
        OK(hipFree(seen));
    }
    int *theirs = zeros<int>(1);
    OK(hipDeviceSynchronize());
    OK(hipSetDevice(0));
    OK(hipDeviceEnablePeerAccess(1, 0));
    each<<<1, 1>>>([=] __device__(int) { *theirs = 5; });
    int *ours = zeros<int>(1);
    OK(hipMemcpyPeer(ours, 0, theirs, 1, sizeof(int)));
    EXPECT(fetch(ours) == 5);

    void *huge;
    EXPECT(hipMalloc(&huge, size_t(1) << 50) == hipErrorOutOfMemory && !huge);
    EXPECT(hipPeekAtLastError() == hipErrorOutOfMemory);
    EXPECT(!strcmp(hipGetErrorName(hipGetLastError()), "hipErrorOutOfMemory") && hipGetLastError() == hipSuccess);
}

static void boxes() {
    enum { W = 5, H = 4, D = 3 };
    int host[D][H][W], back[2][2][3];
    std::iota(&host[0][0][0], &host[0][0][0] + W * H * D, 0);
    hipMemcpy3DParms copy{};
    copy.srcPtr = make_hipPitchedPtr(host, sizeof host[0][0], W, H);
    copy.extent = make_hipExtent(sizeof host[0][0], H, D);
    copy.kind = hipMemcpyDefault;
    OK(hipMalloc3D(&copy.dstPtr, copy.extent));
    OK(hipMemcpy3D(&copy));
    copy.srcPtr = copy.dstPtr;
    copy.srcPos = make_hipPos(sizeof(int), 2, 1);
    copy.dstPtr = make_hipPitchedPtr(back, sizeof back[0][0], 3, 2);
    copy.extent = make_hipExtent(sizeof back[0][0], 2, 2);
    OK(hipMemcpy3D(&copy));
    EXPECT(back[0][0][0] == host[1][2][1] && back[1][1][2] == host[2][3][3]);

    char *rows, text[] = "abcdef", out[] = "........";
    size_t pitch;
    OK(hipMallocPitch((void **)&rows, &pitch, 3, 2));
    OK(hipMemcpy2D(rows, pitch, text, 3, 3, 2, hipMemcpyHostToDevice));
    OK(hipMemset2D(rows + 1, pitch, '-', 1, 2));
    OK(hipMemcpy2D(out, 4, rows, pitch, 3, 2, hipMemcpyDeviceToHost));
    EXPECT(pitch == 256 && !strcmp(out, "a-c.d-f."));
    OK(hipMemcpy2D(out, 4, text, 2, 2, 2, hipMemcpyHostToHost));
    EXPECT(!strcmp(out, "abc.cdf."));
}

__device__ int counter = 3;
__constant__ float factors[2];
__managed__ int total = 10;

__global__ void use_variables() {
    atomicAdd(&counter, int(factors[1]));
    atomicAdd(&total, 1);
}

static void variables() {
    float two = 2;
    int value, *address;
    OK(hipMemcpyToSymbol(HIP_SYMBOL(factors), &two, sizeof two, sizeof two));
    hipLaunchKernelGGL(use_variables, 2, 4, 0, 0);
    OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), sizeof value));
    OK(hipGetSymbolAddress((void **)&address, HIP_SYMBOL(counter)));
    EXPECT(value == 19 && fetch(address) == 19 && total == 18);
    OK(hipDeviceReset());
    OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), sizeof value));
    EXPECT(value == 3);
}

static void host_memory_and_streams() {
    hipStream_t stream;
    hipEvent_t start, end;
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    OK(hipEventCreate(&start));
    OK(hipEventCreate(&end));
    std::vector<int> own(100, 1);
    int *registered, *pinned;
    OK(hipHostRegister(own.data(), 400, hipHostRegisterMapped));
    OK(hipHostGetDevicePointer((void **)&registered, own.data(), 0));
    OK(hipHostMalloc(&pinned, 400));
    OK(hipEventRecord(start, stream));
    each<<<1, 100, 0, stream>>>([=] __device__(int i) { pinned[i] = registered[i] += i; });
    OK(hipLaunchHostFunc(stream, [](void *data) { static_cast<int *>(data)[0] = -1; }, pinned));
    OK(hipEventRecord(end, stream));
    while (hipEventQuery(end) == hipErrorNotReady) {}
    float milliseconds;
    OK(hipEventElapsedTime(&milliseconds, start, end));
    EXPECT(milliseconds > 0 && own[99] == 100 && pinned[99] == 100 && pinned[0] == -1);
    hipPointerAttribute_t attributes;
    OK(hipPointerGetAttributes(&attributes, pinned + 1));
    EXPECT(attributes.memoryType == hipMemoryTypeHost && attributes.hostPointer == pinned + 1);
    OK(hipHostUnregister(own.data()));
    OK(hipHostFree(pinned));
    OK(hipStreamDestroy(stream));
    OK(hipGetLastError());
}

struct __attribute__((packed)) Fields {
    unsigned low : 7;
    int high : 17;
};

__global__ void compute(int one, Fields given) {
    given.high -= one;
    given.low += one;
    assert(given.high == -6 && given.low == 0);
    assert(__mul24(one << 24 | 3, -2) == -6);
    assert(fabs(erf(erfinv(0.3 * one)) - 0.3) < 1e-15 && fabs(erfc(erfcinv(1e-20 * one)) / 1e-20 - 1) < 1e-12);
    assert(__half2float(__hadd(__float2half(one), __float2half(0.5f))) == 1.5f);
    assert(__shfl_xor(threadIdx.x * 0.5, 1) == (threadIdx.x ^ 1) * 0.5);
    for (long long start = clock64(); clock64() - start < 10000;) {}
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x] = threadIdx.x;
    assert(__syncthreads_count(threadIdx.x < 5) == 5 && dynamic[63 - threadIdx.x] == 63 - threadIdx.x);
    auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
    __syncthreads();
    if (threadIdx.x >= 16) {
        dynamic[threadIdx.x] = tile.thread_rank();
        tile.sync();
        assert(dynamic[threadIdx.x ^ 15] == 15 - tile.thread_rank());
    }
    char word[] = "printed";
    if (threadIdx.x == 0)
        printf("%s%s %lld %zu %llx %.1f\n", word, one ? "" : "!", -5ll * one, sizeof given, 1ull << 40, 0.5f);
}

__global__ void rotate(int *data) {
    auto grid = cooperative_groups::this_grid();
    int rank = grid.thread_rank();
    data[rank] = rank;
    grid.sync();
    int next = data[(rank + 64) % grid.size()];
    grid.sync();
    data[rank] = next;
}

static void device_functions() {
    compute<<<1, 64, 64 * sizeof(int)>>>(1, Fields{127, -5});
    int *data = zeros<int>(256), blocks;
    void *arguments[] = {&data};
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate, 256, 32768));
    OK(hipLaunchCooperativeKernel((void *)rotate, 4, 64, arguments, 0, 0));
    EXPECT(blocks == 2 && fetch(data) == 64 && fetch(data + 255) == 63);
}

int main() {
    devices();
    boxes();
    variables();
    host_memory_and_streams();
    device_functions();
    EXPECT(square_on_device(7) == 49);
}
