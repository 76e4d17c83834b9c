// async-copy [copied|plain|transposed]: sums each row of a matrix of doubles, with the kernel of that name.
#include "host.h"

enum { ROWS = 1000, COLUMNS = 64 };

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "copied";
    static double matrix[ROWS * COLUMNS], sums[ROWS];
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < COLUMNS; k++) matrix[strcmp(name, "transposed") ? COLUMNS * i + k : ROWS * k + i] = i;

    Card card;
    CHECK(open_card(&card, 0));
    cl_mem a = new_buffer(&card, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof matrix, matrix);
    cl_mem out = new_buffer(&card, CL_MEM_WRITE_ONLY, sizeof sums, NULL);
    cl_kernel kernel = new_kernel(&card, name);
    cl_int rows = ROWS, n = COLUMNS;
    OK(clSetKernelArg(kernel, 0, sizeof a, &a));
    OK(clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clSetKernelArg(kernel, 2, sizeof rows, &rows));
    OK(clSetKernelArg(kernel, 3, sizeof n, &n));

    // With groups of one work-item, `copied` would be right. The driver chooses.
    size_t items = ROWS;
    OK(clEnqueueNDRangeKernel(card.queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(card.queue, out, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));

    int wrong = 0;
    for (int i = 0; i < ROWS; i++) wrong += sums[i] != i * COLUMNS;
    printf("%d of %d sums are wrong\n", wrong, ROWS);

    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(a));
    OK(clReleaseMemObject(out));
    close_card(&card);
}
