//! The accesses to one buffer that the groups of one listener have made, in order.

use super::lane_cells::{LaneCells, Rows};
use crate::race::classify::Classifier;
use crate::race::history::visits::Visits;
use parking_lot::Mutex;
use std::iter::successors;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_simd::prefetch_to_write;

/// How many of a wavefront's latest entries are searched for the one that an access repeats. A read that repeats none
/// is only shared, while such a write closes the ledger.
const SEARCHED_FOR_READ: usize = 12;
const SEARCHED_FOR_WRITE: usize = 128;
const NO_ENTRY: u32 = u32::MAX;
/// Another thread may have used the log last, so its lines are asked for this many entries ahead.
const ENTRIES_AHEAD: usize = 4;

/// Emptied logs are kept for later launches.
const MAX_SPARES: usize = 16;
const MAX_SPARE_BYTES: usize = 2 << 20;
/// A forked child may find the lock held for ever, so no one waits for it.
static SPARES: Mutex<Vec<AccessLog>> = Mutex::new(Vec::new());

/// Each has cache lines of its own.
#[derive(Default)]
#[repr(align(64))]
pub struct AccessLog {
    entries: Vec<LogEntry>,
    /// The cells of listed entries, for their lanes in order.
    lists: Vec<u32>,
    /// By wavefront, the number of its latest entry. That may be of an earlier group.
    latest: Vec<u32>,
}

pub struct LogEntry {
    pub lanes: u64,
    pub cells_per_lane: u32,
    pub visits: Visits,
    layout: LoggedCells,
    /// The number of the same wavefront's entry before it.
    previous: u32,
}

enum LoggedCells {
    Rows(Rows),
    /// From this place of the lists on.
    Listed(usize),
}

/// Makes room for some more items, unless that takes more bytes than are left.
#[inline(always)]
fn reserve<T>(items: &mut Vec<T>, count: usize, room: &AtomicUsize) -> Option<()> {
    if items.capacity() - items.len() < count {
        let added = (items.capacity() / 2).max(8 * count);
        room.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(added * size_of::<T>())).ok()?;
        items.try_reserve_exact(added).ok()?;
    }
    Some(())
}

impl AccessLog {
    pub fn spare() -> Self {
        SPARES.try_lock().and_then(|mut spares| spares.pop()).unwrap_or_default()
    }

    pub fn keep_as_spare(mut self) {
        let bytes = self.entries.capacity() * size_of::<LogEntry>() + self.lists.capacity() * size_of::<u32>();
        if let Some(mut spares) =
            SPARES.try_lock().filter(|spares| spares.len() < MAX_SPARES && bytes <= MAX_SPARE_BYTES)
        {
            self.entries.clear();
            self.lists.clear();
            self.latest.clear();
            spares.push(self);
        }
    }

    pub fn entries(&self) -> &[LogEntry] {
        &self.entries
    }

    /// Each of an entry's lanes, with its first cell.
    #[inline]
    pub fn cells(&self, entry: &LogEntry) -> impl Iterator<Item = (usize, u32)> {
        lanes_of(entry.lanes).enumerate().map(|(place, lane)| match entry.layout {
            LoggedCells::Rows(rows) => (lane, rows.cell(lane)),
            LoggedCells::Listed(start) => (lane, self.lists[start + place]),
        })
    }

    /// `None` if there is no room.
    #[inline(always)]
    pub fn add(&mut self, lane_cells: &LaneCells, classifier: &Classifier, room: &AtomicUsize) -> Option<()> {
        reserve(&mut self.entries, 1, room)?;
        let layout = match lane_cells.rows() {
            Some(rows) => LoggedCells::Rows(rows),
            None => self.list(lane_cells, room)?,
        };
        if self.latest.len() <= classifier.wavefront {
            self.latest.resize(classifier.wavefront + 1, NO_ENTRY);
        }
        let previous = std::mem::replace(&mut self.latest[classifier.wavefront], self.entries.len().try_into().ok()?);
        let LaneCells { lanes, cells_per_lane, .. } = *lane_cells;
        self.entries.push(LogEntry { lanes, cells_per_lane, visits: Visits::new(lanes, classifier), layout, previous });
        let later = self.entries.as_ptr_range().end.wrapping_add(ENTRIES_AHEAD).cast::<u8>();
        [0, size_of::<LogEntry>() / 2].into_iter().for_each(|offset| prefetch_to_write(later.wrapping_add(offset)));
        Some(())
    }

    #[inline(always)]
    fn list(&mut self, lane_cells: &LaneCells, room: &AtomicUsize) -> Option<LoggedCells> {
        reserve(&mut self.lists, MAX_LANES, room)?;
        let start = self.lists.len();
        match lane_cells.lanes {
            u64::MAX => self.lists.extend_from_slice(&lane_cells.all_cells()),
            lanes => self.lists.extend(lanes_of(lanes).map(|lane| lane_cells.cell(lane))),
        }
        Some(LoggedCells::Listed(start))
    }

    /// The visits of a recent entry in which each of these work-items has just the same cells.
    #[inline(always)]
    pub fn find_own(&mut self, lane_cells: &LaneCells, classifier: &Classifier) -> Option<&mut Visits> {
        let own_rows = lane_cells.rows();
        let first = lane_cells.lanes.trailing_zeros() as usize;
        let agrees = |entry: &LogEntry| match entry.layout {
            LoggedCells::Rows(rows) if own_rows == Some(rows) => true,
            LoggedCells::Rows(rows) if rows.cell(first) != lane_cells.cell(first) => false,
            LoggedCells::Listed(start) if lane_cells.lanes == u64::MAX => {
                self.lists[start] == lane_cells.cell(0) && self.lists[start..][..MAX_LANES] == lane_cells.all_cells()
            }
            _ => {
                self.cells(entry).all(|(lane, cell)| lane_cells.lanes >> lane & 1 == 0 || cell == lane_cells.cell(lane))
            }
        };
        let numbered = |number: u32| Some((number as usize, self.entries.get(number as usize)?));
        let earlier =
            successors(numbered(*self.latest.get(classifier.wavefront)?), |(_, entry)| numbered(entry.previous));
        let searched = if classifier.site_key.writes() { SEARCHED_FOR_WRITE } else { SEARCHED_FOR_READ };
        let mut own = earlier.take(searched).take_while(|(_, entry)| entry.visits.are_own(classifier));
        let (number, _) = own.find(|(_, entry)| {
            lane_cells.lanes & !entry.lanes == 0 && entry.cells_per_lane == lane_cells.cells_per_lane && agrees(entry)
        })?;
        Some(&mut self.entries[number].visits).filter(|visits| !visits.are_full())
    }
}
