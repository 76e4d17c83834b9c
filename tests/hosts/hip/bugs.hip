// `bugs NAME` makes one mistake, on the line whose comment gives its name and its kind. With no name, all the twins run.
#include "check.h"

#include <string>
#include <vector>

static std::string chosen;

static bool wrong(const char *name) { return chosen == name; }

__global__ void reverse(int *data, bool forgets) {
    __shared__ int tile[256];
    tile[threadIdx.x] = data[threadIdx.x];  // race: data-race
    if (!forgets)
        __syncthreads();
    data[threadIdx.x] = tile[255 - threadIdx.x];
}

__global__ void add(int *data, int count, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        data[i] += amount;  // overrun: out-of-bounds, host-pointer: out-of-bounds, freed: out-of-bounds
}

__global__ void count_positive(const int *data, int *count) {
    if (data[threadIdx.x] > 0)  // unset: uninitialized
        atomicAdd(count, 1);
}

__global__ void meet(int *data, int count) {
    if (threadIdx.x < count) {
        __syncthreads();  // barrier: barrier-divergence
        data[threadIdx.x] = 1;
    }
}

__global__ void vote(int *count, bool is_narrow) {
    unsigned long long mask = __ballot(threadIdx.x % 2);
    int votes = is_narrow ? __popc(mask) : __popcll(mask);  // ballot: sub-group
    if (threadIdx.x % warpSize == 0)
        atomicAdd(count, votes);
}

__global__ void vote_in_halves(int *count) {
    unsigned long long mask = __ballot(threadIdx.x % 2);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(count, __popc(mask) + __popc(mask >> 32));
}

__global__ void first_warp_sum(int *sum, int width) {
    if (threadIdx.x < width) {
        int value = 1;
        for (int distance = warpSize / 2; distance > 0; distance /= 2)
            value += __shfl_down(value, distance);
        if (threadIdx.x == 0)
            *sum = value;  // shuffle: sub-group
    }
}

__global__ void broadcast(int *data, unsigned long long mask) {
    data[threadIdx.x] = __shfl_sync(mask, int(threadIdx.x), 0);  // mask: sub-group
}

__global__ void sum_of_warps(int *sum, int width) {
    __shared__ int sums[8];
    if (threadIdx.x % warpSize == 0)
        sums[threadIdx.x / width] = warpSize;
    __syncthreads();
    if (threadIdx.x == 0) {
        int total = 0;
        for (int warp = 0; warp < blockDim.x / width; warp++)
            total += sums[warp];
        *sum = total;  // warps: uninitialized
    }
}

__global__ void lead(int *leaders, int width) {
    if (threadIdx.x % width == 0)
        leaders[threadIdx.x / warpSize] = threadIdx.x;  // leaders: data-race
}

__global__ void swap_in_pairs(int *data, bool forgets) {
    __shared__ int slots[16];
    if (threadIdx.x < 16) {
        slots[threadIdx.x] = threadIdx.x;  // lockstep: wave-dependence
        if (!forgets)
            __syncwarp(0xffff);
        data[threadIdx.x] = slots[threadIdx.x ^ 1];
    }
}

static void in_kernels(int width) {
    int *data = zeros<int>(256);
    reverse<<<1, 256>>>(data, wrong("race"));
    add<<<2, 256>>>(data, wrong("overrun") ? 257 : 256, 1);
    swap_in_pairs<<<1, 64>>>(data, wrong("lockstep"));
    meet<<<1, 128>>>(data, wrong("barrier") ? 100 : 128);

    int *half_set;
    OK(hipMalloc(&half_set, 64 * sizeof(int)));
    OK(hipMemset(half_set, 0, wrong("unset") ? 64 : 64 * sizeof(int)));
    count_positive<<<1, 64>>>(half_set, data);

    auto assumed = [&](const char *name) { return wrong(name) ? 32 : width; };
    int *results = zeros<int>(4);
    vote<<<1, 128>>>(results, wrong("ballot"));
    vote_in_halves<<<1, 128>>>(results + 1);
    first_warp_sum<<<1, 128>>>(results + 2, assumed("shuffle"));
    sum_of_warps<<<1, 256>>>(results + 3, assumed("warps"));
    broadcast<<<1, 64>>>(data, wrong("mask") ? 0xffffffff : ~0ull);
    lead<<<1, 128>>>(data, assumed("leaders"));
    int expected[] = {64, 64, width, 256};
    for (int i = 0; i < 4; i++)
        EXPECT(fetch(results + i) == expected[i] || !chosen.empty());
}

