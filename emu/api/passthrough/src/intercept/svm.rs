//! The calls on shared virtual memory, and the recording of blocks that USM has in common with it.

use super::enqueue::{Described, Enqueue, HostView};
use super::recorder::Recorder;
use super::transfers::{MAX_PATTERN, with_host};
use super::{record, recording, vendor};
use crate::api::handles;
use crate::memory::Memory;
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{FreeNotify, In, MapFlags, MemFlags, Out, ToC, linear};
use wavegrind_command::{Access, Allocation, Command, Form, Mapping, MemoryId, Rect, Residence, Transfer, Work};
use wavegrind_trace::{Step, now};

#[derive(Clone, Copy)]
pub struct Block {
    pub memory: MemoryId,
    pub context: cl_context,
    pub on_device: Memory,
    size: usize,
}

impl Recorder {
    /// The block that an address lies in or just after, and the offset there.
    pub fn svm_place(&self, address: usize) -> Option<(MemoryId, usize)> {
        let (start, block) = self.blocks.range(..=address).next_back()?;
        (address - start <= block.size).then_some((block.memory, address - start))
    }

    /// `None` unless the bytes lie in one block.
    pub fn svm_part(&self, address: usize, size: usize) -> Option<(MemoryId, Rect)> {
        let (memory, offset) = self.svm_place(address)?;
        let rect = linear(offset, size).ok()?;
        (rect.span().end <= self.objects.get(memory).ok()?.size).then_some((memory, rect))
    }

    pub fn block_fill(&self, start: *mut c_void, pattern: &[u8], size: usize) -> Described {
        let (target, rect) = self.svm_part(start.addr(), size)?;
        Some((Work::Fill { target, rect, pattern: pattern.into(), color: None }, None))
    }

    fn svm_copy(&self, to: In<u8>, from: In<u8>, size: usize) -> Described {
        let whole = linear(0, size).ok()?;
        let view = |start| Some(HostView { start, rect: whole });
        Some(match (self.svm_part(from.address(), size), self.svm_part(to.address(), size)) {
            (Some((source, read)), Some((target, written))) => {
                (Work::Copy { source, target, transfer: Transfer::new(Form::Svm, read, written) }, None)
            }
            (Some((source, read)), None) => {
                (Work::Read { source, transfer: with_host(Transfer::new(Form::Svm, read, whole), to)? }, view(to))
            }
            (None, Some((target, written))) => {
                let transfer = with_host(Transfer::new(Form::Svm, whole, written), from)?;
                (Work::Write { target, transfer }, view(from))
            }
            (None, None) => return None,
        })
    }
}

/// A block that a call has made.
pub struct NewBlock {
    pub call: &'static str,
    pub began: u64,
    pub context: cl_context,
    /// NULL unless it belongs to one.
    pub device: cl_device_id,
    pub on_device: Memory,
    pub size: usize,
    pub access: Access,
    pub residence: Residence,
}

impl NewBlock {
    pub fn record(self) {
        let Self { call, began, context, device, on_device, size, access, residence } = self;
        let api = vendor();
        let start = on_device.handle;
        recording(|recording| {
            let in_context = || handles(info!(api, clGetContextInfo(context, CL_CONTEXT_DEVICES)));
            let devices = if device.is_null() { in_context() } else { vec![device] };
            let first = *devices.first().filter(|_| !start.is_null())?;
            // The host may write it before any command does, so the driver's old data must go now.
            api.with_queue(context, first, |queue| api.clear(queue, on_device, size)).ok()?;
            let mut recorder = recording.lock();
            let memory = MemoryId(recorder.new_id());
            let devices = devices.into_iter().map(|device| recorder.device_id(device)).collect();
            let allocation = Allocation { memory, devices, size, access, residence, image: None, contents: None };
            let command = Command::Allocate(allocation);
            recorder.objects.apply(&command).ok()?;
            recorder.handles.insert(memory, start);
            recorder.blocks.insert(start.addr(), Block { memory, context, on_device, size });
            let address = Some(start.addr() as u64);
            recorder.writer.step(&Step { address, time: began..now(), ..Step::new(call, command) });
            Some(())
        });
    }
}

pub fn clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut c_void {
    let began = now();
    let start = cl!(vendor(), clSVMAlloc(context, flags, size, alignment));
    let block = NewBlock {
        call: "clSVMAlloc",
        began,
        context,
        device: std::ptr::null_mut(),
        on_device: Memory::svm(start),
        size,
        access: MemFlags::from_bits_retain(flags).access(),
        residence: Residence::Shared { fine_grain: flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 },
    };
    block.record();
    start
}

