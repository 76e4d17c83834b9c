//! The trace's own records, as version 1 stores them.

use super::command::{Command, MemoryId};
use super::facts::Facts;
use super::finding::{Checks, Finding, HostLine, Location};
use super::{Payload, Stores};
use crate::wire::{Added, Decoded};
use crate::{PIECE_BYTES, file, model as live};
use std::ops::Range;

type Data = Vec<Piece>;

record! {
    struct Process {
        pid: u32,
        program: String,
        release: String,
        devices: Vec<Device>,
        quirks: Vec<String>,
        checks: Checks,
        kernels: Vec<String>,
        loop_budget: Option<u64>,
        settings: Added<Vec<(String, String)>>,
    }
    struct Device { name: String, profile: Option<String>, properties: Vec<(u32, Vec<u8>)> }
    struct Fork for file::Fork { parent: u32, at: u64 }
    struct Call for live::Call { name: String, result: i32, thread: u32, time: Range<u64> }
    struct Step for live::Step {
        call: String,
        command: Command,
        status: i32,
        error: Option<String>,
        time: Range<u64>,
        device_times: Option<[u64; 4]>,
        address: Option<u64>,
        host_writes: Vec<Patch>,
        host_before: Option<Data>,
        host_after: Option<Data>,
        effects: Vec<Patch>,
        printed: Data,
        findings: Vec<Finding>,
        in_order: bool,
        accesses: Option<Accesses>,
        notes: Vec<(String, String)>,
    }
    struct StepWithFacts { step: Step, facts: Added<Vec<Facts>> }
    struct Patch for live::Patch { memory: MemoryId, offset: usize, data: Data, undefined: Option<Data> }
    struct Accesses for live::Accesses { wavefront_width: u32, sites: Data, objects: Vec<Variable>, blocks: Vec<Block> }
    struct Variable for live::Variable {
        name: String,
        argument: Option<usize>,
        space: Space,
        size: u64,
        address: u64,
        memory: Option<MemoryId>,
    }
    struct Block for live::Block { groups: Range<u64>, count: u64, extents: Vec<Extent>, records: Data }
    struct Extent for live::Extent { object: u32, bytes: Range<i64> }
    struct Entry for file::Entry { kind: u8, process: u32, at: u64 }
    struct Seal {
        index: Vec<u64>,
        cut_short: Option<String>,
        failures: Vec<String>,
        findings: Vec<Placed>,
        standings: Added<Vec<Standing>>,
        facts: Added<Vec<Facts>>,
        tests: Added<Vec<InTest>>,
    }
    struct Placed { raw: Finding, locations: Vec<Location>, host: Vec<HostLine> }
    /// More of the finding that has the same place in its list.
    struct Standing { signature: Option<String>, fingerprints: Vec<String>, fails_run: bool }
    /// Likewise.
    struct InTest { name: Option<String>, is_allowed: bool }
}

choice! {
    enum Piece for live::Piece { 0 => Zeros(length: u32), 1 => Inline(bytes: Vec<u8>), 2 => Stored { at: u64, length: u32 } }
    enum Space for live::Space { 0 => Global, 1 => Local, 2 => Constant, 3 => Image, 4 => Private }
}

impl Payload for (Option<file::Fork>, live::Process) {
    type Frozen = (Option<Fork>, Process);
}

impl Payload for Vec<live::Call> {
    type Frozen = Vec<Call>;
}

impl Payload for live::Step {
    type Frozen = StepWithFacts;
}

impl Payload for Vec<file::Entry> {
    type Frozen = Vec<Entry>;
}

impl Payload for file::Seal {
    type Frozen = Seal;
}

impl Payload for live::Piece {
    type Frozen = Piece;
}

/// Later options are `settings`, by name. One that is absent has its default, and an unknown name is skipped.
impl Stores<live::Process> for Process {
    fn freeze(process: &live::Process) -> Self {
        let live::Process {
            pid,
            program,
            release,
            devices,
            quirks,
            checks,
            kernels,
            except_kernels,
            loop_budget,
            strict,
            lockstep,
            schedule,
        } = process.clone();
        let settings = [
            strict.then(|| ("strict".into(), "true".into())),
            (lockstep != 1).then(|| ("lockstep".into(), lockstep.to_string())),
            (!schedule.is_reference()).then(|| ("schedule".into(), schedule.to_string())),
        ];
        let excepted = except_kernels.into_iter().map(|pattern| ("except-kernel".into(), pattern));
        Self {
            pid,
            program,
            release,
            devices: Stores::freeze(&devices),
            quirks,
            checks: Stores::freeze(&checks),
            kernels,
            loop_budget,
            settings: Added(settings.into_iter().flatten().chain(excepted).collect()),
        }
    }

