//! `barrier-divergence`: a barrier or group function is not reached by the whole group alike.
//!
//! When no wavefront can run, all work-items must be waiting at one call. For a copy or its wait, the kind is `async-copy`.
//! At a barrier they must also be in the same iteration of each loop around it, and pass the same flags.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, Remark, Violation};
use crate::{Check, Context};
use wavegrind_execution::{Call, Wavefront, is_rendezvous};
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Op, Service, Vocabulary, fence};

pub const CHECK: Registration = Registration::of::<Barrier>();

#[derive(Default)]
struct Barrier;

impl SimpleCheck for Barrier {
    const KINDS: &[Kind] = &[Kind::BarrierDivergence, Kind::AsyncCopy];

    fn wants(op: &Op) -> bool {
        is_rendezvous(op) || matches!(op, Op::Service(Service::SubGroupBarrier(_)))
    }
}

impl Check for Barrier {
    fn call(&mut self, cx: &mut Context, call: Call) {
        match call.op() {
            Some(Op::Service(Service::SubGroupBarrier(_))) => check_sub_group(cx, call),
            _ => check_group(cx, call),
        }
    }
}

fn check_group(cx: &mut Context, leader: Call) {
    let group = cx.group;
    let site = leader.site_number();
    let missing = |wavefront: &Wavefront| wavefront.lanes() & !wavefront.lanes_waiting_at(site);
    let Some(number) = group.wavefronts().iter().position(|wavefront| missing(wavefront) != 0) else {
        if matches!(leader.op(), Some(Op::Service(Service::Barrier(_)))) {
            check_iteration(cx, leader);
            check_flags(cx, leader);
        }
        return;
    };
    // Those have just been let go from another call, where this has been reported.
    if group.wavefronts().iter().any(Wavefront::is_ready) {
        return;
    }
    let absent = &group.wavefronts()[number];
    let culprit = cx.work_item(number * group.dispatch().width() + missing(absent).trailing_zeros() as usize);
    let &Vocabulary { work_item, work_group, wavefront, .. } = cx.words();
    let group_function = format!("{work_group} function");
    let violation = |kind| Violation::new(kind, leader.origin(), culprit);
    let (violation, what) = match leader.op() {
        Some(Op::Service(Service::Barrier(_))) => (violation(Kind::BarrierDivergence), "barrier"),
        Some(Op::Service(Service::Collective(..))) => (violation(Kind::BarrierDivergence), group_function.as_str()),
        Some(Op::Service(Service::WaitEvent)) => (violation(Kind::AsyncCopy).because(Cause::NotReached), "wait"),
        _ => (violation(Kind::AsyncCopy).because(Cause::NotReached), "copy"),
    };
    cx.report(violation, |names| {
        let arrived = group.gathered_at(site).count();
        let all = group.item_count();
        let other_call = absent.waiting_call().filter(|call| call.site_number() != site);
        Explanation {
            message: format!(
                "only {arrived} of the {all} {work_item}s of {} reach this {what}",
                names.work_group(culprit.group)
            ),
            label: format!("{} does not come here", names.work_item(culprit)),
            elsewhere: Vec::from_iter(
                other_call.map(|call| Remark::new(call.origin(), format!("its {wavefront} waits here instead"))),
            ),
            help: Some(format!(
                "move the {what} out of conditions that differ between {work_item}s, and let none return before it"
            )),
            ..Explanation::default()
        }
    });
}

/// For a barrier that the whole group has reached. Only one that a loop can skip is told its iteration.
fn check_iteration(cx: &mut Context, leader: Call) {
    if leader.args().len() < 2 {
        return;
    }
    let group = cx.group;
    let mut iterations = group.wavefronts().iter().filter_map(Wavefront::waiting_call).map(|call| call.first_arg(1));
    let first = iterations.next();
    let Some(number) = iterations.position(|iteration| Some(iteration) != first) else { return };
    let culprit = cx.work_item((number + 1) * group.dispatch().width());
    let &Vocabulary { work_item, group, .. } = cx.words();
    cx.report(Violation::new(Kind::BarrierDivergence, leader.origin(), culprit), |names| Explanation {
        message: format!(
            "the {work_item}s of {} reach this barrier in different iterations of a loop",
            names.work_group(culprit.group)
        ),
        label: format!("{} comes in another iteration than the {group}'s first", names.work_item(culprit)),
        help: Some(format!("move the barrier out of conditions that differ between {work_item}s")),
        ..Explanation::default()
    });
}

/// For a barrier that the whole group has reached. The race check relies on this, as it reads one work-item's flags.
fn check_flags(cx: &mut Context, leader: Call) {
    if leader.arg(0).is_constant() {
        return;
    }
    let mut gathered = cx.group.gathered_at(leader.site_number());
    let Some((item, ..)) = gathered.find(|&(_, call, lane)| call.arg(0).get(lane) != leader.first_arg(0)) else {
        return;
    };
    let first = cx.first_of(leader.mask());
    let culprit = cx.work_item(item);
    let work_item = cx.words().work_item;
    let violation = Violation::new(Kind::BarrierDivergence, leader.origin(), culprit).because(Cause::ArgumentsDiffer);
    cx.report(violation, |names| Explanation {
        message: format!("the {work_item}s of {} disagree on this barrier's flags", names.work_group(culprit.group)),
        label: format!("{} passes other flags than {}", names.work_item(culprit), names.work_item(first)),
        help: Some(format!("let every {work_item} name all the kinds of memory that any of them needs")),
        ..Explanation::default()
    });
}

fn check_sub_group(cx: &mut Context, call: Call) {
    let lanes = cx.group.running_wavefront().lanes();
    if call.mask() == lanes || call.first_arg(0) & u64::from(fence::SOME_LANES) != 0 {
        return;
    }
    let culprit = cx.first_of(lanes & !call.mask());
    let &Vocabulary { work_item, sub_group, .. } = cx.words();
    cx.report(Violation::new(Kind::BarrierDivergence, call.origin(), culprit), |names| Explanation {
        message: format!(
            "only {} of a {sub_group}'s {} {work_item}s reach this barrier",
            call.mask().count_ones(),
            lanes.count_ones()
        ),
        label: format!("{} does not come here", names.work_item(culprit)),
        help: Some(format!("move the barrier out of conditions that differ within a {sub_group}")),
        ..Explanation::default()
    });
}
