//! A finding is data, and is rendered late.

use crate::{Cause, Party};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    MisalignedAccess,
    AccessMode,
    Uninitialized,
    DataRace,
    WaveDependence,
    BarrierDivergence,
    AsyncCopy,
    HostRace,
    DivisionByZero,
    Hang,
    UseAfterRelease,
    ApiError,
    Leak,
    Portability,
    Unchecked,
    OrderDependence,
    SubGroup,
    Overflow,
    InvalidValue,
    ArgumentMismatch,
    Aliasing,
    Trap,
}

/// A set of kinds: the checks that are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks(u32);

impl Checks {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Kind::ALL.len()) - 1);

    pub fn has(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u32 != 0
    }

    pub fn without(self, kind: Kind) -> Self {
        Self(self.0 & !(1 << kind as u32))
    }

    /// Any kind also turns on `unchecked`, `trap` and `order-dependence`, which a list of checks need not name.
    pub fn with(self, kind: Kind) -> Self {
        let kinds = [kind, Kind::Unchecked, Kind::Trap, Kind::OrderDependence];
        Self(kinds.into_iter().fold(self.0, |bits, kind| bits | 1 << kind as u32))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// No fault, but worth knowing, such as what a quirk changed. Reports keep these apart from findings.
    Note,
    Warning,
    Error,
}

/// A marked stretch of one source line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// In bytes, counted from 1.
    pub column: u32,
    pub length: u32,
    /// The whole line.
    pub text: String,
    /// What happens here.
    pub label: String,
    /// The macro bodies and the calls that lead here, each labelled.
    pub chain: Vec<Location>,
}

/// A frame of the host program's stack, not yet symbolised.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostFrame {
    /// The executable, the library or the Python file.
    pub module: String,
    /// The return address, less the module's load bias. 0 in a Python file.
    pub offset: u64,
    /// In a Python file, the function and the line.
    pub python: Option<(String, u32)>,
}

/// A frame of the host program's stack, as far as its debug information tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostLine {
    pub module: String,
    pub function: Option<String>,
    /// Its text is empty if the file could not be read.
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub cause: Option<Cause>,
    pub message: String,
    pub count: u64,
    pub kernel: Option<String>,
    /// In kernel source. The first is the finding's identity; a race lists its store first.
    pub locations: Vec<Location>,
    /// For each location, if they are known.
    pub parties: Vec<Party>,
    /// The global id of the work-item that the message speaks of.
    pub work_item: Option<[u64; 3]>,
    /// Its ids as the kernel's language spells them, unless that is by the global id. It is only for showing.
    pub spelt_ids: Option<String>,
    /// The API function that caused it, or enqueued the command that did.
    pub call: Option<String>,
    /// The host's stack at that call, innermost first.
    pub host_stack: Vec<HostFrame>,
    pub notes: Vec<String>,
    /// A likely fix.
    pub help: Option<String>,
    /// Tells it from other faults of its kind, by its cause and its statements and not by their lines.
    /// See [`Finding::distinction`].
    pub signature: Option<String>,
    /// One launch may have several faults in one place. The example to show is that of the least rank.
    pub rank: u32,
}

impl Finding {
    pub fn new(kind: Kind, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity,
            cause: None,
            message: message.into(),
            count: 1,
            kernel: None,
            locations: Vec::new(),
            parties: Vec::new(),
            work_item: None,
            spelt_ids: None,
            call: None,
            host_stack: Vec::new(),
            notes: Vec::new(),
            help: None,
            signature: None,
            rank: 0,
        }
    }
}
