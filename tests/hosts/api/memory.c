// Buffers, images and SVM, with no kernels.
#include "api.h"

static void rectangles(void) {
    cl_mem grid = ramp(RW, 16);
    cl_int host[12] = {0}, all[16], seven = 7;
    OK(clEnqueueReadBufferRect(queue, grid, CL_TRUE, XYZ(4, 1, 0), XYZ(0, 1, 0), XYZ(8, 2, 1), 16, 0, 12, 0, host, NO_EVENTS));
    REQUIRE(!memcmp(host, (cl_int[12]){0, 0, 0, 5, 6, 0, 9, 10}, sizeof host));
    // The columns interleave, but share no byte.
    OK(clEnqueueCopyBufferRect(queue, grid, grid, XYZ(0, 0, 0), XYZ(4, 0, 0), XYZ(4, 4, 1), 16, 0, 16, 0, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(queue, grid, CL_FALSE, XYZ(12, 0, 0), XYZ(12, 0, 0), XYZ(4, 2, 1), 16, 0, 12, 0, host, NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, grid, &seven, 4, 56, 8, NO_EVENTS));
    download(grid, sizeof all, all);
    REQUIRE(!memcmp(all, (cl_int[]){0, 0, 2, 5, 4, 4, 6, 9, 8, 8, 10, 11, 12, 12, 7, 7}, sizeof all));
}

static void count_down(cl_mem memory, void *left) {
    REQUIRE(memory);
    --*(int *)left;
}

static void sub_buffers(void) {
    cl_int host[128] = {0};
    int left = 1;
    cl_mem whole = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, NULL), parent;
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){256, 16}, NULL);
    OK(clSetMemObjectDestructorCallback(whole, count_down, &left));
    OK(clReleaseMemObject(whole));
    OK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    OK(clRetainMemObject(parent));
    OK(clReleaseMemObject(parent));
    cl_int *view = clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_WRITE, 4, 4, NO_EVENTS, NULL);
    REQUIRE(view == host + 65 && left == 1);
    OK(clEnqueueUnmapMemObject(queue, part, view, NO_EVENTS));
    OK(clFinish(queue));
    OK(clReleaseMemObject(part));
    REQUIRE(left == 0);
}

static void images(void) {
    cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
    cl_uchar padded[24], tight[8];
    FOR(i, 24) padded[i] = i;
    struct {
        cl_image_desc description;
        size_t region[3];
        cl_uchar texels[8];
    } kinds[] = {
        {{CL_MEM_OBJECT_IMAGE1D, 8}, {8, 1, 1}, {9, 1, 2, 3, 4, 5, 6, 7}},
        {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, 0, 0, 2, 5, 10}, {4, 2, 1}, {9, 1, 2, 3, 10, 11, 12, 13}},
        {{CL_MEM_OBJECT_IMAGE2D, 4, 2, 0, 0, 6}, {4, 2, 1}, {9, 1, 2, 3, 6, 7, 8, 9}},
        {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, 2, 0, 2, 3, 9}, {2, 2, 2}, {9, 1, 3, 4, 9, 10, 12, 13}},
        {{CL_MEM_OBJECT_IMAGE3D, 2, 2, 2, 0, 4, 12}, {2, 2, 2}, {9, 1, 4, 5, 12, 13, 16, 17}},
    };
    cl_mem packed = buffer(RW, sizeof tight, NULL);
    FOR(i, 10) {
        cl_mem_flags flags = i < 5 ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR;
        cl_mem image = clCreateImage(context, flags, &format, &kinds[i % 5].description, padded, NULL);
        OK(clEnqueueFillImage(queue, image, (cl_uint[4]){9}, XYZ(0, 0, 0), XYZ(1, 1, 1), NO_EVENTS));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), kinds[i % 5].region, 0, 0, tight, NO_EVENTS));
        REQUIRE(!memcmp(tight, kinds[i % 5].texels, sizeof tight));
        OK(clEnqueueCopyImageToBuffer(queue, image, packed, XYZ(0, 0, 0), kinds[i % 5].region, 0, NO_EVENTS));
        download(packed, sizeof tight, tight);
        REQUIRE(!memcmp(tight, kinds[i % 5].texels, sizeof tight));
        OK(clReleaseMemObject(image));
    }
}

static void image_in_buffer(void) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 4, 2, .image_row_pitch = 1024, .buffer = ramp(RW, 512)};
    cl_mem image = own(clCreateImage(context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &description, NULL, NULL));
    size_t pitch;
    cl_int *texel = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, XYZ(2, 1, 0), XYZ(1, 1, 1), &pitch, NULL, NO_EVENTS, NULL);
    REQUIRE(texel && *texel == 258 && pitch == 1024);
    OK(clEnqueueUnmapMemObject(queue, image, texel, NO_EVENTS));
}

static void svm(void) {
    cl_int *block = clSVMAlloc(context, RW, 16, 0), host[4], five = 5;
    OK(clEnqueueSVMMemFill(queue, block, &five, 4, 16, NO_EVENTS));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, block, 16, NO_EVENTS));
    block[0] = 1;
    OK(clEnqueueSVMUnmap(queue, block, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, block + 2, block, 4, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, block, 16, NO_EVENTS));
    REQUIRE(!memcmp(host, (cl_int[]){1, 5, 1, 5}, sizeof host));
    OK(clEnqueueSVMFree(queue, 1, (void *[]){block}, NULL, NULL, NO_EVENTS));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(rectangles);
    TEST(sub_buffers);
    TEST(images);
    TEST(image_in_buffer);
    TEST(svm);
    return 3;
}
