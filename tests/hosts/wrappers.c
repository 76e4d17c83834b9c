// Two mistakes, each made through the same layers of wrappers, and one of them at several depths of a recursion.
#include "case.h"

static void allocate(size_t size) { clCreateBuffer(context, RW, size, NULL, NULL); }
static void fourth(size_t size) { allocate(size); }
static void third(size_t size) { fourth(size); }
static void second(size_t size) { third(size); }
static void first(size_t size, int depth) { depth ? first(size, depth - 1) : second(size); }

int main(void) {
    setup();
    FOR(depth, 3) first(0, depth + 1);
    first(0, 50);
    return done();
}
