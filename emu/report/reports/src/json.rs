//! The JSON report. Its fields are a contract: they may be added to, and never changed.

mod coverage;

use crate::{Coverage, Entry, Report, Scope, UnusedRule};
use coverage::WireCoverage;
use serde::de::Error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;
use wavegrind_findings::{Action, Cause, Finding, HostLine, Kind, Location, Party, Severity};

const VERSION: u64 = 1;

pub fn write(report: &Report) -> serde_json::Result<String> {
    let findings = |entries: &[Entry]| entries.iter().cloned().map(WireFinding::from).collect();
    let wire = WireReport {
        version: VERSION,
        merged: Some(report.merged).filter(|&count| count > 0),
        launches: report.launches,
        transfers: report.transfers,
        settings: report.scope.settings.clone(),
        checks_off: report.scope.checks_off.clone(),
        only_kernels: report.scope.only_kernels.clone(),
        except_kernels: report.scope.except_kernels.clone(),
        lockstep: report.scope.lockstep,
        schedules: report.scope.schedules.clone(),
        findings: findings(&report.entries),
        suppressed: findings(&report.suppressed),
        notes: findings(&report.notes),
        failures: report.failures.clone(),
        unused_rules: convert(report.unused_rules.iter().cloned().collect()),
        coverage: (!report.coverage.is_empty()).then(|| WireCoverage::from(&report.coverage)),
    };
    Ok(serde_json::to_string_pretty(&wire)? + "\n")
}

/// Whether a file that begins so is a report.
pub fn is_report(head: &str) -> bool {
    head.trim_start().starts_with('{') && ["\"version\":", "\"launches\":"].iter().all(|key| head.contains(key))
}

/// Whether it is one that a run wrote, and that `merge` therefore could not make again.
pub fn is_runs_own(head: &str) -> bool {
    is_report(head) && !head.contains("\"merged\":")
}

pub fn read(text: &[u8]) -> serde_json::Result<Report> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }

    let Versioned { version } = serde_json::from_slice(text)?;
    if version != VERSION {
        return Err(Error::custom(format!("it has version {version}, and this wavegrind reads version {VERSION}")));
    }
    let wire: WireReport = serde_json::from_slice(text)?;
    let entries = |findings: Vec<WireFinding>| findings.into_iter().map(Entry::try_from).collect::<Result<_, _>>();
    Ok(Report {
        merged: wire.merged.unwrap_or(0),
        scope: Scope {
            settings: wire.settings,
            checks_off: wire.checks_off,
            only_kernels: wire.only_kernels,
            except_kernels: wire.except_kernels,
            lockstep: wire.lockstep,
            schedules: wire.schedules,
        },
        launches: wire.launches,
        transfers: wire.transfers,
        entries: entries(wire.findings).map_err(Error::custom)?,
        suppressed: entries(wire.suppressed).map_err(Error::custom)?,
        notes: entries(wire.notes).map_err(Error::custom)?,
        failures: wire.failures,
        unused_rules: wire.unused_rules.into_iter().map(UnusedRule::from).collect(),
        coverage: match wire.coverage {
            Some(coverage) => coverage.try_into().map_err(Error::custom)?,
            None => Coverage { lacks_lines: wire.launches > 0, ..Coverage::default() },
        },
    })
}

#[derive(Serialize, Deserialize)]
struct WireReport {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    merged: Option<u64>,
    launches: u64,
    #[serde(default)]
    transfers: u64,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    settings: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    checks_off: BTreeSet<Kind>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    only_kernels: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    except_kernels: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lockstep: Option<usize>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    schedules: BTreeSet<String>,
    findings: Vec<WireFinding>,
    #[serde(default)]
    suppressed: Vec<WireFinding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<WireFinding>,
    #[serde(default)]
    failures: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unused_rules: Vec<WireRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<WireCoverage>,
}

#[derive(Serialize, Deserialize)]
struct WireRule {
    file: String,
    line: u32,
    rule: String,
}

#[derive(Serialize, Deserialize)]
struct WireFinding {
    kind: String,
    severity: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cause: Option<Cause>,
    message: String,
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(default)]
    locations: Vec<WireLocation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work_item: Option<[u64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<String>,
    #[serde(default)]
    host_stack: Vec<WireFrame>,
    #[serde(default)]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fingerprints: Vec<String>,
    #[serde(default)]
    tests: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    allowed_by_test: bool,
    /// Only a warning says so, since an error does as a rule.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fails_run: bool,
}

