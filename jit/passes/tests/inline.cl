// The call goes, and its constant argument folds.
int twice(int x) { return x + x; }

kernel void k(global int *out) {
    *out = twice(21);
}
