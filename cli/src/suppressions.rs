//! Findings that the user has chosen not to see.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use wavegrind_files::document::{Document, VERSION};
use wavegrind_findings::Kind;
use wavegrind_findings::text::printable;
use wavegrind_report::Entry;
use wildmatch::WildMatch;

/// A baseline's comments quote this much of a statement or a message.
const QUOTED_CHARACTERS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppressionFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(default)]
    suppress: Vec<Rule>,
}

/// Matches the findings that agree with every key that it has.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    kind: Option<Kind>,
    kernel: Option<String>,
    call: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    fingerprint: Option<String>,
    /// For the file's readers.
    reason: Option<String>,
}

impl Rule {
    fn is_unconditional(&self) -> bool {
        *self == Self { reason: self.reason.clone(), ..Self::default() }
    }

    /// Whether all its keys but the fingerprint agree.
    fn matches(&self, entry: &Entry) -> bool {
        let fits = |pattern: &Option<String>, name: Option<&String>| {
            pattern.as_ref().is_none_or(|pattern| name.is_some_and(|name| WildMatch::new(pattern).matches(name)))
        };
        let finding = &entry.finding;
        let place = entry.place();
        let in_any_folder = || self.file.as_ref().map(|file| format!("*/{file}"));
        let file = place.map(|at| &at.file);
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self.line.is_none_or(|line| place.is_some_and(|at| at.line == line))
            && fits(&self.kernel, finding.kernel.as_ref())
            && fits(&self.call, finding.call.as_ref())
            && (fits(&self.file, file) || fits(&in_any_folder(), file))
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
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Fingerprint(String),
    /// A part is `None` if the rule leaves it out, or gives it with wildcards.
    Place {
        kernel: Option<String>,
        line: Option<u32>,
    },
}

#[derive(Default)]
pub struct Suppressions(HashMap<Key, Vec<Rule>>);

impl Suppressions {
    pub fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let mut suppressions = Self::default();
        for (index, rule) in document.parse::<SuppressionFile>()?.suppress.into_iter().enumerate() {
            if rule.is_unconditional() {
                let cause = "this would hide every finding; give it a `kind`, `kernel`, `call`, `file` or `line`";
                return Err(document.error_at_item("suppress", index, cause));
            }
            suppressions.0.entry(rule.key()).or_default().push(rule);
        }
        Ok(suppressions)
    }

    /// A finding that stands for several faults is hidden only if each of them is.
    pub fn hide(&self, entry: &Entry) -> bool {
        let has_rule = |key: Key| self.0.get(&key).is_some_and(|rules| rules.iter().any(|rule| rule.matches(entry)));
        let is_listed = |fingerprint: &String| has_rule(Key::Fingerprint(fingerprint.clone()));
        let lines = [None, entry.place().map(|at| at.line)];
        let has_rule_for =
            |kernel: Option<&String>| lines.iter().any(|&line| has_rule(Key::Place { kernel: kernel.cloned(), line }));
        has_rule_for(None)
            || has_rule_for(entry.finding.kernel.as_ref())
            || (!entry.fingerprints.is_empty() && entry.fingerprints.iter().all(is_listed))
            || is_listed(&entry.text_fingerprint())
    }

    /// Whether a baseline of these findings would have all of its rules.
    pub fn lists_only<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> bool {
        let found = HashSet::<&String>::from_iter(entries.flat_map(|entry| &entry.fingerprints));
        self.0.keys().all(|key| matches!(key, Key::Fingerprint(fingerprint) if found.contains(fingerprint)))
    }

    /// The text of a file that suppresses just these findings.
    pub fn baseline<'a>(entries: impl Iterator<Item = &'a Entry>) -> Result<String> {
        let mut text = format!("version = {VERSION}\n");
        let mut written = HashSet::new();
        for entry in entries {
            let finding = &entry.finding;
            let stand_in = entry.fingerprints.is_empty().then(|| entry.text_fingerprint());
            for fingerprint in entry.fingerprints.iter().cloned().chain(stand_in) {
                if !written.insert(fingerprint.clone()) {
                    continue;
                }
                let rule = Rule {
                    kind: Some(finding.kind),
                    kernel: finding.kernel.clone(),
                    call: finding.call.clone().filter(|_| finding.kernel.is_none()),
                    fingerprint: Some(fingerprint),
                    ..Rule::default()
                };
                text += &format!("\n# {}\n[[suppress]]\n{}", comment(entry), toml::to_string(&rule)?);
            }
        }
        Ok(text)
    }
}

/// Tells the file's readers which finding a fingerprint stands for.
fn comment(entry: &Entry) -> String {
    let statement = entry.finding.locations.first().map(|at| &at.text).filter(|text| !text.is_empty());
    let words = Vec::from_iter(statement.unwrap_or(&entry.finding.message).split_whitespace());
    printable(&String::from_iter(words.join(" ").chars().take(QUOTED_CHARACTERS)))
}
