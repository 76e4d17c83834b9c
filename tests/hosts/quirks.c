// quirks NAME: makes the call that this quirk changes, and prints the bytes or the number that come of it.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_TARGET_OPENCL_VERSION 200
#include "../../scenarios/host.h"

static Card card;
static const size_t ZERO[3];
static cl_uchar ramp[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, out[16];

static cl_mem image(cl_image_desc description, cl_mem_flags flags, void *host) {
    cl_mem made = clCreateImage(card.context, flags, &(cl_image_format){CL_R, CL_UNSIGNED_INT8}, &description, host, NULL);
    CHECK(made);
    return made;
}

static void read_and_release(cl_mem square) {
    OK(clEnqueueReadImage(card.queue, square, CL_TRUE, ZERO, (size_t[]){2, 2, 1}, 0, 0, out, 0, NULL, NULL));
    OK(clReleaseMemObject(square));
}

static void rect(void) {
    cl_mem buffer = new_buffer(&card, CL_MEM_COPY_HOST_PTR, sizeof ramp, ramp);
    OK(clEnqueueReadBufferRect(card.queue, buffer, CL_TRUE, ZERO, ZERO, (size_t[]){2, 2, 1}, 8, 0, 4, 0, out, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
}

static void create(void) {
    read_and_release(image((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, 2, .image_row_pitch = 4}, CL_MEM_COPY_HOST_PTR, ramp));
}

static void pinned(void) {
    cl_mem pins = new_buffer(&card, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, sizeof ramp, ramp);
    cl_mem square = image((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, 2}, 0, NULL);
    void *host = clEnqueueMapBuffer(card.queue, pins, CL_TRUE, CL_MAP_READ, 0, sizeof ramp, 0, NULL, NULL, NULL);
    OK(clEnqueueWriteImage(card.queue, square, CL_TRUE, ZERO, (size_t[]){2, 2, 1}, 4, 0, host, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(card.queue, pins, host, 0, NULL, NULL));
    read_and_release(square);
    OK(clReleaseMemObject(pins));
}

static void map(void) {
    cl_mem layers = image((cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, .image_array_size = 3}, CL_MEM_COPY_HOST_PTR, ramp);
    size_t row, slice, region[3] = {4, 3, 1};
    void *host = clEnqueueMapImage(card.queue, layers, CL_TRUE, CL_MAP_READ, ZERO, region, &row, &slice, 0, NULL, NULL, NULL);
    out[0] = slice;
    OK(clEnqueueUnmapMemObject(card.queue, layers, host, 0, NULL, NULL));
    OK(clReleaseMemObject(layers));
}

static void svm(void) {
    cl_uchar *shared = clSVMAlloc(card.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0);
    memcpy(shared, ramp, 4);
    OK(clEnqueueSVMMemcpy(card.queue, CL_TRUE, out, shared, 4, 0, NULL, NULL));
    clSVMFree(card.context, shared);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && open_card(&card, 0));
    if (!strcmp(argv[1], "rect-width-in-elements")) rect();
    if (!strcmp(argv[1], "image-create-pitch-lost")) create();
    if (!strcmp(argv[1], "pinned-image-pitch-lost")) pinned();
    if (!strcmp(argv[1], "map-slice-pitch")) map();
    if (!strcmp(argv[1], "svm-memcpy-ignored")) svm();
    printf("%d %d %d %d %d %d", out[0], out[1], out[2], out[3], out[4], out[5]);
    OK(clFinish(card.queue));
    close_card(&card);
}
