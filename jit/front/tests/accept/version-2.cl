// options: -cl-std=CL2.0
global atomic_int counter = ATOMIC_VAR_INIT(1);
int table[4], *global cursor = &table[1];
extern int later[];
int later[2] = {1, 2};

int next(int *p) { static int calls; return *p + calls++; }

kernel void generic_pointers(global int *global *p, read_write image2d_t image) {
    local int shared;
    int own = atomic_fetch_add_explicit(&counter, 1, memory_order_relaxed, memory_scope_device);
    int *any = own ? &own : (int *)&shared;
    **p = next(any) + next(cursor) + next(later) + *(local int *)any + (to_global(any) == NULL);
}
