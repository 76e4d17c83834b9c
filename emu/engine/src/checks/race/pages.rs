//! The history of a buffer during one launch, a page at a time.
//!
//! While each byte of a page belongs to one work-item, the page only lists stripes. At the first other
//! overlap it turns them into [`Cells`].

use super::cells::{Accuse, Cells, Suspect};
use super::stamp::{Role, Stamp, Visit};
use super::stripe::Stripe;
use super::verdict::Judge;
use crate::access::Event;
use parking_lot::Mutex;
use std::sync::OnceLock;
use wavegrind_codegen::abi;

pub const PAGE: usize = 4096;
/// Pages are set up this many at a time, so that a small launch on a large buffer costs little.
const BOOK: usize = 128;
/// More would take more room than cells.
const MAX_CLAIMS: usize = 512;
/// A wavefront that needs more claims than this in one page is recorded faster in cells.
const MAX_CLAIMS_AT_ONCE: usize = 8;

type Book = Box<[Mutex<Page>]>;

pub struct Shadow(Box<[OnceLock<Book>]>);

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
        let (event, bytes) = (judge.event, judge.bytes);
        let record = |number: usize, event: &Event, lanes, bytes, judge: &mut Judge| {
            let start = (number * PAGE).wrapping_sub(base);
            let (event, mut page) = (Event { origin: event.origin - start as i64, ..*event }, self.page(number).lock());
            let done = page.record(&event, lanes, bytes, visit, &mut |suspect| {
                judge.hear(Suspect { offset: start.wrapping_add(suspect.offset), ..suspect })
            });
            (page, done)
        };
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let offset = event.offset(lane);
            let (number, room) = ((base + offset) / PAGE, PAGE - (base + offset) % PAGE);
            let ((_locked, done), _also_locked) = if bytes <= room {
                (record(number, event, lanes, bytes, judge), None)
            } else {
                let piece = |skip: usize| Event::of_lane(event.allocation, (offset + skip) as i64, lane);
                let head = record(number, &piece(0), 1 << lane, room, judge);
                (head, Some(record(number + 1, &piece(room), 1 << lane, bytes - room, judge)))
            };
            judge.land(done);
            lanes &= !done;
        }
    }
}

impl Page {
    /// Records the first of `lanes` and those after it that lie in the page, from which offsets count. Returns them.
    #[inline]
    fn record(&mut self, event: &Event, lanes: u64, bytes: usize, visit: &Visit, accuse: Accuse) -> u64 {
        let (mut rest, inside) = (lanes, |lane: usize| event.offset(lane) <= PAGE - bytes);
        if let Self::Untouched = self {
            *self = Self::Claimed(Box::new(Claims { taken: [0; PAGE / 64], list: Vec::with_capacity(32) }));
        }
        if let Self::Claimed(claims) = self {
            for _ in 0..MAX_CLAIMS_AT_ONCE {
                let room = PAGE - event.offset(rest.trailing_zeros() as usize);
                let stripe = Stripe::first(event, rest, bytes, room);
                if !claims.add(stripe, visit) {
                    break;
                }
                rest &= !stripe.mask();
                if rest == 0 || !inside(rest.trailing_zeros() as usize) {
                    return lanes & !rest;
                }
            }
            *self = Self::Detailed(claims.to_cells(visit.lane_step));
        }
        let ends =
            [event.index.min, event.index.max].map(|index| (event.origin + event.scale * i64::from(index)) as usize);
        let outside =
            if ends[0].max(ends[1]) <= PAGE - bytes { None } else { abi::lanes(rest).find(|&lane| !inside(lane)) };
        let reached = outside.map_or(u64::MAX, |lane| (1 << lane) - 1);
        if let Self::Detailed(cells) = self {
            cells.record(event, rest & reached, bytes, visit, accuse);
        }
        lanes & reached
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
            stripe.offsets().fold(false, |overlaps, offset| overlaps | self.take(offset, stripe.bytes))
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
