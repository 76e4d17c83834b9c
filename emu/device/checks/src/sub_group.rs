//! `sub-group`: a function that the whole sub-group must reach is reached by a part, or an argument that lanes must agree
//! on differs or is out of range, or a mask of lanes is too narrow.
//!
//! A shuffle from an inactive lane gives undefined bits, which are no fault until they are used. `uninitialized` follows those.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, Names, Violation, WorkItem};
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Collective, Hazard, Op, Service, lanes_of};

pub const CHECK: Registration = Registration::of::<SubGroup>();

#[derive(Default)]
struct SubGroup;

impl SimpleCheck for SubGroup {
    const KINDS: &[Kind] = &[Kind::SubGroup];

    fn wants(op: &Op) -> bool {
        use Hazard::*;
        matches!(
            op,
            Op::Guard(WholeSubGroup | UniformArgument(_) | ClusterSize | NarrowMask | OutsideMask)
                | Op::Service(Service::Collective(Collective::Broadcast, _))
        )
    }
}

impl Check for SubGroup {
    fn call(&mut self, cx: &mut Context, call: Call) {
        match call.op() {
            Some(Op::Guard(Hazard::WholeSubGroup)) => check_whole(cx, call),
            Some(Op::Guard(Hazard::UniformArgument(argument))) => check_uniform(cx, call, argument),
            Some(Op::Guard(Hazard::NarrowMask)) => report_narrow_mask(cx, call),
            Some(Op::Guard(Hazard::OutsideMask)) => report_outside_mask(cx, call),
            Some(Op::Guard(_)) => check_cluster_size(cx, call),
            _ => check_group_broadcast(cx, call),
        }
    }
}

fn check_whole(cx: &mut Context, call: Call) {
    let lanes = cx.group.running_wavefront().lanes();
    if call.mask() == lanes {
        return;
    }
    let culprit = cx.first_of(lanes & !call.mask());
    cx.report(Violation::new(Kind::SubGroup, call.origin(), culprit).because(Cause::NotReached), |names| Explanation {
        message: format!(
            "only {} of a sub-group's {} work-items reach this function",
            call.mask().count_ones(),
            lanes.count_ones()
        ),
        label: format!("{} does not come here", names.work_item(culprit)),
        help: Some("let the others call it with a neutral value, or use its sub_group_non_uniform_ form".into()),
        ..Explanation::default()
    });
}

fn report_narrow_mask(cx: &mut Context, call: Call) {
    let mask = call.first_arg(2);
    let violation = cx.violation(Kind::SubGroup, call.origin(), call.mask()).because(Cause::NarrowMask);
    cx.report(violation, |names| Explanation {
        message: format!(
            "{} takes a mask of lanes to have 32 bits, and ignores {} of its lanes",
            names.work_item(violation.culprit),
            (mask >> 32).count_ones()
        ),
        label: format!("the mask is {mask:#018x}"),
        notes: vec![width_note(names)],
        help: Some("keep the mask in 64 bits, and count them with functions for that width, such as __popcll".into()),
        ..Explanation::default()
    });
}

fn report_outside_mask(cx: &mut Context, call: Call) {
    let lane = call.mask().trailing_zeros();
    let violation = cx.violation(Kind::SubGroup, call.origin(), call.mask()).because(Cause::NarrowMask);
    cx.report(violation, |names| Explanation {
        message: format!("{} passes a mask that lacks its own lane, {lane}", names.work_item(violation.culprit)),
        label: format!("the mask is {:#018x}", call.first_arg(1)),
        notes: vec![width_note(names)],
        help: Some("give the mask 64 bits, with one set for each lane that comes here".into()),
        ..Explanation::default()
    });
}

fn width_note(names: Names) -> String {
    format!("a {} has {} lanes on this card", names.words().sub_group, names.0.width())
}

fn check_uniform(cx: &mut Context, call: Call, argument: &str) {
    let value = |lane| call.arg(1).get(lane);
    if let Some(lane) = lanes_of(call.mask()).find(|&lane| value(lane) != call.first_arg(1)) {
        report_disagreement(cx, call, argument, cx.first_of(1 << lane), value(lane));
    }
}

/// `bits` are what the culprit passes as the call's second operand.
fn report_disagreement(cx: &mut Context, call: Call, argument: &str, culprit: WorkItem, bits: u64) {
    let first = cx.first_of(call.mask());
    cx.report(Violation::new(Kind::SubGroup, call.origin(), culprit).because(Cause::ArgumentsDiffer), |names| {
        let passes = |item, bits| format!("{} passes {bits}", names.work_item(item));
        Explanation {
            message: format!("{}s disagree on the {argument}", names.words().work_item),
            label: format!("{}, but {}", passes(first, call.first_arg(1)), passes(culprit, bits)),
            notes: vec![format!("a card may take one {}'s argument for all", names.words().work_item)],
            help: Some(names.words().advice.lanes_disagree.into()),
            ..Explanation::default()
        }
    });
}

fn check_cluster_size(cx: &mut Context, call: Call) {
    let size = call.first_arg(1);
    let width = cx.group.dispatch().width();
    if !size.is_power_of_two() || size > width as u64 {
        let rule = format!("it must be a power of two, and at most {width} on this card");
        report_range(cx, call, format!("the size of a cluster is {size}"), rule);
    }
}

fn check_group_broadcast(cx: &mut Context, leader: Call) {
    let group = cx.group;
    let source = leader.first_arg(1);
    let mut passed = group.gathered_at(leader.site_number()).map(|(item, call, lane)| (item, call.arg(1).get(lane)));
    if let Some((item, other)) = passed.find(|&(_, own)| own != source) {
        report_disagreement(cx, leader, "work-item to broadcast from", cx.work_item(item), other);
    } else if source >= group.item_count() as u64 {
        let rule = "each id must be less than the local size".into();
        report_range(cx, leader, "a group broadcasts from a work-item that it does not have".into(), rule);
    }
}

fn report_range(cx: &mut Context, call: Call, message: String, rule: String) {
    let violation = Violation::new(Kind::SubGroup, call.origin(), cx.first_of(call.mask()));
    cx.report(violation.because(Cause::ArgumentRange), |_| Explanation {
        message,
        label: rule,
        ..Explanation::default()
    });
}
