//! One piece of memory that the host must leave alone, and the findings about it.

use super::decoy::{Decoy, Touch};
use super::snapshot::Snapshot;
use crate::clock::Epoch;
use crate::memory::{self, PAGE, overlap};
use crate::{Home, Plan, Purpose, Use, bounds, heap, process};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::{HostStack, Origin, Related};

/// Why the host must leave it alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    /// A command reads it.
    Source,
    /// A command writes it.
    Target,
    /// A map command has yet to deliver it.
    Mapping,
    /// It is mapped, but only for reading.
    ReadOnly,
    /// It was mapped, and is no longer.
    Unmapped,
}

impl Ground {
    pub fn ends_with_command(self) -> bool {
        matches!(self, Self::Source | Self::Target | Self::Mapping)
    }

    fn allows_reads(self) -> bool {
        matches!(self, Self::Source | Self::ReadOnly)
    }
}

/// How far the claim's command has come.
pub enum Stage {
    Queued,
    Running,
    Ended(Epoch),
    Seen,
}

pub struct Claim {
    pub serial: u64,
    pub ground: Ground,
    pub stage: Stage,
    /// Its command has ended, and its watch has been put off for a moment.
    pub is_deferred: bool,
    plan: Arc<Plan>,
    used: Use,
    snapshot: Option<Snapshot>,
    decoy: Option<Decoy>,
    may_have_decoy: bool,
    is_reported: bool,
}

impl Claim {
    pub fn new(serial: u64, plan: &Arc<Plan>, used: &Use, ground: Ground) -> Self {
        let start = used.bytes.span().start;
        if used.home != Home::Device {
            heap::watch(start, process::on_free);
        }
        // LeakSanitizer may scan the heap at any time, and this claim has no end in sight.
        let may_be_scanned = ground == Ground::Unmapped && heap::has_leak_sanitizer();
        // If the function returns too soon, other frames take the array's place, and no write of theirs may be lost.
        let is_on_stack = memory::is_on_this_stack(start) || memory::is_on_main_stack(start);
        Self {
            serial,
            ground,
            stage: Stage::Queued,
            is_deferred: false,
            plan: plan.clone(),
            used: used.clone(),
            snapshot: None,
            decoy: None,
            may_have_decoy: !ground.allows_reads() && used.bytes.is_contiguous() && !may_be_scanned && !is_on_stack,
            is_reported: false,
        }
    }

    pub fn span(&self) -> Range<usize> {
        self.used.bytes.span()
    }

    pub fn home(&self) -> Home {
        self.used.home
    }

    pub fn is_watched(&self) -> bool {
        self.snapshot.is_some()
    }

    pub fn can_be_watched(&self) -> bool {
        !self.is_watched() && !self.is_reported
    }

    pub fn decoy_pages(&self) -> Range<usize> {
        self.decoy.as_ref().map_or(0..0, Decoy::pages)
    }

    /// Whether running a command would set off the watch.
    pub fn is_disturbed_by(&self, plan: &Plan) -> bool {
        plan.uses.iter().any(|used| (used.writes || !self.ground.allows_reads()) && overlap(&used.reach, &self.span()))
    }

    /// Whether one's watch would set off the other's.
    pub fn clashes_with(&self, other: &Self) -> bool {
        !(self.ground.allows_reads() && other.ground.allows_reads()) && overlap(&self.span(), &other.span())
    }

    /// `grant` says how many of the wanted bytes a decoy may cover.
    pub fn watch(&mut self, grant: impl FnOnce(&Origin, usize) -> usize) {
        if !self.check_exists() {
            return;
        }
        let whole_pages = self.span().start.next_multiple_of(*PAGE)..self.span().end / *PAGE * *PAGE;
        if self.may_have_decoy && !whole_pages.is_empty() {
            self.decoy = Decoy::new(whole_pages.start..whole_pages.start + grant(&self.plan.origin, whole_pages.len()));
        }
        self.snapshot = Some(Snapshot::take(self.used.bytes, self.decoy_pages()));
    }

