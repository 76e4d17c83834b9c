//! Blocks of SVM and of USM, which are recorded alike: the memory that a program names by pointers.

use super::enqueue::{Described, Enqueue, HostView};
use super::tracker::Tracker;
use super::transfers::with_host;
use super::{record, recording, vendor};
use crate::api::handles;
use crate::memory::Memory;
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{In, MAX_PATTERN, linear};
use wavegrind_command::{Access, Allocation, Command, Form, MemoryId, Rect, Residence, Transfer, Work};
use wavegrind_trace::{Step, now};

#[derive(Clone, Copy)]
pub struct Block {
    pub memory: MemoryId,
    pub context: cl_context,
    pub on_device: Memory,
    size: usize,
    /// Whether the host can follow a pointer into it.
    is_open_to_host: bool,
}

impl Tracker {
    /// The block that an address lies in or just after, and the offset there.
    pub fn block_at(&self, address: usize) -> Option<(MemoryId, usize)> {
        let (start, block) = self.blocks.range(..=address).next_back()?;
        (address - start <= block.size).then_some((block.memory, address - start))
    }

    /// `None` unless the bytes lie in one block.
    pub fn block_part(&self, address: usize, size: usize) -> Option<(MemoryId, Rect)> {
        let (memory, offset) = self.block_at(address)?;
        let rect = linear(offset, size).ok()?;
        (rect.span().end <= self.objects.get(memory).ok()?.size).then_some((memory, rect))
    }

    /// The host's side of a transfer. `None` if it lies in a device's block, which only commands can read.
    pub fn host_view(&self, start: In<u8>, rect: Rect) -> Option<HostView> {
        let nearest = self.blocks.range(..=start.address()).next_back();
        let is_on_device =
            nearest.is_some_and(|(first, block)| !block.is_open_to_host && start.address() - first < block.size);
        (!is_on_device).then_some(HostView { start, rect })
    }

    pub fn pattern_fill(&self, start: *mut c_void, pattern: In<u8>, length: usize, size: usize) -> Described {
        self.block_fill(start, (length <= MAX_PATTERN).then(|| pattern.slice(0..length))?, size)
    }

    pub fn block_fill(&self, start: *mut c_void, pattern: &[u8], size: usize) -> Described {
        let (target, rect) = self.block_part(start.addr(), size)?;
        Some((Work::Fill { target, rect, pattern: pattern.into(), color: None }, None))
    }

    fn block_copy(&self, to: In<u8>, from: In<u8>, size: usize) -> Described {
        let whole = linear(0, size).ok()?;
        let view = |start| self.host_view(start, whole);
        Some(match (self.block_part(from.address(), size), self.block_part(to.address(), size)) {
            (Some((source, read)), Some((target, written))) => {
                (Work::Copy { source, target, transfer: Transfer::new(Form::Svm, read, written) }, None)
            }
            (Some((source, read)), None) => (
                Work::Read { source, transfer: with_host(Transfer::new(Form::Svm, read, whole), to)? },
                Some(view(to)?),
            ),
            (None, Some((target, written))) => {
                let transfer = with_host(Transfer::new(Form::Svm, whole, written), from)?;
                (Work::Write { target, transfer }, Some(view(from)?))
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
            let mut tracker = recording.lock();
            let memory = MemoryId(tracker.new_id());
            let devices = devices.into_iter().map(|device| tracker.device_id(device)).collect();
            let allocation = Allocation { memory, devices, size, access, residence, image: None, contents: None };
            let command = Command::Allocate(allocation);
            tracker.objects.apply(&command).ok()?;
            tracker.handles.insert(memory, start);
            let is_open_to_host = residence != Residence::DevicePointer;
            tracker.blocks.insert(start.addr(), Block { memory, context, on_device, size, is_open_to_host });
            let address = Some(start.addr() as u64);
            tracker.writer.step(&Step { address, time: began..now(), ..Step::new(call, command) });
            Some(())
        });
    }
}

/// A launch on another thread may be reading the block back, as one that it could have reached.
pub fn forget_block(call: &str, start: *mut c_void) {
    recording(|recording| {
        let memory = recording.lock().blocks.remove(&start.addr())?.memory;
        recording.lock_when(|tracker| !tracker.claimed.contains(&memory)).forget(call, memory);
        Some(())
    });
}

pub fn record_copy(
    enqueue: Enqueue,
    to: In<u8>,
    from: In<u8>,
    size: usize,
    forward: impl Fn(*mut cl_event) -> cl_int,
) -> cl_int {
    let is_in_block = |side: In<u8>| record(|tracker| tracker.block_part(side.address(), 1)).is_some();
    if size == 0 || !is_in_block(to) && !is_in_block(from) {
        return enqueue.run_without_effect(forward);
    }
    enqueue.run(|tracker| tracker.block_copy(to, from, size), forward)
}
