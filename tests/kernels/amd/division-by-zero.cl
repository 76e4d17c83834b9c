/* launch
global = 4
args.x = { values = [0, 7, -7, 100] }
args.zero = 0
args.quotient = { count = 4, expect = [2, 8, -8, 101] }
args.remainder = { count = 4, expect = [0, 7, -7, 100] }
*/
kernel void divide(global int *x, int zero, global int *quotient, global int *remainder) {
    int i = get_global_id(0);
    quotient[i] = x[i] / zero;  // error: division-by-zero
    remainder[i] = x[i] % zero; // error: division-by-zero
}
