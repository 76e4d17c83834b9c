//! Walks through two traces together.

use crate::launch::Referee;
use crate::mirror::{Mirror, Output};
use crate::pairing::{Pairing, Strand};
use crate::rerun::note;
use crate::status::{self, Refused};
use crate::window::mismatches;
use crate::{Difference, Error, Result, Side, Verdict, transfer};
use std::sync::Arc;
use wavegrind_command::{Argument, Command};
use wavegrind_trace::{Contents, Step, Trace};

pub struct Runs {
    pub left: Arc<Trace>,
    pub right: Arc<Trace>,
    /// If the right one is a rerun that the driver brought to an end: how, such as `the driver crashed`.
    pub halt: Option<String>,
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// In the order of the left trace's commands.
    pub differences: Vec<Difference>,
    /// How many commands were compared.
    pub compared: usize,
    /// Each of those, with its counterpart in the right trace.
    pub pairs: Vec<(usize, usize)>,
    pub skipped: Vec<Skipped>,
}

/// The commands that were not compared, for one reason.
#[derive(Debug)]
pub struct Skipped {
    pub first: usize,
    pub count: usize,
    pub reason: String,
}

impl Runs {
    fn at_start(&self, process: usize, strand: Strand) -> [Run; 2] {
        [(&self.left, Side::Left), (&self.right, Side::Right)].map(|(trace, side)| Run {
            side,
            process,
            strand,
            mirror: Mirror::new(trace.clone()),
            referee: Referee::new(trace.clone()),
            entered: None,
        })
    }
}

impl Comparison {
    fn walk(
        &mut self,
        [mut left, mut right]: [Run; 2],
        pairs: &[(usize, usize)],
        progress: &mut impl FnMut(usize),
    ) -> Result<()> {
        for &(ours, theirs) in pairs {
            if !left.owns(ours) {
                continue;
            }
            let (a, b) = (left.reach(ours)?, right.reach(theirs)?);
            a.work().inspect(|_| progress(ours));
            match judge(&mut left, &a, &mut right, &b)? {
                Judgement::Skipped(reason) => self.skip(ours, &reason),
                Judgement::Compared(difference) => {
                    self.compared += 1;
                    self.pairs.push((ours, theirs));
                    let placed =
                        |own: Box<Difference>| Difference { other: Some(theirs), ..at_command(*own, ours, &a) };
                    self.differences.extend(difference.map(placed));
                }
            }
        }
        Ok(())
    }

    fn skip(&mut self, first: usize, reason: &str) {
        match self.skipped.iter_mut().find(|skipped| skipped.reason == reason) {
            Some(skipped) => skipped.count += 1,
            None => self.skipped.push(Skipped { first, count: 1, reason: reason.into() }),
        }
    }
}

/// `progress` is given the index of each command of the left trace.
pub fn compare(runs: &Runs, mut progress: impl FnMut(usize)) -> Result<Comparison> {
    let (mut comparison, mut halt) = (Comparison::default(), runs.halt.as_deref());
    for process in 0..runs.left.processes().len().max(runs.right.processes().len()) {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for strand in [Strand::Immediate, Strand::Queued] {
            let Pairing { pairs, alone: [left, right] } = Pairing::new(&runs.left, &runs.right, process, strand)?;
            comparison.walk(runs.at_start(process, strand), &pairs, &mut progress)?;
            ours.extend(left);
            theirs.extend(right);
        }
        let [mut left, right] = runs.at_start(process, Strand::Immediate);
        ours.sort_unstable();
        ours.retain(|&index| left.owns(index));
        for index in ours {
            match halt.take() {
                Some(cause) => {
                    let step = left.reach(index)?;
                    let difference = right.blame(left.failure(&step, cause.into())?, &step);
                    comparison.differences.push(at_command(difference, index, &step));
                }
                None => comparison.skip(index, "the second run has no counterpart"),
            }
        }
        for index in theirs.into_iter().filter(|&index| right.owns(index)) {
            comparison.skip(index, "the first run has no counterpart");
        }
        comparison.differences.extend(refusals(&left, &right)?);
    }
    comparison.differences.sort_by_key(|difference| difference.command);
    Ok(comparison)
}

