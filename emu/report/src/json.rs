//! The JSON report. Its fields are a contract: they may be added to, and never changed.

use crate::{Entry, Report};
use serde::de::Error;
use serde::{Deserialize, Serialize};
use wavegrind_findings::{Finding, HostLine, Location, Severity};

const VERSION: u64 = 1;

pub fn write(report: &Report) -> serde_json::Result<String> {
    let findings = |entries: &[Entry]| entries.iter().cloned().map(WireFinding::from).collect();
    let wire = WireReport {
        version: VERSION,
        launches: report.launches,
        transfers: report.transfers,
        findings: findings(&report.entries),
        suppressed: findings(&report.suppressed),
        notes: findings(&report.notes),
        failures: report.failures.clone(),
    };
    Ok(serde_json::to_string_pretty(&wire)? + "\n")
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
        launches: wire.launches,
        transfers: wire.transfers,
        entries: entries(wire.findings).map_err(Error::custom)?,
        suppressed: entries(wire.suppressed).map_err(Error::custom)?,
        notes: entries(wire.notes).map_err(Error::custom)?,
        failures: wire.failures,
    })
}

#[derive(Serialize, Deserialize)]
struct WireReport {
    version: u64,
    launches: u64,
    #[serde(default)]
    transfers: u64,
    findings: Vec<WireFinding>,
    #[serde(default)]
    suppressed: Vec<WireFinding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<WireFinding>,
    #[serde(default)]
    failures: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct WireFinding {
    kind: String,
    severity: String,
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
    fn from(Entry { finding, host }: Entry) -> Self {
        Self {
            kind: finding.kind.name().into(),
            severity: finding.severity.name().into(),
            message: finding.message,
            count: finding.count,
            kernel: finding.kernel,
            locations: convert(finding.locations),
            work_item: finding.work_item,
            call: finding.call,
            host_stack: convert(host),
            notes: finding.notes,
            help: finding.help,
        }
    }
}

impl TryFrom<WireFinding> for Entry {
    type Error = String;

    fn try_from(wire: WireFinding) -> Result<Self, String> {
        let severity = [Severity::Note, Severity::Warning, Severity::Error]
            .into_iter()
            .find(|known| known.name() == wire.severity);
        let severity = severity.ok_or_else(|| format!("unknown severity `{}`", wire.severity))?;
        let finding = Finding {
            count: wire.count,
            kernel: wire.kernel,
            locations: convert(wire.locations),
            work_item: wire.work_item,
            call: wire.call,
            notes: wire.notes,
            help: wire.help,
            ..Finding::new(wire.kind.parse()?, severity, wire.message)
        };
        Ok(Self { finding, host: convert(wire.host_stack) })
    }
}

impl From<Location> for WireLocation {
    fn from(Location { file, line, column, length, text, label, chain }: Location) -> Self {
        Self { file, line, column, length, text, label, chain: convert(chain) }
    }
}

impl From<WireLocation> for Location {
    fn from(WireLocation { file, line, column, length, text, label, chain }: WireLocation) -> Self {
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
