//! Findings that the user has chosen not to see.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use wavegrind_files::document::Document;
use wavegrind_findings::Kind;
use wavegrind_report::{Entry, Report, Scope, UnusedRule, is_generated, short_path};
use wavegrind_session::{SOURCE_NAME, matches_any};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppressionFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(default)]
    suppress: Vec<Rule>,
}

/// Matches the findings that agree with every key that it has.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: Option<Kind>,
    pub kernel: Option<String>,
    pub call: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub fingerprint: Option<String>,
    /// For the file's readers.
    pub reason: Option<String>,
}

impl Rule {
    fn is_unconditional(&self) -> bool {
        *self == Self { reason: self.reason.clone(), ..Self::default() }
    }

    /// Whether all its keys but the fingerprint agree.
    fn matches(&self, entry: &Entry) -> bool {
        let fits = |pattern: &Option<String>, name: Option<&String>| {
            pattern
                .as_ref()
                .is_none_or(|pattern| name.is_some_and(|name| matches_any(std::slice::from_ref(pattern), name)))
        };
        let finding = &entry.finding;
        let place = entry.place();
        let in_any_folder = || self.file.as_ref().map(|file| format!("*/{file}"));
        let file = place.map(|at| &at.file);
        // A source that has been saved is still the one that the rule was written for.
        let unsaved = file.filter(|file| is_generated(file.as_ref())).map(|_| SOURCE_NAME.to_owned());
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self.line.is_none_or(|line| place.is_some_and(|at| at.line == line))
            && fits(&self.kernel, finding.kernel.as_ref())
            && fits(&self.call, finding.call.as_ref())
            && (fits(&self.file, file) || fits(&in_any_folder(), file) || fits(&self.file, unsaved.as_ref()))
    }

    /// Whether a run has looked for all that it could match. If not, it may be needed although it matched nothing.
    pub fn was_looked_for(&self, report: &Report) -> bool {
        let Scope { checks_off, only_kernels, except_kernels, .. } = &report.scope;
        let is_kind_checked = self.kind.map_or(checks_off.is_empty(), |kind| !checks_off.contains(&kind));
        let fits = |patterns: &BTreeSet<String>, name: &str| {
            patterns.iter().any(|own| matches_any(std::slice::from_ref(own), name))
        };
        let is_kernel_checked = match &self.kernel {
            Some(_) if report.launches == 0 => false,
            Some(name) if !name.contains(['*', '?']) => {
                (only_kernels.is_empty() || fits(only_kernels, name)) && !fits(except_kernels, name)
            }
            None if self.call.is_some() => true,
            _ => only_kernels.is_empty() && except_kernels.is_empty(),
        };
        let has_done_anything = report.launches + report.transfers > 0 || report.findings().next().is_some();
        let has_escaped = report.entries.iter().any(|entry| entry.finding.kind == Kind::Unchecked);
        is_kind_checked && is_kernel_checked && has_done_anything && !has_escaped
    }

    /// Such as "data-race in blur at blur.cl:12".
    fn describe(&self) -> String {
        let kind = self.kind.map_or("any finding", Kind::name);
        let within = self.kernel.iter().chain(&self.call).map(|name| format!(" in {name}"));
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!(" at {file}:{line}"),
            (Some(file), None) => format!(" in {file}"),
            (None, Some(line)) => format!(" on line {line}"),
            (None, None) => String::new(),
        };
        let fingerprint = self.fingerprint.as_ref().map_or(String::new(), |fingerprint| format!(" ({fingerprint})"));
        format!("{kind}{}{place}{fingerprint}", String::from_iter(within))
    }

    fn key(&self) -> Key {
        match &self.fingerprint {
            Some(fingerprint) => Key::Fingerprint(fingerprint.clone()),
            None => {
                Key::Place { kernel: self.kernel.clone().filter(|name| !name.contains(['*', '?'])), line: self.line }
            }
        }
    }
}

/// What rules are looked up by, since a baseline may have one for each of thousands of findings.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Fingerprint(String),
    /// A part is `None` if the rule leaves it out, or gives it with wildcards.
    Place {
        kernel: Option<String>,
        line: Option<u32>,
    },
}

/// One file's rules.
#[derive(Clone, Default)]
pub struct Suppressions {
    /// As reports give it.
    path: String,
    pub text: String,
    /// Each with its bytes in the text.
    pub rules: Vec<(Rule, Range<usize>)>,
    /// The numbers of the rules.
    index: HashMap<Key, Vec<usize>>,
}

impl Suppressions {
    pub fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let rules = document.parse::<SuppressionFile>()?.suppress;
        let mut index = HashMap::<_, Vec<_>>::new();
        for (number, rule) in rules.iter().enumerate() {
            if rule.is_unconditional() {
                let cause = "this would hide every finding; give it a `kind`, `kernel`, `call`, `file` or `line`";
                return Err(document.error_at_item("suppress", number, cause));
            }
            index.entry(rule.key()).or_default().push(number);
        }
        let rules = rules.into_iter().zip(document.item_spans("suppress")).collect();
        Ok(Self { path: short_path(path), text: document.into_text(), rules, index })
    }

    fn found_by(&self, key: Key, entry: &Entry) -> impl Iterator<Item = usize> {
        self.index.get(&key).into_iter().flatten().copied().filter(|&number| self.rules[number].0.matches(entry))
    }

    /// The numbers of the rules that hide a finding, whatever faults it stands for.
    pub fn for_whole(&self, entry: &Entry) -> impl Iterator<Item = usize> {
        let lines = [None, entry.place().map(|at| at.line)];
        let places =
            [None, entry.finding.kernel.as_ref()].into_iter().flat_map(move |kernel| lines.map(|line| (kernel, line)));
        let keys = places.map(|(kernel, line)| Key::Place { kernel: kernel.cloned(), line });
        keys.chain([Key::Fingerprint(entry.text_fingerprint())]).flat_map(|key| self.found_by(key, entry))
    }

    /// Those of the rules that list one of its faults.
    pub fn for_fault(&self, entry: &Entry, fingerprint: &str) -> impl Iterator<Item = usize> {
        self.found_by(Key::Fingerprint(fingerprint.into()), entry)
    }

    /// A finding that stands for several faults is hidden only if each of them is.
    pub fn hide(&self, entry: &Entry) -> bool {
        let is_listed = |fingerprint: &String| self.for_fault(entry, fingerprint).next().is_some();
        !self.rules.is_empty()
            && (self.for_whole(entry).next().is_some()
                || (!entry.fingerprints.is_empty() && entry.fingerprints.iter().all(is_listed)))
    }

    pub fn unused(&self, report: &Report) -> BTreeSet<UnusedRule> {
        let mut used = HashSet::new();
        for entry in report.findings() {
            used.extend(self.for_whole(entry));
            used.extend(entry.fingerprints.iter().flat_map(|fingerprint| self.for_fault(entry, fingerprint)));
        }
        let line_ends = Vec::from_iter(self.text.match_indices('\n').map(|(at, _)| at));
        let describe = |(_, (rule, bytes)): (usize, &(Rule, Range<usize>))| UnusedRule {
            file: self.path.clone(),
            line: line_ends.partition_point(|&end| end < bytes.start) as u32 + 1,
            rule: rule.describe(),
        };
        let rules = self.rules.iter().enumerate();
        rules
            .filter(|(number, (rule, _))| !used.contains(number) && rule.was_looked_for(report))
            .map(describe)
            .collect()
    }
}
