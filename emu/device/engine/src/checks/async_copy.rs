//! `async-copy`: a copy's arguments differ within the group, its memory is used before the wait, or
//! there is no wait.
//!
//! The copy itself happens at once, when the whole group has reached it. Until its event is waited
//! for, its destination may not be touched and its source not written.
//!
//! Blind spot: use through another argument for the same buffer.

use crate::access::{Event, Mode};
use crate::allocation::watch;
use crate::faults::{Blame, Story};
use crate::group::Group;
use crate::site::Call;
use wavegrind_codegen::abi;
use wavegrind_findings::Kind;
use wavegrind_ir::{Origin, lanes_of};

/// The elements on one side of a copy.
#[derive(Clone, Copy)]
pub struct Side {
    pub allocation: usize,
    pub offset: i64,
    /// In bytes.
    pub stride: u64,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub origin: Origin,
    pub event: u32,
    pub count: u64,
    pub element_bytes: u64,
    pub to: Side,
    pub from: Side,
}

impl Transfer {
    fn overlaps(&self, side: Side, allocation: usize, offset: i64, bytes: u64) -> bool {
        let (first, last) = (offset - side.offset, offset - side.offset + bytes as i64 - 1);
        // The last element that starts at or before the access's last byte.
        let element = (last.max(0) as u64).checked_div(side.stride).unwrap_or(0).min(self.count.saturating_sub(1));
        allocation == side.allocation
            && self.count > 0
            && last >= 0
            && first < (element * side.stride + self.element_bytes) as i64
    }

    /// The offset of the first element on one of its sides that overlaps a side of another copy.
    fn first_shared(&self, own: Side, other: &Self, theirs: Side) -> Option<i64> {
        let overlaps = |offset, bytes| other.overlaps(theirs, own.allocation, offset, bytes);
        let extent = self.count.checked_sub(1)?.wrapping_mul(own.stride).wrapping_add(self.element_bytes);
        let mut offsets =
            (0..self.count).map(|element| own.offset.wrapping_add(element.wrapping_mul(own.stride) as i64));
        overlaps(own.offset, extent).then(|| offsets.find(|&offset| overlaps(offset, self.element_bytes)))?
    }
}

#[derive(Default)]
pub struct State {
    unfinished: Vec<Transfer>,
    last_event: u32,
}

impl State {
    pub fn begin_group(&mut self) {
        self.last_event = 0;
    }

    pub fn new_event(&mut self) -> u32 {
        self.last_event = self.last_event.checked_add(1).unwrap_or(1);
        self.last_event
    }
}

/// Reports the first argument that some work-item has differently from the leader's first lane.
pub fn check_arguments(group: &mut Group, leader: Call, names: &[&str]) {
    let (items, leading_item) = (group.gathered_at(leader.site.number), group.item(leader.first_lane()));
    let expected = |arg| leader.arg(arg, leader.first_lane());
    let mut differences = items.filter_map(|(item, call, lane)| {
        (0..names.len()).find(|&arg| call.arg(arg, lane) != expected(arg)).map(|arg| (item, arg, call.arg(arg, lane)))
    });
    let Some((item, arg, found)) = differences.next() else { return };
    let blame = Blame::new(Kind::AsyncCopy, leader.site.origin, item);
    drop(differences);
    group.report(blame, |group| {
        let run = group.run;
        let is_pointer = run.kernel.plan.function().ty(leader.site.args[arg].value) == wavegrind_ir::Type::Ptr;
        let passes = |item, bits| {
            let value = match abi::split_pointer(bits) {
                (allocation @ 1.., offset) if is_pointer && allocation < run.descriptions.len() => {
                    format!("the address of {}", run.element(allocation, offset, u64::MAX))
                }
                _ => bits.to_string(),
            };
            format!("{} passes {value}", run.work_item(group.index, item))
        };
        Story {
            message: format!("the work-items of {} disagree on the {}", run.work_group(group.index), names[arg]),
            label: format!("{}, but {}", passes(leading_item, expected(arg)), passes(item, found)),
            notes: vec![format!(
                "an async copy is one copy for the whole group, here of {} work-items: all must call it with the same arguments",
                run.group_size(run.group_id(group.index)).iter().product::<u32>()
            )],
            help: Some("copy the whole group's data in one call, from an address that depends on get_group_id, or use a plain loop".into()),
            ..Story::default()
        }
    });
}

