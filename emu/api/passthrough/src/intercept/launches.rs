//! The calls that set kernels' arguments and launch them.

use super::enqueue::{Described, Enqueue};
use super::tracker::Tracker;
use super::{record, vendor};
use crate::api::{handle, text};
use crate::groups::padded;
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{In, Out, ToC};
use wavegrind_command::{Argument, Grid, Launch, Work};
use wavegrind_ir::{CType, Space};
use wavegrind_trace::now;

/// A kernel argument as the program set it.
#[derive(Clone)]
pub enum Given {
    Bytes(Vec<u8>),
    /// A size, with a NULL value.
    Size(usize),
    Pointer(usize),
}

pub fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: In<u8>) -> cl_int {
    let status = cl!(vendor(), clSetKernelArg(kernel, index, size, value.to_c()));
    let given = || if value.is_null() { Given::Size(size) } else { Given::Bytes(value.slice(0..size).into()) };
    keep(status, kernel, index, given)
}

pub fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, value: *const c_void) -> cl_int {
    keep(cl!(vendor(), clSetKernelArgSVMPointer(kernel, index, value)), kernel, index, || Given::Pointer(value.addr()))
}

pub fn keep(status: cl_int, kernel: cl_kernel, index: cl_uint, given: impl FnOnce() -> Given) -> cl_int {
    if status == CL_SUCCESS {
        record(|tracker| tracker.arguments.entry(kernel).or_default().insert(index, given()));
    }
    status
}

pub fn clCloneKernel(kernel: cl_kernel, error: Out<cl_int>) -> cl_kernel {
    let clone = cl!(vendor(), clCloneKernel(kernel, error.to_c()));
    record(|tracker| tracker.arguments.insert(clone, tracker.arguments.get(&kernel)?.clone()));
    clone
}

/// An index space as the program gave it. A list is empty where it passed NULL.
struct Sizes<'a> {
    offset: &'a [usize],
    global: &'a [usize],
    local: &'a [usize],
}

impl Tracker {
    fn launch(&self, queue: cl_command_queue, kernel: cl_kernel, sizes: Sizes) -> Described {
        let device = handle(info!(self.api, clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE)))?;
        let program = handle(info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM)))?;
        let built = self.programs.built.get(&(program, device))?;
        let name = text(&info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME)).ok()?);
        let count =
            u32::from_ne_bytes(info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS)).ok()?.try_into().ok()?);
        let declared = built.declaration(&name);
        let declared = declared.filter(|declared| declared.params.len() == count as usize);
        let argument = |index: u32| {
            let ty = declared.map(|declared| &declared.params[index as usize].ty);
            let argument = self.argument(self.arguments.get(&kernel)?.get(&index)?, ty)?;
            (ty.is_some() || !self.is_foreign_handle(kernel, index, &argument)).then_some(argument)
        };
        let arguments = (0..count).map(argument).collect::<Option<_>>()?;
        let grid = self.grid(kernel, device, sizes)?;
        let context = handle(info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_CONTEXT)))?;
        let mut indirect = Vec::new();
        if !self.blocks.is_empty() && built.may_make_pointers(&name) {
            indirect.extend(self.blocks.values().filter(|block| block.context == context).map(|block| block.memory));
        }
        let launch = Launch { program: built.id, kernel: name.into(), grid, arguments, indirect };
        Some((Work::Launch(launch), None))
    }

    /// Whether an argument of no known type is an object that is not followed, such as a pipe or one of OpenGL's.
    fn is_foreign_handle(&self, kernel: cl_kernel, index: u32, argument: &Argument) -> bool {
        let is_by_value = || {
            let space = info!(self.api, clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
            space.ok().is_none_or(|space| space == CL_KERNEL_ARG_ADDRESS_PRIVATE.to_ne_bytes())
        };
        matches!(argument, Argument::Bytes(bytes) if bytes.iter().any(|&byte| byte != 0) && !is_by_value())
    }

    /// With no type to go by, whatever equals the handle of a memory object or a sampler is taken for one.
    fn argument(&self, given: &Given, ty: Option<&CType>) -> Option<Argument> {
        let is_buffer = matches!(ty, Some(CType::Pointer(to)) if to.space != Space::Local);
        let bytes = match *given {
            Given::Pointer(0) => return Some(Argument::Null),
            Given::Pointer(address) => {
                // A device with system SVM may follow any pointer, to bytes that the trace would lack.
                return self.block_at(address).map(|(memory, offset)| Argument::Memory { memory, offset });
            }
            Given::Size(size) => return Some(if is_buffer { Argument::Null } else { Argument::Local(size as u64) }),
            Given::Bytes(ref bytes) => bytes,
        };
        let handle = handle(Ok(bytes.clone())).filter(|_| bytes.len() == size_of::<cl_mem>());
        let memory =
            handle.and_then(|handle| self.object(handle)).map(|(memory, _)| Argument::Memory { memory, offset: 0 });
        match ty {
            Some(CType::Pointer(_)) if handle?.is_null() => Some(Argument::Null),
            Some(CType::Pointer(_) | CType::Image(..)) => memory,
            Some(CType::Sampler) => self.sampler_bits(handle?).map(Argument::Sampler),
            None if memory.is_some() => memory,
            None if let Some(sampler) = handle.filter(|handle| self.samplers.contains(handle)) => {
                self.sampler_bits(sampler).map(Argument::Sampler)
            }
            _ => Some(Argument::Bytes(bytes.clone())),
        }
    }

    fn sampler_bits(&self, sampler: cl_sampler) -> Option<u32> {
        wavegrind_image::sampler::PROPERTIES.iter().try_fold(0, |bits, property| {
            let value = info!(self.api, clGetSamplerInfo(sampler, property.api_key)).ok()?;
            Some(bits | property.mode_of_api_value(u32::from_ne_bytes(value.try_into().ok()?))?.bits)
        })
    }

    fn grid(&self, kernel: cl_kernel, device: cl_device_id, sizes: Sizes) -> Option<Grid> {
        let global = padded(sizes.global, 1);
        let local = match sizes.local {
            [] => self.api.choose_local(kernel, device, global)?,
            given => padded(given, 1),
        };
        (!sizes.global.is_empty() && local.iter().all(|&size| size > 0 && size <= u32::MAX.into())).then(|| Grid {
            dimensions: sizes.global.len() as u32,
            offset: padded(sizes.offset, 0),
            global,
            local: local.map(|size| size as u32),
            local_was_chosen: sizes.local.is_empty(),
        })
    }
}

