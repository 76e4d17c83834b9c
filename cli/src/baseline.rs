//! Writes suppressions for all of a run's findings, and keeps what the team has written beside the rules that stay.

mod comments;

use crate::extent::Extent;
use crate::suppressions::{Rule, Suppressions};
use crate::terminal;
use anyhow::{Context, Result};
use comments::{Comments, Gap};
use std::collections::{BTreeMap, HashSet};
use wavegrind_files::Output;
use wavegrind_files::document::{MAX_TEXT_BYTES, VERSION, read_file};
use wavegrind_findings::text::printable;
use wavegrind_report::{Entry, Report};

/// A new rule's comment quotes this much of a statement or a message.
const QUOTED_CHARACTERS: usize = 100;

/// A finding with the fingerprint of one of its faults.
type Fault<'a> = (&'a Entry, String);

pub struct Baseline {
    output: Output,
}

impl Baseline {
    pub fn new(output: Output) -> Result<Self> {
        let baseline = Self { output };
        baseline.old()?;
        Ok(baseline)
    }

    /// The file that will be replaced, if it has rules. One with a typing error still has their reasons.
    fn old(&self) -> Result<Option<Suppressions>> {
        let path = self.output.name();
        let text =
            if self.output.is_stream() { Vec::new() } else { read_file(path, MAX_TEXT_BYTES).unwrap_or_default() };
        match Suppressions::read(path) {
            _ if text.is_empty() => Ok(None),
            Err(_)
                if !["[[suppress]]", "suppress ="].iter().any(|mark| String::from_utf8_lossy(&text).contains(mark)) =>
            {
                Ok(None)
            }
            read => read.map(Some).context("the old baseline's reasons and comments would be lost"),
        }
    }

    /// `read` has the suppressions that the run has obeyed.
    pub fn write(&self, report: &Report, read: &Suppressions, extent: Extent) -> Result<()> {
        if extent == Extent::Void && self.output.exists() {
            terminal::say(format!("{} is left as it was, since nothing was checked", self.output.name().display()));
            return Ok(());
        }
        let mut faults = Vec::from_iter(report.findings().filter(|entry| !entry.is_allowed()).flat_map(faults_of));
        let old = self.old()?;
        // A run that failed may have stopped short of a rule's finding.
        let may_be_needed = |rule: &Rule| extent != Extent::Whole || !rule.was_looked_for(report);
        let mut text = renew(old.as_ref().unwrap_or(read), &mut faults, may_be_needed, true)?;
        if old.is_some() {
            text += &renew(read, &mut faults, |_| false, false)?;
        }
        let mut written = HashSet::new();
        for fault in faults.iter().filter(|(_, fingerprint)| written.insert(fingerprint)) {
            text += &format!("\n# {}\n{}\n", comment(fault.0), table(&rule_for(fault))?);
        }
        self.output.write(text)
    }
}

fn faults_of(entry: &Entry) -> impl Iterator<Item = Fault<'_>> {
    let stand_in = entry.fingerprints.is_empty().then(|| entry.text_fingerprint());
    entry.fingerprints.iter().cloned().chain(stand_in).map(move |fingerprint| (entry, fingerprint))
}

/// The text of the rules that it `keeps` or that match some of `faults`, which loses those. A file that `leads` keeps its
/// other comments too.
fn renew(file: &Suppressions, faults: &mut Vec<Fault>, keeps: impl Fn(&Rule) -> bool, leads: bool) -> Result<String> {
    let mut matched = BTreeMap::<usize, Vec<Fault>>::new();
    faults.retain(|fault @ (entry, fingerprint)| {
        let rules = HashSet::<usize>::from_iter(file.for_whole(entry).chain(file.for_fault(entry, fingerprint)));
        rules.iter().for_each(|&number| matched.entry(number).or_default().push(fault.clone()));
        rules.is_empty()
    });

    let Comments { mut head, gaps } = Comments::around(&file.text, file.rules.iter().map(|(_, bytes)| bytes.clone()));
    head.place_version(&format!("version = {VERSION}"));
    let mut text = if leads { head.free.join("\n") + "\n" } else { String::new() };
    let mut above = head.above_next;
    let mut touches_kept_rule = false;
    for (number, ((rule, bytes), gap)) in file.rules.iter().zip(gaps).enumerate() {
        let Gap { after_previous, free, above_next, is_tight } = gap;
        let own = &file.text[bytes.clone()];
        let tables = match matched.get(&number) {
            // A path of one machine means nothing on the next.
            Some(faults) if rule.file.as_ref().is_some_and(|file| file.starts_with('/')) => {
                let by_fingerprint = BTreeMap::from_iter(faults.iter().map(|fault| (&fault.1, rule_for(fault))));
                let with_reason = |new| table(&Rule { reason: rule.reason.clone(), ..new });
                by_fingerprint.into_values().map(with_reason).collect::<Result<_>>()?
            }
            None if !keeps(rule) => Vec::new(),
            _ if own.starts_with('{') => vec![table(rule)?],
            _ => vec![own.replace("\r\n", "\n")],
        };
        if tables.is_empty() && touches_kept_rule {
            text += &above;
        }
        touches_kept_rule = is_tight && !tables.is_empty();
        text.extend(tables.iter().map(|table| format!("\n{above}{table}{after_previous}\n")));
        if leads && !free.is_empty() {
            text += &format!("\n{}\n", free.join("\n"));
        }
        above = above_next;
    }
    Ok(text)
}

fn rule_for((entry, fingerprint): &Fault) -> Rule {
    let finding = &entry.finding;
    Rule {
        kind: Some(finding.kind),
        kernel: finding.kernel.clone(),
        call: finding.call.clone().filter(|_| finding.kernel.is_none()),
        fingerprint: Some(fingerprint.clone()),
        ..Rule::default()
    }
}

fn table(rule: &Rule) -> Result<String> {
    Ok(format!("[[suppress]]\n{}", toml::to_string(rule)?.trim_end()))
}

/// Tells the file's readers which finding a fingerprint stands for.
fn comment(entry: &Entry) -> String {
    let statement = entry.finding.locations.first().map(|at| at.statement()).filter(|text| !text.is_empty());
    let words = match &statement {
        Some(statement) => Vec::from_iter(statement.split_whitespace()),
        None => entry.finding.message.split_whitespace().map(without_folders).collect(),
    };
    printable(&String::from_iter(words.join(" ").chars().take(QUOTED_CHARACTERS)))
}

/// Of a word that is an absolute path, perhaps in quotes, the file's name.
fn without_folders(word: &str) -> &str {
    let is_absolute = word.trim_start_matches(['`', '\'', '"', '(']).starts_with('/');
    word.rsplit('/').next().filter(|name| is_absolute && !name.is_empty()).unwrap_or(word)
}
