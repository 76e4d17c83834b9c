//! What a comparison finds.

use wavegrind_findings::{Finding, HostLine, Location};
use wavegrind_trace::Step;

/// Whose fault a difference is, from the most harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    /// Within what the specification allows a launch's arithmetic.
    Rounding,
    /// Another order of the atomics accounts for the bytes.
    Order,
    /// A choice that is left to the device accounts for them, or a limit for a refusal.
    ImplementationDefined,
    /// It may be harmless, but nothing shows that it is.
    Inconclusive,
    /// The two runs have other kernels, and each gives its own results.
    Changed,
    /// A finding explains it.
    ProgramFault,
    /// Nothing else explains it.
    DeviceFault,
}

impl Verdict {
    pub const ALL: [Self; 7] = [
        Self::Rounding,
        Self::Order,
        Self::ImplementationDefined,
        Self::Inconclusive,
        Self::Changed,
        Self::ProgramFault,
        Self::DeviceFault,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rounding => "rounding",
            Self::Order => "order",
            Self::ImplementationDefined => "implementation-defined",
            Self::Inconclusive => "inconclusive",
            Self::Changed => "changed",
            Self::ProgramFault => "program-fault",
            Self::DeviceFault => "device-fault",
        }
    }

    /// Whether a comparison may pass in spite of it.
    pub fn passes(self) -> bool {
        self < Self::Inconclusive
    }

    pub fn is_fault(self) -> bool {
        self >= Self::ProgramFault
    }
}

/// One of the two runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Debug)]
pub struct Difference {
    /// The command's index in the left trace.
    pub command: usize,
    /// Its index in the right one, if it is there.
    pub other: Option<usize>,
    pub call: String,
    pub kernel: Option<String>,
    pub verdict: Verdict,
    /// The run that departs from what the emulator expects, and its device.
    pub side: Side,
    pub device: String,
    pub message: String,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// What explains a program's fault, and the host's lines that led to it.
    pub finding: Option<Finding>,
    pub host: Vec<HostLine>,
    /// All the findings that could explain it, as the emulator gave them.
    pub causes: Vec<Finding>,
    pub places: Vec<Place>,
    /// The kernel's source, for finding the file that it came from.
    pub source: Option<String>,
}

impl Difference {
    /// One that is yet to be given its command.
    pub(crate) fn new(verdict: Verdict, message: impl Into<String>) -> Self {
        Self {
            command: 0,
            other: None,
            call: String::new(),
            kernel: None,
            verdict,
            side: Side::Right,
            device: String::new(),
            message: message.into(),
            notes: Vec::new(),
            help: None,
            finding: None,
            host: Vec::new(),
            causes: Vec::new(),
            places: Vec::new(),
            source: None,
        }
    }

    pub(crate) fn at_command(self, command: usize, step: &Step) -> Self {
        let kernel = step.launch().map(|launch| launch.kernel.to_string());
        Self { command, call: step.call.clone(), kernel, ..self }
    }
}

/// The elements of one object that have the difference's verdict.
#[derive(Clone, Debug)]
pub struct Place {
    pub name: String,
    pub count: usize,
    /// The first few.
    pub samples: Vec<Sample>,
    /// The compared bytes in small, row by row: `#` where some differ.
    pub map: Vec<String>,
    /// For a rectangle, the expected rows beside the actual ones.
    pub drawing: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Sample {
    /// In the allocation, or from the host's pointer.
    pub offset: usize,
    /// Such as `out[3].x`.
    pub label: String,
    pub expected: String,
    pub actual: String,
    pub writer: Option<Writer>,
}

/// The last store to an element, on the emulator.
#[derive(Clone, Debug)]
pub struct Writer {
    pub work_item: [u64; 3],
    pub location: Option<Location>,
}
