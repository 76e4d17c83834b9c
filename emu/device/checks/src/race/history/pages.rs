//! The history of a buffer during one launch, a page at a time.
//!
//! It may start in a [`Ledger`]. Then, while each byte of a page belongs to one work-item, the page only keeps [`Claims`]. At the first other
//! overlap it turns them into [`Cells`].

mod restore;

use super::cells::Cells;
use super::claims::{Claims, PageAccess};
use super::ledger::{GroupLog, Ledger};
use super::{PAGE, is_scattered};
use crate::race::classify::Classifier;
use crate::race::stamp::Stamp;
use parking_lot::{Mutex, MutexGuard};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use wavegrind_execution::{CHUNK, Event, Footprint};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_memory::{OutOfMemory, Pages};
use wavegrind_simd::{Cpu, prefetch, widest_safe};

/// Pages are set up this many at a time, so that a small launch on a large buffer costs little.
const DIRECTORY_PAGES: usize = 128;

/// The history is made of small allocations, and a failed one would abort the host. So after this many pages have
/// grown, it makes sure of room for as many again, and for a new heap of the allocator's.
const GROWTHS_BETWEEN_PROBES: usize = 128;
const HEADROOM_BYTES: usize = 128 << 20;

type Directory = Box<[PageSlot]>;

#[derive(Default)]
struct PageSlot {
    page: Mutex<Page>,
    /// Where a page's cells and the plane that it last used are, with the cells' shift in the low bits. They
    /// are read with no lock, and only to prefetch.
    hints: [AtomicUsize; 2],
}

pub struct BufferHistory {
    ledger: Option<Ledger>,
    directories: Box<[OnceLock<Directory>]>,
    /// Whether pages start with claims.
    is_compact: bool,
    /// Whether anyone will ask if it [is exclusive](Self::is_exclusive).
    must_be_exclusive: bool,
    has_had_conflict: AtomicBool,
    /// How often a page has taken a larger form.
    growths: AtomicUsize,
    /// The lanes that have a page's number, for the widest vectors that the processor has.
    lanes_in: fn(&PageNumbers, i32) -> u64,
}

#[derive(Default)]
enum Page {
    #[default]
    Untouched,
    Claimed(Box<Claims>),
    Detailed(Box<Cells>),
}

/// By lane.
type PageNumbers = [i32; MAX_LANES];

impl BufferHistory {
    pub fn new(size: usize, ledger: Option<Ledger>, is_compact: bool, must_be_exclusive: bool) -> Self {
        Self {
            ledger,
            directories: (0..size.div_ceil(DIRECTORY_PAGES * PAGE)).map(|_| OnceLock::new()).collect(),
            is_compact,
            must_be_exclusive,
            has_had_conflict: AtomicBool::new(false),
            growths: AtomicUsize::new(0),
            lanes_in: widest_safe!(<C> |numbers: &PageNumbers, number: i32| -> u64 {
                let mut lanes = 0;
                for (chunk, &numbers) in numbers.as_chunks().0.iter().enumerate() {
                    lanes |= u64::from(C::new(numbers).equal(C::splat(number))) << (chunk * CHUNK);
                }
                lanes
            }),
        }
    }

    /// Whether two accesses have conflicted with no barrier between them, be that a race or not.
    pub fn has_had_conflict(&self) -> bool {
        self.has_had_conflict.load(Relaxed)
    }

    /// As [`Cells::is_exclusive`].
    pub fn is_exclusive(&self) -> bool {
        let mut slots = self.directories.iter().filter_map(OnceLock::get).flatten();
        !self.ledger.as_ref().is_some_and(Ledger::has_shared_reads)
            && slots.all(|slot| !matches!(&*slot.page.lock(), Page::Detailed(cells) if !cells.is_exclusive()))
    }

    #[inline]
    fn slot(&self, number: usize) -> &PageSlot {
        &self.directories[number / DIRECTORY_PAGES]
            .get_or_init(|| (0..DIRECTORY_PAGES).map(|_| PageSlot::default()).collect())[number % DIRECTORY_PAGES]
    }

    /// Taking a lock waits for all earlier misses, so they are started together.
    fn prefetch(&self, base: usize, event: &Event, lanes: u64) {
        let offset_of = |lane| base + event.footprint().offset(lane);
        for lane in lanes_of(lanes) {
            prefetch((&raw const *self.slot(offset_of(lane) / PAGE)).cast());
            event.prefetch(lane);
        }
        for offset in lanes_of(lanes).map(offset_of) {
            let [cells, plane] = self.slot(offset / PAGE).hints.each_ref().map(|hint| hint.load(Relaxed));
            let shift = plane % size_of::<Stamp>();
            let stamp = plane - shift + ((offset % PAGE) >> shift) * size_of::<Stamp>();
            [cells, cells + size_of::<Cells>() - 1, stamp].into_iter().for_each(|at| prefetch(at as *const u8));
        }
    }

