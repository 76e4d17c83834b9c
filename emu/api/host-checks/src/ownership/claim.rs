//! One piece of memory that the host must leave alone, and the findings about it.

use super::allowance::Allowance;
use super::decoy::{Decoy, HostTouch};
use super::reporter;
use super::snapshot::Snapshot;
use super::watchpoint::Watchpoint;
use super::withheld::Withheld;
use crate::footprint::{Act, Touch};
use crate::memory::{self, PAGE, overlap};
use crate::thread::thread_id;
use crate::{Home, Plan, Purpose, Use, bounds, heap, process};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::Rect;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::{HostStack, Related};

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
    /// It follows a region that is mapped for writing.
    PastMapping,
    /// It was mapped, and is no longer.
    Unmapped,
    /// With `--strict`: a command has written the card's copy of it, and no map has brought that back.
    Stale,
}

impl Ground {
    pub fn ends_with_command(self) -> bool {
        matches!(self, Self::Source | Self::Target | Self::Mapping)
    }

    pub fn ends_with_mapping(self) -> bool {
        matches!(self, Self::ReadOnly | Self::PastMapping)
    }

    pub fn starts_when_seen(self) -> bool {
        matches!(self, Self::ReadOnly | Self::PastMapping | Self::Stale)
    }

    pub fn allows_reads(self) -> bool {
        matches!(self, Self::Source | Self::ReadOnly | Self::PastMapping)
    }
}

/// How far the claim's command has come.
#[derive(PartialEq, Eq)]
pub enum Stage {
    Queued,
    Running,
    Ended,
}

pub struct Claim {
    pub serial: u64,
    pub ground: Ground,
    pub stage: Stage,
    plan: Arc<Plan>,
    used: Use,
    snapshot: Option<Snapshot>,
    decoy: Option<Decoy>,
    may_have_decoy: bool,
    watchpoints: Vec<Watchpoint>,
    /// The thread that has enqueued the command, if it may get watchpoints.
    thread: Option<i32>,
    withheld: Option<Withheld>,
    /// What a launch has written, if that is known and the claim is stale.
    written: Vec<Arc<Touch>>,
    is_reported: bool,
}

