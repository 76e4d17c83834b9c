// sycl [overrun|unset|race|assert]: checks its own results, or else has the bug that is named.
#include <cassert>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <sycl/sycl.hpp>

using namespace sycl;

constexpr int N = 1024, GROUP = 256;
constexpr specialization_id<int> FACTOR(1);
static std::string bug;
static int failures;

template <class F> static void expect(const char *what, int count, F holds) {
    for (int i = 0; i < count; i++)
        if (!holds(i)) return (void)(failures++, fprintf(stderr, "%s: element %d is wrong\n", what, i));
}

static void buffers(queue &q) {
    std::vector<float> in(N), out(N);
    std::iota(in.begin(), in.end(), 0);
    int shift = bug == "overrun";
    {
        buffer inputs(in), outputs(out);
        q.submit([&](handler &h) {
            accessor x(inputs, h, read_only);
            accessor y(outputs, h, write_only, no_init);
            h.set_specialization_constant<FACTOR>(3);
            h.parallel_for(range<1>(N), [=](item<1> i, kernel_handler constants) {
                float next = x[i + shift]; // overrun
                y[i] = constants.get_specialization_constant<FACTOR>() * sycl::sqrt(next * next) + std::floor(0.5f);
            });
        });
    }
    expect("buffers", N, [&](int i) { return std::abs(out[i] - 3 * i) < 0.01f; });
}

static void unified_memory(queue &q, const int *in, int *out) {
    int *on_device = malloc_device<int>(N, q);
    if (bug != "unset") q.copy(in, on_device, N).wait();
    int limit = bug == "assert" ? 100 : N;
    q.parallel_for(range<1>(N), [=](id<1> i) {
        assert(in[i] < limit); // assert
        if (on_device[i] % 2) // unset
            out[i] = 1;
        else
            out[i] = 2;
    }).wait();
    expect("unified memory", N, [&](int i) { return out[i] == 2 - i % 2; });
    free(on_device, q);
}

static void local_memory(queue &q, const int *in, int *out) {
    bool waits = bug != "race";
    q.submit([&](handler &h) {
        local_accessor<int, 1> tile(GROUP, h);
        h.parallel_for(nd_range<1>(N, GROUP), [=](nd_item<1> it) {
            int l = it.get_local_id(0);
            tile[l] = in[it.get_global_id(0)]; // race
            if (waits) group_barrier(it.get_group());
            out[it.get_global_id(0)] = tile[GROUP - 1 - l];
        });
    }).wait();
    expect("local memory", N, [&](int i) { return out[i] == (i ^ (GROUP - 1)); });
}

static void groups(queue &q, const int *in, int *out) {
    q.parallel_for(nd_range<1>(N, GROUP), [=](nd_item<1> it) {
        auto lanes = it.get_sub_group();
        int own = in[it.get_global_id(0)], width = lanes.get_local_range()[0], lane = lanes.get_local_id()[0];
        int first = group_broadcast(lanes, own, 0), next = shift_group_left(lanes, own, 1);
        bool is_right = reduce_over_group(lanes, own, plus<>()) == width * first + width * (width - 1) / 2;
        is_right &= exclusive_scan_over_group(lanes, 1, plus<>()) == lane;
        is_right &= permute_group_by_xor(lanes, own, 1) == (own ^ 1);
        is_right &= lane == width - 1 || next == own + 1;
        is_right &= reduce_over_group(it.get_group(), own, maximum<>()) == (own | (GROUP - 1));
        out[it.get_global_id(0)] = all_of_group(it.get_group(), is_right);
    }).wait();
    expect("groups", N, [&](int i) { return out[i] == 1; });
}

static void atomics_and_reductions(queue &q, const int *in, int *out) {
    float *sums = malloc_shared<float>(3, q);
    q.fill(out, 0, N);
    q.fill(sums, 0.f, 3);
    q.wait();
    q.parallel_for(range<1>(N), [=](id<1> i) {
        atomic_ref<int, memory_order::relaxed, memory_scope::device>(out[in[i] % 16]) += 1;
        atomic_ref<float, memory_order::acq_rel, memory_scope::system>(sums[0]).fetch_add(0.5f);
    }).wait();
    q.parallel_for(range<1>(N), reduction(out + 16, plus<>()), reduction(sums + 1, maximum<>()), [=](id<1> i, auto &sum, auto &most) {
        sum += in[i];
        most.combine(in[i] * 0.5f);
    }).wait();
    q.parallel_for(range<1>(N - 3), reduction(sums + 2, plus<>()), [=](id<1>, auto &sum) { sum += 2; }).wait();
    expect("atomics", 17, [&](int i) { return out[i] == (i < 16 ? N / 16 : N * (N - 1) / 2); });
    const float wanted[] = {N / 2, (N - 1) / 2.f, 2 * (N - 3)};
    expect("reductions", 3, [&](int i) { return sums[i] == wanted[i]; });
    free(sums, q);
}

int main(int argc, char **argv) {
    bug = argc > 1 ? argv[1] : "";
    queue q;
    int *in = malloc_host<int>(N, q), *out = malloc_shared<int>(N, q);
    std::iota(in, in + N, 0);
    buffers(q);
    unified_memory(q, in, out);
    local_memory(q, in, out);
    groups(q, in, out);
    atomics_and_reductions(q, in, out);
    free(in, q);
    free(out, q);
    return failures != 0;
}
