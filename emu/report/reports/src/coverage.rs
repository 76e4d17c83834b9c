//! Which kernels and lines have run, and which programs did not build.

mod gather;
pub mod lcov;

pub use gather::Gatherer;
pub use wavegrind_session::coverage::{FailedBuild, KernelId};

use std::collections::{BTreeMap, BTreeSet};
use wavegrind_findings::text::{abridged, counted, demangle, is_library_kernel};

/// How many names, files and ranges of lines a summary lists.
const LISTED: usize = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// Each with whether it was launched.
    pub kernels: BTreeMap<KernelId, bool>,
    pub failed_builds: BTreeSet<FailedBuild>,
    /// By path or, if it is generated, by name.
    pub files: BTreeMap<String, File>,
    /// Whether a run that built kernels did not follow their lines.
    pub lacks_lines: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    /// Each with whether a statement on it has run.
    pub lines: BTreeMap<u32, bool>,
    /// Each with its line, and whether it has run.
    pub functions: BTreeMap<String, (u32, bool)>,
    /// That of a generated source, which no file holds.
    pub text: Option<String>,
}

impl File {
    pub fn add_line(&mut self, line: u32, has_run: bool) {
        *self.lines.entry(line).or_default() |= has_run;
    }

    pub fn add_function(&mut self, name: String, line: u32, has_run: bool) {
        let known = self.functions.entry(name).or_insert((line, false));
        // Of several functions of one name in a file, the first that has run is kept, or else the first of all.
        if (!has_run, line) < (!known.1, known.0) {
            *known = (line, has_run);
        }
    }

    fn missed(&self) -> usize {
        self.lines.values().filter(|&&has_run| !has_run).count()
    }

    /// Such as `12-14`. Lines with no statement do not end a range.
    fn missed_ranges(&self) -> Vec<String> {
        let lines = Vec::from_iter(&self.lines);
        let runs = lines.chunk_by(|one, next| one.1 == next.1).filter(|run| !run[0].1);
        let range = |run: &[(&u32, &bool)]| match run {
            [(first, _), .., (last, _)] => format!("{first}-{last}"),
            _ => run[0].0.to_string(),
        };
        runs.map(range).collect()
    }
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.kernels.is_empty() && self.failed_builds.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        for (kernel, is_launched) in other.kernels {
            *self.kernels.entry(kernel).or_default() |= is_launched;
        }
        self.failed_builds.extend(other.failed_builds);
        self.lacks_lines |= other.lacks_lines;
        for (path, File { lines, functions, text }) in other.files {
            let file = self.files.entry(path).or_default();
            lines.into_iter().for_each(|(line, has_run)| file.add_line(line, has_run));
            functions.into_iter().for_each(|(name, (line, has_run))| file.add_function(name, line, has_run));
            file.text = file.text.take().or(text);
        }
    }

    /// Sentences on what was not reached. With no lines, there are none if all was.
    pub fn summary(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.failed_builds.is_empty() {
            let programs = counted(self.failed_builds.len() as u64, "program");
            let errors = BTreeSet::from_iter(self.failed_builds.iter().map(|failed| format!("\"{}\"", failed.error)));
            sentences.push(format!("{programs} failed to build: {}", abridged(errors, 3)));
        }
        let has_lines = !self.lacks_lines && !self.files.is_empty();
        let own = self.kernels.iter().filter(|(kernel, _)| !is_library_kernel(&kernel.name));
        let (launched, idle): (Vec<_>, Vec<_>) = own.partition(|(_, is_launched)| **is_launched);
        let all = counted((launched.len() + idle.len()) as u64, "kernel");
        let ran = format!("{} of {all} ran", launched.len());
        if !idle.is_empty() {
            let names = BTreeSet::from_iter(idle.iter().map(|(kernel, _)| demangle(&kernel.name)));
            sentences.push(format!("{ran}; built and never launched: {}", abridged(names, LISTED)));
        } else if has_lines {
            sentences.push(ran);
        }
        if has_lines {
            sentences.extend(self.summary_of_lines());
        }
        sentences
    }

    /// The user's own files come first, and then those that miss most.
    fn summary_of_lines(&self) -> Vec<String> {
        let all: usize = self.files.values().map(|file| file.lines.len()).sum();
        let ran = all - self.files.values().map(File::missed).sum::<usize>();
        let share = 100 * ran / all.max(1);
        let mut sentences = vec![format!("{ran} of {} ran ({share}%)", counted(all as u64, "kernel line"))];
        let mut gaps = Vec::from_iter(self.files.iter().filter(|(_, file)| file.missed() > 0));
        gaps.sort_by_cached_key(|(_, file)| (file.text.is_some(), std::cmp::Reverse(file.missed())));
        let describe = |(path, file): &(&String, &File)| {
            format!("lines that never ran in {path}: {}", abridged(file.missed_ranges(), LISTED))
        };
        sentences.extend(gaps.iter().take(LISTED).map(describe));
        if gaps.len() > LISTED {
            sentences.push(format!("others never ran in {}", counted((gaps.len() - LISTED) as u64, "more file")));
        }
        sentences
    }
}
