// mistakes NAME...: makes these invalid calls.
#include "case.h"

// As in a language's binding, all of them come from one line.
static void create(cl_mem_flags flags, size_t size) { clCreateBuffer(context, flags, size, NULL, NULL); }

int main(int argc, char **argv) {
    setup();
    for (char **name = argv + 1; *name; name++) {
        if (!strcmp(*name, "empty")) create(RW, 0);
        if (!strcmp(*name, "no-pointer")) create(CL_MEM_COPY_HOST_PTR, 16);
        if (!strcmp(*name, "first")) {
            clCreateBuffer(context, RO | WO, 16, NULL, NULL);
        }
        if (!strcmp(*name, "second")) {
            clCreateBuffer(context, RO | WO, 16, NULL, NULL);
        }
    }
    return done();
}
