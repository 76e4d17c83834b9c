//! The accesses to one buffer that the groups of one listener have made, in order.

use super::spread::{Rows, Spread};
use crate::race::classify::Classifier;
use crate::race::visits::Visits;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wavegrind_ir::{MAX_LANES, lanes_of};

/// How many of a wavefront's latest entries it may repeat.
const RECENT: usize = 8;

/// Emptied books are kept for later launches.
const MAX_SPARES: usize = 16;
const MAX_SPARE_BYTES: usize = 2 << 20;
/// A forked child may find the lock held for ever, so no one waits for it.
static SPARES: Mutex<Vec<Book>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Book {
    entries: Vec<Entry>,
    /// The cells of listed entries, for their lanes in order.
    lists: Vec<u32>,
    /// By wavefront, the numbers of its latest entries. They may be those of an earlier group.
    recent: Vec<[u32; RECENT]>,
}

pub struct Entry {
    pub lanes: u64,
    pub cells_per_lane: u32,
    pub visits: Visits,
    layout: Layout,
}

enum Layout {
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

impl Book {
    pub fn spare() -> Self {
        SPARES.try_lock().and_then(|mut spares| spares.pop()).unwrap_or_default()
    }

    pub fn keep_as_spare(mut self) {
        let bytes = self.entries.capacity() * size_of::<Entry>() + self.lists.capacity() * size_of::<u32>();
        if let Some(mut spares) =
            SPARES.try_lock().filter(|spares| spares.len() < MAX_SPARES && bytes <= MAX_SPARE_BYTES)
        {
            self.entries.clear();
            self.lists.clear();
            self.recent.clear();
            spares.push(self);
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Each of an entry's lanes, with its first cell.
    #[inline]
    pub fn cells(&self, entry: &Entry) -> impl Iterator<Item = (usize, u32)> {
        lanes_of(entry.lanes).enumerate().map(|(place, lane)| match entry.layout {
            Layout::Rows(rows) => (lane, rows.cell(lane)),
            Layout::Listed(start) => (lane, self.lists[start + place]),
        })
    }

    /// `None` if there is no room.
    #[inline]
    pub fn add(&mut self, spread: &Spread, classifier: &Classifier, room: &AtomicUsize) -> Option<()> {
        reserve(&mut self.entries, 1, room)?;
        let layout = match spread.rows() {
            Some(rows) => Layout::Rows(rows),
            None => self.list(spread, room)?,
        };
        if self.recent.len() <= classifier.wavefront {
            self.recent.resize(classifier.wavefront + 1, [u32::MAX; RECENT]);
        }
        let recent = &mut self.recent[classifier.wavefront];
        let newest = self.entries.len().try_into().ok()?;
        *recent = std::array::from_fn(|age| if age == 0 { newest } else { recent[age - 1] });
        let Spread { lanes, cells_per_lane, .. } = *spread;
        self.entries.push(Entry { lanes, cells_per_lane, visits: Visits::new(lanes, classifier), layout });
        Some(())
    }

    fn list(&mut self, spread: &Spread, room: &AtomicUsize) -> Option<Layout> {
        reserve(&mut self.lists, MAX_LANES, room)?;
        let start = self.lists.len();
        match spread.lanes {
            u64::MAX => self.lists.extend((0..MAX_LANES).map(|lane| spread.cell(lane))),
            lanes => self.lists.extend(lanes_of(lanes).map(|lane| spread.cell(lane))),
        }
        Some(Layout::Listed(start))
    }

    /// The visits of a recent entry in which each of these work-items has just the same cells.
    #[inline]
    pub fn find_own(&mut self, spread: &Spread, classifier: &Classifier) -> Option<&mut Visits> {
        let own_rows = spread.rows();
        let first = spread.lanes.trailing_zeros() as usize;
        let agrees = |entry: &Entry| match entry.layout {
            Layout::Rows(rows) if own_rows == Some(rows) => true,
            Layout::Rows(rows) if rows.cell(first) != spread.cell(first) => false,
            _ => self.cells(entry).all(|(lane, cell)| spread.lanes >> lane & 1 == 0 || cell == spread.cell(lane)),
        };
        let is_same = |entry: &Entry| {
            spread.lanes & !entry.lanes == 0
                && entry.cells_per_lane == spread.cells_per_lane
                && entry.visits.are_own(classifier)
                && agrees(entry)
        };
        let mut recent = self.recent.get(classifier.wavefront)?.iter().map(|&number| number as usize);
        let number = recent.find(|&number| self.entries.get(number).is_some_and(is_same))?;
        Some(&mut self.entries[number].visits).filter(|visits| !visits.are_full())
    }
}
