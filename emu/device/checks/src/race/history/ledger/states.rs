//! Two bits for each cell of a buffer: 0 if it is untouched, 1 after one read, 2 after more, and 3 once it is written.

use super::lane_cells::{CHUNKS, LaneCells};
use parking_lot::Mutex;
use std::iter::repeat_n;
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_execution::CHUNK;
use wavegrind_ir::lanes_of;
use wavegrind_memory::{AtomicWords, OutOfMemory};
use wavegrind_simd::prefetch_to_write;

const CELLS_IN_WORD: u32 = 32;
/// The low bit of each state.
const LOW_BITS: u64 = 0x5555_5555_5555_5555;
/// Fewer words than this stay in the nearer caches.
const CACHED_WORDS: usize = 4096;

/// Cleared states are kept for later launches, as fresh memory costs more than checking does.
const MAX_SPARES: usize = 8;
const MAX_SPARE_WORDS: usize = 1 << 19;
/// A forked child may find the lock held for ever, so no one waits for it.
static SPARES: Mutex<Vec<AtomicWords>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub enum Transition {
    Read,
    /// These two are refused if the cell has been touched.
    LoneRead,
    Write,
    /// These two are refused unless it has been read just once.
    RepeatOwnRead,
    WriteAfterOwnRead,
}

#[derive(Default)]
pub struct Transitioned {
    /// Whether a cell has now been read more than once.
    pub is_shared: bool,
}

#[derive(Default)]
pub struct CellStates {
    all: AtomicWords,
    /// How many of the words are in use.
    words: usize,
}

impl CellStates {
    pub fn new(cells: usize) -> Result<Self, OutOfMemory> {
        let words = cells.div_ceil(CELLS_IN_WORD as usize);
        let spare = SPARES.try_lock().and_then(|mut spares| {
            let fitting = spares.iter().enumerate().filter(|(_, spare)| spare.len() >= words);
            let (number, _) = fitting.min_by_key(|(_, spare)| spare.len())?;
            Some(spares.remove(number))
        });
        Ok(Self { all: spare.map_or_else(|| AtomicWords::zeroed(words), Ok)?, words })
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// Large ones are never used again.
    pub fn clear(&self) {
        if self.words <= MAX_SPARE_WORDS {
            self.all[..self.words].iter().for_each(|word| word.store(0, Relaxed));
        }
    }

    /// Clears the words that some cells lie in.
    #[inline]
    pub fn clear_around(&self, first: u32, count: u32) {
        let words = (first / CELLS_IN_WORD) as usize..=((first + count - 1) / CELLS_IN_WORD) as usize;
        self.all[words].iter().for_each(|word| word.store(0, Relaxed));
    }

    /// They must be cleared.
    pub fn keep_as_spare(self) {
        if let Some(mut spares) = SPARES.try_lock().filter(|_| self.all.len() <= MAX_SPARE_WORDS) {
            if spares.len() == MAX_SPARES {
                spares.remove(0);
            }
            spares.push(self.all);
        }
    }

    /// Whether a cell has been read once, or written.
    #[inline(always)]
    pub fn has_one_accessor(&self, cell: u32) -> bool {
        self.all[(cell / CELLS_IN_WORD) as usize].load(Relaxed) >> (cell % CELLS_IN_WORD * 2) & 1 != 0
    }

    /// Whether the cells of some rows have all been read more than once. It may say no although they have.
    #[inline(always)]
    pub fn are_shared(&self, lane_cells: &LaneCells) -> bool {
        let Some(rows) = lane_cells.rows().filter(|rows| rows.step <= 1 && lane_cells.cells_per_lane == 1) else {
            return false;
        };
        let low_bits = if rows.step == 0 { 1 } else { LOW_BITS as u32 };
        rows.starts.into_iter().all(|first| {
            let word = |cell: u32| u128::from(self.all[(cell / CELLS_IN_WORD) as usize].load(Relaxed));
            let states = word(first) | word(first + rows.step * (CHUNK as u32 - 1)) << u64::BITS;
            (states >> (2 * (first % CELLS_IN_WORD))) as u32 & (3 * low_bits) == 2 * low_bits
        })
    }

    /// `None` if a cell refuses. Others may have been marked by then.
    #[inline(always)]
    pub fn transition(
        &self,
        lane_cells: &LaneCells,
        transition: Transition,
        is_parallel: bool,
    ) -> Option<Transitioned> {
        let mut shared = 0;
        // Each is given a word and the low bits of some of its states, and gives the new word.
        let untouched = |old: u64, low: u64| (old & (3 * low) == 0).then_some(old);
        let read_once = |old: u64, low: u64| (old & (2 * low) == 0).then_some(old);
        match transition {
            Transition::Read => self.update(lane_cells, is_parallel, |old, low| {
                let before = (old | old >> 1) & low;
                shared |= before;
                let any_written = old & old >> 1 & low != 0;
                // An untouched cell goes to 1, and one that has been read to 2.
                (!any_written).then_some(old & !low | before << 1 | low & !before)
            }),
            Transition::LoneRead => self.update(lane_cells, is_parallel, |old, low| Some(untouched(old, low)? | low)),
            Transition::Write => {
                self.update(lane_cells, is_parallel, |old, low| Some(untouched(old, low)? | (3 * low)))
            }
            Transition::RepeatOwnRead => self.update(lane_cells, is_parallel, read_once),
            Transition::WriteAfterOwnRead => {
                self.update(lane_cells, is_parallel, |old, low| Some(read_once(old, low)? | (3 * low)))
            }
        }?;
        Some(Transitioned { is_shared: shared != 0 })
    }

    #[inline(always)]
    fn update(
        &self,
        lane_cells: &LaneCells,
        is_parallel: bool,
        change: impl FnMut(u64, u64) -> Option<u64>,
    ) -> Option<()> {
        let mut update = Update { words: &self.all, is_parallel, change, word: 0, low_bits: 0 };
        let count = lane_cells.cells_per_lane;
        let Some(rows) = lane_cells.rows() else {
            if self.words > CACHED_WORDS {
                for lane in lanes_of(lane_cells.lanes) {
                    prefetch_to_write(
                        update.words.as_ptr().wrapping_add((lane_cells.cell(lane) / CELLS_IN_WORD) as usize).cast(),
                    );
                }
            }
            update.add_each(lanes_of(lane_cells.lanes).map(|lane| lane_cells.cell(lane)), count)?;
            return update.flush();
        };
        for chunk in 0..CHUNKS {
            let active = (lane_cells.lanes >> (chunk * CHUNK)) as u16;
            let first = rows.starts[chunk];
            match (rows.step, count) {
                _ if active == 0 => {}
                (1, 1) => update.add_row(first, active)?,
                // A third touch of one cell changes nothing more.
                (0, _) => update.add_each(repeat_n(first, active.count_ones().min(2) as usize), count)?,
                (step, _) if step == count && active == u16::MAX => update.add(first, count * CHUNK as u32)?,
                _ => update.add_each(lanes_of(active.into()).map(|lane| rows.cell(chunk * CHUNK + lane)), count)?,
            }
        }
        update.flush()
    }
}

/// Moves each bit to twice its place.
#[inline(always)]
fn every_other_bit(bits: u16) -> u32 {
    let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, LOW_BITS as u32)];
    steps.into_iter().fold(bits.into(), |bits: u32, (shift, kept)| (bits | bits << shift) & kept)
}

