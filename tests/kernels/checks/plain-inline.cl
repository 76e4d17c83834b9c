// options: -cl-opt-disable

inline int plain(int x) { return x + 1; } // warning: portability: optimisation is off
inline int never_called(int x) { return x; }
static inline int own(int x) { return x + 2; }
extern inline int exported(int x) { return x + 3; }
int declared(int x);
inline int declared(int x) { return x + 4; }
__attribute__((always_inline)) inline int forced(int x) { return x + 5; }

kernel void calls(global int *failed) {
    CHECK(forced(declared(exported(own(plain(0))))) == 15);
}