/// Copies are not ordered among themselves, so a new one is like any other use of an unfinished one's memory.
pub fn check_overlap(group: &mut Group, new: Transfer) {
    let conflict = group.copies.unfinished.iter().find_map(|old| {
        let pairs = [(new.from, old.to, Mode::Load), (new.to, old.to, Mode::Store), (new.to, old.from, Mode::Store)];
        pairs.into_iter().find_map(|(own, theirs, mode)| {
            Some((old.origin, mode, own.allocation, new.first_shared(own, old, theirs)?))
        })
    });
    let Some((earlier, mode, allocation, offset)) = conflict else { return };
    let blame = Blame::new(Kind::AsyncCopy, new.origin, 0);
    group.report(blame, |group| {
        let what = group.run.element(allocation, offset, new.element_bytes);
        Story {
            message: format!("this copy {} {what} while an earlier one may still be using it", mode.verb()),
            label: "before the wait".into(),
            elsewhere: vec![(earlier, "the earlier copy starts here".into())],
            help: Some("call wait_group_events between them; copies may run in any order".into()),
            ..Story::default()
        }
    });
}

pub fn start(group: &mut Group, transfer: Transfer) {
    if group.run.checks(Kind::AsyncCopy) {
        group.copies.unfinished.push(transfer);
        set_watch(group, transfer, true);
    }
}

fn set_watch(group: &mut Group, transfer: Transfer, on: bool) {
    for side in [transfer.to, transfer.from] {
        let watchers = &mut group.allocations[side.allocation].watch;
        *watchers = if on { *watchers | watch::ASYNC_COPY } else { *watchers & !watch::ASYNC_COPY };
    }
}

pub fn wait(group: &mut Group, event: u32) {
    let all = std::mem::take(&mut group.copies.unfinished);
    all.iter().for_each(|&transfer| set_watch(group, transfer, false));
    all.into_iter().filter(|transfer| transfer.event != event).for_each(|transfer| start(group, transfer));
}

pub fn observe(group: &mut Group, call: Call, event: &Event) {
    let (mode, bytes) = (call.site.access.mode, call.site.access.geometry.bytes.into());
    for lane in lanes_of(event.mask) {
        let offset = event.offset(lane) as i64;
        let touches = |transfer: &Transfer, side| transfer.overlaps(side, event.allocation, offset, bytes);
        let conflicts = |transfer: &&Transfer| {
            touches(transfer, transfer.to) || (mode.writes() && touches(transfer, transfer.from))
        };
        let Some(copy) = group.copies.unfinished.iter().find(conflicts).map(|transfer| transfer.origin) else {
            continue;
        };
        group.report(group.blame(Kind::AsyncCopy, call.site.origin, 1 << lane), |group| {
            let (who, what) = (
                group.run.work_item(group.index, group.item(lane)),
                group.run.element(event.allocation, offset, bytes),
            );
            Story {
                message: format!("{who} {} {what} while a copy may still be using it", mode.verb()),
                label: "before the wait".into(),
                elsewhere: vec![(copy, "the copy starts here".into())],
                help: Some("call wait_group_events first; a barrier does not wait for a copy".into()),
                ..Story::default()
            }
        });
    }
}

#[inline]
pub fn end_group(group: &mut Group) {
    while let Some(transfer) = group.copies.unfinished.pop() {
        set_watch(group, transfer, false);
        let blame = Blame::new(Kind::AsyncCopy, transfer.origin, 0);
        group.report(blame, |group| Story {
            message: format!("{} ends without waiting for this copy", group.run.work_group(group.index)),
            label: "its event is never waited for".into(),
            help: Some("pass the event that it returns to wait_group_events".into()),
            ..Story::default()
        });
    }
}
