//! The commands of [an API with rules of its own](crate::direct). Each returns its event, and the caller does any waiting.

use super::Enqueue;
use super::pointers::Part;
use crate::heap::BlockKind;
use crate::job::{Action, Holds};
use crate::kernel::reachable_blocks;
use crate::queue::Order;
use crate::{Event, HostPointer, LoadedKernel, Result, unflushed};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_command::{Argument, Form, Grid, Launch, Rect, Transfer, Work};
use wavegrind_host_checks::Direction;

/// Some bytes, counted from a pointer.
#[derive(Clone, Copy)]
pub struct PointerRect {
    pub pointer: HostPointer,
    pub rect: Rect,
}

pub enum LaunchArgument {
    Plain(Argument),
    /// Into a block.
    Pointer(usize),
    /// One that the kernel must not follow, with what to say if it does.
    Stray(usize, String),
}

impl Enqueue<'_> {
    /// It needs no flush.
    fn place(&self, command_type: cl_command_type, action: impl Into<Action>, holds: Holds) -> Result<Arc<Event>> {
        let event = self.place_command(&self.wait_list, Order::default(), command_type, action.into(), holds)?;
        unflushed::flush(self.queue.id);
        Ok(event)
    }

    pub fn place_marker(&self) -> Result<Arc<Event>> {
        self.place(CL_COMMAND_MARKER, Action::Nothing, Holds::default())
    }

    /// Later commands wait for the function to return.
    pub fn place_callback(&self, function: impl FnOnce() + Send + 'static) -> Result<Arc<Event>> {
        self.place(CL_COMMAND_NATIVE_KERNEL, Action::Host(Box::new(function)), Holds::default())
    }

    /// Either side may be a block of any kind, or ordinary host memory.
    pub fn place_copy(&self, target: PointerRect, source: PointerRect, form: Form) -> Result<Arc<Event>> {
        let from = self.locate(source.pointer, source.rect)?;
        let to = self.locate(target.pointer, target.rect)?;
        let is_pinned = from.is_some() && to.is_some();
        let with_host = |pointer: HostPointer, source, target| {
            let mut transfer = pointer.side_of(Transfer::new(form, source, target));
            transfer.host.pinned |= is_pinned;
            transfer
        };
        let is_on_device =
            [&from, &to].map(|side| side.as_ref().is_some_and(|(block, _)| block.kind == BlockKind::Device));
        let action = match (&from, &to, is_on_device) {
            (Some((from, source)), Some((to, target)), [true, true] | [false, false]) => {
                Work::Copy { source: from.id, target: to.id, transfer: Transfer::new(form, *source, *target) }.into()
            }
            (Some((from, rect)), _, [true, _]) | (Some((from, rect)), None, _) => {
                let transfer = with_host(target.pointer, *rect, target.rect);
                Action::Device(Work::Read { source: from.id, transfer }, target.pointer)
            }
            (_, Some((to, rect)), _) => {
                let transfer = with_host(source.pointer, source.rect, *rect);
                Action::Device(Work::Write { target: to.id, transfer }, source.pointer)
            }
            (None, None, _) => return self.place_host_copies(target, source),
        };
        self.place(
            CL_COMMAND_MEMCPY_INTEL,
            action,
            Holds::of_blocks(from.into_iter().chain(to).map(|(block, _)| block)),
        )
    }

    /// A linear copy from ordinary host memory, which it takes now.
    pub fn place_staged_copy(&self, target: PointerRect, source: HostPointer) -> Result<Arc<Event>> {
        let (block, rect) = self.in_any_block(target)?;
        let size = target.rect.volume();
        let limit = source.check_bounds(&self.call.origin(), target.rect, Direction::Reads);
        let mut bytes = source.bytes(limit.unwrap_or(size)).to_vec();
        bytes.resize(size, 0);
        let work =
            Work::Write { target: block.id, transfer: source.side_of(Transfer::new(Form::Linear, target.rect, rect)) };
        self.place(CL_COMMAND_MEMCPY_INTEL, Action::Staged(work, Arc::new(bytes.into())), Holds::of_blocks([block]))
    }

    fn in_any_block(&self, bytes: PointerRect) -> Result<Part> {
        let nowhere = || error!(CL_INVALID_VALUE, "the pointer is into no memory that a device can reach");
        self.locate(bytes.pointer, bytes.rect)?.ok_or_else(nowhere)
    }

    /// One for each row.
    fn place_host_copies(&self, target: PointerRect, source: PointerRect) -> Result<Arc<Event>> {
        for (to, from) in target.rect.rows().zip(source.rect.rows()) {
            let copy = Action::HostCopy {
                source: source.pointer.plus(from.start),
                target: target.pointer.plus(to.start),
                rect: Rect::linear(0, from.len())?,
            };
            self.place(CL_COMMAND_MEMCPY_INTEL, copy, Holds::default())?;
        }
        self.place_marker()
    }

    pub fn place_fill(&self, target: PointerRect, pattern: Vec<u8>) -> Result<Arc<Event>> {
        let (block, rect) = self.in_any_block(target)?;
        self.place(
            CL_COMMAND_MEMFILL_INTEL,
            Work::Fill { target: block.id, rect, pattern, color: None },
            Holds::of_blocks([block]),
        )
    }

    /// The kernel may reach every block through the pointers that it loads.
    pub fn place_launch(&self, kernel: &LoadedKernel, grid: Grid, given: Vec<LaunchArgument>) -> Result<Arc<Event>> {
        let heap = &self.queue.context.heap;
        let executable = &kernel.0.executable;
        let mut holds = Holds { executable: Some(executable.clone()), ..Holds::default() };
        let resolve = |argument| match argument {
            LaunchArgument::Plain(argument) => argument,
            LaunchArgument::Pointer(address) => match heap.find(address) {
                Some((block, offset)) => Argument::Memory { memory: holds.blocks.push_mut(block).id, offset },
                None => Argument::Stray(address as u64),
            },
            LaunchArgument::Stray(address, note) => {
                holds.stray_pointers.push(note);
                Argument::Stray(address as u64)
            }
        };
        let arguments = Vec::from_iter(given.into_iter().map(resolve));
        let kinds = [BlockKind::Host, BlockKind::Device, BlockKind::Shared];
        let indirect = reachable_blocks(heap, kernel.info()?, &kinds, &arguments, &mut holds);
        let name = kernel.declaration().name.as_str().into();
        let launch = Launch { program: executable.id, kernel: name, grid, arguments, indirect };
        self.place(CL_COMMAND_NDRANGE_KERNEL, Work::Launch(launch), holds)
    }
}
