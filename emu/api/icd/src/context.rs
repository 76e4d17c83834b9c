//! Contexts and command queues.

use crate::entry::{check_user_data, create, destructor, objects, query, release, retain, status};
use crate::platform::platform;
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use wavegrind_arguments::{In, Notify, Out, UserData};
use wavegrind_runtime::{Context, Device, Handle, Queue};

/// It is never called: errors are findings instead.
type OnError = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub fn clCreateContext(
    properties: In<u64>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    callback: OnError,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContext", code, |call| {
        check_user_data(callback.is_some(), data)?;
        Context::new(call, properties.properties(), &objects(devices, count, "devices")?)
    })
}

pub fn clCreateContextFromType(
    properties: In<u64>,
    device_type: cl_device_type,
    callback: OnError,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContextFromType", code, |call| {
        check_user_data(callback.is_some(), data)?;
        Context::new(call, properties.properties(), &platform(call, Handle::NULL)?.devices(device_type)?)
    })
}

pub fn clRetainContext(context: Handle<Context>) -> cl_int {
    retain("clRetainContext", context)
}

pub fn clReleaseContext(context: Handle<Context>) -> cl_int {
    release("clReleaseContext", context)
}

pub fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetContextInfo", (room, value, size), || context.get()?.info(name))
}

pub fn clSetContextDestructorCallback(context: Handle<Context>, callback: Notify, data: UserData) -> cl_int {
    status("clSetContextDestructorCallback", |call| {
        context.get()?.on_destroy(destructor(callback, data)?);
        call.note_new_function();
        Ok(())
    })
}

pub fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueue", code, |call| Queue::new(call, context.get()?, device.get()?, flags))
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueueWithProperties", code, |call| {
        Queue::with_properties(call, context.get()?, device.get()?, properties.properties())
    })
}

pub fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    retain("clRetainCommandQueue", queue)
}

pub fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status("clReleaseCommandQueue", |call| {
        queue.get()?.flush();
        queue.release(call)
    })
}

pub fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetCommandQueueInfo", (room, value, size), || queue.get()?.info(name))
}

pub fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    old: Out<cl_command_queue_properties>,
) -> cl_int {
    status("clSetCommandQueueProperty", |call| {
        queue.get()?.set_flags(call, flags, enable != CL_FALSE).map(|flags| old.set(flags))
    })
}

pub fn clFlush(queue: Handle<Queue>) -> cl_int {
    status("clFlush", |_| queue.get().map(|queue| queue.flush()))
}

pub fn clFinish(queue: Handle<Queue>) -> cl_int {
    status("clFinish", |call| queue.get()?.finish(call))
}
