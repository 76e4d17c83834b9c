// Makes an invalid call from inside a class.
#include "case.h"

namespace app {
struct Uploader {
    void allocate(size_t size) { clCreateBuffer(context, RW, size, nullptr, nullptr); }
};
} // namespace app

int main() {
    setup();
    app::Uploader().allocate(0);
    return done();
}