    /// Records some lanes of the classifier's event, whose allocation starts at `base`.
    ///
    /// All the lanes that touch a page go into it together, so that those which overlap are known to be of one instruction.
    pub fn record(
        &self,
        log: &mut GroupLog,
        base: usize,
        lanes: u64,
        classifier: &mut Classifier,
    ) -> Result<(), OutOfMemory> {
        let event = classifier.event;
        let footprint = Footprint { origin: event.footprint().origin + base as i64, ..*event.footprint() };
        if let Some(ledger) = self.ledger.as_ref().filter(|ledger| !ledger.is_converted()) {
            if ledger.record(log, &footprint, lanes, classifier) {
                return Ok(());
            }
            ledger.close(|entry| self.restore(entry, classifier))?;
        }
        let offset_at = |index: i32| footprint.offset_at(index) as usize;
        let first_page = offset_at(footprint.index.min) / PAGE;
        if (offset_at(footprint.index.max) + event.bytes() - 1) / PAGE == first_page {
            let _page = self.record_in_page(first_page, &footprint, lanes, classifier)?;
            classifier.publish(lanes);
        } else {
            if is_scattered(&footprint) {
                self.prefetch(base, event, lanes);
            }
            self.record_in_pages(&footprint, lanes, classifier)?;
        }
        if classifier.state.has_grown {
            self.make_room()?;
        }
        if classifier.state.has_conflict && !self.has_had_conflict() {
            self.has_had_conflict.store(true, Relaxed);
        }
        Ok(())
    }

    fn record_in_pages(
        &self,
        footprint: &Footprint,
        mut lanes: u64,
        classifier: &mut Classifier,
    ) -> Result<(), OutOfMemory> {
        let bytes = classifier.event.bytes();
        let page_numbers = |skip: usize| {
            let mut numbers = [0; MAX_LANES];
            (0..MAX_LANES).for_each(|lane| numbers[lane] = ((footprint.offset(lane) + skip) / PAGE) as i32);
            numbers
        };
        let firsts = page_numbers(0);
        if bytes.is_power_of_two() && footprint.alignment_bits(lanes) & (bytes - 1) == 0 {
            while lanes != 0 {
                let number = firsts[lanes.trailing_zeros() as usize];
                let here = lanes & (self.lanes_in)(&firsts, number);
                let _page = self.record_in_page(number as usize, footprint, here, classifier)?;
                classifier.publish(here);
                lanes &= !here;
            }
            return Ok(());
        }
        // A lane may lie across two pages. Then it needs both locks at once, so they are taken in rising order.
        let lasts = page_numbers(bytes - 1);
        let mut unstarted = lanes;
        let mut _previous_page = None;
        while let Some(number) =
            lanes_of(lanes).map(|lane| if unstarted >> lane & 1 != 0 { firsts[lane] } else { lasts[lane] }).min()
        {
            let starting = unstarted & (self.lanes_in)(&firsts, number);
            let ending = lanes & (self.lanes_in)(&lasts, number);
            let page = self.record_in_page(number as usize, footprint, starting | ending, classifier)?;
            classifier.publish(ending);
            _previous_page = Some(page);
            unstarted &= !starting;
            lanes &= !ending;
        }
        Ok(())
    }

    /// Returns the page's lock. The footprint's offsets count from the buffer's start.
    #[inline]
    fn record_in_page(
        &self,
        number: usize,
        footprint: &Footprint,
        lanes: u64,
        classifier: &mut Classifier,
    ) -> Result<MutexGuard<'_, Page>, OutOfMemory> {
        let footprint = Footprint { origin: footprint.origin - (number * PAGE) as i64, ..*footprint };
        let slot = self.slot(number);
        let mut page = self.open(slot)?;
        if let Page::Claimed(claims) = &mut *page {
            if claims.add(&PageAccess::new(&footprint, lanes, classifier.event.bytes()), classifier) {
                return Ok(page);
            }
            self.make_room()?;
            *page = Page::Detailed(claims.to_cells(self.must_be_exclusive, classifier));
        }
        if let Page::Detailed(cells) = &mut *page {
            cells.record(&footprint, lanes, classifier);
            if is_scattered(&footprint)
                && let Some((plane, shift)) = cells.plane_of(classifier.site_key)
            {
                slot.hints[0].store((&raw const **cells).addr(), Relaxed);
                slot.hints[1].store(plane + shift as usize, Relaxed);
            }
        }
        Ok(page)
    }

    #[inline]
    fn open<'s>(&self, slot: &'s PageSlot) -> Result<MutexGuard<'s, Page>, OutOfMemory> {
        let mut page = slot.page.lock();
        if let Page::Untouched = *page {
            self.make_room()?;
            *page = if self.is_compact {
                Page::Claimed(Claims::new())
            } else {
                Page::Detailed(Box::new(Cells::new(PAGE, self.must_be_exclusive)))
            };
        }
        Ok(page)
    }

    /// A page is taking a larger form.
    fn make_room(&self) -> Result<(), OutOfMemory> {
        if (self.growths.fetch_add(1, Relaxed) + 1).is_multiple_of(GROWTHS_BETWEEN_PROBES) {
            Pages::zeroed(HEADROOM_BYTES)?;
        }
        Ok(())
    }
}
