//! The memory that stands for the program's in a transfer.

use crate::{Error, Result};
use std::ops::Range;
use wavegrind_command::Rect;

/// Host memory holds this where nothing is known to be.
pub const FILLER: u8 = 0xCD;
/// So do this many bytes on each side of a command's.
const GUARD: usize = 256;

/// The host's side of a command, aligned as the program's was, between guards.
pub struct HostMemory {
    block: Vec<u8>,
    /// Where the program's pointer points in the block, and where the command's bytes lie.
    pointer: usize,
    span: Range<usize>,
    /// Where the bytes between the rows of a read start in the block, and what the program had there.
    gaps: Vec<(usize, Vec<u8>)>,
}

impl HostMemory {
    /// The bytes start at `origin` from the pointer.
    pub fn new(misalignment: usize, origin: usize, bytes: Vec<u8>) -> Result<Self> {
        let size = origin + bytes.len() + 3 * GUARD;
        let mut block = Vec::<u8>::new();
        block.try_reserve_exact(size).map_err(|error| Error::Request(error.to_string()))?;
        block.resize(size, FILLER);
        let pointer = GUARD + block.as_ptr().align_offset(16) + misalignment % 16;
        let span = pointer + origin..pointer + origin + bytes.len();
        block[span.clone()].copy_from_slice(&bytes);
        Ok(Self { block, pointer, span, gaps: Vec::new() })
    }

    /// Puts the filler between the rows of a read. A trace has zeros there, and a driver that wrote zeros would hide.
    pub fn guard_gaps(&mut self, rect: Rect) {
        for (row, next) in rect.runs().zip(rect.runs().skip(1)).filter(|(row, next)| row.end < next.start) {
            let gap = &mut self.block[self.pointer..][row.end..next.start];
            self.gaps.push((self.pointer + row.end, gap.to_vec()));
            gap.fill(FILLER);
        }
    }

    /// Takes the filler out again. Returns whether the driver wrote to a gap and that no longer shows.
    pub fn restore_gaps(&mut self) -> bool {
        let mut is_written = false;
        let mut shows = false;
        for (start, original) in std::mem::take(&mut self.gaps) {
            for (byte, old) in self.block[start..].iter_mut().zip(original) {
                if *byte == FILLER {
                    *byte = old;
                } else {
                    is_written = true;
                    shows |= *byte != old;
                }
            }
        }
        is_written && !shows
    }

    pub fn given(&mut self) -> &mut [u8] {
        &mut self.block[self.pointer..self.span.end]
    }

    pub fn span(&self) -> &[u8] {
        &self.block[self.span.clone()]
    }

    pub fn is_overrun(&self) -> bool {
        self.block[..self.span.start].iter().chain(&self.block[self.span.end..]).any(|&byte| byte != FILLER)
    }
}
