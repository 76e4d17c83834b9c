//! The history of a buffer during one launch, a page at a time.
//!
//! While each byte of a page belongs to one work-item, the page only keeps [`Claims`]. At the first other
//! overlap it turns them into [`Cells`].

use super::cells::{Cells, Conflict, OnConflict};
use super::claims::{Claims, Piece};
use super::classify::Classifier;
use super::stamp::{Stamp, Stamper};
use super::stripe::Stripe;
use parking_lot::{Mutex, MutexGuard};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use wavegrind_execution::{Event, Footprint};
use wavegrind_ir::lanes_of;
use wavegrind_memory::{OutOfMemory, Pages};
use wavegrind_simd::prefetch;

pub const PAGE: usize = 4096;
/// Pages are set up this many at a time, so that a small launch on a large buffer costs little.
const DIRECTORY_PAGES: usize = 128;

/// A footprint whose lanes lie further apart than this is likely to miss the cache in each.
const SCATTERED_BYTES: u64 = 64 * PAGE as u64;

/// The history is made of small allocations, and a failed one would abort the host. So after this many pages have
/// grown, it makes sure of room for as many again, and for a new heap of the allocator's.
const GROWTHS_BETWEEN_PROBES: usize = 128;
const HEADROOM_BYTES: usize = 128 << 20;

type Directory = Box<[Slot]>;

#[derive(Default)]
struct Slot {
    page: Mutex<Page>,
    /// Where a page's cells and the plane that it last used are, with the cells' shift in the low bits. They
    /// are read with no lock, and only to prefetch.
    hints: [AtomicUsize; 2],
}

pub struct BufferHistory {
    directories: Box<[OnceLock<Directory>]>,
    /// Whether pages start with claims.
    is_compact: bool,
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

impl BufferHistory {
    pub fn new(size: usize, is_compact: bool) -> Self {
        let directories = (0..size.div_ceil(DIRECTORY_PAGES * PAGE)).map(|_| OnceLock::new()).collect();
        Self { directories, is_compact, has_had_conflict: AtomicBool::new(false), growths: AtomicUsize::new(0) }
    }

    /// Whether two accesses have conflicted with no barrier between them, be that a race or not.
    pub fn has_had_conflict(&self) -> bool {
        self.has_had_conflict.load(Relaxed)
    }

    /// As [`Cells::is_exclusive`].
    pub fn is_exclusive(&self) -> bool {
        let mut slots = self.directories.iter().filter_map(OnceLock::get).flatten();
        slots.all(|slot| !matches!(&*slot.page.lock(), Page::Detailed(cells) if !cells.is_exclusive()))
    }

    #[inline]
    fn slot(&self, number: usize) -> &Slot {
        &self.directories[number / DIRECTORY_PAGES]
            .get_or_init(|| (0..DIRECTORY_PAGES).map(|_| Slot::default()).collect())[number % DIRECTORY_PAGES]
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
    pub fn record(
        &self,
        base: usize,
        mut lanes: u64,
        stamper: &Stamper,
        classifier: &mut Classifier,
    ) -> Result<(), OutOfMemory> {
        let (footprint, bytes) = (classifier.event.footprint(), classifier.event.bytes());
        if is_scattered(footprint) {
            self.prefetch(base, classifier.event, lanes);
        }
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let offset = footprint.offset(lane);
            let room = PAGE - (base + offset) % PAGE;
            let ((_locked, done), _also_locked) = if bytes <= room {
                (self.record_in_page(base, (footprint, lanes, bytes), stamper, classifier)?, None)
            } else {
                let piece = |skip: usize| Footprint::of_lane(footprint.allocation, (offset + skip) as i64, lane);
                let head = self.record_in_page(base, (&piece(0), 1 << lane, room), stamper, classifier)?;
                (head, Some(self.record_in_page(base, (&piece(room), 1 << lane, bytes - room), stamper, classifier)?))
            };
            classifier.publish(done);
            lanes &= !done;
        }
        Ok(())
    }

    /// Records the first of some lanes, and those after it that lie in its page. Returns them, and the page's lock.
    fn record_in_page(
        &self,
        base: usize,
        (footprint, lanes, bytes): (&Footprint, u64, usize),
        stamper: &Stamper,
        classifier: &mut Classifier,
    ) -> Result<(MutexGuard<'_, Page>, u64), OutOfMemory> {
        let number = (base + footprint.offset(lanes.trailing_zeros() as usize)) / PAGE;
        let (start, slot) = ((number * PAGE).wrapping_sub(base), self.slot(number));
        let (footprint, mut page) =
            (Footprint { origin: footprint.origin - start as i64, ..*footprint }, slot.page.lock());
        let form = std::mem::discriminant(&*page);
        if let Page::Untouched = *page {
            *page =
                if self.is_compact { Page::Claimed(Claims::new()) } else { Page::Detailed(Box::new(Cells::new(PAGE))) };
        }
        let done = page.record(&footprint, lanes, bytes, stamper, &mut |conflict| {
            if !self.has_had_conflict() {
                self.has_had_conflict.store(true, Relaxed);
            }
            classifier.classify(Conflict { offset: start.wrapping_add(conflict.offset), ..conflict })
        });
        if let (Page::Detailed(cells), true) = (&*page, is_scattered(&footprint)) {
            let (plane, shift) = cells.plane(stamper.role);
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
fn is_scattered(footprint: &Footprint) -> bool {
    !footprint.index.rows
        && u64::from(footprint.index.max.abs_diff(footprint.index.min)) * footprint.scale as u64 > SCATTERED_BYTES
}

impl Page {
    /// Records the first of `lanes` and those after it that lie in the page, from which offsets count. Returns them.
    #[inline]
    fn record(
        &mut self,
        footprint: &Footprint,
        lanes: u64,
        bytes: usize,
        stamper: &Stamper,
        on_conflict: OnConflict,
    ) -> u64 {
        let inside = |lane: usize| footprint.offset(lane) <= PAGE - bytes;
        let here = |unknown: u64| {
            let ends = [footprint.index.min, footprint.index.max]
                .map(|end| footprint.origin + footprint.scale * i64::from(end));
            let all_inside = ends.iter().all(|&end| end as usize <= PAGE - bytes);
            let outside = if all_inside { None } else { lanes_of(unknown).find(|&lane| !inside(lane)) };
            lanes & outside.map_or(u64::MAX, |lane| (1 << lane) - 1)
        };
        if let Self::Claimed(claims) = self {
            let stripe =
                Stripe::first(footprint, lanes, bytes, PAGE - footprint.offset(lanes.trailing_zeros() as usize));
            let lanes = here(lanes & !stripe.mask());
            if claims
                .add(&Piece { footprint, lanes, bytes, stripe: (lanes == stripe.mask()).then_some(stripe) }, stamper)
            {
                return lanes;
            }
            *self = Self::Detailed(claims.to_cells(stamper.lane_step));
        }
        let lanes = here(lanes);
        if let Self::Detailed(cells) = self {
            cells.record(footprint, lanes, bytes, stamper, on_conflict);
        }
        lanes
    }
}
