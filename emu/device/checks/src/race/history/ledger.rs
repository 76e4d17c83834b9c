//! The history of a whole buffer, for as long as no work-item touches what another has written.
//!
//! Two bits for each cell show that. Who made each access is only written down, in a book for each group in progress. At
//! the first doubt the ledger is *closed*, and its books are read into the buffer's pages.

mod book;
mod marks;
mod spread;

use super::is_scattered;
use super::visits::Visits;
use crate::race::classify::Classifier;
use book::Book;
use marks::{Marks, Touch};
use parking_lot::Mutex;
use spread::Spread;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use wavegrind_execution::{Footprint, Summary};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_memory::OutOfMemory;
use wavegrind_simd::widest_safe;

/// The books may take this much memory, and twice the buffer's size. Cells take less where reads repeat.
const FREE_BYTES: usize = 4 << 20;

pub struct Ledger {
    marks: Marks,
    /// A cell has `1 << shift` bytes.
    shift: u32,
    books: Mutex<Vec<Arc<Mutex<Book>>>>,
    /// How many more bytes the books may take.
    room: AtomicUsize,
    has_shared_reads: AtomicBool,
    is_closed: AtomicBool,
    /// Whether the pages have all that the books had.
    is_moved: AtomicBool,
    /// [`Self::enter`], for the best instructions that the processor has.
    enter: fn(&Ledger, &mut Book, &Spread, &Classifier) -> Option<()>,
}

/// A group's own book, once it has one.
#[derive(Default)]
pub struct OwnBook(Option<Arc<Mutex<Book>>>);

/// An entry of a book, on its way into the pages. Offsets count from the buffer's start.
pub struct Restored<'a> {
    pub footprint: Footprint<'a>,
    pub bytes: usize,
    pub visits: &'a Visits,
}

impl Ledger {
    /// `None` if the buffer has too many cells, or there is no room for their marks.
    pub fn new(size: usize, cell_bytes: u32) -> Option<Self> {
        let shift = cell_bytes.ilog2();
        let cells = i32::try_from(size.div_ceil(1 << shift)).ok()?;
        Some(Self {
            marks: Marks::new(cells as usize).ok()?,
            shift,
            books: Mutex::default(),
            room: AtomicUsize::new(FREE_BYTES + 2 * size),
            has_shared_reads: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
            is_moved: AtomicBool::new(false),
            enter: widest_safe!(|ledger: &Ledger,
                                 book: &mut Book,
                                 spread: &Spread,
                                 classifier: &Classifier|
             -> Option<()> { ledger.enter(book, spread, classifier) }),
        })
    }

    #[inline]
    pub fn is_moved(&self) -> bool {
        self.is_moved.load(Acquire)
    }

    /// Whether two work-items may have read one cell.
    pub fn has_shared_reads(&self) -> bool {
        self.has_shared_reads.load(Relaxed)
    }

    /// Returns whether it has taken some lanes of the classifier's event. If not, it must be closed.
    #[inline]
    pub fn record(&self, own: &mut OwnBook, footprint: &Footprint, lanes: u64, classifier: &Classifier) -> bool {
        let Some(spread) = Spread::new(footprint, lanes, classifier.event.bytes(), self.shift) else { return false };
        // The access's own misses can overlap those of the marks.
        if is_scattered(footprint) {
            lanes_of(lanes).for_each(|lane| classifier.event.prefetch(lane));
        }
        let book = own.0.get_or_insert_with(|| self.books.lock().push_mut(Arc::new(Mutex::new(Book::spare()))).clone());
        // Whoever closes the ledger takes this lock too, and so finds all whose marks it can have met.
        let mut book = book.lock();
        let is_taken = !self.is_closed.load(Relaxed) && (self.enter)(self, &mut book, &spread, classifier).is_some();
        if is_taken {
            classifier.publish(lanes);
        }
        is_taken
    }

    #[inline(always)]
    fn enter(&self, book: &mut Book, spread: &Spread, classifier: &Classifier) -> Option<()> {
        let is_parallel = classifier.launch.dispatch.is_parallel();
        let writes = classifier.source.writes();
        // The books do not say what barriers have ordered, so no two reads of a cell may be ordered.
        let may_share = !classifier.barriers.has_ordered(classifier.memory, classifier.wavefront);
        if !writes && may_share && self.marks.are_shared(spread) {
            return book.add(spread, classifier, &self.room);
        }
        if self.marks.is_of_one(spread.first_cell())
            && let Some(visits) = book.find_own(spread, classifier)
        {
            // Where a lane has written, no other can have been. Elsewhere the mark must still be that of its one read.
            let only_read = spread.only(!visits.writing_lanes(classifier));
            let touch = if writes { Touch::WriteAfterOwnRead } else { Touch::RepeatOwnRead };
            if self.marks.touch(&only_read, touch, is_parallel).is_some() {
                visits.repeat(spread.lanes, classifier);
                return Some(());
            }
        }
        let touch = match writes {
            true => Touch::Write,
            false if may_share => Touch::Read,
            false => Touch::LoneRead,
        };
        if self.marks.touch(spread, touch, is_parallel)?.is_shared && !self.has_shared_reads() {
            self.has_shared_reads.store(true, Relaxed);
        }
        book.add(spread, classifier, &self.room)
    }

    /// Returns once all its entries are restored, by this thread or another.
    #[cold]
    pub fn close(&self, mut restore: impl FnMut(Restored) -> Result<(), OutOfMemory>) -> Result<(), OutOfMemory> {
        self.is_closed.store(true, Relaxed);
        let mut books = self.books.lock();
        for book in books.drain(..) {
            let book = std::mem::take(&mut *book.lock());
            for entry in book.entries() {
                let mut cells = [0; MAX_LANES];
                book.cells(entry).for_each(|(lane, cell)| cells[lane] = cell as i32);
                let index = &Summary::new(&cells, entry.lanes);
                let footprint =
                    Footprint { allocation: 0, mask: entry.lanes, origin: 0, scale: 1 << self.shift, index };
                restore(Restored {
                    footprint,
                    bytes: (entry.cells_per_lane as usize) << self.shift,
                    visits: &entry.visits,
                })?;
            }
            book.keep_as_spare();
        }
        self.is_moved.store(true, Release);
        Ok(())
    }
}

impl Drop for Ledger {
    /// A small launch on a large buffer clears only the marks that it has made.
    fn drop(&mut self) {
        let books = Vec::from_iter(self.books.get_mut().drain(..).map(|book| std::mem::take(&mut *book.lock())));
        let entries: usize = books.iter().map(|book| book.entries().len()).sum();
        if *self.is_closed.get_mut() || entries * MAX_LANES > self.marks.words() / 2 {
            self.marks.clear();
        } else {
            for book in &books {
                for entry in book.entries() {
                    book.cells(entry).for_each(|(_, cell)| self.marks.clear_around(cell, entry.cells_per_lane));
                }
            }
        }
        std::mem::take(&mut self.marks).keep_as_spare();
        books.into_iter().for_each(Book::keep_as_spare);
    }
}