/// A launch on another thread may be reading the block back, as one that it could have reached.
pub fn forget(call: &str, start: *mut c_void) {
    recording(|recording| {
        let memory = recording.lock().blocks.remove(&start.addr())?.memory;
        recording.lock_when(|recorder| !recorder.claimed.contains(&memory)).forget(call, memory);
        Some(())
    });
}

pub fn clSVMFree(context: cl_context, start: *mut c_void) {
    forget("clSVMFree", start);
    cl!(vendor(), clSVMFree(context, start));
}

pub fn clEnqueueSVMFree(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: In<*mut c_void>,
    notify: FreeNotify,
    data: *mut c_void,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let call = "clEnqueueSVMFree";
    pointers.values(count as usize).into_iter().flatten().for_each(|start| forget(call, start));
    Enqueue::new(call, queue, waits, events, event).run_without_effect(|event| {
        cl!(vendor(), clEnqueueSVMFree(queue, count, pointers.to_c(), notify.to_c(), data, waits, events.to_c(), event))
    })
}

pub fn clEnqueueSVMMemcpy(
    queue: cl_command_queue,
    blocks: cl_bool,
    to: In<u8>,
    from: In<u8>,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let enqueue = Enqueue::new("clEnqueueSVMMemcpy", queue, waits, events, event);
    let forward = |event| {
        cl!(vendor(), clEnqueueSVMMemcpy(queue, blocks, to.to_c(), from.to_c(), size, waits, events.to_c(), event))
    };
    record_copy(enqueue, to, from, size, forward)
}

pub fn record_copy(
    enqueue: Enqueue,
    to: In<u8>,
    from: In<u8>,
    size: usize,
    forward: impl Fn(*mut cl_event) -> cl_int,
) -> cl_int {
    let is_in_svm = |side: In<u8>| record(|recorder| recorder.svm_part(side.address(), 1)).is_some();
    if size == 0 || !is_in_svm(to) && !is_in_svm(from) {
        return enqueue.run_without_effect(forward);
    }
    enqueue.run(|recorder| recorder.svm_copy(to, from, size), forward)
}

pub fn clEnqueueSVMMemFill(
    queue: cl_command_queue,
    start: *mut c_void,
    pattern: In<u8>,
    length: usize,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |recorder: &Recorder| {
        recorder.block_fill(start, (length <= MAX_PATTERN).then(|| pattern.slice(0..length))?, size)
    };
    Enqueue::new("clEnqueueSVMMemFill", queue, waits, events, event).run(describe, |event| {
        cl!(vendor(), clEnqueueSVMMemFill(queue, start, pattern.to_c(), length, size, waits, events.to_c(), event))
    })
}

pub fn clEnqueueSVMMap(
    queue: cl_command_queue,
    blocks: cl_bool,
    flags: cl_map_flags,
    start: In<u8>,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |recorder: &Recorder| {
        let (memory, rect) = recorder.svm_part(start.address(), size)?;
        let view = HostView { start, rect: linear(0, size).ok()? };
        Some((Work::Map(MapFlags::from_bits_retain(flags).mapping(memory, rect)), Some(view)))
    };
    Enqueue::new("clEnqueueSVMMap", queue, waits, events, event).run(describe, |event| {
        cl!(vendor(), clEnqueueSVMMap(queue, blocks, flags, start.to_c(), size, waits, events.to_c(), event))
    })
}

pub fn clEnqueueSVMUnmap(
    queue: cl_command_queue,
    start: *mut c_void,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |recorder: &Recorder| recorder.unmapping(recorder.svm_place(start.addr())?.0, start);
    let forward = |event| cl!(vendor(), clEnqueueSVMUnmap(queue, start, waits, events.to_c(), event));
    Enqueue::new("clEnqueueSVMUnmap", queue, waits, events, event).run(describe, forward)
}

impl Recorder {
    /// The end of the latest mapping of an object at this address.
    pub fn unmapping(&self, memory: MemoryId, start: *mut c_void) -> Described {
        let is_it =
            |(mapping, view): &&(Mapping, HostView)| mapping.memory == memory && view.start.address() == start.addr();
        self.mappings.iter().rfind(is_it).map(|&(mapping, view)| (Work::Unmap(mapping), Some(view)))
    }
}
