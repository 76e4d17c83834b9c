// Sharing with OpenGL. The first argument names the test, and the second is `gl`, `es` or `glx`.
#include "api/api.h"
#include "../../scenarios/opengl.h"
#include <GL/glx.h>
#include <pthread.h>

enum { COUNT = 64, WIDTH = 5, HEIGHT = 3, MOST_BYTES = WIDTH * HEIGHT * 16 };

static cl_context_properties properties[7];
static int is_es;

static void open_glx(void) {
    Display *display = XOpenDisplay(NULL);
    REQUIRE(display);
    int count;
    GLXFBConfig *configurations = glXChooseFBConfig(display, 0, (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, 0}, &count);
    GLXContext made = glXCreateNewContext(display, configurations[0], GLX_RGBA_TYPE, NULL, True);
    GLXPbuffer surface = glXCreatePbuffer(display, configurations[0], (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, 0});
    REQUIRE(glXMakeContextCurrent(display, surface, surface, made));
    cl_context_properties glx[] = {CL_GL_CONTEXT_KHR, (intptr_t)made, CL_GLX_DISPLAY_KHR, (intptr_t)display};
    memcpy(properties, glx, sizeof glx);
}

static void open_both(const char *system) {
    is_es = !strcmp(system, "es");
    if (!strcmp(system, "glx")) {
        open_glx();
    } else {
        REQUIRE(open_opengl(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
        cl_context_properties egl[] = {SHARING_WITH_EGL};
        memcpy(properties, egl, sizeof egl);
    }
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    properties[4] = CL_CONTEXT_PLATFORM;
    properties[5] = (intptr_t)platform;
    clGetGLContextInfoKHR_fn ask = clGetExtensionFunctionAddressForPlatform(platform, "clGetGLContextInfoKHR");
    OK(ask(properties, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof device, &device, NULL));
    REQUIRE(context = clCreateContext(properties, 1, &device, NULL, NULL, NULL));
    queue = new_queue();
}

static GLint integer(GLenum name) {
    GLint value;
    glGetIntegerv(name, &value);
    return value;
}

// A buffer of 0, 1, 2 and so on.
static GLuint new_gl_buffer(void) {
    cl_int values[COUNT];
    FOR(i, COUNT) values[i] = i;
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, sizeof values, values, GL_STATIC_DRAW);
    glFinish();
    return name;
}

static cl_int gl_element(int index) {
    cl_int value = *(cl_int *)glMapBufferRange(GL_ARRAY_BUFFER, index * sizeof value, sizeof value, GL_MAP_READ_BIT);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    return value;
}

static GLuint new_texture(GLenum target, GLenum format, int levels) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    int width = WIDTH << (levels - 1);
    glTexStorage2D(target, levels, format, width, target == GL_TEXTURE_CUBE_MAP ? width : HEIGHT << (levels - 1));
    return name;
}

static void acquire(cl_mem memory) { OK(clEnqueueAcquireGLObjects(queue, 1, &memory, NO_EVENTS)); }

static void release(cl_mem memory) {
    OK(clEnqueueReleaseGLObjects(queue, 1, &memory, NO_EVENTS));
    OK(clFinish(queue));
}

static cl_kernel doubler(void) {
    const char *source = "kernel void k(global int *a, global int *unused) { a[get_global_id(0)] *= 2; }";
    return owned.program ? kernel("k") : kernel_of(source, "");
}

static void buffers(void) {
    GLuint other = new_gl_buffer(), name = new_gl_buffer();
    glBindBuffer(GL_COPY_READ_BUFFER, other);
    cl_mem idle = own(clCreateFromGLBuffer(context, RO, other, NULL));
    cl_mem shared = own(clCreateFromGLBuffer(context, RW, name, NULL));
    cl_kernel k = doubler();
    ARGS(k, shared, idle);
    for (int frame = 1; frame <= 2; frame++) {
        glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof frame, &frame);
        glFinish();
        acquire(shared);
        launch(k, COUNT, COUNT);
        release(shared);
        REQUIRE(gl_element(0) == 2 * frame && gl_element(COUNT - 1) == (COUNT - 1) << frame);
    }
    cl_gl_object_type type;
    GLuint told;
    OK(clGetGLObjectInfo(shared, &type, &told));
    REQUIRE(type == CL_GL_OBJECT_BUFFER && told == name);
    REQUIRE(integer(GL_COPY_READ_BUFFER_BINDING) == (GLint)other && integer(GL_COPY_WRITE_BUFFER_BINDING) == 0);
}

