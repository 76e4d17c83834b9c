typedef struct { global int *out; int at; } Job;
kernel void k(Job job) {
    const int table[2] = {3, 5};
    job.out[job.at] = table[get_local_id(0)];
}
