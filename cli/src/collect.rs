//! Gathers what the processes of a run record, and puts it in the user's terms.

mod placing;
mod tests_of_runner;

use crate::conclude::{Reporter, scope_of};
use crate::unchecked;
use anyhow::{Context, Result};
use placing::Placer;
use std::collections::HashSet;
use tests_of_runner::Tests;
use wavegrind_findings::Finding;
use wavegrind_report::{Entry, EntryIdentity, Report};
use wavegrind_session::{Config, Counter, Folder, Message, PYTEST_VARIABLE, Recorded};
use wavegrind_trace::Placed;

pub struct Collector {
    pub folder: Folder,
    config: Config,
    placer: Placer,
    /// What stands only if it has not been withdrawn when the run ends.
    provisional: Vec<Recorded>,
    gathered: Vec<Gathered>,
    shown: HashSet<EntryIdentity>,
    /// Once a test runner has announced itself.
    tests: Option<Tests>,
}

struct Gathered {
    /// `None` for a finding of the tool's own.
    recorded: Option<Recorded>,
    entry: Entry,
}

impl Collector {
    pub fn new(config: &Config, reporter: &Reporter) -> Result<Self> {
        let outer_test = std::env::var_os(PYTEST_VARIABLE).map(|test| test.to_string_lossy().into());
        let config = Config { follows_lines: reporter.wants_lines(), outer_test, ..config.clone() };
        Ok(Self {
            folder: Folder::create(&config).context("cannot make a temporary folder")?,
            config,
            placer: Placer::default(),
            provisional: Vec::new(),
            gathered: Vec::new(),
            shown: HashSet::new(),
            tests: None,
        })
    }

    /// Shows the findings that are new since the last call.
    pub fn poll(&mut self, reporter: &Reporter) -> Result<()> {
        for message in self.folder.read_new().context("cannot read the run's findings")? {
            match message {
                Message::Finding(recorded) if recorded.is_provisional => self.provisional.push(*recorded),
                Message::Finding(recorded) => self.gather(*recorded, reporter),
                Message::Coverage(covered) => self.placer.cover(covered),
            }
        }
        Ok(())
    }

    /// For a run that has ended by itself: adds what escaped its checks. `seen` is what the caller saw escape.
    pub fn add_unchecked(&mut self, mut seen: Vec<Finding>, reporter: &Reporter) {
        for recorded in std::mem::take(&mut self.provisional) {
            if self.folder.occurrences(&recorded) > 0 {
                self.gather(recorded, reporter);
            }
        }
        let ended = self.folder.count(Counter::LaunchesEnded);
        let never_ran = self.folder.count(Counter::LaunchesEnqueued).saturating_sub(ended);
        seen.extend((never_ran > 0).then(|| unchecked::launches_never_ran(never_ran)));
        seen.extend(unchecked::idle_patterns(&self.config.kernels, |pattern| self.folder.has_matched(pattern)));
        seen.retain(|finding| self.config.wants(finding));
        for finding in seen {
            self.keep(Gathered { recorded: None, entry: Entry::new(finding, Vec::new()) }, reporter);
        }
    }

    fn gather(&mut self, recorded: Recorded, reporter: &Reporter) {
        let entry = self.placer.entry(&recorded, &self.folder, reporter);
        self.keep(Gathered { recorded: Some(recorded), entry }, reporter);
    }

    fn keep(&mut self, mut gathered: Gathered, reporter: &Reporter) {
        // A runner shows a finding with its test, and has the terminal meanwhile.
        match &mut self.tests {
            Some(tests) => tests.add(self.gathered.len(), &mut gathered.entry),
            None => show_once(&mut self.shown, &gathered.entry, reporter),
        }
        self.gathered.push(gathered);
    }

    /// For a run that has ended: shows what no test has shown.
    pub fn show_rest(&mut self, reporter: &Reporter) {
        self.gathered.iter().for_each(|gathered| show_once(&mut self.shown, &gathered.entry, reporter));
    }

    fn count(&self, gathered: &Gathered) -> u64 {
        gathered.recorded.as_ref().map_or(gathered.entry.finding.count, |recorded| self.folder.occurrences(recorded))
    }

    /// All that has been polled, with its final counts.
    pub fn report(&self) -> Report {
        let counted = |gathered: &Gathered| {
            let mut entry = gathered.entry.clone();
            entry.finding.count = self.count(gathered);
            entry
        };
        Report {
            scope: scope_of(&self.config),
            launches: self.folder.count(Counter::Launches),
            transfers: self.folder.count(Counter::Transfers),
            entries: self.gathered.iter().map(counted).collect(),
            coverage: self.placer.coverage(),
            ..Report::default()
        }
    }

    /// The same, for a trace to keep.
    pub fn placed(&self, reporter: &Reporter) -> Vec<Placed> {
        let placed = |gathered: &Gathered| {
            let Gathered { recorded, entry } = gathered;
            let raw = recorded.as_ref().map_or(&entry.finding, |recorded| &recorded.finding);
            Placed {
                raw: Finding { count: self.count(gathered), ..raw.clone() },
                locations: entry.finding.locations.clone(),
                host: entry.host.clone(),
                fingerprints: entry.fingerprints.clone(),
                fails_run: reporter.fails(entry),
                test: entry.tests.first().cloned(),
                is_allowed_by_test: entry.is_allowed_by_test,
            }
        };
        self.gathered.iter().map(placed).collect()
    }
}

fn show_once(shown: &mut HashSet<EntryIdentity>, entry: &Entry, reporter: &Reporter) {
    let identity = entry.identity();
    if !shown.contains(&identity) && reporter.show(entry) {
        shown.insert(identity);
    }
}
