//! `cl_khr_gl_sharing`.

use crate::entry::{create, enqueue, objects, query, query_in_call, status};
use crate::platform::platform;
use opencl_sys::*;
use wavegrind_arguments::{In, Out};
use wavegrind_runtime::{Context, Event, Handle, Memory, Queue};

/// The extension's functions, which programs also ask for by name.
pub const FUNCTIONS: [&[u8]; 10] = [
    b"clGetGLContextInfoKHR",
    b"clCreateFromGLBuffer",
    b"clCreateFromGLTexture",
    b"clCreateFromGLTexture2D",
    b"clCreateFromGLTexture3D",
    b"clCreateFromGLRenderbuffer",
    b"clGetGLObjectInfo",
    b"clGetGLTextureInfo",
    b"clEnqueueAcquireGLObjects",
    b"clEnqueueReleaseGLObjects",
];

pub fn clGetGLContextInfoKHR(
    properties: In<u64>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query_in_call("clGetGLContextInfoKHR", (room, value, size), |call| {
        platform(call, Handle::NULL)?.gl_context_info(properties.properties(), name)
    })
}

pub fn clCreateFromGLBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    buffer: cl_GLuint,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateFromGLBuffer", code, |call| Memory::from_gl_buffer(call, context.get()?, flags, buffer))
}

/// OpenCL 1.2 has one function for what 1.1 had two.
macro_rules! from_texture {
    ($($name:ident)*) => {$(
        pub fn $name(
            context: Handle<Context>,
            flags: cl_mem_flags,
            target: cl_GLenum,
            level: cl_GLint,
            texture: cl_GLuint,
            code: Out<cl_int>,
        ) -> Handle<Memory> {
            create(stringify!($name), code, |call| {
                Memory::from_gl_texture(call, context.get()?, flags, target, level, texture)
            })
        }
    )*};
}
from_texture!(clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D);

pub fn clCreateFromGLRenderbuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    renderbuffer: cl_GLuint,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateFromGLRenderbuffer", code, |call| {
        Memory::from_gl_renderbuffer(call, context.get()?, flags, renderbuffer)
    })
}

pub fn clGetGLObjectInfo(memory: Handle<Memory>, object_type: Out<cl_gl_object_type>, name: Out<cl_GLuint>) -> cl_int {
    status("clGetGLObjectInfo", |_| {
        // Programs probe with it, as with the other queries.
        let object = memory.get().and_then(|memory| memory.gl_object()).map_err(|error| error.expected())?;
        object_type.set(object.0);
        name.set(object.1);
        Ok(())
    })
}

pub fn clGetGLTextureInfo(
    memory: Handle<Memory>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetGLTextureInfo", (room, value, size), || memory.get()?.gl_texture_info(name))
}

pub fn clEnqueueAcquireGLObjects(
    queue: Handle<Queue>,
    length: cl_uint,
    memories: In<Handle<Memory>>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueAcquireGLObjects", queue, (count, wait_list, event), |command| {
        command.acquire_gl_objects(&objects(memories, length, "mem_objects")?)
    })
}

pub fn clEnqueueReleaseGLObjects(
    queue: Handle<Queue>,
    length: cl_uint,
    memories: In<Handle<Memory>>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueReleaseGLObjects", queue, (count, wait_list, event), |command| {
        command.release_gl_objects(&objects(memories, length, "mem_objects")?)
    })
}
