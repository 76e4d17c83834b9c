//! `hang`: a launch has been halted because it passed its budget of loop iterations, or because nothing could go on.
//!
//! Blind spot: a spin loop that counts its attempts, stores or has a barrier is only ended by the budget, and then its
//! cause is only hinted at.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, Names, Remark, Violation, WorkItem};
use crate::{Check, Context};
use wavegrind_analysis::loops;
use wavegrind_execution::{Deadlock, Diagnosis, Dispatch, Fault, Stall};
use wavegrind_findings::text::counted;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Origin, Vocabulary};

pub const CHECK: Registration = Registration::of::<Hang>();

#[derive(Default)]
struct Hang;

impl SimpleCheck for Hang {
    const KINDS: &[Kind] = &[Kind::Hang];
}

/// Why a loop does not end, and what to do.
struct Advice {
    cause: Cause,
    /// What the message says of the work-item.
    predicate: String,
    notes: Vec<String>,
    help: String,
}

impl Check for Hang {
    fn fault(&mut self, cx: &mut Context, fault: &Fault) {
        let dispatch = cx.group.dispatch();
        match fault {
            Fault::OverBudget { iterations } => {
                let wavefront = cx.group.running_wavefront();
                let back_edge = wavefront.last_call();
                let WorkItem { group, item } = cx.first_of(back_edge.mask());
                let stall = Stall { group, item, site: back_edge.site_number(), origin: back_edge.origin() };
                report(cx, stall, over_budget(dispatch, *iterations, wavefront.held_back_write(dispatch.analysis())))
            }
            Fault::Deadlock(deadlock) => report(cx, deadlock.stall, deadlocked(dispatch, deadlock)),
            Fault::Access(_) => {}
        }
    }
}

fn over_budget(dispatch: &Dispatch, iterations: u64, held_back_write: Option<Origin>) -> Advice {
    let &Vocabulary { work_group, wavefront, .. } = Names(dispatch).words();
    let mut notes = vec!["if the kernel really needs more, raise --loop-budget".to_owned()];
    if let Some(write) = held_back_write {
        notes.push(format!("if the loop waits for its own {wavefront}: {}", lockstep_note(dispatch, write)));
    }
    if dispatch.analysis().polls_global_memory && dispatch.group_count() > dispatch.resident_groups() {
        notes.push(format!(
            "if the loop waits for another {work_group}, that may not have started: {}",
            residency_note(dispatch)
        ));
    }
    Advice {
        cause: Cause::LoopBudget,
        predicate: format!("has run more than {iterations} loop iterations"),
        notes,
        help: "check that the loop's counter can reach its bound, and is wide enough to hold it".into(),
    }
}

fn deadlocked(dispatch: &Dispatch, &Deadlock { diagnosis, unstarted, late, .. }: &Deadlock) -> Advice {
    let &Vocabulary { work_item, work_group, group, wavefront, atomic_increment, .. } = Names(dispatch).words();
    let more_groups = counted(late, &format!("more {work_group}"));
    match diagnosis {
        Diagnosis::Lockstep(write) => Advice {
            cause: Cause::Lockstep,
            predicate: format!("can never leave this loop: it waits for its own {wavefront}, which runs in lockstep"),
            notes: vec![lockstep_note(dispatch, write)],
            help: "do the locked work and the release inside the loop, as in \
                `while (!done) if (try_lock()) { work(); unlock(); done = true; }`"
                .into(),
        },
        Diagnosis::Residency => Advice {
            cause: Cause::TooManyGroups,
            predicate: format!(
                "can never leave this loop: it waits for more {work_group}s than the card holds at once"
            ),
            notes: vec![
                residency_note(dispatch),
                format!("as a test, {more_groups} ran beside those, and the wait then ended"),
            ],
            help: format!(
                "split the kernel at this wait into two launches, as only a launch's end waits for all its {group}s"
            ),
        },
        Diagnosis::StartOrder => Advice {
            cause: Cause::StartOrder,
            predicate: format!("can never leave this loop: it relies on the order in which {work_group}s start"),
            notes: vec![
                format!("under the schedule `{}`, it waits for a {group} that has not started", dispatch.schedule()),
                residency_note(dispatch),
                format!("as a test, {more_groups} started in another order, and the wait then ended"),
            ],
            help: format!(
                "a card starts {group}s in any order: number them as they start, with `{atomic_increment}` on a counter, \
                and wait only for lower numbers"
            ),
        },
        Diagnosis::Unresolved if dispatch.analysis().polls => {
            let mut notes = vec![format!("every {work_item} that could end the wait has finished, or is waiting too")];
            if late > 0 && late < unstarted {
                notes[0] = format!("it may wait for a {group} that cannot start: {}", residency_note(dispatch));
                notes.push(format!("as a test, {more_groups} ran beside those, and that was not enough"));
            }
            Advice {
                cause: Cause::Deadlock,
                predicate: "can never leave this loop".into(),
                notes,
                help: "wait only for work that has already started, and check that it does signal".into(),
            }
        }
        Diagnosis::Unresolved => Advice {
            cause: Cause::Deadlock,
            predicate: "can never leave this loop".into(),
            notes: vec!["an iteration changes nothing, so the next one is the same".into()],
            help: "check the loop's condition and its step".into(),
        },
    }
}

fn lockstep_note(dispatch: &Dispatch, write: Origin) -> String {
    let place = crate::report::locate(dispatch.analysis(), write, String::new());
    let line = place.map_or(String::new(), |at| format!(" on line {}", at.line));
    format!("other lanes would go on to the write{line}, but in lockstep they cannot until all have left the loop")
}

fn residency_note(dispatch: &Dispatch) -> String {
    let groups = counted(dispatch.group_count(), Names(dispatch).words().work_group);
    format!("the launch has {groups}, and the card holds {} of this size at once", dispatch.resident_groups())
}

fn report(cx: &mut Context, stall: Stall, Advice { cause, predicate, mut notes, help }: Advice) {
    let kernel = &cx.group.dispatch().analysis().prepared;
    let culprit = WorkItem { group: stall.group, item: stall.item };
    notes.push("the launch was stopped, so its results are incomplete".into());
    cx.report(Violation::new(Kind::Hang, stall.origin, culprit).because(cause), |names| {
        let around = loops::loop_at(kernel, stall.site).into_iter().flat_map(|id| loops::origins_around(kernel, id));
        let elsewhere = Vec::from_iter(around.map(|origin| Remark::new(origin, "this loop is around it")));
        let label =
            if elsewhere.is_empty() { "this loop does not end" } else { "this loop, or one around it, does not end" };
        Explanation {
            message: format!("{} {predicate}", names.work_item(culprit)),
            label: label.into(),
            access: None,
            elsewhere,
            notes,
            help: Some(help),
        }
    });
}
