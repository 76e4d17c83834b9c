//! For memory that many sites touch: which of them have touched each cell, and from how far apart.
//!
//! Without it an access would have to search every column.

use super::column::Column;
use super::touched::TouchedCells;
use crate::race::stamp::{Distance, Stamp, Stamper};
use wavegrind_ir::lanes_of;

/// The part of a stamp that an entry uses for its spread.
const SPREAD: u64 = 0x7f;

#[derive(Clone, Copy, Default)]
struct IndexEntry {
    /// The latest access. In place of its site key it has the *spread*: how many bits the greatest separation has between
    /// any two work-items that have living stamps here.
    latest: Stamp,
    /// A bit for each column that may have one, by its number modulo 64.
    columns: u64,
}

/// Where an access must search.
pub struct Candidates {
    columns: u64,
    /// No stamp is further away than this.
    pub furthest: Distance,
}

impl Candidates {
    pub const ALL: Self = Self { columns: u64::MAX, furthest: Distance::MAX };

    #[inline(always)]
    pub fn include(&self, column: usize) -> bool {
        self.columns >> (column % 64) & 1 != 0
    }
}

#[derive(Default)]
pub struct ColumnIndex(Vec<IndexEntry>);

impl ColumnIndex {
    #[cold]
    pub fn new(columns: &[Column], cells: usize, stamper: &Stamper) -> Self {
        let mut index = Self(vec![IndexEntry::default(); cells]);
        for (number, column) in columns.iter().enumerate().filter(|(_, column)| !stamper.is_dead(column.newest)) {
            for (cell, entry) in index.0.iter_mut().enumerate() {
                let stamps = [column.furthest.get(cell), column.latest.get(cell)];
                stamps
                    .into_iter()
                    .filter(|&stamp| !stamper.is_dead(stamp))
                    .for_each(|stamp| entry.add(stamp, number, stamper));
            }
        }
        index
    }

    #[inline(always)]
    pub fn exists(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn split(&mut self, parts: usize) {
        self.0 = self.0.iter().flat_map(|&entry| std::iter::repeat_n(entry, parts)).collect();
    }

    /// Notes an access that goes into a column.
    #[inline(always)]
    pub fn enter(&mut self, touched: &TouchedCells, column: usize, stamper: &Stamper) -> Candidates {
        let mut columns = 0;
        let mut spread = 0;
        for part in 0..touched.cells_per_lane {
            for lane in lanes_of(touched.lanes) {
                let Some(entry) = self.0.get_mut(touched.first_cell(lane).wrapping_add(part)) else { continue };
                entry.add(stamper.stamp(lane), column, stamper);
                spread = spread.max(entry.latest & SPREAD);
                columns |= if entry.latest & SPREAD != 0 { entry.columns } else { 0 };
            }
        }
        Candidates { columns, furthest: ((1u128 << spread) - 1) as Distance }
    }
}

impl IndexEntry {
    #[inline(always)]
    fn add(&mut self, stamp: Stamp, column: usize, stamper: &Stamper) {
        let mut spread = 0;
        if stamper.is_dead(self.latest) {
            self.columns = 0;
        } else {
            let separation = stamper.separation(self.latest, stamp);
            spread = (self.latest & SPREAD).max((u64::BITS - separation.leading_zeros()).into());
        }
        self.latest = stamp & !SPREAD | spread;
        self.columns |= 1 << (column % 64);
    }
}
