// mode: debug
// For the debugger, variables stay in memory and statements keep their markers.
kernel void k(int x) {
    int y = x;
}
