//! What a trace holds. Times are nanoseconds since 1970 unless they say otherwise.

use std::ops::Range;
use wavegrind_command::{Command, Launch, MemoryId, Work};
use wavegrind_findings::{Checks, Finding, HostLine, Location};
use wavegrind_schedule::Schedule;

/// One process that reached OpenCL. Its ids for devices, memory, programs and queues are its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub pid: u32,
    /// The executable's file name.
    pub program: String,
    /// The version of wavegrind that recorded it.
    pub release: String,
    /// In the order of their `DeviceId`s.
    pub devices: Vec<Device>,
    pub quirks: Vec<String>,
    pub checks: Checks,
    /// Patterns for the kernels that were checked; empty for all.
    pub kernels: Vec<String>,
    /// Patterns for those that were not.
    pub except_kernels: Vec<String>,
    pub loop_budget: Option<u64>,
    pub strict: bool,
    /// The lanes of `--lockstep`.
    pub lockstep: usize,
    pub schedule: Schedule,
}

impl Process {
    /// The calling process, with no quirks and no checks.
    pub fn current(devices: Vec<Device>) -> Self {
        let executable = std::env::current_exe().unwrap_or_default();
        Self {
            pid: std::process::id(),
            program: executable.file_name().unwrap_or_default().to_string_lossy().into(),
            release: env!("CARGO_PKG_VERSION").into(),
            devices,
            quirks: Vec::new(),
            checks: Checks::NONE,
            kernels: Vec::new(),
            except_kernels: Vec::new(),
            loop_budget: None,
            strict: false,
            lockstep: 1,
            schedule: Schedule::Reference,
        }
    }

    /// Whether it ran on the emulator, and not on a vendor's driver.
    pub fn is_emulated(&self) -> bool {
        self.devices.iter().all(|device| device.profile.is_some())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    pub name: String,
    /// The text of an emulated card's profile. A vendor's device has none.
    pub profile: Option<String>,
    /// A vendor's answers to `clGetPlatformInfo` and `clGetDeviceInfo`, by the name's number.
    pub properties: Vec<(u32, Vec<u8>)>,
}

/// An API call that has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    /// Its OpenCL error code.
    pub result: i32,
    /// Threads are numbered as they make their first call.
    pub thread: u32,
    pub time: Range<u64>,
}

/// A command, with all that went into it and came of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The API function that made it.
    pub call: String,
    pub command: Command,
    /// Its OpenCL error code or execution status: 0 if it completed.
    pub status: i32,
    /// Why it failed, where that is known.
    pub error: Option<String>,
    pub time: Range<u64>,
    /// A vendor's queued, submit, start and end times, on the device's clock.
    pub device_times: Option<[u64; 4]>,
    /// The device address of an allocation, where that is known.
    pub address: Option<u64>,
    /// What the host had written through pointers since the memory was last used. It precedes the command.
    pub host_writes: Vec<Patch>,
    /// The host's side of a transfer before it, from the rectangle's first byte to its last, with
    /// zeros between its rows. A read has it only if there are such gaps.
    pub host_before: Option<Data>,
    /// The same bytes after a read.
    pub host_after: Option<Data>,
    /// The memory that the command may have changed, as it left it.
    pub effects: Vec<Patch>,
    /// What a kernel's `printf` wrote.
    pub printed: Data,
    /// Their host stacks are not kept; [`Ending::findings`] has the lines.
    pub findings: Vec<Finding>,
    /// Whether a launch had to run on one thread, as its groups may see each other's work.
    pub in_order: bool,
    pub accesses: Option<Accesses>,
    /// Further facts, by name. A reader ignores the names that it does not know.
    pub notes: Vec<(String, String)>,
}

impl Step {
    /// A command that has completed with no effect.
    pub fn new(call: &str, command: Command) -> Self {
        Self {
            call: call.into(),
            command,
            status: 0,
            error: None,
            time: 0..0,
            device_times: None,
            address: None,
            host_writes: Vec::new(),
            host_before: None,
            host_after: None,
            effects: Vec::new(),
            printed: Data::default(),
            findings: Vec::new(),
            in_order: false,
            accesses: None,
            notes: Vec::new(),
        }
    }

    pub fn note(&self, name: &str) -> Option<&str> {
        self.notes.iter().find(|(own, _)| own == name).map(|(_, text)| text.as_str())
    }

    pub fn work(&self) -> Option<&Work> {
        if let Command::Run { work, .. } = &self.command { Some(work) } else { None }
    }

