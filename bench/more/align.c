#include "harness.h"

enum { GAP = 2 };
static int length, pitch;
static unsigned char *first, *second;
static cl_mem first_buf, second_buf, scores_buf;

static unsigned char *bases(void)
{
    unsigned char *sequence = bench_alloc(length);
    for (int i = 0; i < length; i++)
        sequence[i] = bench_random() % 4;
    return sequence;
}

static int *borders(void)
{
    int *scores = bench_alloc(pitch * pitch * sizeof *scores);
    for (int i = 0; i < pitch; i++)
        scores[i] = scores[i * pitch] = -GAP * i;
    return scores;
}

static void setup(void)
{
    length = bench_size(4, 200, 1200);
    pitch = length + 1;
    first = bases();
    second = bases();
    first_buf = bench_input(first, length);
    second_buf = bench_input(second, length);
    scores_buf = bench_inout(borders(), pitch * pitch * sizeof(int));
}

static void run(void)
{
    for (int number = 2; number <= 2 * length; number++) {
        int cells = number <= length ? number - 1 : 2 * length - number + 1;
        bench_enqueue("diagonal", range1(cells, 64), "iiiibbb", length, number, cells, GAP, first_buf, second_buf,
                      scores_buf);
    }
}

static int greater(int a, int b) { return a > b ? a : b; }

static void verify(void)
{
    const int *got = bench_read(scores_buf);
    int *want = borders();
    for (int row = 1; row <= length; row++)
        for (int column = 1; column <= length; column++) {
            int at = row * pitch + column;
            int matched = want[at - pitch - 1] + (first[row - 1] == second[column - 1] ? 2 : -1);
            want[at] = greater(matched, greater(want[at - pitch], want[at - 1]) - GAP);
        }
    for (int i = 0; i < pitch * pitch; i++)
        bench_expect("score", i, got[i], want[i], 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
