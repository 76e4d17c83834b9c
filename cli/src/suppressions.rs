//! Findings that the user has chosen not to see.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;
use toml::Spanned;
use wavegrind_document::{Document, VERSION};
use wavegrind_findings::Kind;
use wavegrind_report::Entry;
use wildmatch::WildMatch;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppressionFile<R> {
    version: i64,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    suppress: Vec<R>,
}

/// Matches the findings that agree with every key that it has.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    kind: Option<Kind>,
    kernel: Option<String>,
    call: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    /// For the file's readers.
    reason: Option<String>,
}

impl Rule {
    fn is_unconditional(&self) -> bool {
        self.kind.is_none() && self.line.is_none() && [&self.kernel, &self.call, &self.file] == [&None; 3]
    }

    fn matches(&self, entry: &Entry) -> bool {
        let fits = |pattern: &Option<String>, name: Option<&String>| {
            pattern.as_ref().is_none_or(|pattern| name.is_some_and(|name| WildMatch::new(pattern).matches(name)))
        };
        let (finding, place) = (&entry.finding, entry.place());
        let in_any_folder = self.file.as_ref().map(|file| format!("*/{file}"));
        self.kind.is_none_or(|kind| kind == finding.kind)
            && fits(&self.kernel, finding.kernel.as_ref())
            && fits(&self.call, finding.call.as_ref())
            && [&self.file, &in_any_folder].iter().any(|file| fits(file, place.map(|at| &at.file)))
            && self.line.is_none_or(|line| place.is_some_and(|at| at.line == line))
    }

    fn just_for(entry: &Entry) -> Self {
        let (finding, place) = (&entry.finding, entry.place());
        Self {
            kind: Some(finding.kind),
            kernel: finding.kernel.clone(),
            call: finding.call.clone().filter(|_| finding.kernel.is_none()),
            file: place.map(|at| at.file.clone()),
            line: place.map(|at| at.line),
            reason: None,
        }
    }
}

#[derive(Default)]
pub struct Suppressions(Vec<Rule>);

impl Suppressions {
    pub fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let rules = document.parse::<SuppressionFile<Spanned<Rule>>>()?.suppress;
        if let Some(rule) = rules.iter().find(|rule| rule.get_ref().is_unconditional()) {
            let cause = "this would hide every finding; give it a `kind`, `kernel`, `call`, `file` or `line`";
            return Err(document.error(rule.span(), cause));
        }
        Ok(Self(rules.into_iter().map(Spanned::into_inner).collect()))
    }

    pub fn hide(&self, entry: &Entry) -> bool {
        self.0.iter().any(|rule| rule.matches(entry))
    }

    /// The text of a file that suppresses these findings.
    pub fn baseline<'a>(entries: impl Iterator<Item = &'a Entry>) -> Result<String> {
        let mut suppress: Vec<Rule> = entries.map(Rule::just_for).collect();
        suppress.dedup();
        Ok(toml::to_string(&SuppressionFile { version: VERSION, suppress })?)
    }
}