#[derive(Serialize, Deserialize)]
struct WireLocation {
    file: String,
    line: u32,
    column: u32,
    #[serde(default)]
    length: u32,
    #[serde(default)]
    text: String,
    #[serde(default)]
    label: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    chain: Vec<WireLocation>,
    #[serde(flatten)]
    party: WireParty,
}

#[derive(Default, Serialize, Deserialize)]
struct WireParty {
    #[serde(skip_serializing_if = "Option::is_none")]
    work_item: Option<[u64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Action>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<Range<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    element: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct WireFrame {
    module: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<WireLocation>,
}

fn convert<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

impl From<Entry> for WireFinding {
    fn from(Entry { finding, host, fingerprints, fails_run, tests, is_allowed_by_test, .. }: Entry) -> Self {
        let mut locations: Vec<WireLocation> = convert(finding.locations);
        for (location, Party { work_item, action, object, bytes, element }) in locations.iter_mut().zip(finding.parties)
        {
            location.party = WireParty { work_item, action, object, bytes, element };
        }
        Self {
            kind: finding.kind.name().into(),
            severity: finding.severity.name().into(),
            cause: finding.cause,
            message: finding.message,
            count: finding.count,
            kernel: finding.kernel.map(|kernel| wavegrind_findings::text::demangle(&kernel).into()),
            locations,
            work_item: finding.work_item,
            call: finding.call,
            host_stack: convert(host),
            notes: finding.notes,
            help: finding.help,
            fingerprints,
            tests,
            allowed_by_test: is_allowed_by_test,
            fails_run: fails_run && finding.severity == Severity::Warning,
        }
    }
}

impl TryFrom<WireFinding> for Entry {
    type Error = String;

    fn try_from(mut wire: WireFinding) -> Result<Self, String> {
        let severity = [Severity::Note, Severity::Warning, Severity::Error]
            .into_iter()
            .find(|known| known.name() == wire.severity);
        let severity = severity.ok_or_else(|| format!("unknown severity `{}`", wire.severity))?;
        let parties = wire.locations.iter_mut().map(|location| {
            let WireParty { work_item, action, object, bytes, element } = std::mem::take(&mut location.party);
            Party { work_item, action, object, bytes, element }
        });
        let finding = Finding {
            cause: wire.cause,
            parties: parties.collect(),
            count: wire.count,
            kernel: wire.kernel,
            locations: convert(wire.locations),
            work_item: wire.work_item,
            call: wire.call,
            notes: wire.notes,
            help: wire.help,
            ..Finding::new(wire.kind.parse()?, severity, wire.message)
        };
        Ok(Self {
            finding,
            host: convert(wire.host_stack),
            fingerprints: wire.fingerprints,
            fails_run: wire.fails_run,
            call_sites: Default::default(),
            tests: wire.tests,
            is_allowed_by_test: wire.allowed_by_test,
        })
    }
}

impl From<UnusedRule> for WireRule {
    fn from(UnusedRule { file, line, rule }: UnusedRule) -> Self {
        Self { file, line, rule }
    }
}

impl From<WireRule> for UnusedRule {
    fn from(WireRule { file, line, rule }: WireRule) -> Self {
        Self { file, line, rule }
    }
}

impl From<Location> for WireLocation {
    fn from(Location { file, line, column, length, text, label, chain }: Location) -> Self {
        Self { file, line, column, length, text, label, chain: convert(chain), party: WireParty::default() }
    }
}

impl From<WireLocation> for Location {
    fn from(WireLocation { file, line, column, length, text, label, chain, .. }: WireLocation) -> Self {
        Self { file, line, column, length, text, label, chain: convert(chain) }
    }
}

impl From<HostLine> for WireFrame {
    fn from(HostLine { module, function, location }: HostLine) -> Self {
        Self { module, function, location: location.map(Into::into) }
    }
}

impl From<WireFrame> for HostLine {
    fn from(WireFrame { module, function, location }: WireFrame) -> Self {
        Self { module, function, location: location.map(Into::into) }
    }
}
