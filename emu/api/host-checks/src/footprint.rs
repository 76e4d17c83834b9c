//! The bytes that a command touched.
//!
//! A launch's are found by watching all its accesses, since two kernels may share a buffer and never a byte. For a
//! launch that was not watched, all that its kernel has the code to touch stands in, and is marked as a guess.

use crate::byte_set::{ByteSet, ByteSetBuilder};
use crate::memory::overlap;
use crate::{Home, Plan, Use};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};
use wavegrind_command::Rect;
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Lanes, Layout, Observer, Sink};
use wavegrind_ir::{MAX_LANES, lanes_of};

/// The lanes that an observer is told a common step of.
const ROW: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Act {
    Read,
    Write,
    Atomic,
}

impl Act {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Atomic];

    pub fn conflicts_with(self, other: Self) -> bool {
        self != other || self == Self::Write
    }
}

#[derive(PartialEq, Eq)]
enum Bytes {
    Rect(Rect),
    Set(ByteSet),
}

/// What a command did to one piece of memory.
#[derive(PartialEq, Eq)]
pub struct Touch {
    pub act: Act,
    pub home: Home,
    pub span: Range<usize>,
    /// Whether the command only may have done it.
    pub is_guess: bool,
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
        Self { act, home: used.home, span, is_guess: false, start: used.start, name: String::new(), bytes }
    }

    /// For an argument of a launch that was not watched. `None` if the kernel leaves it alone.
    pub fn guess(used: &Use) -> Option<Self> {
        let act = if used.usage.writes { Act::Write } else { Act::Read };
        (used.usage.reads || used.usage.writes).then(|| Self { act, is_guess: true, ..Self::of(used) })
    }

    /// The first address at which the two cannot happen side by side.
    pub fn conflict(&self, other: &Self) -> Option<usize> {
        if !self.act.conflicts_with(other.act) || !overlap(&self.span, &other.span) {
            return None;
        }
        match (&self.bytes, &other.bytes) {
            (Bytes::Rect(ours), Bytes::Rect(theirs)) => ours.first_overlap(theirs),
            (_, Bytes::Set(set)) => self.first_in(set),
            (Bytes::Set(set), _) => other.first_in(set),
        }
    }

    pub fn first_in(&self, set: &ByteSet) -> Option<usize> {
        match &self.bytes {
            Bytes::Rect(rect) => rect.runs().find_map(|run| set.first_in(&run)),
            Bytes::Set(ours) => ours.first_shared(set),
        }
    }

    /// `None` if its bytes are a box.
    pub fn scattered_bytes(&self) -> Option<&ByteSet> {
        if let Bytes::Set(set) = &self.bytes { Some(set) } else { None }
    }

    pub fn meets(&self, bytes: &Range<usize>) -> bool {
        self.scattered_bytes().map_or(overlap(&self.span, bytes), |set| set.first_in(bytes).is_some())
    }

    pub fn verb(&self) -> &'static str {
        match (self.act, self.is_guess) {
            (Act::Read, false) => "reads",
            (Act::Read, true) => "may read",
            (_, false) => "writes",
            (_, true) => "may write",
        }
    }

    /// Such as "writes byte 8 of `data`".
    pub fn describe(&self, address: usize) -> String {
        let memory = match self.home {
            Home::Program => "its host memory".into(),
            _ if self.name.is_empty() => "its memory object".into(),
            _ => format!("`{}`", self.name),
        };
        format!("{} byte {} of {memory}", self.verb(), address - self.start)
    }

    pub fn runs(&self) -> Box<dyn Iterator<Item = Range<usize>> + '_> {
        match &self.bytes {
            Bytes::Rect(rect) => Box::new(rect.runs()),
            Bytes::Set(set) => Box::new(set.runs()),
        }
    }

    /// The memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + if let Bytes::Set(set) = &self.bytes { set.weight() } else { 0 }
    }
}