static void between_streams() {
    hipStream_t first, second;
    OK(hipStreamCreate(&first));
    OK(hipStreamCreateWithFlags(&second, wrong("non-blocking") ? hipStreamNonBlocking : hipStreamDefault));
    hipEvent_t added;
    OK(hipEventCreate(&added));
    int *data = zeros<int>(4096);
    int *pinned;
    OK(hipHostMalloc(&pinned, 4096 * sizeof(int)));

    add<<<16, 256, 0, second>>>(data, 4096, 1);  // non-blocking: host-race
    OK(hipDeviceSynchronize());
    add<<<16, 256, 0, first>>>(data, 4096, 1);
    OK(hipEventRecord(added, first));
    if (!wrong("streams"))
        OK(hipStreamWaitEvent(second, added, 0));
    OK(hipMemcpyAsync(pinned, data, 4096 * sizeof(int), hipMemcpyDeviceToHost, second));  // streams: host-race, early: host-race
    if (!wrong("early"))
        OK(hipStreamSynchronize(second));
    EXPECT(pinned[2000] == 2 || !chosen.empty());
    OK(hipDeviceSynchronize());

    std::vector<int> pageable(64, 5);
    OK(hipMemcpyAsync(data, pageable.data(), 64 * sizeof(int), hipMemcpyHostToDevice, first));
    pageable[0] = 0;
    add<<<1, 64, 0, wrong("upload") ? second : first>>>(data, 64, 1);  // upload: host-race
    EXPECT(fetch(data) == 6 || !chosen.empty());

    int *managed;
    OK(hipMallocManaged(&managed, 256 * sizeof(int)));
    add<<<1, 256>>>(managed, 256, 1);  // managed: host-race
    if (!wrong("managed"))
        OK(hipDeviceSynchronize());
    EXPECT(managed[77] == 1 || !chosen.empty());
    OK(hipDeviceSynchronize());

    OK(hipStreamDestroy(first));
    if (wrong("dead-stream"))
        EXPECT(hipStreamSynchronize(first) == hipErrorInvalidHandle);  // dead-stream: use-after-release
}

static void with_pointers() {
    std::vector<int> host(64);
    int *data;
    OK(hipMalloc(&data, 64 * sizeof(int)));  // device-pointer: access-mode
    OK(hipMemcpy(data, host.data(), 64 * sizeof(int), wrong("direction") ? hipMemcpyDeviceToHost : hipMemcpyDefault));  // direction: api-error
    if (wrong("device-pointer"))
        data[3] = 1;
    if (wrong("long-copy"))
        EXPECT(hipMemcpy(host.data(), data + 1, 256, hipMemcpyDeviceToHost) == hipErrorInvalidValue);  // long-copy: out-of-bounds
    if (wrong("freed"))
        OK(hipFree(data));
    add<<<1, 64>>>(wrong("host-pointer") ? host.data() : data, 64, 1);
    if (!wrong("freed"))
        OK(hipFree(data));
    if (wrong("freed-twice"))
        EXPECT(hipFree(data) == hipErrorInvalidValue);  // freed-twice: use-after-release

    add<<<1, wrong("large-block") ? 1025 : 1024>>>(nullptr, 0, 0);  // large-block: api-error
    EXPECT(!wrong("large-block") || hipGetLastError() == hipErrorInvalidConfiguration);
    hipGraph_t graph;
    if (wrong("missing"))
        EXPECT(hipGraphCreate(&graph, 0) == hipErrorNotSupported);  // missing: unchecked
    OK(hipDeviceSynchronize());
}

int main(int count, char **arguments) {
    chosen = count > 1 ? arguments[1] : "";
    hipDeviceProp_t card;
    OK(hipGetDeviceProperties(&card, 0));
    in_kernels(card.warpSize);
    between_streams();
    with_pointers();
}
