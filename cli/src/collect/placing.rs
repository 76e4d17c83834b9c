//! Puts what a process has recorded in the user's terms: files and lines, in place of strings and addresses.

use crate::conclude::Reporter;
use crate::kernel_files::{folder_of, for_each_location};
use std::path::{Path, PathBuf};
use wavegrind_findings::{HostFrame, HostLine};
use wavegrind_report::coverage::Gatherer;
use wavegrind_report::{Coverage, Entry, Source, SourceFinder, Symboliser, call_sites, short_path};
use wavegrind_session::{Covered, Folder, Recorded, Related, SOURCE_NAME};

#[derive(Default)]
pub struct Placer {
    symboliser: Symboliser,
    sources: SourceFinder,
    /// The source of the latest finding that had one. A program's findings come together.
    latest: Option<LatestSource>,
    coverage: Gatherer,
}

struct LatestSource {
    name: String,
    text: String,
    source: Source,
}

/// Kernels lie where the program runs, beside its source, or beside the program or the library that calls us.
fn roots(directory: &str, host: &[HostLine], stack: &[HostFrame]) -> Vec<PathBuf> {
    let host_sources = host.iter().filter_map(|line| Some(&line.location.as_ref()?.file));
    let binding = stack.first().filter(|_| stack.iter().any(|frame| frame.python.is_some()));
    let beside = host_sources.chain(host.iter().map(|line| &line.module)).chain(binding.map(|frame| &frame.module));
    let mut roots = vec![PathBuf::from(directory)];
    for folder in beside.filter_map(|file| folder_of(file.as_ref())) {
        if !roots.contains(&folder) {
            roots.push(folder);
        }
    }
    roots
}

impl Placer {
    pub fn entry(&mut self, recorded: &Recorded, folder: &Folder, reporter: &Reporter) -> Entry {
        let mut finding = recorded.finding.clone();
        let stack = std::mem::take(&mut finding.host_stack);
        let host = self.symboliser.symbolise(&stack);
        if let Some(Related { label, frames }) = &recorded.related {
            let place = self.symboliser.symbolise(frames).into_iter().find_map(|line| line.location);
            finding.notes.splice(..0, place.map(|at| format!("{label} at {}:{}", at.file, at.line)));
        }

        if let Some(name) = &recorded.source
            && self.latest.as_ref().is_none_or(|latest| latest.name != *name)
        {
            let latest = |text: String| LatestSource { name: name.clone(), source: Source::new(&text), text };
            self.latest = folder.source(name).ok().map(latest);
        }
        let roots = roots(&recorded.directory, &host, &stack);
        let mut latest = self.latest.as_mut().filter(|_| recorded.source.is_some());
        for_each_location(&mut finding.locations, |at| {
            let path = Path::new(&recorded.directory).join(&at.file);
            if at.file != SOURCE_NAME && path.is_file() {
                at.file = short_path(&path);
            } else if let Some(LatestSource { text, source, .. }) = &mut latest {
                match (at.file == SOURCE_NAME).then(|| self.sources.find_in(&roots, source, at.line)).flatten() {
                    Some(found) => (at.file, at.line) = found,
                    None => reporter.save_source(text, at),
                }
            }
        });
        let entry = Entry { tests: recorded.test.iter().cloned().collect(), ..Entry::new(finding, host) };
        if entry.place().is_some() { entry } else { Entry { call_sites: call_sites(&stack), ..entry } }
    }

    pub fn cover(&mut self, Covered { news, directory, host_stack }: Covered) {
        let host = self.symboliser.symbolise(&host_stack);
        self.coverage.add(news, &roots(&directory, &host, &host_stack), &mut self.sources);
    }

    pub fn coverage(&self) -> Coverage {
        self.coverage.coverage()
    }
}
