//! Compares one command with its counterpart.

use crate::drift::{Drift, Reach};
use crate::launch_pair::{self, Launched};
use crate::note;
use crate::outcome::{Outcome, all_agree, reach_of, results_agree};
use crate::printed::{self, Printed};
use crate::run::Run;
use crate::state::Output;
use crate::{Difference, Error, Result, Verdict, status, transfer};
use wavegrind_command::Work;
use wavegrind_findings::text::demangle;
use wavegrind_findings::{Cause, Finding, Kind};
use wavegrind_trace::Step;

const LONE_HANG: &str = "it does not end on this card; the launch has a hang finding";

pub enum Judgement {
    Compared(Box<Outcome>),
    Skipped(String),
    /// The kernel filter has no use for it.
    LeftOut,
}

/// `a` is the left run's step and `b` the right one's. Each run has reached its own.
pub fn judge(left: &mut Run, a: &Step, right: &mut Run, b: &Step) -> Result<Judgement> {
    let noted = |name: &str| b.note(name).map(String::from);
    if noted(note::LEFT_OUT).is_some() {
        return Ok(Judgement::LeftOut);
    }
    if let Some(reason) = noted(note::SKIPPED) {
        return Ok(Judgement::Skipped(reason));
    }
    let difference = match (a.status, b.status) {
        _ if let Some((message, finding)) = noted(note::WITHHELD).zip(b.findings.first()) => {
            let message = format!("{message}; the launch has a {} finding", finding.kind);
            let help = Some("`--risky` sends it all the same, and `--except-kernel` leaves it out".into());
            right.blame(Difference { help, ..left.referee.blame_finding(finding, message) }, b)
        }
        _ if let Some(message) = noted(note::CRASHED) => right.blame(left.failure(a, message)?, b),
        _ if let Some(message) = noted(note::HUNG) => right.blame(left.hang(a, message)?, b),
        _ if let Some(message) = noted(note::STRAY) => right.blame(Difference::new(Verdict::DeviceFault, message), b),
        (0, 0) if let Some(hang) = lone_deadlock(a, b) => {
            left.blame(left.referee.blame_finding(hang, LONE_HANG.into()), a)
        }
        (0, 0) if let Some(hang) = lone_deadlock(b, a) => {
            right.blame(left.referee.blame_finding(hang, LONE_HANG.into()), b)
        }
        (0, 0) => {
            return match results(left, a, right, b) {
                Err(Error::Emulator(cause)) => {
                    Ok(Judgement::Skipped(format!("its results differ, and the emulator cannot judge them: {cause}")))
                }
                outcome => Ok(Judgement::Compared(Box::new(outcome?))),
            };
        }
        (0, code) => {
            let mut difference = match noted(note::REFUSED).is_some() || status::is_lack_of_memory(code) {
                true => status::refusal(code),
                false => left.failure(a, format!("it failed while it ran, with error {code}"))?,
            };
            difference.notes.extend(b.error.clone());
            right.blame(difference, b)
        }
        (code, 0) => {
            let difference = match status::is_lack_of_memory(code) {
                true => status::refusal(code),
                false => right.failure(b, format!("it failed while it ran, with error {code}"))?,
            };
            left.blame(Difference { notes: Vec::from_iter(a.error.clone()), ..difference }, a)
        }
        _ => return Ok(Judgement::Skipped("it failed in both runs".into())),
    };
    // A driver may be right to refuse a command, but then its results are not compared.
    let gap = difference.verdict.passes().then(|| format!("the target refused a call to {}", a.call));
    let drift = Some(Drift { needs: Reach::Nowhere, spreads: Reach::Host });
    Ok(Judgement::Compared(Box::new(Outcome { difference: Some(difference), drift, gap })))
}

/// The finding of a launch that an emulated card could not schedule, and the other run's device could.
fn lone_deadlock<'a>(step: &'a Step, other: &Step) -> Option<&'a Finding> {
    let is_deadlock =
        |own: &&Finding| own.kind == Kind::Hang && own.cause.is_some_and(|cause| cause != Cause::LoopBudget);
    step.findings.iter().find(is_deadlock).filter(|_| other.findings.iter().all(|own| own.kind != Kind::Hang))
}

/// The bits of a byte that neither run has defined, or that one has not and the other has left alone.
fn untouched_and_undefined(a: &Output, b: &Output, at: usize) -> u8 {
    let has_changed = |own: &Output| own.before.bytes[at] != own.after.bytes[at] || own.before.undefined[at] != 0;
    let excuses = |own: &Output, other: &Output| if has_changed(other) { 0 } else { own.after.undefined[at] };
    a.after.undefined[at] & b.after.undefined[at] | excuses(a, b) | excuses(b, a)
}

/// For a command that succeeded in both runs.
fn results(left: &mut Run, a: &Step, right: &mut Run, b: &Step) -> Result<Outcome> {
    let ours = left.state.outputs(a)?;
    let theirs = right.state.outputs(b)?;
    let is_same = all_agree(&ours, &theirs, |own| &own.after, untouched_and_undefined)
        && left.host_after(a)? == right.host_after(b)?;
    let (Some(our_launch), Some(their_launch)) = (a.launch(), b.launch()) else {
        return if is_same { Ok(Outcome::default()) } else { transfers(left, a, &ours, right, b, &theirs) };
    };
    let mut outcome = match is_same {
        true => Outcome::default(),
        false => launch_pair::judge(
            Launched { run: left, step: a, launch: our_launch, outputs: &ours },
            Launched { run: right, step: b, launch: their_launch, outputs: &theirs },
        )?,
    };
    for (run, step) in [(&mut *left, a), (&mut *right, b)] {
        if run.state.strays(step)? {
            let difference = run.failure(step, "it changed bytes that lie outside its arguments".into())?;
            outcome.add(run.blame(difference, step));
        }
    }
    match printed::compare(left, a, right, b)? {
        Printed::Same => {}
        Printed::Differs(difference) => outcome.add(right.blame(*difference, b)),
        Printed::Unknown => {
            let kernel = demangle(&our_launch.kernel);
            outcome.gap = Some(format!("what `{kernel}` prints was not compared: a trace does not hold all of it"));
        }
    }
    Ok(outcome)
}

fn transfers(
    left: &mut Run,
    a: &Step,
    ours: &[Output],
    right: &mut Run,
    b: &Step,
    theirs: &[Output],
) -> Result<Outcome> {
    let first = transfer::judge(&mut left.state, a, ours.first())?;
    let second = transfer::judge(&mut right.state, b, theirs.first())?;
    let needs = match a.work() {
        _ if first.moves_the_same_as(&second) => Reach::Nowhere,
        Some(Work::Read { .. } | Work::Map(_) | Work::Copy { .. }) => Reach::DeviceMemory,
        _ => Reach::Host,
    };
    let mut outcome = Outcome::default();
    first.difference.into_iter().for_each(|own| outcome.add(left.blame(own, a)));
    second.difference.into_iter().for_each(|own| outcome.add(right.blame(own, b)));
    if needs > Reach::Nowhere || outcome.difference.is_some() || !results_agree(ours, theirs) {
        let shows_host = matches!(a.work(), Some(Work::Read { .. } | Work::Map(_)));
        outcome.drift = Some(Drift { needs, spreads: if shows_host { Reach::Host } else { reach_of(ours) } });
    }
    Ok(outcome)
}
