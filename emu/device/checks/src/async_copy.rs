//! `async-copy`: a copy's arguments differ within the group, its memory is used before the wait, or there is no wait.
//!
//! Until a copy's event is waited for, its destination may not be touched and its source not written.
//! Device addresses are compared, so it does not matter through which argument.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, MemoryAccess, Names, Remark, Violation};
use crate::{Check, Context};
use wavegrind_execution::{
    AccessKind, Allocation, AsyncCopy, Call, Event, Operand, PointerTarget, Strided, lanes_where,
};
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Op, Service, Type};

pub const CHECK: Registration = Registration::of::<Copies>();

const COPY_ARGUMENTS: [&str; 6] =
    ["destination", "source", "number of elements", "destination's stride", "source's stride", "event"];

#[derive(Default)]
struct Copies {
    /// Their allocations are watched.
    unfinished: Vec<AsyncCopy>,
}

impl SimpleCheck for Copies {
    const KINDS: &[Kind] = &[Kind::AsyncCopy];

    fn wants(op: &Op) -> bool {
        op.accessed_space().is_some() || matches!(op, Op::Service(Service::AsyncCopy { .. } | Service::WaitEvent))
    }
}

impl Check for Copies {
    fn call(&mut self, cx: &mut Context, leader: Call) {
        if leader.op() == Some(&Op::Service(Service::WaitEvent)) {
            check_arguments(cx, leader, &["event"]);
            let event = leader.first_arg(0) as u32;
            self.retain(cx, |copy| copy.event != event);
        } else {
            check_arguments(cx, leader, &COPY_ARGUMENTS);
        }
    }

    fn copied(&mut self, cx: &mut Context, copy: &AsyncCopy) {
        self.check_overlap(cx, copy);
        self.unfinished.push(*copy);
        allocations(cx, copy).for_each(|allocation| cx.watch(allocation));
        cx.follow_groups();
    }

    fn access(&mut self, cx: &mut Context, event: &Event) {
        let call = event.call();
        // A copy's elements are looked at together, once it has been made.
        if matches!(call.op(), Some(Op::Service(_))) {
            return;
        }
        let footprint = event.footprint();
        let copy_in_the_way = |lane| {
            let touches = |copy, side| touches(cx, copy, side, footprint.target(lane), event.bytes() as u64);
            self.unfinished
                .iter()
                .find(|&copy| touches(copy, copy.to) || (event.kind().writes() && touches(copy, copy.from)))
        };
        let lanes = lanes_where(footprint.mask, |lane| copy_in_the_way(lane).is_some());
        let first = lanes.trailing_zeros() as usize;
        let Some(copy) = (lanes != 0).then(|| copy_in_the_way(first)).flatten() else { return };
        let violation = cx.violation(Kind::AsyncCopy, call.origin(), lanes).because(Cause::UsedBeforeWait);
        let access = cx.access_by(first, event.kind(), footprint.target(first), event.bytes());
        cx.report(violation, |names| Explanation {
            message: format!(
                "{} {} while a copy may still be using it",
                names.work_item(violation.culprit),
                names.action(access)
            ),
            label: "before the wait".into(),
            access: Some(access),
            elsewhere: vec![Remark::new(copy.origin, "the copy starts here")],
            help: Some("call wait_group_events first; a barrier does not wait for a copy".into()),
            ..Explanation::default()
        });
    }

    fn end_group(&mut self, cx: &mut Context) {
        for copy in &self.unfinished {
            let violation =
                Violation::new(Kind::AsyncCopy, copy.origin, cx.work_item(0)).because(Cause::NeverWaitedFor);
            cx.report(violation, |names| Explanation {
                message: format!("{} ends without waiting for this copy", names.work_group(violation.culprit.group)),
                label: "its event is never waited for".into(),
                help: Some("pass the event that it returns to wait_group_events".into()),
                ..Explanation::default()
            });
        }
        self.retain(cx, |_| false);
    }
}

impl Copies {
    fn retain(&mut self, cx: &Context, is_unfinished: impl Fn(&AsyncCopy) -> bool) {
        self.unfinished.iter().flat_map(|copy| allocations(cx, copy)).for_each(|allocation| cx.unwatch(allocation));
        self.unfinished.retain(is_unfinished);
        self.unfinished.iter().flat_map(|copy| allocations(cx, copy)).for_each(|allocation| cx.watch(allocation));
    }

