//! What a replay has come to so far.

use crate::conclude::Reporter;
use crate::kernel_files::{folder_of, for_each_location, search_folders};
use crate::recorded_findings::RecordedFindings;
use crate::{terminal, unchecked};
use anyhow::Result;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavegrind_command::{Command, ProgramId, Recipe, Work};
use wavegrind_findings::text::counted;
use wavegrind_findings::{Checks, Finding, Identity, Kind, Location, Severity};
use wavegrind_replay::{Difference, Mismatch, Replayed};
use wavegrind_report::coverage::Gatherer;
use wavegrind_report::{Entry, Report, SourceFinder};
use wavegrind_session::{Config, SOURCE_NAME};
use wavegrind_trace::Trace;

/// After this many, differing commands are only counted.
const MISMATCHES_SHOWN: usize = 20;

pub struct Tally<'a> {
    reporter: &'a Reporter,
    /// The kinds of recorded finding to repeat.
    checks: Checks,
    trace: &'a Trace,
    recorded: RecordedFindings,
    /// Each finding's place in the report, by its identity and cause.
    seen: HashMap<(Identity, String), usize>,
    shown: HashSet<Identity>,
    /// The call that has last launched each kernel, and the program.
    launched: HashMap<String, (String, Option<Arc<Recipe>>)>,
    /// By process.
    recipes: HashMap<(usize, ProgramId), Arc<Recipe>>,
    /// Those that are not the recorded ones.
    edited: Vec<Arc<Recipe>>,
    coverage: Gatherer,
    /// Where the files of the kernels may lie: here, and beside the trace.
    roots: Vec<PathBuf>,
    sources: SourceFinder,
    pub report: Report,
    pub differing: usize,
}

impl<'a> Tally<'a> {
    pub fn new(trace: &'a Trace, path: &Path, reporter: &'a Reporter, checks: Checks) -> Self {
        Self {
            reporter,
            checks,
            trace,
            recorded: RecordedFindings::of(trace),
            seen: HashMap::new(),
            shown: HashSet::new(),
            launched: HashMap::new(),
            recipes: HashMap::new(),
            edited: Vec::new(),
            coverage: Gatherer::default(),
            roots: search_folders(Some(path)),
            sources: SourceFinder::default(),
            report: Report::default(),
            differing: 0,
        }
    }

