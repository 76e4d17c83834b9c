//! An allocation that fails aborts the process, which is the program's. So large work first makes sure of its room.

use memmap2::MmapMut;

/// Where glibc finds no room for another arena, it gives each allocation a page.
const BYTES_FOR_EACH_ITEM: usize = 4 << 10;
const LEAST_BYTES: usize = 1 << 20;
/// Enough for an arena, in which items take far less.
const MOST_BYTES: usize = 192 << 20;

/// Whether there is address space to compile this many tokens or values. The error is how much was asked for.
///
/// This is an estimate, and nothing is set aside.
pub fn check_headroom(items: usize) -> Result<(), usize> {
    let bytes = items.saturating_mul(BYTES_FOR_EACH_ITEM).clamp(LEAST_BYTES, MOST_BYTES);
    MmapMut::map_anon(bytes).map(drop).map_err(|_| bytes)
}
