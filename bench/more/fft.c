#include "harness.h"

enum { POINTS = 256 };
static int signals;
static float *in;
static cl_mem in_buf, out_buf;

static void setup(void)
{
    signals = bench_size(2, 32, 2048);
    in = bench_floats(2 * POINTS * signals, -1, 1);
    in_buf = bench_input(in, 2 * POINTS * signals * sizeof *in);
    out_buf = bench_output(2 * POINTS * signals * sizeof *in);
}

static void run(void) { bench_enqueue("fft", range1(signals * POINTS / 2, POINTS / 2), "bb", in_buf, out_buf); }

/* A random weighting of the outputs equals its own transform's weighting of the inputs. */
static void verify(void)
{
    const float *out = bench_read(out_buf), *weight = bench_floats(POINTS, 1, 2);
    double re[POINTS] = {0}, im[POINTS] = {0};
    for (int t = 0; t < POINTS; t++)
        for (int f = 0; f < POINTS; f++) {
            re[t] += weight[f] * cos(-2 * acos(-1) * t * f / POINTS);
            im[t] += weight[f] * sin(-2 * acos(-1) * t * f / POINTS);
        }
    for (int s = 0; s < signals; s++) {
        const float *x = in + 2 * POINTS * s, *y = out + 2 * POINTS * s;
        double got = 0, want = 0;
        for (int i = 0; i < POINTS; i++) {
            got += weight[i] * (y[2 * i] + 2 * y[2 * i + 1]);
            want += x[2 * i] * (re[i] + 2 * im[i]) + x[2 * i + 1] * (2 * re[i] - im[i]);
        }
        bench_expect("checksum", s, got, want, 0.01);
    }
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