// On an out-of-order queue, only events order the commands.
static void events(void) {
    GLuint first = new_gl_buffer(), second = new_gl_buffer();
    cl_mem both[] = {own(clCreateFromGLBuffer(context, RW, first, NULL)), own(clCreateFromGLBuffer(context, RW, second, NULL))};
    cl_command_queue unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event acquired, copied, released;
    OK(clEnqueueAcquireGLObjects(unordered, 2, both, 0, NULL, &acquired));
    OK(clEnqueueCopyBuffer(unordered, both[0], both[1], 7 * sizeof(cl_int), 0, sizeof(cl_int), 1, &acquired, &copied));
    OK(clEnqueueReleaseGLObjects(unordered, 2, both, 1, &copied, &released));
    OK(clWaitForEvents(1, &released));
    cl_command_type type;
    OK(clGetEventInfo(released, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    REQUIRE(type == CL_COMMAND_RELEASE_GL_OBJECTS && gl_element(0) == 7);
    OK(clReleaseEvent(acquired) | clReleaseEvent(copied) | clReleaseEvent(released) | clReleaseCommandQueue(unordered));
}

static void *double_elsewhere(void *name) {
    EGLContext unrelated = eglGetCurrentContext();
    cl_mem shared = own(clCreateFromGLBuffer(context, RW, *(GLuint *)name, NULL));
    cl_kernel k = doubler();
    ARGS(k, shared, shared);
    acquire(shared);
    launch(k, COUNT, COUNT);
    release(shared);
    REQUIRE(eglGetCurrentContext() == unrelated && !glXGetCurrentContext());
    return NULL;
}

static void *double_in_another_context(void *name) {
    REQUIRE(open_opengl(EGL_OPENGL_ES_API));
    return double_elsewhere(name);
}

// The thread that calls OpenCL has no OpenGL context, or one that shares nothing.
static void threads(void) {
    GLuint name = new_gl_buffer();
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, double_elsewhere, &name) && !pthread_join(thread, NULL));
    REQUIRE(gl_element(21) == 42);
    if (glXGetCurrentContext()) return;
    REQUIRE(!pthread_create(&thread, NULL, double_in_another_context, &name) && !pthread_join(thread, NULL));
    REQUIRE(gl_element(21) == 84);
}

typedef struct {
    GLenum internal, format, type;
    cl_image_format image;
} Format;

