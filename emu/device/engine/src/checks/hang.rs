//! `hang`: a wavefront passes its budget of loop iterations, a group its budget of effort, or nothing can make progress.
//!
//! A wavefront is *stalled* if an iteration leaves its frame, its mask and memory as they were: only
//! another's write can then free it. When every wavefront that can be resident is stalled or waits
//! for one that is, the launch is deadlocked. Either finding ends the launch.
//!
//! Blind spot: a spin loop that counts its attempts, stores or has a barrier is only ended by the budget.

mod effort;

use crate::Error;
use crate::faults::{Blame, Story};
use crate::group::{Group, SLICE, State};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_codegen::{Place, abi};
use wavegrind_findings::Kind;

/// A loop of one work-item reaches this in a few seconds.
const DEFAULT_BUDGET: u64 = 1 << 27;
/// Iterations differ a thousandfold in cost, and a group's wavefronts take turns. So unless the user sets
/// a budget, a group's loops also have one of estimated nanoseconds.
const DEFAULT_EFFORT: u64 = 5_000_000_000;
/// The effort of one lane's faulty access or conflict, and of a wavefront's access that is checked for races.
pub const FAULT_EFFORT: u64 = 50;
pub const RACE_CHECK_EFFORT: u64 = 100;
/// How many back-edges a probe follows, so that it also sees a spin loop with a short loop inside.
const PROBE_STEPS: u32 = 32;
/// Probing copies the frame, so large frames are probed less often.
const PROBED_BYTES_PER_SLICE: u64 = 8 << 10;

/// The running wavefront has used up its fuel.
pub fn end_of_slice(group: &mut Group) -> Result<(), Error> {
    let (plan, chosen) = (&group.run.kernel.plan, group.run.settings.loop_budget);
    let wave = &mut group.waves[group.wave];
    wave.back_edges += SLICE;
    wave.frame.set(Place::Scalar(abi::FUEL), 0, SLICE - 1);
    // The loop in which a slice ends is a fair sample of those that it ran.
    group.effort += effort::loop_at(plan, wave.site).map_or(0, |id| effort::of_iterations(plan, id, wave.mask, SLICE));
    let is_spent =
        wave.back_edges > chosen.unwrap_or(DEFAULT_BUDGET) || (chosen.is_none() && group.effort > DEFAULT_EFFORT);
    if is_spent && group.run.checks(Kind::Hang) {
        let message = format!("has run more than {} loop iterations", chosen.unwrap_or(wave.back_edges - SLICE));
        report(
            group,
            &message,
            "if the kernel really needs more, raise --loop-budget",
            "check that the loop's counter can reach its bound, and is wide enough to hold it",
        );
        return Ok(());
    }
    let period = u64::from(group.run.kernel.plan.frame.shadow).div_ceil(PROBED_BYTES_PER_SLICE).max(2);
    if (wave.back_edges / SLICE).is_multiple_of(period) { probe(group) } else { Ok(()) }
}

/// Runs the current wavefront a back-edge at a time, and notes whether it comes back to where it is.
pub fn probe(group: &mut Group) -> Result<(), Error> {
    let (before, changes) = (group.waves[group.wave], group.changes);
    let state = abi::ADDRESS_SHADOW..group.run.kernel.plan.frame.shadow;
    let snapshot = before.frame.bytes(state.clone()).to_vec();
    let mut stalled = false;
    for _ in 0..PROBE_STEPS {
        before.frame.set(Place::Scalar(abi::FUEL), 0, 0);
        group.resume()?;
        let now = group.waves[group.wave];
        if now.state != State::Ready || group.changes != changes {
            break;
        }
        stalled = (now.resume, now.mask) == (before.resume, before.mask) && now.frame.bytes(state.clone()) == snapshot;
        if stalled {
            break;
        }
    }
    group.waves[group.wave].stalled = stalled;
    before.frame.set(Place::Scalar(abi::FUEL), 0, SLICE - 1);
    Ok(())
}

pub fn report_deadlock(group: &mut Group) {
    let Some(number) = group.waves.iter().position(|wave| wave.stalled).filter(|_| group.run.checks(Kind::Hang)) else {
        return;
    };
    group.wave = number;
    let (wave, polls) = (group.waves[number], group.run.kernel.polls);
    let (note, help) = match polls {
        true if wave.mask != wave.lanes => (
            "other work-items of its wavefront have left the loop, but lanes run in lockstep: they cannot go on until it has too",
            "do the locked work and the release inside the loop, as in `while (!done) if (try_lock()) { work(); unlock(); done = true; }`",
        ),
        true => (
            "every work-item that could end the wait has finished, is waiting too, or belongs to a group that cannot start yet",
            "wait only for work that has already started, and check that it does signal",
        ),
        false => {
            ("an iteration changes nothing, so the next one is the same", "check the loop's condition and its step")
        }
    };
    report(group, "can never leave this loop", note, help);
}

fn report(group: &mut Group, what: &str, note: &str, help: &str) {
    let call = group.waves[group.wave].call();
    let blame = Blame { count: 1, ..group.blame(Kind::Hang, call.site.origin, call.mask) };
    let (item, plan) = (blame.item, &group.run.kernel.plan);
    let around = effort::loop_at(plan, call.site.number).into_iter().flat_map(|id| effort::origins_around(plan, id));
    let elsewhere: Vec<_> = around.map(|origin| (origin, "this loop is around it".into())).collect();
    let label =
        if elsewhere.is_empty() { "this loop does not end" } else { "this loop, or one around it, does not end" };
    group.report(blame, |group| Story {
        message: format!("{} {what}", group.run.work_item(group.index, item)),
        label: label.into(),
        elsewhere,
        notes: vec![note.into(), "the launch was stopped here, so its results are incomplete".into()],
        help: Some(help.into()),
    });
    group.run.abandoned.store(true, Relaxed);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    /// All its groups were stalled throughout a round that began in this epoch.
    Stalled(u64),
    /// It has finished, or not begun.
    Gone,
}

/// Lets the threads of a launch agree that none of them can go on.
pub struct Deadlock {
    workers: usize,
    /// The epoch, which ends whenever a thread may have changed memory, and each thread's activity.
    state: Mutex<(u64, Vec<Activity>)>,
}

impl Deadlock {
    pub fn new(workers: usize) -> Self {
        Self { workers, state: Mutex::new((0, vec![Activity::Gone; workers])) }
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    pub fn round(&self) -> u64 {
        self.state.lock().0
    }

    pub fn set(&self, worker: usize, activity: Activity) {
        let (epoch, activities) = &mut *self.state.lock();
        (*epoch, activities[worker]) = (*epoch + 1, activity);
    }

    /// Returns whether this makes a deadlock.
    pub fn stall(&self, worker: usize, round: u64) -> bool {
        let (epoch, activities) = &mut *self.state.lock();
        activities[worker] = Activity::Stalled(round);
        activities.iter().all(|activity| [Activity::Gone, Activity::Stalled(*epoch)].contains(activity))
    }
}
