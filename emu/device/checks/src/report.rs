//! What a check says when it finds something, and how that becomes a finding.

mod locate;
mod names;
mod signature;
mod tally;
mod verdict;

pub use locate::{locate, locate_span};
pub use names::{Names, texel_name};
pub use signature::Signatures;
pub use tally::Tally;
pub use verdict::{Findings, Verdict};

use wavegrind_analysis::Root;
use wavegrind_execution::{AccessKind, Dispatch, PointerTarget};
use wavegrind_findings::{Action, Cause, Kind, Severity};
use wavegrind_ir::Origin;
use wavegrind_memory::Stain;

#[derive(Clone, Copy)]
pub struct WorkItem {
    pub group: u64,
    /// Its number in that.
    pub item: usize,
}

/// Who did what wrong where, and how often.
#[derive(Clone, Copy)]
pub struct Violation {
    pub kind: Kind,
    pub severity: Severity,
    pub origin: Origin,
    pub cause: Option<Cause>,
    pub subject: Subject,
    /// The first work-item at fault.
    pub culprit: WorkItem,
    pub count: u64,
}

impl Violation {
    /// One error.
    pub fn new(kind: Kind, origin: Origin, culprit: WorkItem) -> Self {
        Self { kind, severity: Severity::Error, origin, cause: None, subject: Subject::None, culprit, count: 1 }
    }

    /// One warning, about the launch as a whole.
    pub fn of_launch(kind: Kind, origin: Origin, cause: Cause) -> Self {
        let first = WorkItem { group: 0, item: 0 };
        Self { subject: Subject::Launch, ..Self::new(kind, origin, first).because(cause).warning() }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }
}

/// What else tells two violations at one instruction apart, so that a baseline which lists one does not hide the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    None,
    Allocation(usize),
    /// The other access of a race.
    Conflict(Origin),
    /// It is the whole launch's, and no work-item's.
    Launch,
    /// It leaves this stain in memory, and only counts if those bytes are used.
    Leaves(Stain),
    /// It uses bytes that have this stain.
    Uses(Stain),
}

impl Subject {
    /// All SVM blocks count as one, since there may be thousands.
    pub fn allocation(dispatch: &Dispatch, number: usize) -> Self {
        Self::Allocation(if dispatch.allocations()[number].root == Root::Indirect { 0 } else { number })
    }
}

#[derive(Clone, Copy)]
pub struct MemoryAccess {
    /// `None` if it is not known, or is the whole group's.
    pub by: Option<WorkItem>,
    pub action: Action,
    pub target: PointerTarget,
    pub bytes: u64,
}

impl MemoryAccess {
    pub fn new(by: Option<WorkItem>, kind: AccessKind, target: PointerTarget, bytes: usize) -> Self {
        let action = match (kind.reads(), kind.writes()) {
            (true, true) => Action::Update,
            (true, false) => Action::Read,
            (false, _) => Action::Write,
        };
        Self { by, action, target, bytes: bytes as u64 }
    }
}

/// What a check says of the violation that is shown.
#[derive(Default)]
pub struct Explanation {
    pub message: String,
    /// This and the next are for the violation's own place.
    pub label: String,
    pub access: Option<MemoryAccess>,
    pub elsewhere: Vec<Remark>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// A place in the source that takes part in a violation.
pub struct Remark {
    pub origin: Origin,
    pub label: String,
    pub access: Option<MemoryAccess>,
}

impl Remark {
    pub fn new(origin: Origin, label: impl Into<String>) -> Self {
        Self { origin, label: label.into(), access: None }
    }
}
