//! Tests accesses lane by lane, and announces each as a fault, an event or both.
//!
//! A pointer remembers its allocation however far it moves, so an overrun is caught even where it lands in a neighbour.
#![allow(unsafe_code)]

use crate::request::AccessRequest;
use crate::{Allocation, Backing, BadAccess, Call, Fault, Footprint, Group, PointerTarget, Problem, lanes_where};
use wavegrind_codegen::Summary;
use wavegrind_ir::MAX_LANES;

/// The lanes of one event lie closer together than this, so that their distances fit a summary.
const NEAR_BYTES: u64 = 1 << 30;

impl AccessRequest<'_> {
    fn overrun(&self, allocation: &Allocation, offset: i64) -> Option<Problem> {
        match allocation.backing {
            Backing::None => Some(Problem::NoAllocation),
            _ if offset < 0 => Some(Problem::BeforeStart),
            _ if offset as u64 + u64::from(self.bytes) > allocation.size => Some(Problem::PastEnd),
            _ => None,
        }
    }

    fn is_aligned(&self, allocation: &Allocation, offset: i64) -> bool {
        allocation.address.wrapping_add_signed(offset - i64::from(self.skew)).is_multiple_of(self.align.into())
    }
}

/// The accesses of some lanes to one allocation.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub call: Call<'a>,
    pub request: AccessRequest<'a>,
    pub allocation: usize,
    pub offsets: &'a [i64; MAX_LANES],
}

impl Batch<'_> {
    /// Announces all that there is to say of these lanes, in as few parts as may be.
    pub fn check(&self, group: &Group, mask: u64) {
        let allocation = &group.dispatch().allocations()[self.allocation];
        let inside = lanes_where(mask, |lane| self.request.overrun(allocation, self.offsets[lane]).is_none());
        self.announce_overruns(group, mask & !inside);
        let misaligned = lanes_where(inside, |lane| !self.request.is_aligned(allocation, self.offsets[lane]));
        self.announce_problem(group, misaligned, Problem::Misaligned);
        if !allocation.allows(self.request.kind) {
            self.announce_problem(group, inside, Problem::Forbidden);
        }
        self.announce_events(group, inside);
    }

    fn announce_overruns(&self, group: &Group, mut lanes: u64) {
        let allocation = &group.dispatch().allocations()[self.allocation];
        let overrun = |lane: usize| self.request.overrun(allocation, self.offsets[lane]);
        while lanes != 0
            && let Some(problem) = overrun(lanes.trailing_zeros() as usize)
        {
            let alike = lanes_where(lanes, |lane| overrun(lane) == Some(problem));
            self.announce_problem(group, alike, problem);
            lanes &= !alike;
        }
    }

    pub fn announce_problem(&self, group: &Group, mask: u64, problem: Problem) {
        let Self { call, request, allocation, offsets } = *self;
        if mask != 0 {
            group.announce_fault(&Fault::Access(BadAccess { call, problem, mask, allocation, offsets, request }));
        }
    }

    /// Announces those of the lanes that lie inside the allocation, if anyone watches.
    pub fn announce_events(&self, group: &Group, lanes: u64) {
        let allocation = &group.dispatch().allocations()[self.allocation];
        if !group.is_watched(self.call, self.allocation) || matches!(allocation.backing, Backing::Private(_)) {
            return;
        }
        let mut rest = lanes_where(lanes, |lane| self.request.overrun(allocation, self.offsets[lane]).is_none());
        while rest != 0 {
            let origin = self.offsets[rest.trailing_zeros() as usize];
            let mask = lanes_where(rest, |lane| self.offsets[lane].abs_diff(origin) < NEAR_BYTES);
            let index = Summary::new(&self.offsets.map(|offset| offset.wrapping_sub(origin) as i32), mask);
            let footprint = Footprint { allocation: self.allocation, mask, origin, scale: 1, index: &index };
            // SAFETY: the lanes of the mask have just been tested, and a summary's other lanes repeat one of those.
            unsafe { group.announce_access(self.call, self.request, &footprint) }
            rest &= !mask;
        }
    }
}

/// Vets each active lane of a call.
pub fn check_lanes(group: &Group, call: Call, request: AccessRequest, targets: &[PointerTarget; MAX_LANES]) {
    let offsets = &targets.map(|target| target.offset);
    let mut rest = call.mask();
    while rest != 0 {
        let allocation = targets[rest.trailing_zeros() as usize].allocation;
        let mask = lanes_where(rest, |lane| targets[lane].allocation == allocation);
        Batch { call, request, allocation, offsets }.check(group, mask);
        rest &= !mask;
    }
}

/// Vets one access of a service, which is made for one lane. Returns whether it lies inside its allocation.
#[inline]
pub fn check_one(group: &Group, call: Call, request: AccessRequest, lane: usize, target: PointerTarget) -> bool {
    let allocation = &group.dispatch().allocations()[target.allocation];
    let is_inside = request.overrun(allocation, target.offset).is_none();
    if !is_inside || !allocation.allows(request.kind) {
        Batch { call, request, allocation: target.allocation, offsets: &[target.offset; MAX_LANES] }
            .check(group, 1 << lane);
    } else if !matches!(allocation.backing, Backing::Private(_)) {
        // SAFETY: it has just been tested.
        unsafe { group.announce_access(call, request, &Footprint::of_lane(target.allocation, target.offset, lane)) }
    }
    is_inside
}
