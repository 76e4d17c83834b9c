//! `hang`: a launch has been halted because it passed its budget of loop iterations, or because nothing could go on.
//!
//! Blind spot: a spin loop that counts its attempts, stores or has a barrier is only ended by the budget.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, Remark, Violation};
use crate::{Check, Context};
use wavegrind_analysis::cost;
use wavegrind_execution::Fault;
use wavegrind_findings::{Cause, Kind};

pub const CHECK: Registration = Registration::of::<Hang>();

#[derive(Default)]
struct Hang;

impl SimpleCheck for Hang {
    const KINDS: &[Kind] = &[Kind::Hang];
}

/// Why a loop may not end, and what to do.
struct Advice {
    note: &'static str,
    help: &'static str,
}

const OVER_BUDGET: Advice = Advice {
    note: "if the kernel really needs more, raise --loop-budget",
    help: "check that the loop's counter can reach its bound, and is wide enough to hold it",
};
const WAITS_FOR_OWN_LANES: Advice = Advice {
    note: "other work-items of its wavefront have left the loop, but lanes run in lockstep: they cannot go on until it has too",
    help: "do the locked work and the release inside the loop, as in `while (!done) if (try_lock()) { work(); unlock(); done = true; }`",
};
const WAITS_FOR_OTHERS: Advice = Advice {
    note: "every work-item that could end the wait has finished, is waiting too, or belongs to a group that cannot start yet",
    help: "wait only for work that has already started, and check that it does signal",
};
const CHANGES_NOTHING: Advice = Advice {
    note: "an iteration changes nothing, so the next one is the same",
    help: "check the loop's condition and its step",
};

impl Check for Hang {
    fn fault(&mut self, cx: &mut Context, fault: &Fault) {
        match fault {
            Fault::OverBudget { iterations } => {
                report(cx, Cause::LoopBudget, &format!("has run more than {iterations} loop iterations"), OVER_BUDGET)
            }
            Fault::Deadlock => {
                let wavefront = cx.group.running_wavefront();
                let advice = match cx.group.dispatch().analysis().polls {
                    true if wavefront.last_call().mask() != wavefront.lanes() => WAITS_FOR_OWN_LANES,
                    true => WAITS_FOR_OTHERS,
                    false => CHANGES_NOTHING,
                };
                report(cx, Cause::Deadlock, "can never leave this loop", advice)
            }
            Fault::Access(_) => {}
        }
    }
}

fn report(cx: &mut Context, cause: Cause, what: &str, advice: Advice) {
    let back_edge = cx.group.running_wavefront().last_call();
    let kernel = &cx.group.dispatch().analysis().prepared;
    let culprit = cx.first_of(back_edge.mask());
    cx.report(Violation::new(Kind::Hang, back_edge.origin(), culprit).because(cause), |names| {
        let around =
            cost::loop_at(kernel, back_edge.site_number()).into_iter().flat_map(|id| cost::origins_around(kernel, id));
        let elsewhere = Vec::from_iter(around.map(|origin| Remark::new(origin, "this loop is around it")));
        let label =
            if elsewhere.is_empty() { "this loop does not end" } else { "this loop, or one around it, does not end" };
        Explanation {
            message: format!("{} {what}", names.work_item(culprit)),
            label: label.into(),
            access: None,
            elsewhere,
            notes: vec![advice.note.into(), "the launch was stopped here, so its results are incomplete".into()],
            help: Some(advice.help.into()),
        }
    });
}
