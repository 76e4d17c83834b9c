// OpenGL with no display and no window, through EGL. Link with -lEGL -lGL.
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>

// Makes a context of OpenGL or OpenGL ES current, and says whether that worked.
static inline int open_opengl(EGLenum api) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(api)) return 0;
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    return context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

// The properties of an OpenCL context that shares the current context's objects.
#define SHARING_WITH_EGL                                                      \
    CL_GL_CONTEXT_KHR, (cl_context_properties)eglGetCurrentContext(),         \
    CL_EGL_DISPLAY_KHR, (cl_context_properties)eglGetCurrentDisplay()
