//! `cl_amd_bus_addressable_memory`.

use crate::entry::enqueue;
use crate::raw::{In, Out};
use opencl_sys::*;
use wavegrind_runtime::{BusAddress, Event, Handle, Memory, Queue, ensure, error};

pub extern "C" fn clEnqueueMakeBuffersResidentAMD(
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
        let buffers = buffers.objects(length, "mem_objects");
        let buffers = buffers.map_err(|error| error.within(error!(CL_INVALID_OPERATION, "in the list of buffers")))?;
        addresses.set_all(&command.blocking(blocking).make_resident(buffers)?);
        Ok(())
    })
}

pub extern "C" fn clEnqueueWaitSignalAMD(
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

pub extern "C" fn clEnqueueWriteSignalAMD(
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
