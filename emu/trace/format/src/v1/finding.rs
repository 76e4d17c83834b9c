//! Findings, as version 1 stores them. Kinds go by their names, which are for ever.

use super::{Payload, Stores};
use crate::wire::Decoded;
use wavegrind_findings::{self as live, Kind};

/// The names of the kinds that are on.
pub type Checks = Vec<String>;

record! {
    /// It has no host stack, which means nothing without the program.
    struct Finding {
        kind: String,
        severity: Severity,
        message: String,
        count: u64,
        kernel: Option<String>,
        locations: Vec<Location>,
        work_item: Option<[u64; 3]>,
        call: Option<String>,
        notes: Vec<String>,
        help: Option<String>,
    }
    /// The links of its chain have no chains, which keeps decoding from recursing.
    struct Location { own: Link, chain: Vec<Link> }
    struct Link { file: String, line: u32, column: u32, length: u32, text: String, label: String }
    struct HostLine for live::HostLine { module: String, function: Option<String>, location: Option<Location> }
}

choice!(enum Severity for live::Severity { 0 => Warning, 1 => Error, 2 => Note });

impl Payload for live::Finding {
    type Frozen = Finding;
}

/// A launch's sites.
impl Payload for Vec<Option<live::Location>> {
    type Frozen = Vec<Option<Location>>;
}

impl Stores<live::Checks> for Checks {
    fn freeze(checks: &live::Checks) -> Self {
        Kind::ALL.into_iter().filter(|&kind| checks.has(kind)).map(|kind| kind.name().into()).collect()
    }

    /// A later release's checks are left out.
    fn thaw(self) -> Decoded<live::Checks> {
        Ok(self.iter().filter_map(|name| name.parse().ok()).fold(live::Checks::NONE, live::Checks::with))
    }
}

impl Stores<live::Location> for Link {
    fn freeze(location: &live::Location) -> Self {
        let live::Location { file, line, column, length, text, label, chain: _ } = location.clone();
        Self { file, line, column, length, text, label }
    }

    fn thaw(self) -> Decoded<live::Location> {
        let Self { file, line, column, length, text, label } = self;
        Ok(live::Location { file, line, column, length, text, label, chain: Vec::new() })
    }
}

impl Stores<live::Location> for Location {
    fn freeze(location: &live::Location) -> Self {
        Self { own: Stores::freeze(location), chain: Stores::freeze(&location.chain) }
    }

    fn thaw(self) -> Decoded<live::Location> {
        Ok(live::Location { chain: self.chain.thaw()?, ..self.own.thaw()? })
    }
}

impl Stores<live::Finding> for Finding {
    fn freeze(finding: &live::Finding) -> Self {
        Self {
            kind: finding.kind.name().into(),
            severity: Stores::freeze(&finding.severity),
            message: finding.message.clone(),
            count: finding.count,
            kernel: finding.kernel.clone(),
            locations: Stores::freeze(&finding.locations),
            work_item: finding.work_item,
            call: finding.call.clone(),
            notes: finding.notes.clone(),
            help: finding.help.clone(),
        }
    }

    fn thaw(self) -> Decoded<live::Finding> {
        let kind = self.kind.parse().map_err(|_| "this release knows no such kind of finding")?;
        Ok(live::Finding {
            count: self.count,
            kernel: self.kernel,
            locations: self.locations.thaw()?,
            work_item: self.work_item,
            call: self.call,
            notes: self.notes,
            help: self.help,
            ..live::Finding::new(kind, self.severity.thaw()?, self.message)
        })
    }
}
