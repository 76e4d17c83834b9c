//! A trace's commands, findings and differences, in order.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use wavegrind_command::{Argument, Grid, MemoryId, ProgramId, Work};
use wavegrind_findings::{Finding, Identity, Severity, text};
use wavegrind_trace::{Placed, Step, Trace};

/// A command whose result is not the same in two runs.
#[derive(Clone, Debug)]
pub struct Difference {
    pub command: usize,
    pub verdict: String,
    /// Whether the verdict blames the program or the device.
    pub is_fault: bool,
    pub message: String,
    /// All that `diff` says of it.
    pub details: String,
}

pub struct Row {
    /// A finding that no command caused has the next command's index, or the number of commands if none follows.
    pub command: usize,
    pub what: What,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    Command {
        call: String,
        is_launch: bool,
        has_failed: bool,
    },
    /// By their indices in the timeline.
    Finding {
        index: usize,
        severity: Severity,
    },
    Difference {
        index: usize,
        is_fault: bool,
    },
}

/// A finding's first occurrence. Its count includes the later ones.
pub(crate) struct Found {
    pub command: usize,
    pub finding: Finding,
    placed: Option<Placed>,
}

impl Found {
    /// As the run reported it.
    pub fn render(&self) -> String {
        let mut finding = self.finding.clone();
        let host = self.placed.as_ref().map_or(Vec::new(), |placed| placed.apply_to(&mut finding));
        text::render(&finding, &host, false)
    }
}

/// What the whole trace tells of how a memory object is meant to be read.
#[derive(Clone, Default)]
pub(crate) struct Use {
    /// The first launch that takes it: its command, grid, and the argument's number.
    pub launch: Option<(usize, Grid, usize)>,
    pub row_pitch: Option<usize>,
    /// Each write from the host, with its command.
    pub uploads: Vec<(usize, Range<usize>)>,
}

#[derive(Default)]
pub struct Timeline {
    pub rows: Vec<Row>,
    pub differences: Vec<Difference>,
    pub(crate) findings: Vec<Found>,
    /// By kernel, while the trace is read.
    latest_launches: FxHashMap<String, usize>,
    /// The commands that are launches, and ran.
    pub(crate) launches: Vec<usize>,
    /// The same, by process and program.
    launches_by_program: FxHashMap<(usize, ProgramId), Vec<usize>>,
    /// By process and memory object.
    pub(crate) uses: FxHashMap<(usize, MemoryId), Use>,
    known: FxHashMap<Identity, usize>,
    /// The findings that are suppressed.
    hidden: FxHashSet<Identity>,
}

type Hides<'a> = &'a dyn Fn(&Finding) -> bool;

impl Timeline {
    pub(crate) fn read(trace: &Trace, differences: Vec<Difference>, hides: Hides) -> Result<Self> {
        let mut timeline = Self { differences, ..Self::default() };
        let mut host_findings = trace.host_findings().collect::<Result<Vec<_>, _>>()?.into_iter().peekable();
        for command in 0..=trace.len() {
            while let Some((_, finding)) = host_findings.next_if(|(before, _)| *before <= command) {
                timeline.add_finding(trace, command, finding, hides);
            }
            match command < trace.len() {
                true => timeline.add_command(trace, command, trace.step(command)?, hides)?,
                false => timeline.add_differences(command),
            }
        }
        Ok(timeline)
    }

    fn add_command(&mut self, trace: &Trace, command: usize, step: Step, hides: Hides) -> Result<()> {
        let is_launch = step.launch().is_some();
        let has_failed = step.status != 0;
        let failure = if has_failed { format!(", failed with {}", step.status) } else { String::new() };
        let text = wavegrind_replay::summary(&step.command) + &failure;
        self.rows.push(Row { command, what: What::Command { call: step.call.clone(), is_launch, has_failed }, text });
        self.launches.extend((is_launch && !has_failed).then_some(command));
        let process = trace.process_of(command)?;
        if let Some(launch) = step.launch().filter(|_| !has_failed) {
            self.launches_by_program.entry((process, launch.program)).or_default().push(command);
        }
        self.note_uses(process, command, &step);
        self.add_differences(command);
        if let Some(launch) = step.launch() {
            self.latest_launches.insert(launch.kernel.to_string(), command);
        }
        for finding in step.findings {
            self.add_finding(trace, command, Finding { call: Some(step.call.clone()), ..finding }, hides);
        }
        Ok(())
    }

    fn add_differences(&mut self, command: usize) {
        for (index, difference) in self.differences.iter().enumerate().filter(|(_, at)| at.command == command) {
            let text = format!("{}: {}", difference.verdict, difference.message.lines().next().unwrap_or_default());
            self.rows.push(Row { command, what: What::Difference { index, is_fault: difference.is_fault }, text });
        }
    }

    fn note_uses(&mut self, process: usize, command: usize, step: &Step) {
        match step.work() {
            Some(Work::Launch(launch)) => {
                for (number, argument) in launch.arguments.iter().enumerate() {
                    if let Argument::Memory { memory, .. } = argument {
                        self.uses.entry((process, *memory)).or_default().launch.get_or_insert((
                            command,
                            launch.grid,
                            number,
                        ));
                    }
                }
            }
            Some(work @ (Work::Write { target: memory, transfer } | Work::Read { source: memory, transfer })) => {
                let known = self.uses.entry((process, *memory)).or_default();
                let is_write = matches!(work, Work::Write { .. });
                let rect = if is_write { transfer.target } else { transfer.source };
                known.row_pitch = known.row_pitch.or((rect.extent()[1] > 1).then_some(rect.row_pitch()));
                known.uploads.extend(is_write.then(|| (command, rect.span())));
            }
            _ => {}
        }
    }

    fn add_finding(&mut self, trace: &Trace, command: usize, finding: Finding, hides: Hides) {
        let identity = finding.identity();
        if let Some(&index) = self.known.get(&identity) {
            let count = &mut self.findings[index].finding.count;
            return *count = count.saturating_add(finding.count);
        }
        if self.hidden.contains(&identity) || hides(&finding) {
            self.hidden.insert(identity);
            return;
        }
        let placed = trace.ending().placed(&finding).cloned();
        let index = self.findings.len();
        let text = format!("{}: {}", finding.kind.name(), finding.message);
        self.rows.push(Row { command, what: What::Finding { index, severity: finding.severity }, text });
        self.known.insert(identity, index);
        // Undefined bits that a kernel has stored are reported by the later command that uses them.
        let launch = finding
            .kernel
            .as_ref()
            .filter(|_| finding.work_item.is_some())
            .and_then(|kernel| self.latest_launches.get(kernel));
        self.findings.push(Found { command: launch.copied().unwrap_or(command), finding, placed });
    }

    /// One launch of each program: first those that come from a command on, and then the others.
    pub(crate) fn launch_of_each_program(&self, from: usize) -> Vec<usize> {
        let next =
            |launches: &Vec<usize>| *launches.get(launches.partition_point(|&at| at < from)).unwrap_or(&launches[0]);
        let mut launches = Vec::from_iter(self.launches_by_program.values().map(next));
        launches.sort_by_key(|&launch| (launch < from, launch));
        launches
    }

    pub(crate) fn suppressed(&self) -> usize {
        self.hidden.len()
    }

    /// The row of a command, or the last row.
    pub fn row_of(&self, command: usize) -> usize {
        let is_it = |row: &Row| row.command == command && matches!(row.what, What::Command { .. });
        self.rows.iter().position(is_it).unwrap_or(self.rows.len().saturating_sub(1))
    }
}
