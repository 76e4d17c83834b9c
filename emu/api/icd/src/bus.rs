//! `cl_amd_bus_addressable_memory`.

use crate::entry::{enqueue, objects};
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{In, Out};
use wavegrind_runtime::{BusAddress, Event, Handle, Memory, Queue, ensure, error};

pub fn clEnqueueMakeBuffersResidentAMD(
    queue: Handle<Queue>,
    length: cl_uint,
    buffers: In<Handle<Memory>>,
    blocking: cl_bool,
    addresses: Out<BusAddress>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMakeBuffersResidentAMD", queue, (count, wait_list, event), |command| {
        ensure!(length == 0 || !addresses.is_null(), CL_INVALID_OPERATION, "bus_addresses is NULL");
        let buffers = objects(buffers, length, "mem_objects");
        let buffers = buffers.map_err(|error| error.within(error!(CL_INVALID_OPERATION, "in the list of buffers")))?;
        addresses.set_all(&command.blocking(blocking).make_resident(buffers)?);
        Ok(())
    })
}

pub fn clEnqueueWaitSignalAMD(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    value: cl_uint,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueWaitSignalAMD", queue, (count, wait_list, event), |command| {
        command.wait_signal(buffer.get()?, value)
    })
}

pub fn clEnqueueWriteSignalAMD(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    value: cl_uint,
    offset: cl_ulong,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueWriteSignalAMD", queue, (count, wait_list, event), |command| {
        command.write_signal(buffer.get()?, value, offset)
    })
}

/// The functions' types in the extension, which the bindings lack.
pub type MakeBuffersResident = Option<
    unsafe extern "C" fn(
        cl_command_queue,
        cl_uint,
        *mut cl_mem,
        cl_bool,
        *mut c_void,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int,
>;
pub type WaitSignal =
    Option<unsafe extern "C" fn(cl_command_queue, cl_mem, cl_uint, cl_uint, *const cl_event, *mut cl_event) -> cl_int>;
pub type WriteSignal = Option<
    unsafe extern "C" fn(
        cl_command_queue,
        cl_mem,
        cl_uint,
        cl_ulong,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int,
>;
