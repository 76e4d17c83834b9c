// invisible-output.c as it was first written: the frame goes to a texture, which OpenGL draws over a grey screen.
// With the argument `opaque` it is drawn without blending, which shows that the kernel did paint.
#include "host.h"
#include "opengl.h"

enum { WIDTH = 1920, HEIGHT = 1080, GREY = 0x808080 };

static GLuint new_texture(void) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, WIDTH, HEIGHT);
    return texture;
}

static void draw(GLuint texture, int blends) {
    GLuint screen;
    glGenFramebuffers(1, &screen);
    glBindFramebuffer(GL_FRAMEBUFFER, screen);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, new_texture(), 0);
    glViewport(0, 0, WIDTH, HEIGHT);
    glClearColor(128 / 255.0, 128 / 255.0, 128 / 255.0, 1);
    glClear(GL_COLOR_BUFFER_BIT);

    if (blends) glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glEnable(GL_TEXTURE_2D);
    glBindTexture(GL_TEXTURE_2D, texture);
    glBegin(GL_TRIANGLE_STRIP);
    for (int corner = 0; corner < 4; corner++) {
        glTexCoord2i(corner % 2, corner / 2);
        glVertex2i(corner % 2 * 2 - 1, corner / 2 * 2 - 1);
    }
    glEnd();
}

int main(int argc, char **argv) {
    cl_uint height = HEIGHT;
    size_t pixels = WIDTH * HEIGHT, bytes = pixels * sizeof(cl_uint), origin[3] = {0}, items[3] = {WIDTH, HEIGHT, 1};
    cl_uint *frame = calloc(pixels, sizeof *frame);
    CHECK(frame);

    CHECK(open_opengl(EGL_OPENGL_API));
    GLuint texture = new_texture();
    Card card;
    CHECK(open_card_with(&card, 0, (cl_context_properties[]){SHARING_WITH_EGL, 0}));
    cl_mem picture = clCreateFromGLTexture(card.context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, texture, NULL);
    CHECK(picture);
    cl_mem data = new_buffer(&card, CL_MEM_READ_WRITE, bytes, NULL);
    cl_kernel paint = new_kernel(&card, "paint");
    OK(clSetKernelArg(paint, 0, sizeof data, &data));
    OK(clSetKernelArg(paint, 1, sizeof height, &height));

    // The size should be `bytes`.
    OK(clEnqueueWriteBuffer(card.queue, data, CL_TRUE, 0, pixels, frame, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(card.queue, paint, 2, NULL, items, NULL, 0, NULL, NULL));
    glFinish();
    OK(clEnqueueAcquireGLObjects(card.queue, 1, &picture, 0, NULL, NULL));
    OK(clEnqueueCopyBufferToImage(card.queue, data, picture, 0, origin, items, 0, NULL, NULL));
    OK(clEnqueueReleaseGLObjects(card.queue, 1, &picture, 0, NULL, NULL));
    OK(clFinish(card.queue));

    draw(texture, argc < 2 || strcmp(argv[1], "opaque"));
    glReadPixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, frame);
    CHECK(glGetError() == GL_NO_ERROR);
    size_t visible = 0;
    for (size_t i = 0; i < pixels; i++) visible += (frame[i] & 0xffffff) != GREY;
    printf("%zu of %zu pixels are visible, and the tenth is %06x\n", visible, pixels, frame[9] & 0xffffff);

    OK(clReleaseKernel(paint));
    OK(clReleaseMemObject(data));
    OK(clReleaseMemObject(picture));
    close_card(&card);
    free(frame);
}
