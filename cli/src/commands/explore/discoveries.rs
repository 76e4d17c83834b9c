//! Adds what other schedules show to a run's report, each with the command that reproduces it.

use crate::conclude::Reporter;
use crate::kernel_files::{for_each_location, search_folders};
use crate::options::Emulation;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use wavegrind_diff::explore::Discovery;
use wavegrind_report::{Entry, EntryIdentity, Report, SourceFinder, source_folders};
use wavegrind_schedule::Schedule;
use wavegrind_session::SOURCE_NAME;

pub struct Discoveries<'a> {
    reporter: &'a Reporter,
    report: &'a mut Report,
    /// What the first run had.
    known: HashSet<EntryIdentity>,
    /// Where each of the others is in the report, by its fingerprints too.
    places: HashMap<(EntryIdentity, Vec<String>), usize>,
    /// The command line that reproduces a schedule: what comes before that option, and after it.
    command: &'static str,
    arguments: String,
    /// The program or the trace.
    subject: PathBuf,
    /// The folders in which kernels' files may lie. They are looked for when first needed.
    roots: OnceCell<Vec<PathBuf>>,
    sources: SourceFinder,
}

impl<'a> Discoveries<'a> {
    pub fn for_trace(path: &Path, emulation: &Emulation, reporter: &'a Reporter, report: &'a mut Report) -> Self {
        Self::new("replay", options(emulation).into_iter().chain([path.into()]), path, reporter, report)
    }

    pub fn for_program(
        program: &[OsString],
        emulation: &Emulation,
        reporter: &'a Reporter,
        report: &'a mut Report,
    ) -> Self {
        let arguments = options(emulation).into_iter().chain(["--".into()]).chain(program.iter().cloned());
        Self::new("run", arguments, program[0].as_ref(), reporter, report)
    }

    fn new(
        command: &'static str,
        arguments: impl Iterator<Item = OsString>,
        subject: &Path,
        reporter: &'a Reporter,
        report: &'a mut Report,
    ) -> Self {
        Self {
            reporter,
            known: report.entries.iter().map(Entry::identity).collect(),
            report,
            places: HashMap::new(),
            command,
            arguments: Vec::from_iter(arguments.map(|word| quoted(&word))).join(" "),
            subject: subject.into(),
            roots: OnceCell::new(),
            sources: SourceFinder::default(),
        }
    }

    pub fn add(&mut self, Discovery { mut finding, schedule, source }: Discovery) {
        let roots =
            self.roots.get_or_init(|| [search_folders(Some(&self.subject)), source_folders(&self.subject)].concat());
        for_each_location(&mut finding.locations, |at| {
            let Some(source) = source.as_ref().filter(|_| at.file == SOURCE_NAME) else { return };
            match self.sources.find(roots, source, at.line) {
                Some(found) => (at.file, at.line) = found,
                None => self.reporter.save_source(source, at),
            }
        });
        self.add_entry(Entry::new(finding, Vec::new()), schedule);
    }

    /// Whether neither the first run nor another schedule has had it.
    pub fn is_new(&self, entry: &Entry) -> bool {
        let key = entry.identity();
        !self.known.contains(&key) && !self.places.contains_key(&(key, entry.fingerprints.clone()))
    }

    pub fn add_entry(&mut self, mut entry: Entry, schedule: Schedule) {
        let key = (entry.identity(), entry.fingerprints.clone());
        if let Some(&place) = self.places.get(&key) {
            let count = &mut self.report.entries[place].finding.count;
            *count = count.saturating_add(entry.finding.count);
        } else if !self.known.contains(&key.0) {
            let Self { command, arguments, .. } = self;
            entry.finding.notes.push(format!("to reproduce it: wavegrind {command} --schedule {schedule} {arguments}"));
            self.reporter.show(&entry);
            self.places.insert(key, self.report.entries.len());
            self.report.entries.push(entry);
        }
    }
}

/// Those of the command line's options that decide what a schedule gives.
fn options(emulation: &Emulation) -> Vec<OsString> {
    let options = [
        ("--device", emulation.device.as_ref().map(|names| names.join(","))),
        ("--quirk", emulation.quirk.as_ref().map(|names| names.join(","))),
        ("--lockstep", emulation.lockstep.map(|lanes| lanes.to_string())),
        ("--loop-budget", emulation.loop_budget.map(|iterations| iterations.to_string())),
    ];
    let with_values = options.into_iter().filter_map(|(name, value)| Some([name.into(), value?.into()])).flatten();
    with_values.chain(emulation.strict.then(|| "--strict".into())).collect()
}

/// As a shell needs it.
fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
