//! The bytes that a command really touched.
//!
//! A launch's are found by watching it, since two kernels may share a buffer and never a byte. Of a large launch only a
//! fixed sample is kept, so a conflict can be missed but not invented.

use crate::memory::overlap;
use crate::{Home, Plan, Use};
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};
use wavegrind_command::Rect;
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Layout, Observer, Sink};

/// How many groups are watched at the start of a launch, and again across the rest of it.
const GROUPS: u64 = 64;
/// How many accesses of single work-items are kept in all.
const ACCESSES: u64 = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Act {
    Read,
    Write,
    Atomic,
}

impl Act {
    pub fn verb(self) -> &'static str {
        if self == Self::Read { "reads" } else { "writes" }
    }
}

enum Bytes {
    Rect(Rect),
    /// In rising order, and apart.
    List(Vec<Range<usize>>),
}

/// What a command did to one piece of memory.
pub struct Touch {
    pub act: Act,
    pub home: Home,
    pub span: Range<usize>,
    start: usize,
    /// The kernel's name for the memory, or nothing.
    name: String,
    bytes: Bytes,
}

impl Touch {
    pub fn of(used: &Use) -> Self {
        let act = if used.writes { Act::Write } else { Act::Read };
        let span = used.bytes.span();
        let bytes = Bytes::Rect(used.bytes);
        Self { act, home: used.home, span, start: used.start, name: String::new(), bytes }
    }

    /// The first address at which the two cannot happen side by side.
    pub fn conflict(&self, other: &Self) -> Option<usize> {
        if self.act == other.act && self.act != Act::Write || !overlap(&self.span, &other.span) {
            return None;
        }
        let mut ours = self.runs();
        let mut theirs = other.runs();
        let mut a = ours.next()?;
        let mut b = theirs.next()?;
        while !overlap(&a, &b) {
            if a.end <= b.start { a = ours.next()? } else { b = theirs.next()? }
        }
        Some(a.start.max(b.start))
    }

    /// Such as "writes byte 8 of `data`".
    pub fn describe(&self, address: usize) -> String {
        let memory = match self.home {
            Home::Program => "its host memory".into(),
            _ if self.name.is_empty() => "its memory object".into(),
            _ => format!("`{}`", self.name),
        };
        format!("{} byte {} of {memory}", self.act.verb(), address - self.start)
    }

    fn runs(&self) -> Box<dyn Iterator<Item = Range<usize>> + '_> {
        match &self.bytes {
            Bytes::Rect(rect) => Box::new(rect.runs()),
            Bytes::List(list) => Box::new(list.iter().cloned()),
        }
    }
}

/// For each object of a launch and each [`Act`], the offsets touched.
type Offsets = Vec<[Vec<Range<usize>>; 3]>;

/// Watches one launch.
#[derive(Default)]
pub struct Recorder {
    layout: OnceLock<Layout>,
    parts: Mutex<Vec<Offsets>>,
}

impl Recorder {
    pub fn finish(self, plan: &Plan) -> Vec<Touch> {
        let parts = self.parts.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut touches = Vec::new();
        for (number, object) in self.layout.into_inner().into_iter().flat_map(|layout| layout.objects).enumerate() {
            let Some(start) = object.storage.map(|(storage, offset)| storage.host_address() + offset) else {
                continue;
            };
            let Some(used) = plan.uses.iter().find(|used| used.reach.contains(&start)) else { continue };
            for act in [Act::Read, Act::Write, Act::Atomic] {
                let offsets = parts.iter().flat_map(|part| &part[number][act as usize]);
                let list = merged(offsets.map(|run| start + run.start..start + run.end).collect());
                let (Some(first), Some(last)) = (list.first(), list.last()) else { continue };
                let span = first.start..last.end;
                let name = object.name.clone();
                touches.push(Touch { act, home: used.home, span, start, name, bytes: Bytes::List(list) });
            }
        }
        touches
    }
}

fn merged(mut runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|later, first| absorb(first, later));
    runs.shrink_to_fit();
    runs
}

fn absorb(first: &mut Range<usize>, later: &Range<usize>) -> bool {
    let adjoins = (first.start..=first.end).contains(&later.start);
    if adjoins {
        first.end = first.end.max(later.end);
    }
    adjoins
}

impl Observer for Recorder {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        let layout = self.layout.get().expect("a launch begins before it makes sinks");
        let counts = (0..3).map(|axis| layout.grid.global[axis].div_ceil(layout.grid.local[axis].into()));
        let groups = counts.product();
        let offsets = vec![Default::default(); layout.objects.len()];
        Box::new(Notes { recorder: self, layout, groups, allowance: 0, offsets })
    }
}

struct Notes<'a> {
    recorder: &'a Recorder,
    layout: &'a Layout,
    groups: u64,
    /// How many more accesses of this group are kept.
    allowance: u64,
    offsets: Offsets,
}

impl Sink for Notes<'_> {
    fn begin_group(&mut self, group: u64) {
        let is_watched = group < GROUPS || (self.groups - 1 - group).is_multiple_of(self.groups.div_ceil(GROUPS));
        self.allowance = if is_watched { ACCESSES / self.groups.min(2 * GROUPS) } else { 0 };
    }

    fn access(&mut self, access: &Access) {
        // Stores are rarer than loads and tell more, so they go on when half of the allowance is spent.
        let (act, reserve) = match access.mode {
            AccessKind::Load => (Act::Read, ACCESSES / 2 / self.groups.min(2 * GROUPS)),
            AccessKind::Store => (Act::Write, 0),
            AccessKind::Atomic(_) => (Act::Atomic, 0),
        };
        if self.allowance <= reserve || access.faulty || self.layout.objects[access.object].storage.is_none() {
            return;
        }
        self.allowance = self.allowance.saturating_sub(access.mask.count_ones().into());
        let runs = &mut self.offsets[access.object][act as usize];
        for lane in wavegrind_ir::lanes_of(access.mask) {
            let start = access.lanes.offset(lane) as usize;
            let run = start..start + access.bytes as usize;
            if !runs.last_mut().is_some_and(|last| absorb(last, &run)) {
                runs.push(run);
            }
        }
    }
}

impl Drop for Notes<'_> {
    fn drop(&mut self) {
        self.recorder.parts.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.offsets));
    }
}