    /// Copies are not ordered among themselves, so a new one is like any other use of an unfinished one's memory.
    fn check_overlap(&self, cx: &mut Context, new: &AsyncCopy) {
        let conflict = self.unfinished.iter().find_map(|old| {
            let pairs = [
                (AccessKind::Load, new.from, old.to),
                (AccessKind::Store, new.to, old.to),
                (AccessKind::Store, new.to, old.from),
            ];
            pairs.into_iter().find_map(|(kind, own, theirs)| {
                let target = first_overlap(cx, new, own, old, theirs)?;
                Some((old.origin, MemoryAccess::new(None, kind, target, new.element_bytes as usize)))
            })
        });
        let Some((earlier, access)) = conflict else { return };
        let violation = Violation::new(Kind::AsyncCopy, new.origin, cx.work_item(0)).because(Cause::UsedBeforeWait);
        cx.report(violation, |names| Explanation {
            message: format!("this copy {} while an earlier one may still be using it", names.action(access)),
            label: "before the wait".into(),
            access: Some(access),
            elsewhere: vec![Remark::new(earlier, "the earlier copy starts here")],
            help: Some("call wait_group_events between them; copies may run in any order".into()),
            ..Explanation::default()
        });
    }
}

/// Those of its two sides, and all that share their memory.
fn allocations<'g>(cx: &Context<'_, 'g>, copy: &AsyncCopy) -> impl Iterator<Item = usize> + use<'g> {
    let all = cx.group.dispatch().allocations();
    let sides = [copy.to, copy.from].map(|side| &all[side.first.allocation]);
    let overlap = |a: &Allocation, b: &Allocation| a.address < b.address + b.size && b.address < a.address + a.size;
    (0..all.len()).filter(move |&number| sides.iter().any(|side| overlap(side, &all[number])))
}

/// Whether some bytes overlap an element on one side of a copy.
fn touches(cx: &Context, copy: &AsyncCopy, side: Strided, target: PointerTarget, bytes: u64) -> bool {
    if copy.count == 0 {
        return false;
    }
    let address =
        |at: PointerTarget| cx.group.dispatch().allocations()[at.allocation].address.wrapping_add_signed(at.offset);
    let first = address(target).wrapping_sub(address(side.first)) as i64;
    let last = first.wrapping_add(bytes as i64).wrapping_sub(1);
    // The last element that starts at or before the last byte.
    let element = (last.max(0) as u64).checked_div(side.stride).unwrap_or(0).min(copy.count - 1);
    last >= 0 && first < element.wrapping_mul(side.stride).wrapping_add(copy.element_bytes) as i64
}

/// The first element on one side of a new copy that overlaps one side of an old one.
fn first_overlap(
    cx: &Context,
    new: &AsyncCopy,
    own: Strided,
    old: &AsyncCopy,
    theirs: Strided,
) -> Option<PointerTarget> {
    let extent = new.count.checked_sub(1)?.wrapping_mul(own.stride).wrapping_add(new.element_bytes);
    if !touches(cx, old, theirs, own.first, extent) {
        return None;
    }
    let mut elements = (0..new.count).map(|element| own.first.plus(element.wrapping_mul(own.stride) as usize));
    elements.find(|&element| touches(cx, old, theirs, element, new.element_bytes))
}

/// Reports the first argument that some work-item has differently from the leader's first lane.
fn check_arguments(cx: &mut Context, leader: Call, arguments: &[&str]) {
    let group = cx.group;
    let difference = group.gathered_at(leader.site_number()).find_map(|(item, call, lane)| {
        let index = (0..arguments.len()).find(|&index| call.arg(index).get(lane) != leader.first_arg(index))?;
        Some((item, index, call.arg(index).get(lane)))
    });
    let Some((item, index, found)) = difference else { return };
    let first = cx.first_of(leader.mask());
    let culprit = cx.work_item(item);
    cx.report(Violation::new(Kind::AsyncCopy, leader.origin(), culprit).because(Cause::ArgumentsDiffer), |names| {
        let passes = |item, bits| format!("{} passes {}", names.work_item(item), describe(names, leader.arg(index), bits));
        Explanation {
            message: format!("the work-items of {} disagree on the {}", names.work_group(culprit.group), arguments[index]),
            label: format!("{}, but {}", passes(first, leader.first_arg(index)), passes(culprit, found)),
            notes: vec![format!(
                "an async copy is one copy for the whole group, here of {} work-items: all must call it with the same arguments",
                group.item_count()
            )],
            help: Some(
                "copy the whole group's data in one call, from an address that depends on get_group_id, or use a plain loop".into(),
            ),
            ..Explanation::default()
        }
    });
}

fn describe(names: Names, argument: Operand, bits: u64) -> String {
    let is_pointer = names.0.analysis().prepared.function.ty(argument.value()) == Type::Ptr;
    match names.0.target_of(bits) {
        target if is_pointer && target.allocation != 0 => format!("the address of {}", names.element(target, u64::MAX)),
        _ => bits.to_string(),
    }
}