#define ORDERS(size, suffix, type, data)                \
    {GL_R##size, GL_RED##suffix, type, {CL_R, data}},   \
    {GL_RG##size, GL_RG##suffix, type, {CL_RG, data}},  \
    {GL_RGBA##size, GL_RGBA##suffix, type, {CL_RGBA, data}}
#define COLOURS(size, type, data) ORDERS(size, , type, data)
#define INTEGERS(size, type, data) ORDERS(size, _INTEGER, type, data)

// OpenGL ES can read the first three back.
static const Format FORMATS[] = {
    {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {CL_RGBA, CL_UNORM_INT8}},
    {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT, {CL_RGBA, CL_UNSIGNED_INT32}},
    {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, {CL_sRGBA, CL_UNORM_INT8}},
    COLOURS(8, GL_UNSIGNED_BYTE, CL_UNORM_INT8),
    COLOURS(16, GL_UNSIGNED_SHORT, CL_UNORM_INT16),
    COLOURS(8_SNORM, GL_BYTE, CL_SNORM_INT8),
    COLOURS(16_SNORM, GL_SHORT, CL_SNORM_INT16),
    COLOURS(16F, GL_HALF_FLOAT, CL_HALF_FLOAT),
    COLOURS(32F, GL_FLOAT, CL_FLOAT),
    INTEGERS(8I, GL_BYTE, CL_SIGNED_INT8),
    INTEGERS(16I, GL_SHORT, CL_SIGNED_INT16),
    INTEGERS(32I, GL_INT, CL_SIGNED_INT32),
    INTEGERS(8UI, GL_UNSIGNED_BYTE, CL_UNSIGNED_INT8),
    INTEGERS(16UI, GL_UNSIGNED_SHORT, CL_UNSIGNED_INT16),
    INTEGERS(32UI, GL_UNSIGNED_INT, CL_UNSIGNED_INT32),
};

// Texels go from OpenGL to OpenCL, are changed there, and are then seen by a second image.
static void round_trip(GLenum target, GLenum face, int level, Format format) {
    unsigned char sent[MOST_BYTES], changed[MOST_BYTES], got[MOST_BYTES];
    FOR(i, MOST_BYTES) sent[i] = 1 + i % 100, changed[i] = 100 - i % 97;
    GLuint name = new_texture(target, format.internal, level + 1);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    glTexSubImage2D(face, level, 0, 0, WIDTH, HEIGHT, format.format, format.type, sent);
    glFinish();
    // The program's settings must not matter, and must stay.
    glBindTexture(target, 0);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 999);
    glPixelStorei(GL_PACK_SKIP_ROWS, 999);
    FOR(pass, 2) {
        cl_mem image = clCreateFromGLTexture(context, RW, face, level, name, NULL);
        cl_image_format told;
        size_t texel;
        GLint told_level;
        OK(clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof told, &told, NULL));
        OK(clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof texel, &texel, NULL));
        OK(clGetGLTextureInfo(image, CL_GL_MIPMAP_LEVEL, sizeof told_level, &told_level, NULL));
        REQUIRE(!memcmp(&told, &format.image, sizeof told) && told_level == level);
        acquire(image);
        OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), XYZ(WIDTH, HEIGHT, 1), 0, 0, got, NO_EVENTS));
        REQUIRE(!memcmp(got, pass ? changed : sent, WIDTH * HEIGHT * texel));
        OK(clEnqueueWriteImage(queue, image, CL_TRUE, XYZ(0, 0, 0), XYZ(WIDTH, HEIGHT, 1), 0, 0, changed, NO_EVENTS));
        release(image);
        OK(clReleaseMemObject(image));
    }
    REQUIRE(integer(GL_UNPACK_ALIGNMENT) == 8 && integer(GL_PACK_SKIP_ROWS) == 999 && !integer(GL_TEXTURE_BINDING_2D));
}

static void textures(void) {
    FOR(i, is_es ? 3 : sizeof FORMATS / sizeof *FORMATS) round_trip(GL_TEXTURE_2D, GL_TEXTURE_2D, 0, FORMATS[i]);
    round_trip(GL_TEXTURE_2D, GL_TEXTURE_2D, 2, FORMATS[0]);
    round_trip(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 0, FORMATS[0]);
    if (!is_es) round_trip(GL_TEXTURE_RECTANGLE, GL_TEXTURE_RECTANGLE, 0, FORMATS[0]);
}

// Checks that the image's last texel is `old`, and fills it with 0x44332211.
static void refill(cl_mem image, size_t *size, cl_uint old) {
    cl_uint last;
    acquire(image);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(size[0] - 1, size[1] - 1, size[2] - 1), XYZ(1, 1, 1), 0, 0, &last, NO_EVENTS));
    REQUIRE(last == old);
    OK(clEnqueueFillImage(queue, image, (cl_uint[]){0x11, 0x22, 0x33, 0x44}, XYZ(0, 0, 0), size, NO_EVENTS));
    release(image);
    OK(clReleaseMemObject(image));
}

static void other_shapes(void) {
    struct {
        GLenum target;
        size_t size[3];
    } shapes[] = {
        {GL_TEXTURE_1D, {5, 1, 1}},
        {GL_TEXTURE_1D_ARRAY, {5, 3, 1}},
        {GL_TEXTURE_2D_ARRAY, {5, 3, 2}},
        {GL_TEXTURE_3D, {5, 3, 2}},
        {GL_TEXTURE_BUFFER, {COUNT, 1, 1}},
    };
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 4);
    glPixelStorei(GL_PACK_SKIP_ROWS, 0);
    FOR(shape, 5) {
        GLenum target = shapes[shape].target;
        size_t *size = shapes[shape].size, last = size[0] * size[1] * size[2] - 1;
        cl_uint texels[COUNT];
        FOR(i, COUNT) texels[i] = i;
        GLuint name;
        glGenTextures(1, &name);
        glBindTexture(target, name);
        if (target == GL_TEXTURE_BUFFER) glTexBuffer(target, GL_RGBA8UI, new_gl_buffer());
        else if (size[1] == 1) glTexImage1D(target, 0, GL_RGBA8UI, 5, 0, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, texels);
        else if (size[2] == 1) glTexImage2D(target, 0, GL_RGBA8UI, 5, 3, 0, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, texels);
        else glTexImage3D(target, 0, GL_RGBA8UI, 5, 3, 2, 0, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, texels);
        glFinish();
        refill(clCreateFromGLTexture(context, RW, target, 0, name, NULL), size, last);
        if (target == GL_TEXTURE_BUFFER) texels[last] = gl_element(last);
        else glGetTexImage(target, 0, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, texels);
        REQUIRE(texels[last] == 0x44332211);
    }
}

