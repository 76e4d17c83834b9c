// Runs the kernels that clang has compiled into kernels.so, one work-item after another.
#include "launches.h"
#include <dlfcn.h>
#include <string.h>

typedef void kernel_function(uint32_t *out, void *records, uint32_t *offers, const uint32_t *in, const uint32_t *other,
                             uint32_t n, uint64_t wide, uint64_t same);

static void *library;
static const struct launch *running;
static size_t global_id[2];

size_t get_local_id(unsigned axis) { return global_id[axis] % running->local[axis]; }
size_t get_group_id(unsigned axis) { return global_id[axis] / running->local[axis]; }
size_t get_local_size(unsigned axis) { return running->local[axis]; }
size_t get_num_groups(unsigned axis) { return running->global[axis] / running->local[axis]; }

static void run(const struct launch *launch) {
    running = launch;
    kernel_function *kernel = (kernel_function *)dlsym(library, launch->kernel);
    size_t items = launch->global[0] * launch->global[1];
    uint32_t *out = calloc(launch->out_words, sizeof *out);
    uint32_t *offers = calloc(items * TURNS, sizeof *offers);
    void *records = calloc(items, RECORD_BYTES);
    if (!kernel || !out || !offers || !records) abort();

    // `exchange` in prelude.cl says why there are several passes.
    for (int pass = 0; pass <= TURNS; pass++) {
        memset(out, 0, launch->out_words * sizeof *out);
        for (global_id[1] = 0; global_id[1] < launch->global[1]; global_id[1]++)
            for (global_id[0] = 0; global_id[0] < launch->global[0]; global_id[0]++)
                kernel(out, records, offers, inputs[0], inputs[1], launch->n, launch->wide, launch->wide);
    }
    print_words(out, launch->out_words);
    free(out);
    free(offers);
    free(records);
}

int main(void) {
    library = dlopen("./kernels.so", RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    read_inputs();
    for_each_launch(run);
}