    /// Reports a touch of the decoy. If that is in the program's way instead, a snapshot takes over.
    pub fn check_decoy(&mut self) {
        if self.decoy.as_ref().is_some_and(Decoy::is_in_the_way) {
            self.settle();
            if self.can_be_watched() {
                self.snapshot = Some(Snapshot::take(self.used.bytes, 0..0));
            }
        } else if self.decoy.as_ref().is_some_and(Decoy::has_faulted) {
            self.settle();
        }
    }

    /// To be called in a forked child.
    pub fn leave_to_parent(self) {
        self.decoy.into_iter().for_each(Decoy::leave_to_parent);
    }

    /// Ends the watch, and reports what it has found.
    pub fn settle(&mut self) {
        // The decoy goes last, as that lets a thread which has touched it go on, perhaps to crash.
        let mut decoy = self.decoy.take();
        let Some(snapshot) = self.snapshot.take() else { return };
        if let Some(touch) = decoy.as_mut().and_then(Decoy::touch) {
            self.report_touch(touch);
        } else if self.check_exists()
            && let Some(address) = snapshot.first_change()
        {
            self.report(format!("the host changes byte {} of {}", address - self.used.start, self.subject()), None);
        }
    }

    pub fn check_exists(&mut self) -> bool {
        let exists = self.used.home == Home::Device || bounds::still_exists(self.used.bytes);
        if !exists && self.ground.ends_with_command() {
            self.report(format!("the host frees {}", self.subject()), None);
        }
        exists
    }

    /// Says whether that was a fault.
    pub fn report_freed(mut self) -> bool {
        if self.ground.ends_with_command() {
            self.report(
                format!("the host frees {}", self.subject()),
                Some(Related { label: "it is freed".into(), frames: HostStack::capture().frames() }),
            );
        }
        self.ground.ends_with_command()
    }

    fn report_touch(&mut self, touch: Touch) {
        let offset = |address: usize| address - self.used.start;
        // Only the numbers differ, so that a suppression fits either.
        let (byte, related) = match touch {
            Touch::Caught { address, stack } => {
                let related = Related { label: "the host touches it".into(), frames: stack.frames() };
                (offset(address).to_string(), Some(related))
            }
            Touch::Among(bytes) => (format!("{}..{}", offset(bytes.start), offset(bytes.end)), None),
        };
        self.report(format!("the host touches byte {byte} of {}", self.subject()), related);
    }

    fn subject(&self) -> String {
        let name = self.plan.name();
        let role = match (self.ground, self.used.home, &self.plan.purpose) {
            (Ground::ReadOnly, ..) => return "a memory object that is mapped only for reading".into(),
            (Ground::Unmapped, ..) => return "a memory object through a pointer that it has unmapped".into(),
            (Ground::Mapping, ..) => "the region",
            (_, _, Purpose::Launch { .. }) => "an argument",
            (Ground::Source, ..) => "the source",
            (Ground::Target, ..) => "the destination",
        };
        format!("{role} of {name} before it has seen the command complete")
    }

    fn report(&mut self, message: String, related: Option<Related>) {
        if std::mem::replace(&mut self.is_reported, true) {
            return;
        }
        let (note, help) = match self.ground {
            Ground::ReadOnly => ("a driver need not copy such a mapping back", "add CL_MAP_WRITE to the map's flags"),
            Ground::Unmapped => {
                ("the pointer is invalid as soon as the unmap is enqueued", "unmap later, or map the region again")
            }
            _ => (
                "the call does not block, and the command may use the memory until it completes; clFlush does not wait",
                "first wait for the command's event or call clFinish, or make the call blocking",
            ),
        };
        let finding = Finding::new(Kind::HostRace, Severity::Error, message);
        let kernel = self.plan.kernel();
        let notes = vec![note.into()];
        let help = Some(help.into());
        self.plan.origin.report(Finding { kernel, notes, help, ..finding }, related);
    }
}
