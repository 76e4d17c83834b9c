//! Hands accesses to a group's sink.

use super::{Access, Lanes};
use crate::access::Event;
use crate::access::lane::Attempt;
use crate::allocation::address_of;
use crate::group::Group;
use crate::site::Call;
use wavegrind_ir::{MAX_LANES, lanes_of};

/// An access with the site's own mode and size.
#[inline(always)]
fn access<'a>(group: &'a Group, call: Call<'a>, object: usize, mask: u64, lanes: Lanes<'a>) -> Access<'a> {
    let site = call.site;
    Access {
        site: site.number,
        origin: site.origin,
        mode: site.access.mode,
        object,
        bytes: site.access.geometry.bytes,
        wave: group.wave,
        mask,
        lanes,
        faulty: false,
        memory: group,
        call,
        stored: None,
    }
}

#[inline(always)]
fn show(group: &Group, access: &Access) {
    if let Some(sink) = &group.sink {
        sink.borrow_mut().access(access);
    }
}

#[inline]
pub fn show_event(group: &Group, call: Call, event: &Event) {
    let step = event.index.rows.then_some(event.index.step);
    let lanes = Lanes::Indexed { origin: event.origin, scale: event.scale, index: &event.index.lanes, step };
    show(group, &access(group, call, event.allocation, event.mask, lanes));
}

pub fn show_statement(group: &Group, call: Call) {
    if let Some(sink) = &group.sink {
        sink.borrow_mut().statement(call.site.number, group.wave, call.mask);
    }
    group.show_state(Some(call.site.number), call.mask);
}

/// The object that an attempt names, and whether it lies outside that.
fn part(group: &Group, attempt: Attempt) -> (usize, bool) {
    let (allocation, offset) = attempt.target(group);
    (allocation, offset < 0 || offset as u64 + attempt.bytes > group.run.descriptions[allocation].size)
}

/// In no object it is the address, kept small enough that observers' sums cannot overflow.
fn offset(group: &Group, attempt: Attempt) -> i64 {
    const FARTHEST: i64 = 1 << 52;
    match attempt.target(group) {
        (0, _) => (address_of(&group.run.descriptions, attempt.pointer) as i64).clamp(-FARTHEST, FARTHEST),
        (_, offset) => offset,
    }
}

/// Shows an access that takes the slow path, in as few parts as may be.
pub fn show_lanes(group: &Group, call: Call, attempt: impl Fn(usize) -> Attempt) {
    if group.sink.is_none() {
        return;
    }
    let (mut offsets, mut parts) = ([0; MAX_LANES], [(0, false); MAX_LANES]);
    for lane in lanes_of(call.mask) {
        (offsets[lane], parts[lane]) = (offset(group, attempt(lane)), part(group, attempt(lane)));
    }
    let mut left = call.mask;
    while let Some(first) = lanes_of(left).next() {
        let (object, faulty) = parts[first];
        let mask = lanes_of(left).fold(0, |mask, lane| mask | u64::from(parts[lane] == parts[first]) << lane);
        left &= !mask;
        if group.run.is_observed(object) {
            show(group, &Access { faulty, ..access(group, call, object, mask, Lanes::Listed(&offsets)) });
        }
    }
}

/// Shows one lane's texel or copied element. `outside` marks a fault that its offset does not give away.
pub fn show_one(group: &Group, call: Call, attempt: Attempt, outside: bool, stored: &[u8]) {
    let (object, faulty) = part(group, attempt);
    if group.run.is_observed(object) {
        let lanes = Lanes::Indexed { origin: offset(group, attempt), scale: 0, index: &[0; MAX_LANES], step: Some(0) };
        let (mode, bytes, faulty, stored) = (attempt.mode, attempt.bytes as u32, faulty || outside, Some(stored));
        show(group, &Access { mode, bytes, faulty, stored, ..access(group, call, object, 1 << attempt.lane, lanes) });
    }
}