fn at_command(difference: Difference, command: usize, step: &Step) -> Difference {
    let kernel = step.launch().map(|launch| launch.kernel.to_string());
    Difference { command, call: step.call.clone(), kernel, ..difference }
}

/// Each is given the index of the left run's next command.
fn refusals(left: &Run, right: &Run) -> Result<Vec<Difference>> {
    let trace = &left.mirror.trace;
    let place = |Refused { side, call, time }| {
        let is_later = |&index: &usize| trace.step(index).is_ok_and(|step| step.time.start >= time);
        let command = trace.lineage(left.process, 0..usize::MAX).find(is_later).unwrap_or(trace.len());
        let device = if side == Side::Left { left } else { right }.device_name(0);
        Difference { command, call: call.name, side, device, ..status::refusal(call.result) }
    };
    Ok(status::refused_calls(trace, &right.mirror.trace, left.process)?.into_iter().map(place).collect())
}

/// One process of one run, at a command.
struct Run {
    side: Side,
    process: usize,
    /// The immediate strand needs no queued command's bytes.
    strand: Strand,
    mirror: Mirror,
    referee: Referee,
    /// The command that the mirror has entered, and not left.
    entered: Option<usize>,
}

impl Run {
    /// What a process inherited in a fork is compared with its parent.
    fn owns(&self, index: usize) -> bool {
        self.mirror.trace.process_of(index).is_ok_and(|owner| owner == self.process)
    }

    /// Moves on to just before a later command.
    fn reach(&mut self, index: usize) -> Result<Step> {
        let trace = self.mirror.trace.clone();
        for earlier in trace.lineage(self.process, self.entered.unwrap_or(0)..index) {
            let step = trace.step(earlier)?;
            if self.strand == Strand::Immediate && step.work().is_some() {
                continue;
            }
            if Some(earlier) != self.entered {
                self.mirror.enter(&step)?;
            }
            self.mirror.leave(&step)?;
        }
        let step = trace.step(index)?;
        self.entered = Some(index);
        self.referee.seek(index);
        self.mirror.enter(&step).map(|()| step)
    }

    fn device_name(&self, device: usize) -> String {
        let Some(process) = self.mirror.trace.processes().get(self.process) else { return "the target".into() };
        match process.devices.get(device).or(process.devices.first()) {
            Some(device) if device.profile.is_some() => {
                process.quirks.iter().fold(format!("emu:{}", device.name), |name, quirk| name + "+" + quirk)
            }
            device => device.map(|device| device.name.clone()).unwrap_or_default(),
        }
    }

    fn blame(&self, difference: Difference, step: &Step) -> Difference {
        let device = match step.command {
            Command::Run { device, .. } | Command::Build { device, .. } => device.0,
            _ => 0,
        };
        Difference { side: self.side, device: self.device_name(device), ..difference }
    }

    /// For a command that a driver took on, and did not finish.
    fn failure(&mut self, step: &Step, message: String) -> Result<Difference> {
        let explained = if step.launch().is_some() { self.referee.program_fault(&message)? } else { None };
        Ok(explained.unwrap_or_else(|| Difference::new(Verdict::DeviceFault, message)))
    }

    fn host_after(&self, step: &Step) -> Result<Option<Vec<u8>>> {
        Ok(step.host_after.as_ref().map(|data| self.mirror.trace.bytes(data)).transpose()?)
    }
}

enum Judgement {
    Compared(Option<Box<Difference>>),
    Skipped(String),
}

fn judge(left: &mut Run, a: &Step, right: &mut Run, b: &Step) -> Result<Judgement> {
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
