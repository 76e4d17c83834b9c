// saxpy, reduce and sgemm_tiled in HIP, with the kernels, the large sizes and the timing of their OpenCL versions.
// It prints the first and the best time of the workload that its argument names.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

enum { GROUP = 256, TILE = 16, RUNS = 12 };

__global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i] + y[i];
}

__global__ void reduce(int n, const float *in, float *sums)
{
    extern __shared__ float partial[];
    int lid = threadIdx.x;
    int size = blockDim.x;
    int i = blockIdx.x * 2 * size + lid;

    float sum = i < n ? in[i] : 0.0f;
    if (i + size < n)
        sum += in[i + size];
    partial[lid] = sum;
    __syncthreads();

    for (int stride = size / 2; stride > 0; stride >>= 1) {
        if (lid < stride)
            partial[lid] += partial[lid + stride];
        __syncthreads();
    }
    if (lid == 0)
        sums[blockIdx.x] = partial[0];
}

__global__ void sgemm(int n, const float *a, const float *b, float *c)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int col = blockIdx.x * blockDim.x + tx, row = blockIdx.y * blockDim.y + ty;

    float sum = 0.0f;
    for (int base = 0; base < n; base += TILE) {
        a_tile[ty][tx] = a[row * n + base + tx];
        b_tile[ty][tx] = b[(base + ty) * n + col];
        __syncthreads();

        for (int k = 0; k < TILE; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[row * n + col] = sum;
}

static void check(hipError_t error)
{
    if (error != hipSuccess) {
        fprintf(stderr, "%s\n", hipGetErrorString(error));
        exit(2);
    }
}

// Small whole numbers, so that every sum is exact whatever its order.
struct Array {
    std::vector<float> host;
    float *device;

    explicit Array(size_t count) : host(count)
    {
        std::generate(host.begin(), host.end(), [] { return rand() % 17 - 8; });
        check(hipMalloc(&device, count * sizeof(float)));
        restore();
    }

    void restore() { check(hipMemcpy(device, host.data(), host.size() * sizeof(float), hipMemcpyHostToDevice)); }
};

template <class Launch, class Expected> static int measure(Array &output, Launch launch, Expected expected)
{
    std::vector<double> times;
    for (int run = 0; run < RUNS; run++) {
        output.restore();
        auto start = std::chrono::steady_clock::now();
        launch();
        check(hipDeviceSynchronize());
        times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::vector<float> got(output.host.size());
    check(hipMemcpy(got.data(), output.device, got.size() * sizeof(float), hipMemcpyDeviceToHost));
    for (size_t i = 0; i < got.size(); i++)
        if (got[i] != expected(i))
            return fprintf(stderr, "element %zu is wrong\n", i), 3;
    printf("{\"first_s\":%g,\"kernel_s\":%g}\n", times[0], *std::min_element(times.begin(), times.end()));
    return 0;
}

int main(int count, char **arguments)
{
    std::string name = count > 1 ? arguments[1] : "";
    if (name == "saxpy") {
        const int n = 24000000;
        Array x(n), y(n);
        auto launch = [&] { saxpy<<<n / GROUP, GROUP>>>(n, 1.75f, x.device, y.device); };
        return measure(y, launch, [&](int i) { return 1.75f * x.host[i] + y.host[i]; });
    }
    if (name == "reduce") {
        const int n = 6000000, groups = (n - 1) / (2 * GROUP) + 1;
        Array in(n), sums(groups);
        auto launch = [&] { reduce<<<groups, GROUP, GROUP * sizeof(float)>>>(n, in.device, sums.device); };
        return measure(sums, launch, [&](int group) {
            float sum = 0;
            for (int i = group * 2 * GROUP; i < (group + 1) * 2 * GROUP && i < n; i++)
                sum += in.host[i];
            return sum;
        });
    }
    if (name == "sgemm_tiled") {
        const int n = 336;
        Array a(n * n), b(n * n), c(n * n);
        auto launch = [&] { sgemm<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(n, a.device, b.device, c.device); };
        return measure(c, launch, [&](int i) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a.host[i / n * n + k] * b.host[k * n + i % n];
            return sum;
        });
    }
    fputs("usage: workloads saxpy|reduce|sgemm_tiled\n", stderr);
    return 2;
}
