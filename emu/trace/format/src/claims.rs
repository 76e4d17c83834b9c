//! The sizes that a step may claim. A few bytes of a file can stand for any amount of zeros.

use crate::error::Malformed;
use crate::{PIECE_BYTES, Step, host_rect};
use wavegrind_command::Command;

/// A pointer's offset has 40 bits.
const MAX_MEMORY_BYTES: usize = 1 << 40;
/// A step keeps only this much of what its kernel printed.
pub const MAX_TEXT_BYTES: usize = 1 << 30;
/// The encoder ends a block at a quarter of this.
const MAX_BLOCK_BYTES: usize = 16 * PIECE_BYTES;

pub fn check(step: &Step) -> Result<(), Malformed> {
    let allocated = if let Command::Allocate(allocation) = &step.command { allocation.size } else { 0 };
    let on_host = host_rect(&step.command).map_or(0, |rect| rect.span().len());
    let (sites, blocks) = step.accesses.as_ref().map_or((0, &[][..]), |all| (all.sites.len(), &all.blocks));
    let rules = [
        (allocated <= MAX_MEMORY_BYTES, "a memory object is larger than the limit of 1 TiB"),
        (
            step.host_before.iter().chain(&step.host_after).all(|data| data.len() <= on_host),
            "a transfer's data is larger than its rectangle",
        ),
        (step.printed.len() <= MAX_TEXT_BYTES, "a kernel's output is larger than the limit of 1 GiB"),
        (sites <= MAX_TEXT_BYTES, "a kernel's sites are larger than the limit of 1 GiB"),
        (
            blocks.iter().all(|block| block.records.len() <= MAX_BLOCK_BYTES),
            "a block of accesses is larger than the limit of 1 MiB",
        ),
    ];
    rules.into_iter().try_for_each(|(holds, fault)| holds.then_some(()).ok_or(fault))
}
