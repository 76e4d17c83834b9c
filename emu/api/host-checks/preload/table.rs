//! Maps any address to the heap block around it, with no lock and in a fixed amount of memory.
//!
//! Blocks are sorted into levels by size. A level divides the address space into cells so small that no two of its
//! blocks start in the same one, and a look-up walks back over the few cells that a block can span. Distant cells
//! share a slot, and the newer block wins: the table may forget a block, but is never wrong about one.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

const LEVELS: usize = 6;
/// A block is less than `1 << STEP` cells long, and each level's cells are that much larger than the last's.
const STEP: usize = 5;
const SLOT_BITS: usize = 18;
const ALIGN_BITS: usize = 4;
const ADDRESS_BITS: usize = 48;
/// An entry holds, from its highest bits down: this flag, the size, the start within the cell, and the cell's tag.
const WATCHED: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: usize,
    pub size: usize,
    pub is_watched: bool,
}

pub struct Table([[AtomicU64; 1 << SLOT_BITS]; LEVELS]);

const fn cell_bits(level: usize) -> usize {
    STEP * (level + 1)
}

const fn tag_bits(level: usize) -> usize {
    ADDRESS_BITS.saturating_sub(cell_bits(level) + SLOT_BITS)
}

const fn low(value: usize, bits: usize) -> usize {
    value & ((1 << bits) - 1)
}

impl Table {
    pub const fn new() -> Self {
        Self([const { [const { AtomicU64::new(0) }; 1 << SLOT_BITS] }; LEVELS])
    }

    pub fn insert(&self, Block { start, size, is_watched }: Block) {
        let Some(level) = (0..LEVELS).find(|&level| size >> (cell_bits(level) + STEP) == 0) else { return };
        if start == 0 || start >> ADDRESS_BITS != 0 || low(start, ALIGN_BITS) != 0 {
            return;
        }
        let bits = cell_bits(level);
        let cell = start >> cell_bits(level);
        let entry =
            (size << (bits - ALIGN_BITS) | low(start, bits) >> ALIGN_BITS) << tag_bits(level) | cell >> SLOT_BITS;
        self.slot(level, cell).store(entry as u64 | if is_watched { WATCHED } else { 0 }, Relaxed);
    }

    pub fn remove(&self, start: usize) -> Option<Block> {
        (0..LEVELS).find_map(|level| {
            let cell = start >> cell_bits(level);
            let block = self.get(level, cell).filter(|block| block.start == start)?;
            self.slot(level, cell).store(0, Relaxed);
            Some(block)
        })
    }

    pub fn find(&self, address: usize) -> Option<Block> {
        (0..LEVELS).find_map(|level| {
            let last = address >> cell_bits(level);
            let mut blocks = (last.saturating_sub(1 << STEP)..last + 1).rev().filter_map(|cell| self.get(level, cell));
            blocks.find(|block| block.start <= address).filter(|block| address - block.start < block.size)
        })
    }

    fn get(&self, level: usize, cell: usize) -> Option<Block> {
        let entry = self.slot(level, cell).load(Relaxed);
        let fields = (entry & !WATCHED) as usize >> tag_bits(level);
        let offset_bits = cell_bits(level) - ALIGN_BITS;
        (entry != 0 && low(entry as usize, tag_bits(level)) == cell >> SLOT_BITS).then(|| Block {
            start: cell << cell_bits(level) | low(fields, offset_bits) << ALIGN_BITS,
            size: fields >> offset_bits,
            is_watched: entry & WATCHED != 0,
        })
    }

    /// Threads' arenas are aligned alike, so the tag moves them apart.
    fn slot(&self, level: usize, cell: usize) -> &AtomicU64 {
        &self.0[level][low(cell.wrapping_add((cell >> SLOT_BITS).wrapping_mul(0x9e37_79b1)), SLOT_BITS)]
    }
}
