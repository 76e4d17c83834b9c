// mistakes NAME...: makes these invalid calls.
#include "case.h"

static void create(cl_mem_flags flags, size_t size) { clCreateBuffer(context, flags, size, NULL, NULL); }

int main(int argc, char **argv) {
    setup();
    for (char **name = argv + 1; *name; name++) {
        int is_empty = !strcmp(*name, "empty");
        if (is_empty || !strcmp(*name, "no-pointer")) create(is_empty ? RW : CL_MEM_COPY_HOST_PTR, is_empty ? 0 : 16);
        if (!strcmp(*name, "other-caller")) create(RW, 0);
        if (!strcmp(*name, "first")) {
            clCreateBuffer(context, RO | WO, 16, NULL, NULL);
        }
        if (!strcmp(*name, "second")) {
            clCreateBuffer(context, RO | WO, 16, NULL, NULL);
        }
    }
    return done();
}
