//! Kernels and their launches.

use crate::entry::{create, enqueue, query, release, retain, status};
use opencl_sys::*;
use std::ffi::c_char;
use wavegrind_arguments::{In, Out};
use wavegrind_runtime::{
    Device, Event, Handle, HostPointer, Kernel, Object, Program, Queue, Result, WorkSize, ensure, error,
};

pub fn clCreateKernel(program: Handle<Program>, name: In<c_char>, code: Out<cl_int>) -> Handle<Kernel> {
    create("clCreateKernel", code, |call| {
        let program = program.get()?;
        let name = name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "kernel_name is NULL"))?;
        Kernel::new(call, program, &name)
    })
}

pub fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    kernels: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    status("clCreateKernelsInProgram", |call| {
        let program = program.get()?;
        let names = program.kernel_names()?;
        let needed = names.len() as cl_uint;
        if !kernels.is_null() {
            ensure!(needed <= room, CL_INVALID_VALUE, "there is room for {room} of the program's {needed} kernels");
            for (index, name) in names.iter().enumerate() {
                kernels.set_at(index, Kernel::new(call, program.clone(), name)?.handle());
            }
        }
        count.set(needed);
        Ok(())
    })
}

pub fn clCloneKernel(kernel: Handle<Kernel>, code: Out<cl_int>) -> Handle<Kernel> {
    create("clCloneKernel", code, |call| Ok(kernel.get()?.duplicate(call)))
}

pub fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    retain("clRetainKernel", kernel)
}

pub fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    release("clReleaseKernel", kernel)
}

pub fn clSetKernelArg(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: HostPointer) -> cl_int {
    status("clSetKernelArg", |call| kernel.get()?.set_argument(call, index as usize, size, value))
}

pub fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: cl_uint, pointer: HostPointer) -> cl_int {
    status("clSetKernelArgSVMPointer", |call| kernel.get()?.set_svm_argument(call, index as usize, pointer))
}

pub fn clSetKernelExecInfo(kernel: Handle<Kernel>, name: cl_uint, size: usize, value: HostPointer) -> cl_int {
    status("clSetKernelExecInfo", |call| kernel.get()?.set_execution_info(call, name, size, value))
}

pub fn clGetKernelInfo(kernel: Handle<Kernel>, name: cl_uint, room: usize, value: Out<u8>, size: Out<usize>) -> cl_int {
    query("clGetKernelInfo", (room, value, size), || kernel.get()?.info(name))
}

pub fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetKernelArgInfo", (room, value, size), || kernel.get()?.argument_info(index as usize, name))
}

pub fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetKernelWorkGroupInfo", (room, value, size), || {
        kernel.get()?.group_info(device.optional()?.as_deref(), name)
    })
}

pub fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_uint,
    input_size: usize,
    input: In<usize>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetKernelSubGroupInfo", (room, value, size), || {
        // One more than any query takes is enough to refuse it.
        let input = input.values((input_size / size_of::<usize>()).min(4)).unwrap_or_default();
        let sizes_wanted = (!value.is_null()).then_some(room / size_of::<usize>());
        kernel.get()?.sub_group_info(device.optional()?.as_deref(), name, &input, sizes_wanted)
    })
}

pub fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueNDRangeKernel", queue, (count, wait_list, event), |command| {
        let kernel = kernel.get()?;
        command.launch(&kernel, work_size(dimensions, offset, global, local)?)
    })
}

pub fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> cl_int {
    status("clGetKernelSuggestedLocalWorkSize", |_| {
        let local =
            queue.get()?.suggest_local_size(&*kernel.get()?, work_size(dimensions, offset, global, In::NULL)?)?;
        ensure!(!suggested.is_null(), CL_INVALID_VALUE, "suggested_local_work_size is NULL");
        suggested.set_all(&local[..dimensions as usize]);
        Ok(())
    })
}

/// A NULL global size stands for no work-items.
fn work_size(dimensions: cl_uint, offset: In<usize>, global: In<usize>, local: In<usize>) -> Result<WorkSize> {
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "work_dim is {dimensions}, not 1, 2 or 3");
    let read = |sizes: In<usize>, unused: u64| {
        let sizes = sizes.values(dimensions as usize)?;
        Some(std::array::from_fn(|axis| sizes.get(axis).map_or(unused, |&size| size as u64)))
    };
    Ok(WorkSize {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

pub fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueTask", queue, (count, wait_list, event), |command| command.task(&*kernel.get()?))
}
