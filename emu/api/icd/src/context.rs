//! Contexts and command queues.

use crate::entry::{Notify, check_user_data, create, destructor, query, release, retain, status};
use crate::platform::platform;
use crate::raw::{In, Out, UserData};
use opencl_sys::*;
use wavegrind_runtime::{Context, Device, Handle, Queue};

/// It is never called: errors are findings instead.
type OnError = Option<extern "C" fn()>;

pub extern "C" fn clCreateContext(
    properties: In<u64>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    callback: OnError,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContext", code, |call| {
        check_user_data(callback.is_some(), data)?;
        Context::new(call, properties.properties(), &devices.objects(count, "devices")?)
    })
}

pub extern "C" fn clCreateContextFromType(
    properties: In<u64>,
    device_type: cl_device_type,
    callback: OnError,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContextFromType", code, |call| {
        check_user_data(callback.is_some(), data)?;
        Context::new(call, properties.properties(), platform(call, Handle::NULL)?.devices(device_type)?)
    })
}

pub extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    retain("clRetainContext", context)
}

pub extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    release("clReleaseContext", context)
}

pub extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetContextInfo", (room, value, size), || context.get()?.info(name))
}

pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Notify<Context>,
    data: UserData,
) -> cl_int {
    status("clSetContextDestructorCallback", |_| {
        context.get()?.on_destroy(destructor(callback, data)?);
        Ok(())
    })
}

pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueue", code, |call| Queue::new(call, context.get()?, device.get()?, flags))
}

pub extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueueWithProperties", code, |call| {
        Queue::with_properties(call, context.get()?, device.get()?, properties.properties())
    })
}

pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    retain("clRetainCommandQueue", queue)
}

pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status("clReleaseCommandQueue", |call| {
        queue.get()?.flush();
        queue.release(call)
    })
}

pub extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetCommandQueueInfo", (room, value, size), || queue.get()?.info(name))
}

pub extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    old: Out<cl_command_queue_properties>,
) -> cl_int {
    status("clSetCommandQueueProperty", |call| {
        queue.get()?.set_flags(call, flags, enable != CL_FALSE).map(|flags| old.set(flags))
    })
}

pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status("clFlush", |_| queue.get().map(|queue| queue.flush()))
}

pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status("clFinish", |call| queue.get()?.finish(call))
}
