//! Watches how a launch writes the elements that differ between two schedules.

use super::attempt::Launch;
use crate::Result;
use crate::elements::Leaf;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Layout, Observer, Sink, Values};
use wavegrind_findings::Location;
use wavegrind_ir::{AtomicOp, Scalar, Space, lanes_of, little_endian};
use wavegrind_schedule::Schedule;

/// The values that one place has held, taken as the partial sums of floats.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    /// How often its value changed.
    pub terms: u64,
    /// The bits of the largest value. No rounding is coarser than that one's.
    pub largest: u64,
    last: u64,
}

#[derive(Clone, Copy, Default)]
pub struct History {
    pub sum: Sum,
    pub is_swapped: bool,
    /// Whether its one store was of what an atomic counter had given the group.
    pub holds_a_ticket: bool,
    writer: Option<Writer>,
}

#[derive(Clone, Copy)]
struct Writer {
    site: u32,
    group: u64,
    /// The work-item's number in the group.
    item: u64,
}

#[derive(Default)]
pub struct Writes {
    /// By output, and then as the leaves that were asked about.
    pub histories: Vec<Vec<History>>,
    /// Whether any atomic read and wrote at once.
    pub has_updates: bool,
    /// Of the places in any memory that exchanges changed, by their last values.
    pub sums: FxHashMap<u64, Sum>,
    /// The most terms of any of those.
    pub most_terms: u64,
    layout: Option<Layout>,
}

impl Sum {
    fn add(&mut self, leaf: Leaf, before: u64, after: u64) {
        let Some(leaf) = leaf.as_float().filter(|_| before != after) else { return };
        self.terms += 1;
        self.last = after;
        if leaf.value(after).abs() > leaf.value(self.largest).abs() {
            self.largest = after;
        }
    }
}

impl Writes {
    /// `leaves` are by output, and in rising order.
    pub fn watch(launch: &Launch, schedule: Schedule, leaves: &[Vec<Leaf>]) -> Result<Self> {
        let histories = leaves.iter().map(|own| vec![History::default(); own.len()]).collect();
        let seen = Mutex::new(Seen { writes: Self { histories, ..Self::default() }, exchanged: FxHashMap::default() });
        let watch = Watch { launch, leaves, layout: OnceLock::new(), seen };
        launch.run(schedule, Some(&watch))?;
        let Seen { writes, exchanged } = watch.seen.into_inner();
        let mut sums = Vec::from_iter(exchanged.into_values());
        // Of those with one last value, that with the most terms is kept.
        sums.sort_by_key(|sum| (sum.terms, sum.largest));
        Ok(Self {
            most_terms: sums.last().map_or(0, |sum| sum.terms),
            sums: sums.into_iter().map(|sum| (sum.last, sum)).collect(),
            layout: watch.layout.into_inner(),
            ..writes
        })
    }

    /// The global id of the work-item that last wrote an element, and where it did.
    pub fn last_writer(&self, history: &History) -> Option<([u64; 3], Location)> {
        let Writer { site, group, item } = history.writer?;
        let layout = self.layout.as_ref()?;
        Some((layout.grid.global_id(group, item as usize), layout.sites.get(site as usize)?.clone()?))
    }
}

struct Watch<'a> {
    launch: &'a Launch<'a>,
    leaves: &'a [Vec<Leaf>],
    layout: OnceLock<Layout>,
    seen: Mutex<Seen>,
}

struct Seen {
    writes: Writes,
    /// By object, offset and, in local memory, group.
    exchanged: FxHashMap<(usize, i64, u64), Sum>,
}

impl Observer for Watch<'_> {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(GroupWatch { watch: self, group: 0, tickets: FxHashSet::default() })
    }
}

struct GroupWatch<'a> {
    watch: &'a Watch<'a>,
    group: u64,
    /// What atomic counters have returned to the group.
    tickets: FxHashSet<u64>,
}

impl Sink for GroupWatch<'_> {
    fn begin_group(&mut self, group: u64) {
        self.group = group;
        self.tickets.clear();
    }

    fn access(&mut self, access: &Access) {
        let watch = self.watch;
        let is_load = matches!(access.mode, AccessKind::Load | AccessKind::Atomic(AtomicOp::Load));
        let Some(layout) = watch.layout.get().filter(|_| !is_load && !access.faulty) else { return };
        let object = &layout.objects[access.object];
        let seen = &mut *watch.seen.lock();
        if let AccessKind::Atomic(op) = access.mode {
            self.note_atomic(seen, access, op, object.space);
        }
        let Some((storage, start)) = &object.storage else { return };
        let outputs = watch.launch.outputs.iter().zip(watch.leaves).zip(&mut seen.writes.histories);
        for ((output, leaves), histories) in outputs.filter(|((output, _), _)| Arc::ptr_eq(&output.storage, storage)) {
            for lane in lanes_of(access.mask) {
                let in_storage = start.wrapping_add_signed(access.lanes.offset(lane) as isize);
                let Some(at) = in_storage.checked_sub(output.range.start) else { continue };
                let place = |offset| leaves.partition_point(|leaf| leaf.offset < offset);
                let written = place(at)..place(at + access.bytes as usize);
                if written.is_empty() {
                    continue;
                }
                let values = access.values(lane);
                let item = (access.wave * layout.wavefront_width as usize + lane) as u64;
                for (&leaf, history) in leaves[written.clone()].iter().zip(&mut histories[written]) {
                    let part = leaf.offset - at..(leaf.offset - at + leaf.size()).min(values.after.len());
                    let after = little_endian(&values.after[part.clone()]);
                    history.sum.add(leaf, little_endian(&values.before[part]), after);
                    history.is_swapped |=
                        matches!(access.mode, AccessKind::Atomic(AtomicOp::CompareExchange | AtomicOp::FAdd));
                    history.holds_a_ticket =
                        history.writer.is_none() && access.mode == AccessKind::Store && self.tickets.contains(&after);
                    history.writer = Some(Writer { site: access.site, group: self.group, item });
                }
            }
        }
    }
}

impl GroupWatch<'_> {
    fn note_atomic(&mut self, seen: &mut Seen, access: &Access, op: AtomicOp, space: Space) {
        seen.writes.has_updates |= op != AtomicOp::Store;
        let bits = |lane| {
            let Values { before, after } = access.values(lane);
            (little_endian(&before), little_endian(&after))
        };
        match op {
            AtomicOp::Add | AtomicOp::Sub | AtomicOp::IncrementUpTo | AtomicOp::DecrementFrom => {
                self.tickets.extend(lanes_of(access.mask).map(|lane| bits(lane).0))
            }
            AtomicOp::Exchange | AtomicOp::CompareExchange | AtomicOp::FAdd => {
                let scalar = if access.bytes == 8 { Scalar::Double } else { Scalar::Float };
                let owner = if space == Space::Local { self.group } else { 0 };
                for lane in lanes_of(access.mask) {
                    let (before, after) = bits(lane);
                    let sum = seen.exchanged.entry((access.object, access.lanes.offset(lane), owner)).or_default();
                    sum.add(Leaf { offset: 0, scalar, is_pointer: false }, before, after);
                }
            }
            _ => {}
        }
    }
}
