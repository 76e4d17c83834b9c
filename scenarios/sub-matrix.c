// sub-matrix [rect|host-ptr|rows]: reads the top left 3x3 block of a 4x4 matrix, in one of three ways.
#include "host.h"

static _Alignas(4096) cl_int matrix[4][4] = {{11, 12, 13, 14}, {21, 22, 23, 24}, {31, 32, 33, 34}, {41, 42, 43, 44}};

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "rect";
    Card card;
    CHECK(open_card(&card, 0));
    cl_mem_flags flags = strcmp(way, "host-ptr") ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR;
    cl_mem buffer = new_buffer(&card, flags, sizeof matrix, matrix);

    cl_int block[4][4] = {0};
    size_t origin[3] = {0, 0, 0}, region[3] = {3 * sizeof(cl_int), 3, 1}, pitch = sizeof matrix[0];
    if (strcmp(way, "rows")) {
        OK(clEnqueueReadBufferRect(card.queue, buffer, CL_TRUE, origin, origin, region, pitch, 0, pitch, 0, block,
                                   0, NULL, NULL));
    } else {
        for (int y = 0; y < 3; y++)
            OK(clEnqueueReadBuffer(card.queue, buffer, CL_TRUE, y * pitch, region[0], block[y], 0, NULL, NULL));
    }
    for (int y = 0; y < 4; y++) printf("%2d %2d %2d %2d\n", block[y][0], block[y][1], block[y][2], block[y][3]);

    OK(clReleaseMemObject(buffer));
    close_card(&card);
}
