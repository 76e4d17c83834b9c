// Matrices that are updated in place from one row and one column. Only accesses that lie in those get a history.

/* launch
kernel = "eliminate"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void eliminate(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    if (i != k && j != k)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

/* launch
kernel = "writes_the_column"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void writes_the_column(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    int factor = a[i * n + k]; // error: data-race
    if (i != k && (j != k || i == 47))
        a[i * n + j] -= factor * a[k * n + j];
}

/* launch
kernel = "writes_the_row"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void writes_the_row(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    int pivot = a[k * n + j]; // error: data-race
    if (j != k && (i != k || j == 47))
        a[i * n + j] -= a[i * n + k] * pivot;
}

/* launch
kernel = "reaches_into_the_column"
global = [24, 48]
local = [8, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void reaches_into_the_column(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    int factor = a[i * n + k]; // error: data-race
    if (j != k / 2 || i == 40)
        vstore2((int2)(factor + 1), 0, a + i * n + 2 * j);
}