    pub fn launch(&self) -> Option<&Launch> {
        if let Some(Work::Launch(launch)) = self.work() { Some(launch) } else { None }
    }
}

/// Some bytes of a memory object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    /// An allocation, never a view.
    pub memory: MemoryId,
    pub offset: usize,
    pub data: Data,
    /// Each byte's undefined bits, if any has some.
    pub undefined: Option<Data>,
}

impl Patch {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.data.len())
    }
}

/// Bytes that [`crate::Writer::store`] has put in the trace, and [`crate::Trace::bytes`] fetches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data(pub(crate) Vec<Piece>);

/// A part of some [`Data`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Zeros(u32),
    Inline(Vec<u8>),
    /// In the chunk at this offset of the file.
    Stored {
        at: u64,
        length: u32,
    },
}

impl Piece {
    pub(crate) fn len(&self) -> usize {
        match *self {
            Self::Zeros(length) | Self::Stored { length, .. } => length as usize,
            Self::Inline(ref bytes) => bytes.len(),
        }
    }
}

impl Data {
    pub fn len(&self) -> usize {
        self.0.iter().map(Piece::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl FromIterator<Data> for Data {
    fn from_iter<I: IntoIterator<Item = Data>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

/// A launch's accesses, and the index to them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Accesses {
    pub wavefront_width: u32,
    /// Where each site lies in the source, for [`crate::Trace::sites`].
    pub sites: Data,
    /// By object number. Object 0 stands for the addresses that lie in no object.
    pub objects: Vec<Variable>,
    /// In the order of their groups.
    pub blocks: Vec<Block>,
}

/// By site number; `None` for a site that reaches no memory.
pub type Sites = [Option<Location>];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Local,
    Constant,
    Image,
    /// Its accesses are not recorded.
    Private,
}

impl Space {
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Local => "local",
            Self::Constant => "constant",
            Self::Image => "image",
            Self::Private => "private",
        }
    }
}

/// A buffer, an image or a variable, as one launch reaches it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub argument: Option<usize>,
    pub space: Space,
    pub size: u64,
    /// Its device address or, for local memory, its offset in the group's.
    pub address: u64,
    pub memory: Option<MemoryId>,
}

/// The access records of some consecutive groups. A long group goes on in the next block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub groups: Range<u64>,
    /// How many accesses of single work-items it holds.
    pub count: u64,
    pub extents: Vec<Extent>,
    pub records: Data,
}

/// From the first byte of an object that a block touches to the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub object: u32,
    pub bytes: Range<i64>,
}

/// How the run ended, as the tool saw it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ending {
    /// Why the trace may lack commands: a crash, or a full disk.
    pub cut_short: Option<String>,
    /// What else kept the run from passing, such as the program's exit status.
    pub failures: Vec<String>,
    pub findings: Vec<Placed>,
}

impl Ending {
    /// What the tool made of a finding, if the run had it.
    pub fn placed(&self, finding: &Finding) -> Option<&Placed> {
        let identity = finding.identity();
        Placed::nearest(self.findings.iter().filter(|placed| placed.raw.identity() == identity), finding)
    }
}

/// A finding in the user's terms, which only the machine that ran the program could work out.
#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    /// As the process recorded it, with its final count.
    pub raw: Finding,
    /// With the files that its sources came from.
    pub locations: Vec<Location>,
    pub host: Vec<HostLine>,
    /// What a baseline knows it by.
    pub fingerprints: Vec<String>,
    /// Whether it kept the run from passing.
    pub fails_run: bool,
    /// The test that it occurred in. A finding of several tests is here once for each.
    pub test: Option<String>,
    /// Whether that test expects or allows it.
    pub is_allowed_by_test: bool,
}

impl Placed {
    /// Of those with a finding's identity, the first that has its other places too, or else the first.
    pub fn nearest<'a>(alike: impl Iterator<Item = &'a Self>, finding: &Finding) -> Option<&'a Self> {
        alike.min_by_key(|placed| placed.raw.locations != finding.locations)
    }

    /// Gives another occurrence the user's files, for the places that the two share. Returns the host's lines.
    pub fn apply_to(&self, finding: &mut Finding) -> Vec<HostLine> {
        for at in &mut finding.locations {
            let is_same = |raw: &Location| (&raw.file, raw.line, raw.column) == (&at.file, at.line, at.column);
            if let Some((_, placed)) = self.raw.locations.iter().zip(&self.locations).find(|(raw, _)| is_same(raw)) {
                *at = Location { label: std::mem::take(&mut at.label), ..placed.clone() };
            }
        }
        self.host.clone()
    }
}