/// The addresses that are touched in one object, for each [`Act`].
type Addresses = [ByteSetBuilder; 3];

/// Watches one launch.
#[derive(Default)]
pub struct FootprintRecorder {
    layout: OnceLock<Layout>,
    /// By object.
    touched: Mutex<BTreeMap<usize, Box<Addresses>>>,
}

impl FootprintRecorder {
    pub fn finish(self, plan: &Plan) -> Vec<Touch> {
        let Some(layout) = self.layout.into_inner() else { return Vec::new() };
        let mut touches = Vec::new();
        // The first of an allocation's uses stands for them all.
        let uses = BTreeMap::from_iter(plan.uses.iter().rev().map(|used| (used.reach.start, used)));
        for (number, addresses) in self.touched.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let Some(start) = host_address(&layout, number) else { continue };
            let Some(used) = uses.range(..=start).map(|(_, used)| used).rfind(|used| used.reach.contains(&start))
            else {
                continue;
            };
            for (act, addresses) in Act::ALL.into_iter().zip(*addresses) {
                let Some(set) = addresses.finish() else { continue };
                let name = layout.objects[number].name.clone();
                let span = set.span();
                touches.push(Touch {
                    act,
                    home: used.home,
                    span,
                    is_guess: false,
                    start,
                    name,
                    bytes: Bytes::Set(set),
                });
            }
        }
        touches
    }
}

/// `None` for local memory.
pub fn host_address(layout: &Layout, object: usize) -> Option<usize> {
    layout.objects[object].storage.as_ref().map(|(storage, offset)| storage.host_address() + offset)
}

impl Observer for FootprintRecorder {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        let layout = self.layout.get().expect("a launch begins before it makes sinks");
        Box::new(Notes { recorder: self, layout, touched: layout.objects.iter().map(|_| None).collect() })
    }
}

struct Notes<'a> {
    recorder: &'a FootprintRecorder,
    layout: &'a Layout,
    /// By object.
    touched: Vec<Option<Box<Addresses>>>,
}

impl Sink for Notes<'_> {
    fn wants(&self, object: usize) -> bool {
        self.layout.objects[object].storage.is_some()
    }

    fn access(&mut self, access: &Access) {
        let Some(base) = host_address(self.layout, access.object).filter(|_| !access.faulty) else { return };
        let act = match access.mode {
            AccessKind::Load => Act::Read,
            AccessKind::Store => Act::Write,
            AccessKind::Atomic(_) => Act::Atomic,
        };
        let addresses = &mut self.touched[access.object].get_or_insert_default()[act as usize];
        let size = access.bytes as usize;
        let address = |lane| base + access.lanes.offset(lane) as usize;
        let has_no_gaps = matches!(access.lanes,
            Lanes::Indexed { scale, step: Some(step), .. } if (scale * i64::from(step)).unsigned_abs() <= size as u64);
        if !has_no_gaps {
            return lanes_of(access.mask).for_each(|lane| addresses.insert(address(lane)..address(lane) + size));
        }
        for row in (0..MAX_LANES).step_by(ROW) {
            let mut active = (access.mask >> row) as u16;
            // The bytes of neighbouring lanes are one run.
            while active != 0 {
                let first = active.trailing_zeros() as usize;
                let last = first + (active >> first).trailing_ones() as usize - 1;
                let [a, b] = [first, last].map(|lane| address(row + lane));
                addresses.insert(a.min(b)..a.max(b) + size);
                active &= active.wrapping_add(1 << first);
            }
        }
    }
}

impl Drop for Notes<'_> {
    fn drop(&mut self) {
        let mut all = self.recorder.touched.lock().unwrap_or_else(PoisonError::into_inner);
        for (object, addresses) in self.touched.drain(..).enumerate() {
            for (act, ours) in addresses.into_iter().flat_map(|addresses| *addresses).enumerate() {
                all.entry(object).or_default()[act].absorb(ours);
            }
        }
    }
}