/// Gathers the cells that lie in one word, so that they take one exchange with the other threads.
struct Update<'a, F> {
    words: &'a [std::sync::atomic::AtomicU64],
    is_parallel: bool,
    change: F,
    word: u32,
    low_bits: u64,
}

impl<F: FnMut(u64, u64) -> Option<u64>> Update<'_, F> {
    #[inline(always)]
    fn add(&mut self, mut cell: u32, mut count: u32) -> Option<()> {
        loop {
            let skipped = cell % CELLS_IN_WORD;
            let here = count.min(CELLS_IN_WORD - skipped);
            let low_bits = LOW_BITS >> (2 * (CELLS_IN_WORD - here)) << (2 * skipped);
            self.add_bits(cell / CELLS_IN_WORD, low_bits)?;
            if here == count {
                return Some(());
            }
            cell += here;
            count -= here;
        }
    }

    /// The cells of some lanes of a chunk, which has one for each from `first` on.
    #[inline(always)]
    fn add_row(&mut self, first: u32, lanes: u16) -> Option<()> {
        let low_bits = u128::from(if lanes == u16::MAX { LOW_BITS as u32 } else { every_other_bit(lanes) });
        let low_bits = low_bits << (2 * (first % CELLS_IN_WORD));
        self.add_bits(first / CELLS_IN_WORD, low_bits as u64)?;
        match (low_bits >> u64::BITS) as u64 {
            0 => Some(()),
            rest => self.add_bits(first / CELLS_IN_WORD + 1, rest),
        }
    }

    /// Each of these is the first of `count` cells.
    #[inline(always)]
    fn add_each(&mut self, cells: impl Iterator<Item = u32>, count: u32) -> Option<()> {
        for cell in cells {
            match count {
                1 => self.add_bits(cell / CELLS_IN_WORD, 1 << (2 * (cell % CELLS_IN_WORD)))?,
                _ => self.add(cell, count)?,
            }
        }
        Some(())
    }

    #[inline(always)]
    fn add_bits(&mut self, word: u32, low_bits: u64) -> Option<()> {
        if word != self.word || low_bits & self.low_bits != 0 {
            self.flush()?;
            self.word = word;
        }
        self.low_bits |= low_bits;
        Some(())
    }

    #[inline(always)]
    fn flush(&mut self) -> Option<()> {
        let low_bits = std::mem::take(&mut self.low_bits);
        if low_bits == 0 {
            return Some(());
        }
        let word = &self.words[self.word as usize];
        let mut old = word.load(Relaxed);
        loop {
            let new = (self.change)(old, low_bits)?;
            if new == old {
                return Some(());
            }
            if !self.is_parallel {
                word.store(new, Relaxed);
                return Some(());
            }
            match word.compare_exchange_weak(old, new, Relaxed, Relaxed) {
                Ok(_) => return Some(()),
                Err(present) => old = present,
            }
        }
    }
}
