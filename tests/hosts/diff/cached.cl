#ifndef FAULTY
#define FAULTY 0
#endif

kernel void triple(global int *values) { values[get_global_id(0)] *= 3 + FAULTY; }
