#include "harness.h"

enum { SPHERES = 64 };
static int size;
static float *spheres;
static cl_mem spheres_buf, distances_buf;

static void setup(void)
{
    size = bench_size(16, 48, 640);
    spheres = bench_floats(4 * SPHERES, -4, 4);
    for (int i = 0; i < SPHERES; i++) {
        spheres[4 * i + 2] += 12;
        spheres[4 * i + 3] = bench_uniform(0.2f, 1);
    }
    spheres_buf = bench_input(spheres, 4 * SPHERES * sizeof *spheres);
    distances_buf = bench_output(size * size * sizeof(float));
}

static void run(void) { bench_enqueue("rays", range2(size, size, 16, 16), "iibb", size, SPHERES, spheres_buf, distances_buf); }

static void verify(void)
{
    const float *distances = bench_read(distances_buf);
    for (int i = 0; i < size * size; i++) {
        float x = (float)(i % size) / size - 0.5f, y = (float)(i / size) / size - 0.5f;
        float length = sqrtf(x * x + y * y + 1), nearest = 100;
        for (const float *s = spheres; s < spheres + 4 * SPHERES; s += 4) {
            float along = s[0] * (x / length) + s[1] * (y / length) + s[2] * (1 / length);
            float gap = along * along - (s[0] * s[0] + s[1] * s[1] + s[2] * s[2]) + s[3] * s[3];
            if (gap >= 0)
                nearest = fminf(nearest, along - sqrtf(gap));
        }
        bench_expect("distance", i, distances[i], nearest, 0.01);
    }
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
