//! Gathers what the processes of a run record, and puts it in the user's terms.

use crate::conclude::Reporter;
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use wavegrind_findings::{Identity, Location};
use wavegrind_report::{Entry, Report, SourceFinder, Symboliser, short_path};
use wavegrind_session::{Config, Counter, Folder, Recorded, Related, SOURCE_NAME};
use wavegrind_trace::Placed;

pub struct Collector {
    pub folder: Folder,
    symboliser: Symboliser,
    sources: SourceFinder,
    gathered: Vec<(Recorded, Entry)>,
    shown: HashSet<(Identity, Option<(String, u32)>)>,
}

impl Collector {
    pub fn new(config: &Config) -> Result<Self> {
        let folder = Folder::create(config).context("cannot make a temporary folder")?;
        let (symboliser, sources) = Default::default();
        Ok(Self { folder, symboliser, sources, gathered: Vec::new(), shown: HashSet::new() })
    }

    /// Shows the findings that are new since the last call.
    pub fn poll(&mut self, reporter: &Reporter) -> Result<()> {
        for mut recorded in self.folder.read_new().context("cannot read the run's findings")? {
            let entry = self.entry(&mut recorded);
            if self.shown.insert(entry.identity()) {
                reporter.show(&entry);
            }
            self.gathered.push((recorded, entry));
        }
        Ok(())
    }

    /// All that has been polled, with its final counts.
    pub fn report(&self) -> Report {
        let counted = |(recorded, entry): &(Recorded, Entry)| {
            let mut entry = entry.clone();
            entry.finding.count = self.folder.occurrences(recorded);
            entry
        };
        Report {
            launches: self.folder.count(Counter::Launches),
            transfers: self.folder.count(Counter::Transfers),
            entries: self.gathered.iter().map(counted).collect(),
            ..Report::default()
        }
    }

    /// The same, for a trace to keep.
    pub fn placed(&self) -> Vec<Placed> {
        let placed = |(recorded, entry): &(Recorded, Entry)| Placed {
            raw: recorded.finding.clone(),
            locations: entry.finding.locations.clone(),
            host: entry.host.clone(),
        };
        self.gathered.iter().map(placed).collect()
    }

    fn entry(&mut self, recorded: &mut Recorded) -> Entry {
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

        let source = recorded.source.take();
        let mut place = |at: &mut Location| {
            if at.file == SOURCE_NAME {
                if let Some(found) = source.as_ref().and_then(|source| self.sources.find(&roots, source, at.line)) {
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
        Entry { finding, host }
    }
}