fn hull(ranges: impl Iterator<Item = Range<usize>>) -> Option<Range<usize>> {
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

impl Claim {
    pub fn new(serial: u64, plan: &Arc<Plan>, used: &Use, ground: Ground) -> Self {
        let start = used.bytes.span().start;
        if used.home != Home::Device {
            heap::watch(start, process::on_free);
        }
        // LeakSanitizer may scan the heap at any time, and this claim has no end in sight.
        let may_be_scanned = !ground.ends_with_command() && heap::has_leak_sanitizer();
        // If the function returns too soon, other frames take the array's place, and no write of theirs may be lost.
        let is_on_stack = memory::is_on_this_stack(start) || memory::is_on_main_stack(start);
        // An unmapped region would keep the few registers for as long as its object is idle.
        let awaits_result = matches!(ground, Ground::Target | Ground::Mapping | Ground::Stale);
        Self {
            serial,
            ground,
            stage: Stage::Queued,
            plan: plan.clone(),
            used: used.clone(),
            snapshot: None,
            decoy: None,
            may_have_decoy: !ground.allows_reads() && used.bytes.is_contiguous() && !may_be_scanned && !is_on_stack,
            watchpoints: Vec::new(),
            thread: (awaits_result && !may_be_scanned && Watchpoint::may_work()).then(thread_id),
            withheld: None,
            written: Vec::new(),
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

    pub fn is_trapped(&self) -> bool {
        self.decoy.is_some() || !self.watchpoints.is_empty()
    }

    pub fn decoy_pages(&self) -> Range<usize> {
        self.decoy.as_ref().map_or(0..0, Decoy::pages)
    }

    /// Whether running a command would set off the watch.
    pub fn is_disturbed_by(&self, plan: &Plan) -> bool {
        plan.uses.iter().any(|used| (used.writes || !self.ground.allows_reads()) && overlap(&used.reach, &self.span()))
    }

    /// For a claim that outlives its command: whether the start of another command, which reaches its bytes, ends it.
    pub fn is_ended_by(&self, serial: u64, plan: &Plan) -> bool {
        if self.ground == Ground::Unmapped {
            // What was unmapped is in use again, and may be mapped again.
            return self.serial < serial;
        }
        let is_renewal = |used: &Use| used.home == Home::Lent && used.writes && self.lies_in(used.bytes);
        self.stage == Stage::Ended && (plan.uses.iter().any(is_renewal) || self.refreshed_by(plan).is_some())
    }

    fn lies_in(&self, bytes: Rect) -> bool {
        let Range { start, end } = self.span();
        bytes == self.used.bytes || bytes.is_contiguous() && bytes.contains(start) && bytes.contains(end - 1)
    }

    /// The bytes around this claim's in which a command makes the host's memory agree with the card's.
    fn refreshed_by(&self, plan: &Plan) -> Option<Range<usize>> {
        let refreshing = plan.uses.iter().filter(|used| plan.purpose == Purpose::Map || used.home == Home::Program);
        hull(refreshing.map(|used| used.bytes.span()).filter(|bytes| overlap(bytes, &self.span())))
    }

    /// What stays stale after a command that ends this claim. Of two parts it is the larger, so that claims stay few.
    pub fn rest_after(&self, plan: &Plan) -> Option<Self> {
        let refreshed = self.refreshed_by(plan).filter(|_| self.ground == Ground::Stale)?;
        let Range { start, end } = self.span();
        let rest = [start..refreshed.start, refreshed.end..end].into_iter().max_by_key(Range::len)?;
        self.part(rest, self.written.clone())
    }

    /// For a stale claim of a launch that was watched: the part that it has written, if any.
    pub fn narrowed(self, touches: &[Arc<Touch>]) -> Option<Self> {
        let span = self.span();
        let written = touches.iter().filter(|touch| touch.act != Act::Read && overlap(&touch.span, &span));
        let written = Vec::from_iter(written.cloned());
        let all = hull(written.iter().map(|touch| touch.span.clone()))?;
        self.part(all.start.max(span.start)..all.end.min(span.end), written).or(Some(self))
    }

    fn part(&self, bytes: Range<usize>, written: Vec<Arc<Touch>>) -> Option<Self> {
        let is_possible = !bytes.is_empty() && self.used.bytes.is_contiguous();
        let bytes = Rect::linear(bytes.start, bytes.len()).ok().filter(|_| is_possible)?;
        Some(Self {
            plan: self.plan.clone(),
            used: Use { bytes, ..self.used.clone() },
            stage: Stage::Ended,
            snapshot: None,
            decoy: None,
            watchpoints: Vec::new(),
            withheld: None,
            written,
            ..*self
        })
    }

    pub fn watch(&mut self, allowance: &mut Allowance) {
        if !self.check_exists() {
            return;
        }
        let span = self.span();
        let origin = &self.plan.origin;
        let pages_end = if self.used.is_padded { span.end.next_multiple_of(*PAGE) } else { span.end / *PAGE * *PAGE };
        let whole_pages = span.start.next_multiple_of(*PAGE)..pages_end;
        if self.may_have_decoy && !whole_pages.is_empty() {
            self.decoy =
                Decoy::new(whole_pages.start..whole_pages.start + allowance.grant_decoy(origin, whole_pages.len()));
        }
        let has_result = self.ground == Ground::Target && self.used.home == Home::Program && self.stage == Stage::Ended;
        // A program cannot protect, pin or give away part of a page, so there it has no way to notice.
        if has_result && whole_pages.is_empty() && self.used.bytes.is_contiguous() {
            self.withheld = Withheld::new(span.clone());
        }
        let covered = self.decoy_pages().start..self.decoy_pages().end.min(span.end);
        self.snapshot = Some(Snapshot::take(self.used.bytes, covered.clone()));
        if let Some((thread, row)) = self.thread.zip(self.used.bytes.runs().next())
            && row != covered
            && allowance.grant_watchpoints(origin)
            && reporter::start()
        {
            self.watchpoints = Watchpoint::set(thread, row, &covered, self.ground == Ground::Stale);
        }
    }

    /// Reports a touch of the decoy or a watchpoint. If the decoy is in the program's way instead, a snapshot takes over.
    pub fn check_traps(&mut self) {
        if self.decoy.as_ref().is_some_and(Decoy::is_in_the_way) {
            self.settle();
            if self.can_be_watched() {
                self.snapshot = Some(Snapshot::take(self.used.bytes, 0..0));
            }
        } else if self.decoy.as_ref().is_some_and(Decoy::has_faulted) || self.watched_touch().is_some() {
            self.settle();
        }
    }

    fn watched_touch(&self) -> Option<HostTouch> {
        let (address, instruction) = Watchpoint::first_touch(&self.watchpoints)?;
        Some(HostTouch::Caught { address, stack: HostStack::from_iter([instruction]) })
    }

    /// To be called in a forked child.
    pub fn leave_to_parent(mut self) {
        self.decoy.take().into_iter().for_each(Decoy::leave_to_parent);
        self.give_up();
    }

    /// Ends the watch, and reports nothing.
    pub fn give_up(self) {
        self.withheld.into_iter().for_each(Withheld::deliver);
    }

    /// Ends the watch, and reports what it has found.
    pub fn settle(&mut self) {
        // The decoy goes last, as that lets a thread which has touched it go on, perhaps to crash.
        let mut decoy = self.decoy.take();
        let Some(snapshot) = self.snapshot.take() else { return };
        // The host may fill stale memory, in order to upload it.
        let allows_writes = self.ground == Ground::Stale;
        let watched = self.watched_touch();
        self.watchpoints.clear();
        let on_decoy = decoy.as_mut().filter(|decoy| !(allows_writes && decoy.is_written())).and_then(Decoy::touch);
        let change = || (!allows_writes).then(|| snapshot.first_change()).flatten();
        if let Some(touch) = on_decoy {
            self.report_touch(touch);
        } else if self.check_exists()
            && let Some(bytes) = change()
        {
            self.report(format!("the host changes byte {} of {}", self.offsets(bytes), self.subject()), None);
        } else if let Some(touch) = watched {
            self.report_touch(touch);
        }
        self.withheld.take().into_iter().for_each(Withheld::deliver);
    }

    /// Only the numbers differ between a byte and a range, so that a suppression fits either.
    fn offsets(&self, bytes: Range<usize>) -> String {
        let start = bytes.start - self.used.start;
        if bytes.len() == 1 { start.to_string() } else { format!("{start}..{}", start + bytes.len()) }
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
        } else if self.ground == Ground::Stale {
            self.settle();
        }
        self.ground.ends_with_command()
    }

    fn report_touch(&mut self, touch: HostTouch) {
        let (bytes, related) = match touch {
            HostTouch::Caught { address, stack } => {
                (address..address + 1, Some(Related { label: "the host touches it".into(), frames: stack.frames() }))
            }
            HostTouch::Among(bytes) => (bytes.start..bytes.end.min(self.span().end), None),
        };
        if self.written.is_empty() || self.written.iter().any(|touch| touch.meets(&bytes)) {
            self.report(format!("the host touches byte {} of {}", self.offsets(bytes), self.subject()), related);
        }
    }

    fn subject(&self) -> String {
        let name = self.plan.name();
        let role = match (self.ground, self.used.home, &self.plan.purpose) {
            (Ground::ReadOnly, ..) => return "a memory object that is mapped only for reading".into(),
            (Ground::PastMapping, ..) => return "a memory object, past the end of the region that is mapped".into(),
            (Ground::Unmapped, ..) => return "a memory object through a pointer that it has unmapped".into(),
            (Ground::Stale, ..) => return format!("memory that {name} has written, with no map in between"),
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
            Ground::PastMapping => {
                ("a driver may give the host only a copy of the region", "a map's size counts bytes")
            }
            Ground::Unmapped => {
                ("the pointer is invalid as soon as the unmap is enqueued", "unmap later, or map the region again")
            }
            Ground::Stale => (
                "a driver may keep CL_MEM_USE_HOST_PTR memory or coarse-grained SVM on the card until it is mapped",
                "map the memory before reading it; clFinish brings nothing back",
            ),
            _ => (self.plan.origin.api.does_not_block, self.plan.origin.api.wait_first),
        };
        let kind = if self.ground == Ground::PastMapping { Kind::OutOfBounds } else { Kind::HostRace };
        let finding = Finding::new(kind, Severity::Error, message);
        let kernel = self.plan.kernel();
        let notes = vec![note.into()];
        let help = Some(help.into());
        self.plan.origin.report(Finding { kernel, notes, help, ..finding }, related);
    }
}
