//! The history of a buffer during one launch, a page at a time.
//!
//! While each byte of a page belongs to one work-item, the page only keeps [`Claims`]. At the first other
//! overlap it turns them into [`Cells`].

use super::cells::{Accuse, Cells, Suspect};
use super::claims::{Claims, Piece};
use super::stamp::{Stamp, Visit};
use super::stripe::Stripe;
use super::verdict::Judge;
use crate::access::Event;
use parking_lot::{Mutex, MutexGuard};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use wavegrind_ir::lanes_of;
use wavegrind_memory::{OutOfMemory, Pages};
use wavegrind_simd::prefetch;

pub const PAGE: usize = 4096;
/// Pages are set up this many at a time, so that a small launch on a large buffer costs little.
const BOOK: usize = 128;

/// An event whose lanes lie further apart than this is likely to miss the cache in each.
const SCATTERED_BYTES: u64 = 64 * PAGE as u64;

/// The history is made of small allocations, and a failed one would abort the host. So after this many pages have
/// grown, it makes sure of room for as many again, and for a new heap of the allocator's.
const GROWTHS_BETWEEN_PROBES: usize = 128;
const HEADROOM_BYTES: usize = 128 << 20;

type Book = Box<[Slot]>;

#[derive(Default)]
struct Slot {
    page: Mutex<Page>,
    /// Where a page's cells and the plane that it last used are, with the cells' shift in the low bits. They
    /// are read with no lock, and only to prefetch.
    hints: [AtomicUsize; 2],
}

pub struct Shadow {
    books: Box<[OnceLock<Book>]>,
    has_had_conflict: AtomicBool,
    /// How often a page has taken a larger form.
    growths: AtomicUsize,
}

#[derive(Default)]
enum Page {
    #[default]
    Untouched,
    Claimed(Box<Claims>),
    Detailed(Box<Cells>),
}

impl Shadow {
    pub fn new(size: usize) -> Self {
        let books = (0..size.div_ceil(BOOK * PAGE)).map(|_| OnceLock::new()).collect();
        Self { books, has_had_conflict: AtomicBool::new(false), growths: AtomicUsize::new(0) }
    }

    /// Whether two accesses have conflicted with no barrier between them, be that a race or not.
    pub fn has_had_conflict(&self) -> bool {
        self.has_had_conflict.load(Relaxed)
    }

    /// As [`Cells::is_exclusive`].
    pub fn is_exclusive(&self) -> bool {
        let mut slots = self.books.iter().filter_map(OnceLock::get).flatten();
        slots.all(|slot| !matches!(&*slot.page.lock(), Page::Detailed(cells) if !cells.is_exclusive()))
    }

    #[inline]
    fn slot(&self, number: usize) -> &Slot {
        &self.books[number / BOOK].get_or_init(|| (0..BOOK).map(|_| Slot::default()).collect())[number % BOOK]
    }

    /// Taking a lock waits for all earlier misses, so they are started together.
    fn prefetch(&self, base: usize, judge: &Judge, lanes: u64) {
        let offsets = lanes_of(lanes).map(|lane| base + judge.event.offset(lane));
        for offset in offsets.clone() {
            prefetch((&raw const *self.slot(offset / PAGE)).cast());
            prefetch(judge.memory.start.wrapping_add(offset - base));
        }
        for offset in offsets {
            let [cells, plane] = self.slot(offset / PAGE).hints.each_ref().map(|hint| hint.load(Relaxed));
            let shift = plane % size_of::<Stamp>();
            let stamp = plane - shift + ((offset % PAGE) >> shift) * size_of::<Stamp>();
            [cells, cells + size_of::<Cells>() - 1, stamp].into_iter().for_each(|at| prefetch(at as *const u8));
        }
    }