pub fn clEnqueueNDRangeKernel(
    queue: cl_command_queue,
    kernel: cl_kernel,
    axes: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |tracker: &Tracker| {
        let [offset, global, local] = (axes <= 3)
            .then(|| [offset, global, local].map(|sizes| sizes.values(axes as usize).unwrap_or_default()))?;
        tracker.launch(queue, kernel, Sizes { offset: &offset, global: &global, local: &local })
    };
    let forward = |work: Option<&Work>, event| {
        let chosen = if let Some(Work::Launch(launch)) = work {
            Some(launch.grid.local.map(|size| size as usize))
        } else {
            None
        };
        let local = chosen.as_ref().map_or(local.to_c(), |sizes| sizes.as_ptr());
        let [offset, global]: [*const usize; 2] = [offset, global].map(ToC::to_c);
        (
            cl!(
                vendor(),
                clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, events.to_c(), event)
            ),
            None,
        )
    };
    let enqueue = Enqueue::new("clEnqueueNDRangeKernel", queue, waits, events, event);
    // Since OpenCL 2.1 a launch may be empty. If the driver refuses it, the trace must show the call.
    let is_empty = axes <= 3 && global.values(axes as usize).is_none_or(|sizes| sizes.contains(&0));
    if is_empty {
        let start = now();
        let status = enqueue.run_without_effect(|event| forward(None, event).0);
        record(|tracker| (status != CL_SUCCESS).then(|| tracker.writer.call("clEnqueueNDRangeKernel", status, start)));
        return status;
    }
    enqueue.run_mapping(describe, forward)
}

pub fn clEnqueueTask(
    queue: cl_command_queue,
    kernel: cl_kernel,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    Enqueue::new("clEnqueueTask", queue, waits, events, event).run(
        |tracker| tracker.launch(queue, kernel, Sizes { offset: &[], global: &[1], local: &[1] }),
        |event| cl!(vendor(), clEnqueueTask(queue, kernel, waits, events.to_c(), event)),
    )
}
