// The sum never starts at zero.
kernel void row_sums(global const int *matrix, global int *sums, int width) {
    size_t row = get_global_id(0);
    int sum;
    for (int column = 0; column < width; column++)
        sum += matrix[row * width + column];
    sums[row] = sum;
}