    /// Records some lanes of the judge's event, whose allocation starts at `base`.
    pub fn record(&self, base: usize, mut lanes: u64, visit: &Visit, judge: &mut Judge) -> Result<(), OutOfMemory> {
        let (event, bytes) = (judge.event, judge.bytes);
        if is_scattered(event) {
            self.prefetch(base, judge, lanes);
        }
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let offset = event.offset(lane);
            let room = PAGE - (base + offset) % PAGE;
            let ((_locked, done), _also_locked) = if bytes <= room {
                (self.record_in_page(base, (event, lanes, bytes), visit, judge)?, None)
            } else {
                let piece = |skip: usize| Event::of_lane(event.allocation, (offset + skip) as i64, lane);
                let head = self.record_in_page(base, (&piece(0), 1 << lane, room), visit, judge)?;
                (head, Some(self.record_in_page(base, (&piece(room), 1 << lane, bytes - room), visit, judge)?))
            };
            judge.land(done);
            lanes &= !done;
        }
        Ok(())
    }

    /// Records the first of some lanes, and those after it that lie in its page. Returns them, and the page's lock.
    fn record_in_page(
        &self,
        base: usize,
        (event, lanes, bytes): (&Event, u64, usize),
        visit: &Visit,
        judge: &mut Judge,
    ) -> Result<(MutexGuard<'_, Page>, u64), OutOfMemory> {
        let number = (base + event.offset(lanes.trailing_zeros() as usize)) / PAGE;
        let (start, slot) = ((number * PAGE).wrapping_sub(base), self.slot(number));
        let (event, mut page) = (Event { origin: event.origin - start as i64, ..*event }, slot.page.lock());
        let form = std::mem::discriminant(&*page);
        let done = page.record(&event, lanes, bytes, visit, &mut |suspect| {
            if !self.has_had_conflict() {
                self.has_had_conflict.store(true, Relaxed);
            }
            judge.hear(Suspect { offset: start.wrapping_add(suspect.offset), ..suspect })
        });
        if let (Page::Detailed(cells), true) = (&*page, is_scattered(&event)) {
            let (plane, shift) = cells.plane(visit.role);
            slot.hints[0].store((&raw const **cells).addr(), Relaxed);
            slot.hints[1].store(plane.addr() + shift as usize, Relaxed);
        }
        if form != std::mem::discriminant(&*page)
            && (self.growths.fetch_add(1, Relaxed) + 1).is_multiple_of(GROWTHS_BETWEEN_PROBES)
        {
            Pages::zeroed(HEADROOM_BYTES)?;
        }
        Ok((page, done))
    }
}

#[inline]
fn is_scattered(event: &Event) -> bool {
    !event.index.rows && u64::from(event.index.max.abs_diff(event.index.min)) * event.scale as u64 > SCATTERED_BYTES
}

impl Page {
    /// Records the first of `lanes` and those after it that lie in the page, from which offsets count. Returns them.
    #[inline]
    fn record(&mut self, event: &Event, lanes: u64, bytes: usize, visit: &Visit, accuse: Accuse) -> u64 {
        let inside = |lane: usize| event.offset(lane) <= PAGE - bytes;
        let here = |unknown: u64| {
            let ends = [event.index.min, event.index.max].map(|end| event.origin + event.scale * i64::from(end));
            let all_inside = ends.iter().all(|&end| end as usize <= PAGE - bytes);
            let outside = if all_inside { None } else { lanes_of(unknown).find(|&lane| !inside(lane)) };
            lanes & outside.map_or(u64::MAX, |lane| (1 << lane) - 1)
        };
        if let Self::Untouched = self {
            *self = Self::Claimed(Claims::new());
        }
        if let Self::Claimed(claims) = self {
            let stripe = Stripe::first(event, lanes, bytes, PAGE - event.offset(lanes.trailing_zeros() as usize));
            let lanes = here(lanes & !stripe.mask());
            if claims.add(&Piece { event, lanes, bytes, stripe: (lanes == stripe.mask()).then_some(stripe) }, visit) {
                return lanes;
            }
            *self = Self::Detailed(claims.to_cells(visit.lane_step));
        }
        let lanes = here(lanes);
        if let Self::Detailed(cells) = self {
            cells.record(event, lanes, bytes, visit, accuse);
        }
        lanes
    }
}
