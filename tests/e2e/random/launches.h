// What the two hosts share. Both read the files `inputs` and `launches`, and print a line for each launch: the words of
// its `out`. prelude.cl describes the kernels' parameters.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { INPUT_WORDS = 256, RECORD_BYTES = 40, TURNS = 3 };

struct launch {
    char kernel[64];
    size_t global[2], local[2];
    uint32_t n;
    uint64_t wide;
    size_t out_words;
};

// The contents of `in` and `other`.
static _Alignas(128) uint32_t inputs[2][INPUT_WORDS];

static void print_words(const uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%x%c", words[i], i + 1 < count ? ' ' : '\n');
    fflush(stdout);
}

static void read_inputs(void) {
    FILE *file = fopen("inputs", "rb");
    if (!file || fread(inputs, sizeof inputs, 1, file) != 1) abort();
    fclose(file);
}

static void for_each_launch(void run(const struct launch *)) {
    FILE *file = fopen("launches", "r");
    if (!file) abort();
    struct launch next;
    while (fscanf(file, "%63s %zu %zu %zu %zu %" SCNu32 " %" SCNu64 " %zu", next.kernel, &next.global[0],
                  &next.global[1], &next.local[0], &next.local[1], &next.n, &next.wide, &next.out_words) == 8)
        run(&next);
    fclose(file);
}
