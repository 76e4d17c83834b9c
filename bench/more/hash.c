#include "harness.h"

static int n;
static uint32_t *rounds, *seeds;
static cl_mem rounds_buf, seeds_buf, digests_buf;

static void setup(void)
{
    n = bench_size(256, 1024, 1 << 18);
    rounds = bench_words(64);
    seeds = bench_words(n);
    rounds_buf = bench_input(rounds, 64 * sizeof *rounds);
    seeds_buf = bench_input(seeds, n * sizeof *seeds);
    digests_buf = bench_output(n * sizeof *seeds);
}

static void run(void) { bench_enqueue("hash", range1(n, 256), "bbb", rounds_buf, seeds_buf, digests_buf); }

static uint32_t rotr(uint32_t x, int by) { return x >> by | x << (32 - by); }

static uint32_t digest(uint32_t seed)
{
    uint32_t w[64], s[8], all = 0;
    for (int i = 0; i < 64; i++)
        w[i] = i < 16 ? seed * (2 * i + 1) + i
                      : w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3)
                            + w[i - 7] + (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
    for (int i = 0; i < 8; i++)
        s[i] = rounds[i];
    for (int i = 0; i < 64; i++) {
        uint32_t choice = (s[4] & s[5]) ^ (~s[4] & s[6]), majority = (s[0] & s[1]) ^ (s[0] & s[2]) ^ (s[1] & s[2]);
        uint32_t first = s[7] + (rotr(s[4], 6) ^ rotr(s[4], 11) ^ rotr(s[4], 25)) + choice + rounds[i] + w[i];
        uint32_t second = (rotr(s[0], 2) ^ rotr(s[0], 13) ^ rotr(s[0], 22)) + majority;
        for (int k = 7; k > 0; k--)
            s[k] = s[k - 1];
        s[4] += first;
        s[0] = first + second;
    }
    for (int i = 0; i < 8; i++)
        all ^= s[i];
    return all;
}

static void verify(void)
{
    const uint32_t *digests = bench_read(digests_buf);
    for (int i = 0; i < n; i++)
        bench_expect("digest", i, digests[i], digest(seeds[i]), 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
