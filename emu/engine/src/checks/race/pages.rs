//! The history of a buffer during one launch, a page at a time.
//!
//! While each byte of a page belongs to one work-item, the page only lists stripes. At the first other
//! overlap it turns them into [`Cells`].

use super::cells::{Cells, Suspect};
use super::stamp::{Role, Stamp, Visit};
use super::stripe::Stripe;
use super::verdict::Judge;
use parking_lot::Mutex;
use std::sync::OnceLock;

const PAGE: usize = 4096;
/// Pages are set up this many at a time, so that a small launch on a large buffer costs little.
const BOOK: usize = 128;
/// More would take more room than cells.
const MAX_CLAIMS: usize = 512;

pub struct Shadow(Box<[OnceLock<Box<[Mutex<Page>]>>]>);

#[derive(Default)]
enum Page {
    #[default]
    Untouched,
    Claimed(Box<Claims>),
    Detailed(Box<Cells>),
}

struct Claims {
    /// A bit for each byte that is claimed.
    taken: [u64; PAGE / 64],
    list: Vec<Claim>,
}

struct Claim {
    /// A stripe's offset, stride, bytes and count.
    shape: [u16; 4],
    /// The first lane's latest write and read.
    stamps: [Stamp; 2],
}

impl Shadow {
    pub fn new(size: usize) -> Self {
        Self((0..size.div_ceil(BOOK * PAGE)).map(|_| OnceLock::new()).collect())
    }

    fn page(&self, number: usize) -> &Mutex<Page> {
        &self.0[number / BOOK].get_or_init(|| (0..BOOK).map(|_| Mutex::default()).collect())[number % BOOK]
    }

    /// Records some lanes of the judge's event, whose allocation starts at `base`.
    pub fn record(&self, base: usize, mut lanes: u64, visit: &Visit, judge: &mut Judge) {
        while lanes != 0 {
            let start = base + judge.event.offset(lanes.trailing_zeros() as usize);
            let (number, offset) = (start / PAGE, start % PAGE);
            let stripe = Stripe { offset, ..Stripe::first(judge.event, lanes, judge.bytes, PAGE - offset) };
            lanes &= !stripe.mask();
            let record = |number: usize, stripe, judge: &mut Judge| {
                let mut page = self.page(number).lock();
                page.record(stripe, visit, &mut |suspect| {
                    judge.hear(Suspect { offset: number * PAGE + suspect.offset - base, ..suspect })
                });
                page
            };
            let head = stripe.bytes.min(PAGE - offset);
            let piece = |offset, bytes| Stripe { offset, bytes, stride: bytes, ..stripe };
            let _locked = if head == stripe.bytes {
                (record(number, stripe, judge), None)
            } else {
                (
                    record(number, piece(offset, head), judge),
                    Some(record(number + 1, piece(0, stripe.bytes - head), judge)),
                )
            };
            judge.land(stripe.mask());
        }
    }
}

impl Page {
    #[inline]
    fn record(&mut self, stripe: Stripe, visit: &Visit, accuse: &mut dyn FnMut(Suspect)) {
        loop {
            match self {
                Self::Untouched => {
                    *self = Self::Claimed(Box::new(Claims { taken: [0; PAGE / 64], list: Vec::with_capacity(16) }))
                }
                Self::Claimed(claims) => {
                    if claims.add(stripe, visit) {
                        return;
                    }
                    *self = Self::Detailed(claims.to_cells(visit.lane_step));
                }
                Self::Detailed(cells) => return cells.record_stripe(stripe, visit, accuse),
            }
        }
    }
}

impl Claims {
    /// Succeeds if the stripe overlaps nothing, or if the same work-items have claimed just the same.
    #[inline]
    fn add(&mut self, stripe: Stripe, visit: &Visit) -> bool {
        let shape = [stripe.offset, stripe.stride, stripe.bytes, stripe.count].map(|field| field as u16);
        let (role, stamp) = (visit.role as usize, visit.stamp(stripe.lane));
        if !matches!(visit.role, Role::Write | Role::Read) {
            return false;
        }
        let overlaps = if stripe.stride == stripe.bytes {
            self.take(stripe.offset, stripe.length())
        } else {
            stripe.places(0).fold(false, |overlaps, (_, offset)| overlaps | self.take(offset, stripe.bytes))
        };
        let claim = if overlaps {
            let same = self.list.iter_mut().rev().find(|claim| claim.shape == shape);
            same.filter(|claim| visit.same_item(claim.stamps[0].max(claim.stamps[1]), stamp))
        } else {
            (self.list.len() < MAX_CLAIMS).then(|| self.list.push_mut(Claim { shape, stamps: [0; 2] }))
        };
        claim.map(|claim| claim.stamps[role] = stamp).is_some()
    }

    /// Marks some bytes; returns whether any was marked before.
    #[inline]
    fn take(&mut self, offset: usize, length: usize) -> bool {
        let (last, mut before) = (offset + length - 1, 0);
        let mut bits = u64::MAX << (offset % 64);
        for word in &mut self.taken[offset / 64..last / 64] {
            before |= *word & bits;
            *word |= std::mem::replace(&mut bits, u64::MAX);
        }
        let (word, bits) = (&mut self.taken[last / 64], bits & u64::MAX >> (63 - last % 64));
        before |= *word & bits;
        *word |= bits;
        before != 0
    }

    #[cold]
    fn to_cells(&self, lane_step: u64) -> Box<Cells> {
        let mut cells = Box::new(Cells::new(PAGE));
        for claim in &self.list {
            let [offset, stride, bytes, count] = claim.shape.map(usize::from);
            for (role, stamp) in Role::ALL.into_iter().zip(claim.stamps).filter(|&(_, stamp)| stamp != 0) {
                cells.restore(Stripe { lane: 0, count, offset, stride, bytes }, role, stamp, lane_step);
            }
        }
        cells
    }
}