    fn thaw(self) -> Decoded<live::Process> {
        let Self { pid, program, release, devices, quirks, checks, kernels, loop_budget, settings } = self;
        let setting = |name: &str| settings.0.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let lockstep = setting("lockstep").map_or(Some(1), |lanes| lanes.parse::<usize>().ok());
        let excepted = settings.0.iter().filter(|(key, _)| key == "except-kernel");
        let schedule = setting("schedule").map(|name| name.parse()).transpose();
        Ok(live::Process {
            pid,
            program,
            release,
            devices: devices.thaw()?,
            quirks,
            checks: checks.thaw()?,
            kernels,
            except_kernels: excepted.map(|(_, pattern)| pattern.clone()).collect(),
            loop_budget,
            strict: setting("strict").is_some_and(|value| value == "true"),
            lockstep: lockstep
                .filter(|&lanes| lanes.is_power_of_two() && lanes <= 64)
                .ok_or("the lanes in lockstep are no power of two from 1 to 64")?,
            schedule: schedule.map_err(|_| "this release knows no such schedule")?.unwrap_or_default(),
        })
    }
}

impl Stores<live::Data> for Data {
    fn freeze(data: &live::Data) -> Self {
        Stores::freeze(&data.0)
    }

    fn thaw(self) -> Decoded<live::Data> {
        let pieces: Vec<live::Piece> = self.thaw()?;
        pieces
            .iter()
            .all(|piece| piece.len() <= PIECE_BYTES)
            .then_some(live::Data(pieces))
            .ok_or("a piece is too large")
    }
}

impl Stores<live::Step> for StepWithFacts {
    fn freeze(step: &live::Step) -> Self {
        Self { step: Stores::freeze(step), facts: Added(step.findings.iter().map(Facts::of).collect()) }
    }

    fn thaw(self) -> Decoded<live::Step> {
        let mut step: live::Step = self.step.thaw()?;
        Facts::restore(self.facts.0, step.findings.iter_mut())?;
        Ok(step)
    }
}

impl Stores<live::Device> for Device {
    fn freeze(device: &live::Device) -> Self {
        let live::Device { name, profile, properties } = device.clone();
        Self { name, profile, properties }
    }

    fn thaw(self) -> Decoded<live::Device> {
        let Self { name, profile, properties } = self;
        Ok(live::Device { name, profile: profile.as_deref().map(with_version_key), properties })
    }
}

/// The profiles in some traces call their `version` key `format`.
fn with_version_key(profile: &str) -> String {
    let rename = |line: &str| match line.strip_prefix("format") {
        Some(rest) if rest.trim_start().starts_with('=') => format!("version{rest}"),
        _ => line.into(),
    };
    profile.split_inclusive('\n').map(rename).collect()
}

impl Stores<file::Seal> for Seal {
    fn freeze(file::Seal { index, ending }: &file::Seal) -> Self {
        let placed = |finding: &live::Placed| Placed {
            raw: Stores::freeze(&finding.raw),
            locations: Stores::freeze(&finding.locations),
            host: Stores::freeze(&finding.host),
        };
        let standing = |finding: &live::Placed| Standing {
            signature: finding.raw.signature.clone(),
            fingerprints: finding.fingerprints.clone(),
            fails_run: finding.fails_run,
        };
        let in_test =
            |finding: &live::Placed| InTest { name: finding.test.clone(), is_allowed: finding.is_allowed_by_test };
        Self {
            index: index.clone(),
            cut_short: ending.cut_short.clone(),
            failures: ending.failures.clone(),
            findings: ending.findings.iter().map(placed).collect(),
            standings: Added(ending.findings.iter().map(standing).collect()),
            facts: Added(ending.findings.iter().map(|finding| Facts::of(&finding.raw)).collect()),
            tests: Added(ending.findings.iter().map(in_test).collect()),
        }
    }

    fn thaw(self) -> Decoded<file::Seal> {
        let mut standings = self.standings.0.into_iter();
        let mut tests = self.tests.0.into_iter();
        let placed = |Placed { raw, locations, host }| {
            let absent = Standing { signature: None, fingerprints: Vec::new(), fails_run: false };
            let Standing { signature, fingerprints, fails_run } = standings.next().unwrap_or(absent);
            let raw = wavegrind_findings::Finding { signature, ..raw.thaw()? };
            let InTest { name: test, is_allowed } = tests.next().unwrap_or(InTest { name: None, is_allowed: false });
            let locations = locations.thaw()?;
            let host = host.thaw()?;
            Ok(live::Placed { raw, locations, host, fingerprints, fails_run, test, is_allowed_by_test: is_allowed })
        };
        let mut findings = self.findings.into_iter().map(placed).collect::<Decoded<Vec<_>>>()?;
        Facts::restore(self.facts.0, findings.iter_mut().map(|finding| &mut finding.raw))?;
        let ending = live::Ending { cut_short: self.cut_short, failures: self.failures, findings };
        Ok(file::Seal { index: self.index, ending })
    }
}