static GLuint new_renderbuffer(int samples) {
    GLuint name;
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(GL_RENDERBUFFER, name);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, GL_RGBA8UI, WIDTH, HEIGHT);
    return name;
}

static void renderbuffers(void) {
    GLuint name = new_renderbuffer(0), framebuffer, pixel[4];
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name);
    glClearBufferuiv(GL_COLOR, 0, (GLuint[]){1, 2, 3, 4});
    glFinish();
    refill(clCreateFromGLRenderbuffer(context, RW, name, NULL), XYZ(WIDTH, HEIGHT, 1), 0x04030201);
    glPixelStorei(GL_PACK_SKIP_ROWS, 0);
    glReadPixels(WIDTH - 1, HEIGHT - 1, 1, 1, GL_RGBA_INTEGER, GL_UNSIGNED_INT, pixel);
    REQUIRE(pixel[0] == 0x11 && pixel[3] == 0x44);
}

static void refusals(void) {
    GLuint texture = new_texture(GL_TEXTURE_2D, GL_RGBA8, 1), name = new_gl_buffer();
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer(context, RW, 99, &status));
    REFUSED(CL_INVALID_VALUE, clCreateFromGLBuffer(context, CL_MEM_ALLOC_HOST_PTR, name, &status));
    REFUSED(CL_INVALID_VALUE, clCreateFromGLTexture(context, RW, GL_TEXTURE_2D_MULTISAMPLE, 0, texture, &status));
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture(context, RW, GL_TEXTURE_RECTANGLE, 0, texture, &status));
    REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture(context, RW, GL_TEXTURE_2D, 1, texture, &status));
    REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture(context, RW, GL_TEXTURE_2D, 99, texture, &status));
    texture = new_texture(GL_TEXTURE_2D, GL_RGB8, 1);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLTexture(context, RW, GL_TEXTURE_2D, 0, texture, &status));
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLRenderbuffer(context, RW, new_renderbuffer(4), &status));

    cl_mem plain = buffer(RW, 4, NULL), shared = own(clCreateFromGLBuffer(context, RW, name, NULL));
    FAILS(CL_INVALID_GL_OBJECT, clEnqueueAcquireGLObjects(queue, 1, &plain, NO_EVENTS));
    glBufferData(GL_ARRAY_BUFFER, 4, NULL, GL_STATIC_DRAW);
    FAILS(CL_INVALID_GL_OBJECT, clEnqueueAcquireGLObjects(queue, 1, &shared, NO_EVENTS));

    cl_context unshared = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    REFUSED(CL_INVALID_CONTEXT, clCreateFromGLBuffer(unshared, RW, name, &status));
    OK(clReleaseContext(unshared));
    FOR(i, 2) {
        properties[1] = i ? (intptr_t)properties : 0;
        REFUSED(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, clCreateContext(properties, 1, &device, NULL, NULL, &status));
    }
}

static void mistakes(void) {
    cl_mem shared = own(clCreateFromGLBuffer(context, RW, new_gl_buffer(), NULL));
    cl_mem part = own(clCreateSubBuffer(shared, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}, NULL));
    cl_kernel k = doubler();
    ARGS(k, shared, shared);
    launch(k, COUNT, COUNT);

    cl_int value = 5;
    acquire(shared);
    glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof value, &value);
    release(shared);
    download(part, sizeof value, &value);

    acquire(shared);
    acquire(shared);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    open_both(argv[2]);
    if (!strcmp(argv[1], "correct")) {
        buffers(), events(), threads(), textures(), renderbuffers();
        if (!is_es) other_shapes();
    }
    if (!strcmp(argv[1], "refusals")) refusals();
    if (!strcmp(argv[1], "mistakes")) mistakes();
    REQUIRE(glGetError() == GL_NO_ERROR);
    return done();
}