    pub fn note_edits<'p>(
        &mut self,
        recipes: impl Iterator<Item = Arc<Recipe>>,
        files: impl Iterator<Item = &'p Path>,
    ) {
        self.edited.extend(recipes);
        self.roots.splice(..0, files.filter_map(folder_of));
    }

    pub fn into_report(self) -> Report {
        Report { coverage: self.coverage.coverage(), ..self.report }
    }

    /// For a finding that a replay cannot make again.
    pub fn repeat(&mut self, finding: Finding) {
        if self.checks.has(finding.kind) {
            self.add(finding);
        }
    }

    /// Adds what escaped the recorded run, and so this one. `filter` is the replay's own, if it has one.
    pub fn add_unchecked(&mut self, trace: &Trace, filter: Option<Vec<String>>) -> Result<()> {
        let recorded =
            trace.ending().findings.iter().map(|placed| &placed.raw).filter(|raw| raw.kind == Kind::Unchecked);
        let mut findings = Vec::from_iter(recorded.cloned());
        if let Some(kernels) = filter {
            let config = Config { kernels, ..Config::default() };
            let matched = HashSet::<usize>::from_iter(self.launched.keys().flat_map(|name| config.patterns_for(name)));
            findings.retain(|finding| !unchecked::is_about_the_filter(finding));
            findings.extend(unchecked::idle_patterns(&config.kernels, |pattern| matched.contains(&pattern)));
        }
        findings.into_iter().for_each(|finding| self.repeat(finding));
        if trace.is_empty() {
            self.add(unchecked::empty_trace());
        }
        for (call, count) in wavegrind_diff::unrecorded_calls(trace)? {
            self.add(unchecked::unrecorded(&call, count));
        }
        Ok(())
    }

    fn add(&mut self, finding: Finding) {
        let identity = finding.identity();
        match self.seen.entry((identity.clone(), finding.distinction())) {
            Occupied(place) => {
                let count = &mut self.report.entries[*place.get()].finding.count;
                *count = count.saturating_add(finding.count);
            }
            Vacant(place) => {
                place.insert(self.report.entries.len());
                let places = finding.locations.clone();
                let mut entry = self.recorded.entry(finding);
                let launch = entry.finding.kernel.as_ref().and_then(|kernel| self.launched.get(kernel));
                if let Some((_, Some(recipe))) = launch {
                    if self.edited.iter().any(|edited| Arc::ptr_eq(edited, recipe)) {
                        // The files that the recorded run found no longer hold these lines.
                        entry.finding.locations = places;
                        for_each_unnamed_place(&mut entry, recipe, |source, at| {
                            if let Some(found) = self.sources.find(&self.roots, source, at.line) {
                                (at.file, at.line) = found;
                            }
                        });
                    }
                    for_each_unnamed_place(&mut entry, recipe, |source, at| self.reporter.save_source(source, at));
                }
                if !self.shown.contains(&identity) && self.reporter.show(&entry) {
                    self.shown.insert(identity);
                }
                self.report.entries.push(entry);
            }
        }
    }

    pub fn follow(&mut self, Replayed { index, step, outcome, mismatches, coverage }: Replayed) -> Result<()> {
        coverage.into_iter().for_each(|news| self.coverage.add(news, &self.roots, &mut self.sources));
        let process = self.trace.process_of(index)?;
        match &step.command {
            Command::Build { program, recipe, .. } => _ = self.recipes.insert((process, *program), recipe.clone()),
            Command::Unload(program) => _ = self.recipes.remove(&(process, *program)),
            _ => {}
        }
        match step.work() {
            Some(Work::Launch(launch)) => {
                self.report.launches += 1;
                let recipe = self.recipes.get(&(process, launch.program)).cloned();
                self.launched.insert(launch.kernel.to_string(), (step.call.clone(), recipe));
            }
            Some(Work::Unmap(_) | Work::Migrate { .. } | Work::Discard { .. }) | None => {}
            Some(_) => self.report.transfers += 1,
        }
        let with_call = |finding| Finding { call: Some(step.call.clone()), ..finding };
        // The trace does not say which other cards were asked about.
        let is_warning = |finding: &Finding| finding.kind == Kind::Portability && finding.severity != Severity::Note;
        let is_judged_anew = |recorded: &Finding| match step.command {
            // A build is judged against its own card's driver whatever was asked.
            Command::Build { .. } => outcome.findings.iter().any(|new| new.message == recorded.message),
            _ => outcome.findings.iter().any(is_warning),
        };
        let recorded = step.findings.iter().filter(|finding| is_warning(finding) && !is_judged_anew(finding));
        recorded.for_each(|finding| self.repeat(with_call(finding.clone())));
        for finding in outcome.findings {
            // A later command may be what shows a launch to be at fault.
            let launch = finding.kernel.as_ref().and_then(|kernel| self.launched.get(kernel));
            self.add(Finding { call: Some(launch.map_or(&step.call, |(call, _)| call).clone()), ..finding });
        }
        self.differing += usize::from(!mismatches.is_empty());
        for mismatch in &mismatches {
            let message = format!("command {index} ({}) {}", step.call, describe(mismatch));
            match mismatch {
                Mismatch::Failed(_) if self.report.failures.len() < MISMATCHES_SHOWN => {
                    self.report.failures.push(message)
                }
                _ if self.differing <= MISMATCHES_SHOWN => terminal::say(message),
                _ => {}
            }
        }
        terminal::print_from_kernel(&outcome.printed)
    }
}

/// Visits the places that have no file yet, with each source that they may lie in.
fn for_each_unnamed_place(entry: &mut Entry, recipe: &Recipe, mut visit: impl FnMut(&str, &mut Location)) {
    for_each_location(&mut entry.finding.locations, |at| {
        for text in recipe.sources.iter().filter_map(wavegrind_machine::readable_text) {
            if at.file == SOURCE_NAME {
                visit(&String::from_utf8_lossy(text), at);
            }
        }
    });
}

pub fn describe(mismatch: &Mismatch) -> String {
    let differs = |difference: &Difference, start: usize, what: &str| {
        let bytes = counted(difference.offsets().count() as u64, "byte");
        let first = start + difference.offsets().next().unwrap_or(0);
        format!("differs from the recording in {bytes} of {what}, first at byte {first}")
    };
    match mismatch {
        Mismatch::Failed(cause) => format!("fails, which it did not when recorded: {cause}"),
        Mismatch::Memory { memory, offset, difference } => {
            differs(difference, *offset, &format!("buffer {}", memory.0))
        }
        Mismatch::Unwritten { memory, offset } => {
            format!("leaves byte {offset} of buffer {} undefined, which it did not when recorded", memory.0)
        }
        Mismatch::Host(difference) => differs(difference, 0, "what the host reads"),
        Mismatch::Printed(difference) => differs(difference, 0, "what the kernel prints"),
    }
}
