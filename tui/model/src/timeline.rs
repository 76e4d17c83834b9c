//! A trace's commands, findings and differences, in order.

mod outline;
mod words;

pub use outline::{Fold, Outline};
pub use words::Filter;

use anyhow::Result;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use wavegrind_command::{Argument, Command, Launch, MemoryId, ProgramId, Work};
use wavegrind_findings::{Finding, HostLine, Identity, Severity, text};
use wavegrind_trace::{Objects, Placed, Step, Trace};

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
    /// For a launch, only what follows its arguments.
    text: String,
    /// Its arguments are written when they are wanted, as that takes a build of its program.
    launch: Option<Box<Launch>>,
    /// Equal for commands that do the same, with whatever arguments.
    pattern: u64,
}

impl Row {
    pub(crate) fn is_command(&self) -> bool {
        matches!(self.what, What::Command { .. })
    }

    /// The name of a launch's kernel, as the row's text spells it.
    pub fn kernel(&self) -> Option<Cow<'_, str>> {
        Some(text::demangle(&self.launch.as_ref()?.kernel))
    }
}

/// A loop may swap its buffers, or make new ones in each round, so only their sizes count.
fn pattern(step: &Step) -> u64 {
    let size = match (&step.command, step.work()) {
        (Command::Allocate(new), _) => new.size,
        (_, Some(Work::Write { transfer, .. } | Work::Read { transfer, .. } | Work::Copy { transfer, .. })) => {
            transfer.source.volume()
        }
        _ => 0,
    };
    let kernel = step.launch().map(|launch| (&launch.kernel, launch.program));
    FxBuildHasher.hash_one((&step.call, step.status, size, kernel))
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
pub struct Found {
    pub command: usize,
    pub finding: Finding,
    placed: Option<Placed>,
}

impl Found {
    /// The host's calls that led to it, the innermost first.
    pub fn host_lines(&self) -> &[HostLine] {
        self.placed.as_ref().map_or(&[], |placed| &placed.host)
    }

    /// As the run reported it.
    pub fn render(&self) -> String {
        let mut finding = self.finding.clone();
        let host = self.placed.as_ref().map_or(Vec::new(), |placed| placed.apply_to(&mut finding));
        text::render(&finding, &host, false)
    }
}

/// What the whole trace tells of how a memory object is meant to be read.
#[derive(Default)]
pub(crate) struct MemoryUse {
    /// The launches that take it, each with the argument's number.
    pub launches: Vec<(usize, usize)>,
    pub row_pitch: Option<usize>,
    /// Each write from the host, with its command.
    pub uploads: Vec<(usize, Range<usize>)>,
}

impl MemoryUse {
    /// The last launch up to a command, or else the first after it.
    pub fn launch_near(&self, command: usize) -> Option<(usize, usize)> {
        let last =
            self.launches[self.launches.partition_point(|&(at, _)| at <= command).saturating_sub(1)..].first()?;
        self.launches.get(self.launches.partition_point(|&(at, _)| at < last.0)).copied()
    }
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
    /// The command that first builds each program, by process.
    pub(crate) builds: FxHashMap<(usize, ProgramId), usize>,
    /// The commands that make or free memory objects.
    lifetimes: Vec<usize>,
    /// By process and memory object.
    pub(crate) uses: FxHashMap<(usize, MemoryId), MemoryUse>,
    known: FxHashMap<Identity, usize>,
    /// The findings that are suppressed.
    hidden: FxHashSet<Identity>,
}

type Hides<'a> = &'a dyn Fn(&Finding) -> bool;

impl Timeline {
    pub(crate) fn read(trace: &Trace, mut differences: Vec<Difference>, hides: Hides) -> Result<Self> {
        differences.sort_by_key(|difference| difference.command);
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
        self.rows.push(Row {
            command,
            what: What::Command { call: step.call.clone(), is_launch, has_failed },
            text: if is_launch { failure } else { wavegrind_replay::summary(&step.command) + &failure },
            launch: step.launch().cloned().map(Box::new),
            pattern: pattern(&step),
        });
        self.launches.extend((is_launch && !has_failed).then_some(command));
        let process = trace.process_of(command)?;
        if let Some(launch) = step.launch().filter(|_| !has_failed) {
            self.launches_by_program.entry((process, launch.program)).or_default().push(command);
        }
        match step.command {
            Command::Build { program, .. } => _ = self.builds.entry((process, program)).or_insert(command),
            Command::Allocate(_) | Command::View(_) | Command::Free(_) => self.lifetimes.push(command),
            _ => {}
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

    /// A row that is like no other, and so is never folded.
    fn add_remark(&mut self, command: usize, what: What, text: String) {
        self.rows.push(Row { command, what, text, launch: None, pattern: self.rows.len() as u64 });
    }

    fn add_differences(&mut self, command: usize) {
        let from = |command| self.differences.partition_point(|difference| difference.command < command);
        for index in from(command)..from(command + 1) {
            let Difference { verdict, message, is_fault, .. } = &self.differences[index];
            let text = format!("{verdict}: {}", message.lines().next().unwrap_or_default());
            self.add_remark(command, What::Difference { index, is_fault: *is_fault }, text);
        }
    }

    fn note_uses(&mut self, process: usize, command: usize, step: &Step) {
        match step.work() {
            Some(Work::Launch(launch)) if step.status == 0 => {
                for (number, argument) in launch.arguments.iter().enumerate() {
                    if let Argument::Memory { memory, .. } = argument {
                        self.uses.entry((process, *memory)).or_default().launches.push((command, number));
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
        self.add_remark(command, What::Finding { index, severity: finding.severity }, text);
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

    /// The memory objects that a command finds.
    pub(crate) fn objects_before(&self, trace: &Trace, command: usize) -> Result<Objects> {
        let mut objects = Objects::default();
        let earlier = trace.lineage(trace.process_of(command)?, 0..command);
        for change in earlier.filter(|earlier| self.lifetimes.binary_search(earlier).is_ok()) {
            objects.follow(&trace.step(change)?)?;
        }
        Ok(objects)
    }

    /// All rows, folded.
    pub fn outline(&self) -> Outline {
        Outline::new(self.rows.iter().map(|row| row.pattern).enumerate().collect())
    }

    pub fn finding(&self, index: usize) -> &Found {
        &self.findings[index]
    }

    pub fn finding_count(&self) -> usize {
        self.findings.len()
    }

    /// Whether a command's result is not the same in the other run.
    pub fn differs(&self, command: usize) -> bool {
        self.differences.binary_search_by_key(&command, |difference| difference.command).is_ok()
    }

    pub(crate) fn suppressed(&self) -> usize {
        self.hidden.len()
    }

    /// The row of a command, or the last row.
    pub fn row_of(&self, command: usize) -> usize {
        let first = self.rows.partition_point(|row| row.command < command);
        (first..self.rows.len()).find(|&row| self.rows[row].is_command()).unwrap_or(self.rows.len().saturating_sub(1))
    }
}
