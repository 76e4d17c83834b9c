//! The calls that set kernels' arguments and launch them.

use super::enqueue::{Described, Enqueue};
use super::recorder::Recorder;
use super::{record, vendor};
use crate::api::{handles, text, words};
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{In, Out, ToC};
use wavegrind_command::{Argument, Grid, Launch, Work};
use wavegrind_ir::{CType, Space};
use wavegrind_machine::limits::largest_divisors;

/// The largest group that is chosen for a NULL local size, as on AMD's cards.
const CHOSEN_GROUP_LIMIT: usize = 256;

/// A kernel argument as the program set it.
#[derive(Clone)]
pub enum Given {
    Bytes(Vec<u8>),
    /// A size, with a NULL value.
    Size(usize),
    SvmPointer,
}

pub fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: In<u8>) -> cl_int {
    let status = cl!(vendor(), clSetKernelArg(kernel, index, size, value.to_c()));
    let given = || if value.is_null() { Given::Size(size) } else { Given::Bytes(value.slice(0..size).into()) };
    keep(status, kernel, index, given)
}

pub fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, value: *const c_void) -> cl_int {
    keep(cl!(vendor(), clSetKernelArgSVMPointer(kernel, index, value)), kernel, index, || Given::SvmPointer)
}

fn keep(status: cl_int, kernel: cl_kernel, index: cl_uint, given: impl FnOnce() -> Given) -> cl_int {
    if status == CL_SUCCESS {
        record(|recorder| recorder.arguments.entry(kernel).or_default().insert(index, given()));
    }
    status
}

pub fn clCloneKernel(kernel: cl_kernel, error: Out<cl_int>) -> cl_kernel {
    let clone = cl!(vendor(), clCloneKernel(kernel, error.to_c()));
    record(|recorder| recorder.arguments.insert(clone, recorder.arguments.get(&kernel)?.clone()));
    clone
}

/// An index space as the program gave it. A list is empty where it passed NULL.
struct Sizes<'a> {
    offset: &'a [usize],
    global: &'a [usize],
    local: &'a [usize],
}

impl Recorder {
    fn launch(&self, queue: cl_command_queue, kernel: cl_kernel, sizes: Sizes) -> Described {
        let device = handles(info!(self.api, clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE))).pop()?;
        let built =
            self.built.get(&(handles(info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM))).pop()?, device))?;
        let name = text(&info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME)).ok()?);
        let count =
            u32::from_ne_bytes(info!(self.api, clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS)).ok()?.try_into().ok()?);
        let declared = built.module.iter().flat_map(|module| &module.kernels).find(|declared| declared.name == name);
        let declared = declared.filter(|declared| declared.params.len() == count as usize);
        let argument = |index: u32| {
            let ty = declared.map(|declared| &declared.params[index as usize].ty);
            self.argument(self.arguments.get(&kernel)?.get(&index)?, ty)
        };
        let arguments = (0..count).map(argument).collect::<Option<_>>()?;
        let grid = self.grid(kernel, device, sizes)?;
        let launch = Launch { program: built.id, kernel: name.into(), grid, arguments, indirect: Vec::new() };
        Some((Work::Launch(launch), None))
    }

    /// With no type to go by, whatever equals a memory object's handle is taken for one.
    fn argument(&self, given: &Given, ty: Option<&CType>) -> Option<Argument> {
        let is_buffer = matches!(ty, Some(CType::Pointer(to)) if to.space != Space::Local);
        let bytes = match *given {
            Given::SvmPointer => return None,
            Given::Size(size) => return Some(if is_buffer { Argument::Null } else { Argument::Local(size as u64) }),
            Given::Bytes(ref bytes) => bytes,
        };
        let handle = handles(Ok(bytes.clone())).pop().filter(|_| bytes.len() == size_of::<cl_mem>());
        let memory =
            handle.and_then(|handle| self.object(handle)).map(|(memory, _)| Argument::Memory { memory, offset: 0 });
        match ty {
            Some(CType::Pointer(_)) if handle?.is_null() => Some(Argument::Null),
            Some(CType::Pointer(_) | CType::Image(..)) => memory,
            Some(CType::Sampler) => self.sampler_bits(handle?).map(Argument::Sampler),
            None if memory.is_some() => memory,
            _ => Some(Argument::Bytes(bytes.clone())),
        }
    }

    fn sampler_bits(&self, sampler: cl_sampler) -> Option<u32> {
        wavegrind_image::sampler::PROPERTIES.iter().try_fold(0, |bits, property| {
            let value = info!(self.api, clGetSamplerInfo(sampler, property.api_key)).ok()?;
            Some(bits | property.mode_of_api_value(u32::from_ne_bytes(value.try_into().ok()?))?.bits)
        })
    }

    /// No driver tells which local size it has picked, so for a trace we pick one.
    fn grid(&self, kernel: cl_kernel, device: cl_device_id, sizes: Sizes) -> Option<Grid> {
        let padded =
            |sizes: &[usize], unused| std::array::from_fn(|axis| sizes.get(axis).map_or(unused, |&size| size as u64));
        let ask = |name| words(info!(self.api, clGetKernelWorkGroupInfo(kernel, device, name)));
        let global: [u64; 3] = Some(padded(sizes.global, 1)).filter(|global| !global.contains(&0))?;
        let local = match (sizes.local, &ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[..]) {
            ([], [] | [0, ..]) => {
                let budget = CHOSEN_GROUP_LIMIT.min(*ask(CL_KERNEL_WORK_GROUP_SIZE).first()?);
                let limits = words(info!(self.api, clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)));
                let (wanted, limits): (_, [u64; 3]) = (largest_divisors(global, budget as u64), padded(&limits, 1));
                std::array::from_fn(|axis| if wanted[axis] <= limits[axis] { wanted[axis] } else { 1 })
            }
            ([], required) => padded(required, 1),
            (given, _) => padded(given, 1),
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
    events: *const cl_event,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |recorder: &Recorder| {
        let [offset, global, local] = (axes <= 3)
            .then(|| [offset, global, local].map(|sizes| sizes.values(axes as usize).unwrap_or_default()))?;
        recorder.launch(queue, kernel, Sizes { offset: &offset, global: &global, local: &local })
    };
    Enqueue { call: "clEnqueueNDRangeKernel", queue, event }.run_mapping(describe, |work, event| {
        let chosen = if let Some(Work::Launch(launch)) = work {
            Some(launch.grid.local.map(|size| size as usize))
        } else {
            None
        };
        let local = chosen.as_ref().map_or(local.to_c(), |sizes| sizes.as_ptr());
        let [offset, global]: [*const usize; 2] = [offset, global].map(ToC::to_c);
        (cl!(vendor(), clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, events, event)), None)
    })
}

pub fn clEnqueueTask(
    queue: cl_command_queue,
    kernel: cl_kernel,
    waits: cl_uint,
    events: *const cl_event,
    event: Out<cl_event>,
) -> cl_int {
    Enqueue { call: "clEnqueueTask", queue, event }.run(
        |recorder| recorder.launch(queue, kernel, Sizes { offset: &[], global: &[1], local: &[1] }),
        |event| cl!(vendor(), clEnqueueTask(queue, kernel, waits, events, event)),
    )
}
