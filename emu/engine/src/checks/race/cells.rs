//! The detailed history of a stretch of memory.
//!
//! For each role a cell keeps two stamps: the latest, and of the earlier ones that are not ordered
//! before it the most distant. Whoever conflicts with any access in that role then conflicts with one
//! of the two. Cells are as large as the accesses so far allow, and a plane of stamps exists once it is used.
#![allow(unsafe_code)]

use super::stamp::{Role, Stamp, Visit};
use super::stripe::Stripe;
use crate::access::Event;
use std::array::from_fn;
use wavegrind_codegen::{CHUNK, abi};
use wavegrind_simd::widest;

/// A cell has at most `1 << LARGEST` bytes.
const LARGEST: u32 = 6;
const ROLES: usize = Role::ALL.len();

/// An earlier access that conflicts with a lane's, unless fences and atomics order them.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub stamp: Stamp,
    pub role: Role,
    pub lane: usize,
    /// The bytes that both touch.
    pub offset: usize,
    pub bytes: usize,
}

pub type Accuse<'a> = &'a mut dyn FnMut(Suspect);

pub struct Cells {
    size: usize,
    shift: u32,
    /// The latest stamps by role, and then the older ones.
    planes: [Vec<Stamp>; 2 * ROLES],
    /// A bit for each plane that exists.
    present: u8,
    sweep: unsafe extern "C" fn(&mut Cells, usize, usize, &Visit) -> bool,
}

impl Cells {
    pub fn new(size: usize) -> Self {
        let sweep = widest!(|cells: &mut Cells, cell: usize, lane: usize, visit: &Visit| -> bool {
            cells.sweep_chunk(cell, lane, visit).is_some()
        });
        Self {
            size: size.next_multiple_of(1 << LARGEST),
            shift: LARGEST,
            planes: Default::default(),
            present: 0,
            sweep,
        }
    }

