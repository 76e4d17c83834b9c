//! The history of a whole buffer, for as long as no work-item touches what another has written.
//!
//! Two bits for each cell show that. Who made each access is only written down, in a log for each group in progress. At
//! the first access that may conflict, the ledger is *closed*, and its logs are read into the buffer's pages.

mod lane_cells;
mod log;
mod states;

use super::is_scattered;
use super::visits::Visits;
use crate::race::classify::Classifier;
use lane_cells::LaneCells;
use log::AccessLog;
use parking_lot::Mutex;
use states::{CellStates, Transition};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use wavegrind_execution::{Footprint, Summary};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_memory::OutOfMemory;
use wavegrind_simd::widest_safe;

/// The logs may take this much memory, and twice the buffer's size. Cells take less where reads repeat.
const FREE_BYTES: usize = 4 << 20;

pub struct Ledger {
    states: CellStates,
    /// A cell has `1 << shift` bytes.
    shift: u32,
    logs: Mutex<Vec<Arc<Mutex<AccessLog>>>>,
    /// How many more bytes the logs may take.
    room: AtomicUsize,
    has_shared_reads: AtomicBool,
    is_closed: AtomicBool,
    /// Whether the pages have all that the logs had.
    is_converted: AtomicBool,
    /// [`Self::enter`], for the best instructions that the processor has.
    enter: fn(&Ledger, &mut AccessLog, &LaneCells, &Classifier) -> Option<()>,
}

/// A group's own log, once it has one.
#[derive(Default)]
pub struct GroupLog(Option<Arc<Mutex<AccessLog>>>);

/// An entry of a log, on its way into the pages. Offsets count from the buffer's start.
pub struct LoggedAccess<'a> {
    pub footprint: Footprint<'a>,
    pub bytes: usize,
    pub visits: &'a Visits,
}

impl Ledger {
    /// `None` if the buffer has too many cells, or there is no room for their states.
    pub fn new(size: usize, cell_bytes: u32) -> Option<Self> {
        let shift = cell_bytes.ilog2();
        let cells = i32::try_from(size.div_ceil(1 << shift)).ok()?;
        Some(Self {
            states: CellStates::new(cells as usize).ok()?,
            shift,
            logs: Mutex::default(),
            room: AtomicUsize::new(FREE_BYTES + 2 * size),
            has_shared_reads: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
            is_converted: AtomicBool::new(false),
            enter: widest_safe!(|ledger: &Ledger,
                                 log: &mut AccessLog,
                                 lane_cells: &LaneCells,
                                 classifier: &Classifier|
             -> Option<()> { ledger.enter(log, lane_cells, classifier) }),
        })
    }

    #[inline]
    pub fn is_converted(&self) -> bool {
        self.is_converted.load(Acquire)
    }

    /// Whether two work-items may have read one cell.
    pub fn has_shared_reads(&self) -> bool {
        self.has_shared_reads.load(Relaxed)
    }

    /// Returns whether it has taken some lanes of the classifier's event. If not, it must be closed.
    #[inline]
    pub fn record(&self, own: &mut GroupLog, footprint: &Footprint, lanes: u64, classifier: &Classifier) -> bool {
        let Some(lane_cells) = LaneCells::new(footprint, lanes, classifier.event.bytes(), self.shift) else {
            return false;
        };
        // The access's own misses can overlap those of the states.
        if is_scattered(footprint) {
            lanes_of(lanes).for_each(|lane| classifier.event.prefetch(lane));
        }
        let log =
            own.0.get_or_insert_with(|| self.logs.lock().push_mut(Arc::new(Mutex::new(AccessLog::spare()))).clone());
        // Whoever closes the ledger takes this lock too, and so finds all whose states it can have met.
        let mut log = log.lock();
        let is_taken = !self.is_closed.load(Relaxed) && (self.enter)(self, &mut log, &lane_cells, classifier).is_some();
        if is_taken {
            classifier.publish(lanes);
        }
        is_taken
    }

    #[inline(always)]
    fn enter(&self, log: &mut AccessLog, lane_cells: &LaneCells, classifier: &Classifier) -> Option<()> {
        let is_parallel = classifier.launch.dispatch.is_parallel();
        let writes = classifier.site_key.writes();
        // The logs do not say what barriers have ordered, so no two reads of a cell may be ordered.
        let may_share = !classifier.barriers.has_ordered(classifier.memory, classifier.wavefront);
        if !writes && may_share && self.states.are_shared(lane_cells) {
            return log.add(lane_cells, classifier, &self.room);
        }
        if self.states.has_one_accessor(lane_cells.first_cell())
            && let Some(visits) = log.find_own(lane_cells, classifier)
        {
            // Where a lane has written, no other can have been. Elsewhere the state must still be that of its one read.
            let only_read = lane_cells.only(!visits.writing_lanes(classifier));
            let transition = if writes { Transition::WriteAfterOwnRead } else { Transition::RepeatOwnRead };
            if self.states.transition(&only_read, transition, is_parallel).is_some() {
                visits.repeat(lane_cells.lanes, classifier);
                return Some(());
            }
        }
        let transition = match writes {
            true => Transition::Write,
            false if may_share => Transition::Read,
            false => Transition::LoneRead,
        };
        if self.states.transition(lane_cells, transition, is_parallel)?.is_shared && !self.has_shared_reads() {
            self.has_shared_reads.store(true, Relaxed);
        }
        log.add(lane_cells, classifier, &self.room)
    }

    /// Returns once all its entries are restored, by this thread or another.
    #[cold]
    pub fn close(&self, mut restore: impl FnMut(LoggedAccess) -> Result<(), OutOfMemory>) -> Result<(), OutOfMemory> {
        self.is_closed.store(true, Relaxed);
        let mut logs = self.logs.lock();
        for log in logs.drain(..) {
            let log = std::mem::take(&mut *log.lock());
            for entry in log.entries() {
                let mut cells = [0; MAX_LANES];
                log.cells(entry).for_each(|(lane, cell)| cells[lane] = cell as i32);
                let index = &Summary::new(&cells, entry.lanes);
                let footprint =
                    Footprint { allocation: 0, mask: entry.lanes, origin: 0, scale: 1 << self.shift, index };
                restore(LoggedAccess {
                    footprint,
                    bytes: (entry.cells_per_lane as usize) << self.shift,
                    visits: &entry.visits,
                })?;
            }
            log.keep_as_spare();
        }
        self.is_converted.store(true, Release);
        Ok(())
    }
}

impl Drop for Ledger {
    /// A small launch on a large buffer clears only the states that it has set.
    fn drop(&mut self) {
        let logs = Vec::from_iter(self.logs.get_mut().drain(..).map(|log| std::mem::take(&mut *log.lock())));
        let entries: usize = logs.iter().map(|log| log.entries().len()).sum();
        if *self.is_closed.get_mut() || entries * MAX_LANES > self.states.words() / 2 {
            self.states.clear();
        } else {
            for log in &logs {
                for entry in log.entries() {
                    log.cells(entry).for_each(|(_, cell)| self.states.clear_around(cell, entry.cells_per_lane));
                }
            }
        }
        std::mem::take(&mut self.states).keep_as_spare();
        logs.into_iter().for_each(AccessLog::keep_as_spare);
    }
}
