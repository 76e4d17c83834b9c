//! Gathers what the processes of a run record, and puts it in the user's terms.

use crate::conclude::{Reporter, scope_of};
use crate::unchecked;
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use wavegrind_findings::{Finding, Location};
use wavegrind_report::{Entry, EntryIdentity, Report, Source, SourceFinder, Symboliser, call_sites, short_path};
use wavegrind_session::{Config, Counter, Folder, Recorded, Related, SOURCE_NAME};
use wavegrind_trace::Placed;

pub struct Collector {
    pub folder: Folder,
    config: Config,
    symboliser: Symboliser,
    sources: SourceFinder,
    /// The source of the latest finding that had one, by its name. A program's findings come together.
    latest_source: Option<(String, Source)>,
    /// What stands only if it has not been withdrawn when the run ends.
    provisional: Vec<Recorded>,
    gathered: Vec<Gathered>,
    shown: HashSet<EntryIdentity>,
}

struct Gathered {
    /// `None` for a finding of the tool's own.
    recorded: Option<Recorded>,
    entry: Entry,
}

impl Collector {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            folder: Folder::create(config).context("cannot make a temporary folder")?,
            config: config.clone(),
            symboliser: Symboliser::default(),
            sources: SourceFinder::default(),
            latest_source: None,
            provisional: Vec::new(),
            gathered: Vec::new(),
            shown: HashSet::new(),
        })
    }

    /// Shows the findings that are new since the last call.
    pub fn poll(&mut self, reporter: &Reporter) -> Result<()> {
        for recorded in self.folder.read_new().context("cannot read the run's findings")? {
            if recorded.is_provisional { self.provisional.push(recorded) } else { self.gather(recorded, reporter) }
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
        let entry = self.entry(&recorded);
        self.keep(Gathered { recorded: Some(recorded), entry }, reporter);
    }

    fn keep(&mut self, gathered: Gathered, reporter: &Reporter) {
        let identity = gathered.entry.identity();
        if !self.shown.contains(&identity) && reporter.show(&gathered.entry) {
            self.shown.insert(identity);
        }
        self.gathered.push(gathered);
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
            }
        };
        self.gathered.iter().map(placed).collect()
    }

    fn entry(&mut self, recorded: &Recorded) -> Entry {
        let mut finding = recorded.finding.clone();
        let host = self.symboliser.symbolise(&std::mem::take(&mut finding.host_stack));
        if let Some(Related { label, frames }) = &recorded.related {
            let place = self.symboliser.symbolise(frames).into_iter().find_map(|line| line.location);
            finding.notes.splice(..0, place.map(|at| format!("{label} at {}:{}", at.file, at.line)));
        }

        // Kernels lie where the program runs, beside its source, or beside the program.
        let directory = Path::new(&recorded.directory);
        let host_sources = host.iter().filter_map(|line| Some(&line.location.as_ref()?.file));
        let beside = host_sources.chain(host.iter().map(|line| &line.module));
        let beside = beside.filter_map(|file| Some(std::path::absolute(file).ok()?.parent()?.to_owned()));
        let mut roots: Vec<PathBuf> = [directory.into()].into_iter().chain(beside).collect();
        roots.dedup();

        if let Some(name) = &recorded.source
            && self.latest_source.as_ref().is_none_or(|(latest, _)| latest != name)
        {
            self.latest_source = self.folder.source(name).ok().map(|text| (name.clone(), Source::new(&text)));
        }
        let mut source = self.latest_source.as_mut().filter(|_| recorded.source.is_some()).map(|(_, source)| source);
        let mut place = |at: &mut Location| {
            if at.file == SOURCE_NAME {
                if let Some(found) = source.as_mut().and_then(|source| self.sources.find_in(&roots, source, at.line)) {
                    (at.file, at.line) = found;
                }
            } else if directory.join(&at.file).is_file() {
                at.file = short_path(&directory.join(&at.file));
            }
        };
        for at in &mut finding.locations {
            place(at);
            at.chain.iter_mut().for_each(&mut place);
        }
        let entry = Entry::new(finding, host);
        if entry.place().is_some() {
            entry
        } else {
            Entry { call_sites: call_sites(&recorded.finding.host_stack), ..entry }
        }
    }
}