    /// Makes the latest plane of a role, and cells whose size divides `boundaries`.
    #[inline]
    fn prepare(&mut self, role: Role, boundaries: usize) {
        if boundaries.trailing_zeros() < self.shift {
            self.split(boundaries.trailing_zeros());
        }
        self.require(role as usize);
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let parts = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        for plane in &mut self.planes {
            *plane = plane.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, parts)).collect();
        }
    }

    #[inline]
    fn require(&mut self, plane: usize) {
        if self.present >> plane & 1 == 0 {
            self.planes[plane] = vec![0; self.size >> self.shift];
            self.present |= 1 << plane;
        }
    }

    /// The planes that exist and conflict with a role.
    #[inline(always)]
    fn rivals(&self, role: Role) -> u64 {
        let roles = role.rivals().0;
        (self.present & (roles | roles << ROLES)).into()
    }

    /// Enters stamps in cells that no other work-item has touched.
    pub fn restore(&mut self, stripe: Stripe, role: Role, first: Stamp, lane_step: u64) {
        self.prepare(role, stripe.offset | stripe.stride | stripe.bytes);
        for (lane, offset) in stripe.places(0) {
            let cells = offset >> self.shift..(offset + stripe.bytes) >> self.shift;
            self.planes[role as usize][cells].fill(first + (lane - stripe.lane) as u64 * lane_step);
        }
    }

    pub fn record_stripe(&mut self, stripe: Stripe, visit: &Visit, accuse: Accuse) {
        self.prepare(visit.role, stripe.offset | stripe.stride | stripe.bytes);
        let mut done = 0;
        while stripe.stride == 1 << self.shift
            && done + CHUNK <= stripe.count
            && self.sweep((stripe.offset >> self.shift) + done, stripe.lane + done, visit)
        {
            done += CHUNK;
        }
        self.record_lanes(stripe.places(done), stripe.bytes, visit, accuse);
    }

    pub fn record_event(&mut self, event: &Event, lanes: u64, bytes: usize, visit: &Visit, accuse: Accuse) {
        let (first, spacing) = (event.offset(lanes.trailing_zeros() as usize), i64::from(event.index.spacing));
        self.prepare(visit.role, first | (spacing * event.scale) as usize | bytes);
        let contiguous = bytes == 1 << self.shift && event.stride() == bytes as i64;
        let (mut rest, regular) = (lanes, if contiguous { event.index.regular } else { 0 });
        for lane in (0..u64::BITS as usize).step_by(CHUNK) {
            let (chunk, is_regular) = (u64::from(u16::MAX) << lane, regular >> (lane / CHUNK) & 1 != 0);
            if lanes & chunk == 0 {
                continue;
            }
            if !is_regular || lanes & chunk != chunk || !self.sweep(event.offset(lane) >> self.shift, lane, visit) {
                break;
            }
            rest &= !chunk;
        }
        self.record_lanes(abi::lanes(rest).map(|lane| (lane, event.offset(lane))), bytes, visit, accuse);
    }

    fn sweep(&mut self, cell: usize, lane: usize, visit: &Visit) -> bool {
        // SAFETY: `widest` chose code that this processor can run.
        unsafe { (self.sweep)(self, cell, lane, visit) }
    }

    /// Records a chunk of lanes in as many neighbouring cells, unless one of them needs a closer look.
    #[inline(always)]
    fn sweep_chunk(&mut self, cell: usize, lane: usize, visit: &Visit) -> Option<()> {
        let own: [Stamp; CHUNK] = from_fn(|index| visit.stamp(lane + index));
        let distances = |stamps: &[Stamp; CHUNK]| -> [u64; CHUNK] { from_fn(|at| visit.distance(stamps[at], own[at])) };
        let any = |distances: [u64; CHUNK]| distances.into_iter().fold(0, |any, distance| any | distance) != 0;
        for plane in abi::lanes(self.rivals(visit.role)) {
            if any(distances(self.chunk(plane, cell)?)) {
                return None;
            }
        }
        if visit.role != Role::Write {
            let latest = *self.chunk(visit.role as usize, cell)?;
            let near = distances(&latest);
            if any(near) {
                let older = self.chunk(ROLES + visit.role as usize, cell)?;
                let far = distances(older);
                *older = from_fn(|at| if near[at] >= far[at].max(1) { latest[at] } else { older[at] });
            }
        }
        *self.chunk(visit.role as usize, cell)? = own;
        Some(())
    }

    #[inline(always)]
    fn chunk(&mut self, plane: usize, cell: usize) -> Option<&mut [Stamp; CHUNK]> {
        self.planes.get_mut(plane)?.get_mut(cell..)?.first_chunk_mut()
    }

    #[inline(always)]
    fn record_lanes(
        &mut self,
        places: impl Iterator<Item = (usize, usize)>,
        bytes: usize,
        visit: &Visit,
        accuse: Accuse,
    ) {
        let (shift, role) = (self.shift, visit.role as usize);
        let others = self.rivals(visit.role) & !(1 << role);
        for (lane, offset) in places {
            let own = visit.stamp(lane);
            for cell in offset >> shift..(offset + bytes) >> shift {
                let distance = |plane: usize| visit.distance(self.planes[plane % (2 * ROLES)][cell], own);
                let (near, far) = (distance(role), abi::lanes(others).fold(0, |any, plane| any | distance(plane)));
                if far != 0 || (near != 0 && visit.role == Role::Write) {
                    self.accuse(cell, lane, visit, accuse);
                }
                let latest = std::mem::replace(&mut self.planes[role][cell], own);
                if near != 0 {
                    self.require(ROLES + role);
                    let older = &mut self.planes[ROLES + role][cell];
                    if near >= visit.distance(*older, own) {
                        *older = latest;
                    }
                }
            }
        }
    }

    /// Stores come first.
    #[cold]
    fn accuse(&self, cell: usize, lane: usize, visit: &Visit, accuse: Accuse) {
        for plane in abi::lanes(self.rivals(visit.role)) {
            let (stamp, role) = (self.planes[plane][cell], Role::ALL[plane % ROLES]);
            if visit.distance(stamp, visit.stamp(lane)) != 0 {
                accuse(Suspect { stamp, role, lane, offset: cell << self.shift, bytes: 1 << self.shift });
            }
        }
    }
}
