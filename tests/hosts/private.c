// private: moves the `score` column of a table in each way that has pitches. The other column never goes to a device.
#include "case.h"

enum { ROWS = 4 };

static struct row {
    cl_float score;
    char password[28];
} rows[ROWS], lent[ROWS];

static cl_mem image(cl_mem_flags flags, struct row *table) {
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 1, ROWS, .image_row_pitch = sizeof *table};
    return own(clCreateImage(context, flags, &format, &shape, table, NULL));
}

int main(void) {
    setup();
    FOR(i, ROWS) {
        rows[i].score = i + 1;
        strcpy(rows[i].password, "PRIVATEPRIVATE");
        lent[i] = rows[i];
    }
    size_t origin[3] = {0}, bytes[3] = {sizeof(cl_float), ROWS, 1}, texels[3] = {1, ROWS, 1}, pitch = sizeof *rows;

    // The buffer's second half is the device's, but no part of the rectangles.
    char first[64] = {0};
    strcpy(first + 32, "ELSEWHEREELSEWHERE");
    cl_mem scores = buffer(RW, sizeof first, first);
    clEnqueueWriteBufferRect(queue, scores, CL_TRUE, origin, origin, bytes, 0, 0, pitch, 0, rows, 0, NULL, NULL);
    clEnqueueReadBufferRect(queue, scores, CL_TRUE, origin, origin, bytes, 0, 0, pitch, 0, rows, 0, NULL, NULL);

    cl_mem copied = image(CL_MEM_COPY_HOST_PTR, rows), shared = image(CL_MEM_USE_HOST_PTR, lent);
    clEnqueueWriteImage(queue, copied, CL_TRUE, origin, texels, pitch, 0, rows, 0, NULL, NULL);
    clEnqueueCopyImage(queue, copied, shared, origin, origin, texels, 0, NULL, NULL);
    clEnqueueReadImage(queue, shared, CL_TRUE, origin, texels, pitch, 0, rows, 0, NULL, NULL);
    FOR(i, ROWS) REQUIRE(!strcmp(rows[i].password, "PRIVATEPRIVATE"));
    return done();
}
