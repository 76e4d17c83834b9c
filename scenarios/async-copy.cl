#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Wrong: each work-item asks for its own row, but the group makes one copy.
kernel void copied(global const double *a, global double *sums, int rows, int n) {
    local double row[64];
    int i = get_global_id(0);
    if (i < rows) {
        event_t done = async_work_group_copy(row, a + n * i, n, 0);
        wait_group_events(1, &done);
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += row[k];
        sums[i] = sum;
    }
}

// Right, but neighbouring work-items read a whole row apart.
kernel void plain(global const double *a, global double *sums, int rows, int n) {
    int i = get_global_id(0);
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[n * i + k];
    sums[i] = sum;
}

// Right, on a matrix that is stored by columns: neighbours read neighbours.
kernel void transposed(global const double *a, global double *sums, int rows, int n) {
    int i = get_global_id(0);
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[rows * k + i];
    sums[i] = sum;
}
