//! Compares one command with its counterpart.

use crate::mirror::Output;
use crate::rerun::note;
use crate::run::Run;
use crate::window::mismatches;
use crate::{Difference, Error, Result, Verdict, status, transfer};
use wavegrind_command::Argument;
use wavegrind_trace::{Contents, Step};

pub enum Judgement {
    Compared(Option<Box<Difference>>),
    Skipped(String),
}

/// `a` is the left run's step and `b` the right one's. Each run has reached its own.
pub fn judge(left: &mut Run, a: &Step, right: &mut Run, b: &Step) -> Result<Judgement> {
    let noted = |name: &str| b.notes.iter().find(|(own, _)| own == name).map(|(_, text)| text.clone());
    if let Some(reason) = noted(note::SKIPPED) {
        return Ok(Judgement::Skipped(reason));
    }
    let difference = match (a.status, b.status) {
        _ if let Some(message) = noted(note::WITHHELD) => Some(right.blame(left.failure(a, message)?, b)),
        _ if let Some(message) = noted(note::STRAY) => {
            Some(right.blame(Difference::new(Verdict::DeviceFault, message), b))
        }
        (0, 0) => match results(left, a, right, b) {
            Err(Error::Emulator(cause)) => {
                return Ok(Judgement::Skipped(format!(
                    "its results differ, and the emulator cannot judge them: {cause}"
                )));
            }
            result => result?,
        },
        (0, code) => {
            let mut difference = match noted(note::REFUSED) {
                Some(_) => status::refusal(code),
                None => left.failure(a, format!("it failed while it ran, with error {code}"))?,
            };
            difference.notes.extend(b.error.clone());
            Some(right.blame(difference, b))
        }
        (code, 0) => {
            let difference = right.failure(b, format!("it failed while it ran, with error {code}"))?;
            Some(left.blame(Difference { notes: Vec::from_iter(a.error.clone()), ..difference }, a))
        }
        _ => None,
    };
    Ok(Judgement::Compared(difference.map(Box::new)))
}

fn agree(a: &Contents, b: &Contents) -> bool {
    a.bytes.len() == b.bytes.len()
        && mismatches(&a.bytes, &b.bytes, |at| a.undefined[at] | b.undefined[at]).next().is_none()
}

/// For a command that succeeded in both runs. Of two departures, the graver counts.
fn results(left: &mut Run, a: &Step, right: &mut Run, b: &Step) -> Result<Option<Difference>> {
    let (ours, theirs) = (left.mirror.outputs(a)?, right.mirror.outputs(b)?);
    let all_agree = |part: fn(&Output) -> &Contents| {
        ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| agree(part(a), part(b)))
    };
    if all_agree(|output| &output.after) && left.host_after(a)? == right.host_after(b)? {
        return Ok(None);
    }
    let found = if a.launch().is_none() {
        [transfer::judge(&mut left.mirror, a, ours.first())?, transfer::judge(&mut right.mirror, b, theirs.first())?]
    } else if all_agree(|output| &output.before) && is_same_launch(left, a, right, b) {
        // One referee, or two cards that each do as their own profile says would never differ.
        let hearing = left.referee.hear(&left.mirror, &ours)?;
        [left.referee.judge(&hearing, &ours)?, left.referee.judge(&hearing, &theirs)?]
    } else {
        let alone = |run: &mut Run, outputs: &[Output]| {
            let hearing = run.referee.hear(&run.mirror, outputs)?;
            run.referee.judge(&hearing, outputs)
        };
        [alone(left, &ours)?, alone(right, &theirs)?]
    };
    let [first, second] = found;
    let blamed = [first.map(|own| left.blame(own, a)), second.map(|own| right.blame(own, b))];
    Ok(blamed.into_iter().flatten().max_by_key(|difference| difference.verdict))
}

fn is_same_launch(left: &Run, a: &Step, right: &Run, b: &Step) -> bool {
    let (Some(a), Some(b)) = (a.launch(), b.launch()) else { return false };
    let is_same_argument = |pair: (&Argument, &Argument)| match pair {
        (Argument::Memory { offset: a, .. }, Argument::Memory { offset: b, .. }) => a == b,
        (a, b) => a == b,
    };
    let sources = |run: &Run, program| run.mirror.recipes.get(program).map(|recipe| recipe.sources.clone());
    a.grid == b.grid
        && a.arguments.len() == b.arguments.len()
        && a.arguments.iter().zip(&b.arguments).all(is_same_argument)
        && sources(left, &a.program) == sources(right, &b.program)
}
