//! The `clEnqueue*` calls.

use super::{Class::*, Handle, Host, arena, or_null};
use opencl_sys::*;
use std::ptr::{null, null_mut};

/// The arguments that all commands have.
struct Command {
    queue: Handle,
    blocking: cl_bool,
    wait_list: Vec<Handle>,
    event: Handle,
}

/// Calls an entry point with the command's queue first, and its events last or before what follows a `;`.
macro_rules! enqueue {
    ($host:expr, $command:expr, $name:ident($($argument:expr),* $(; $last:expr)?)) => {{
        let count = $command.wait_list.len() as u32;
        let wait_list = or_null(&$command.wait_list);
        cl!($host, $name($command.queue, $($argument,)* count, wait_list, &raw mut $command.event, $($last)?))
    }};
}

impl Host<'_> {
    pub(super) fn enqueue(&mut self, call: u8) {
        let queue = self.handle(Queue);
        let blocking = self.any::<bool>().into();
        let wait_list = self.list(Event);
        let mut command = Command { queue, blocking, wait_list, event: null_mut() };
        if blocking == CL_TRUE {
            self.set_user_events();
        }
        match call % 32 {
            call @ 0..4 => self.transfer(&mut command, call),
            call @ 4..7 => self.transfer_rect(&mut command, call - 4),
            call @ 7..13 => self.transfer_image(&mut command, call - 7),
            call @ 13..16 => self.map(&mut command, call - 13),
            call @ 16..21 => self.svm(&mut command, call - 16),
            21 => enqueue!(self, command, clEnqueueMarkerWithWaitList()),
            22 => enqueue!(self, command, clEnqueueBarrierWithWaitList()),
            23 => {
                let memories = self.list(Memory);
                let flags = self.flags();
                enqueue!(self, command, clEnqueueMigrateMemObjects(memories.len() as u32, or_null(&memories), flags))
            }
            24 => enqueue!(self, command, clEnqueueTask(self.handle(Kernel))),
            _ => self.launch(&mut command),
        };
        self.keep(Event, command.event);
    }

    fn transfer(&mut self, command: &mut Command, call: u8) -> cl_int {
        let buffer = self.handle(Memory);
        let blocking = command.blocking;
        let host = self.pointer();
        let offset = self.size(0);
        let size = self.size(128);
        match call {
            0 => enqueue!(self, command, clEnqueueReadBuffer(buffer, blocking, offset, size, host)),
            1 => enqueue!(self, command, clEnqueueWriteBuffer(buffer, blocking, offset, size, host)),
            2 => {
                enqueue!(self, command, clEnqueueCopyBuffer(buffer, self.handle(Memory), offset, self.size(128), size))
            }
            _ => enqueue!(
                self,
                command,
                clEnqueueFillBuffer(buffer, PATTERN.as_ptr().cast(), self.size(4), offset, size)
            ),
        }
    }

    fn transfer_rect(&mut self, command: &mut Command, call: u8) -> cl_int {
        let buffer = self.handle(Memory);
        let blocking = command.blocking;
        let host = self.pointer();
        let triples = [0, 1, 2].map(|usual| self.triple(usual));
        let ([from, to, region], [a, b, c, d]) =
            (triples.each_ref().map(|xyz| xyz.as_ptr()), [0; 4].map(|n| self.size(n)));
        match call {
            0 => enqueue!(self, command, clEnqueueReadBufferRect(buffer, blocking, from, to, region, a, b, c, d, host)),
            1 => {
                enqueue!(self, command, clEnqueueWriteBufferRect(buffer, blocking, from, to, region, a, b, c, d, host))
            }
            _ => enqueue!(
                self,
                command,
                clEnqueueCopyBufferRect(buffer, self.handle(Memory), from, to, region, a, b, c, d)
            ),
        }
    }

    fn transfer_image(&mut self, command: &mut Command, call: u8) -> cl_int {
        let ([image, other], blocking, host) = (
            [Image, if call == 2 { Image } else { Memory }].map(|class| self.handle(class)),
            command.blocking,
            self.pointer(),
        );
        let triples = [0, 0, 1].map(|usual| self.triple(usual));
        let ([from, to, region], [row, slice]) =
            (triples.each_ref().map(|xyz| xyz.as_ptr()), [0; 2].map(|n| self.size(n)));
        match call {
            0 => enqueue!(self, command, clEnqueueReadImage(image, blocking, from, region, row, slice, host)),
            1 => enqueue!(self, command, clEnqueueWriteImage(image, blocking, to, region, row, slice, host)),
            2 => enqueue!(self, command, clEnqueueCopyImage(image, other, from, to, region)),
            3 => enqueue!(self, command, clEnqueueCopyImageToBuffer(image, other, from, region, row)),
            4 => enqueue!(self, command, clEnqueueCopyBufferToImage(other, image, row, to, region)),
            _ => enqueue!(self, command, clEnqueueFillImage(image, self.any::<[u32; 4]>().as_ptr().cast(), to, region)),
        }
    }

    fn map(&mut self, command: &mut Command, call: u8) -> cl_int {
        let class = if call == 1 { Image } else { Memory };
        let memory = self.handle(class);
        let blocking = command.blocking;
        let flags = self.byte() % 8;
        let mut code = 0;
        let start = match call {
            0 => {
                let offset = self.size(0);
                let size = self.size(128);
                enqueue!(self, command, clEnqueueMapBuffer(memory, blocking, flags.into(), offset, size; &raw mut code))
            }
            1 => {
                let origin = self.triple(0);
                let region = self.triple(1);
                let mut pitches = [0; 2];
                let (at, region, [row, slice]) = (origin.as_ptr(), region.as_ptr(), pitches.each_mut());
                enqueue!(self, command, clEnqueueMapImage(memory, blocking, flags.into(), at, region, row, slice; &raw mut code))
            }
            _ => {
                let (memory, start) = self.mapped.pop().unwrap_or((memory, arena()));
                return enqueue!(self, command, clEnqueueUnmapMemObject(memory, start));
            }
        };
        self.mapped.push((memory, start));
        code
    }

    /// The start of a block or of the arena, and how many bytes follow it.
    fn svm_block(&mut self) -> (Handle, usize) {
        let blocks = self.blocks.iter().rev().map(|&(_, start, size)| (start, size));
        self.one_of(&Vec::from_iter(blocks.chain([(arena(), super::ARENA_BYTES)])))
    }

    /// For the calls that must refuse a pointer outside every block.
    pub(super) fn svm_pointer(&mut self) -> Handle {
        self.svm_block().0.wrapping_byte_add(self.size(0))
    }

    fn svm(&mut self, command: &mut Command, call: u8) -> cl_int {
        let start = self.svm_pointer();
        let size = self.size(128);
        let blocking = command.blocking;
        let flags = self.flags();
        match call {
            0 => {
                let [(target, room), (source, length)] = [(); 2].map(|()| self.svm_block());
                enqueue!(self, command, clEnqueueSVMMemcpy(blocking, target, source, size.min(room).min(length)))
            }
            1 => enqueue!(self, command, clEnqueueSVMMemFill(start, PATTERN.as_ptr().cast(), self.size(4), size)),
            2 => enqueue!(self, command, clEnqueueSVMMap(blocking, flags, start, size)),
            3 => enqueue!(self, command, clEnqueueSVMUnmap(start)),
            _ => enqueue!(self, command, clEnqueueSVMMigrateMem(1, &mut start.cast_const(), &size, flags)),
        }
    }

    fn launch(&mut self, command: &mut Command) -> cl_int {
        let kernel = self.handle(Kernel);
        let dimensions = self.one_of(&[1, 2, 3, 0, 4]);
        // A huge global size is valid, and would never end.
        let offset = self.triple(0);
        let global = self.triple(4).map(|size| size % 16);
        let local = self.triple(2);
        let local = if self.any() { local.as_ptr() } else { null() };
        enqueue!(self, command, clEnqueueNDRangeKernel(kernel, dimensions, offset.as_ptr(), global.as_ptr(), local))
    }
}

/// As long as a pattern may be.
static PATTERN: [u8; 128] = [0x5A; 128];
