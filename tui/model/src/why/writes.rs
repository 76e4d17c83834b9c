//! Listens for the last write to some local or global memory.

use super::extent::{Extent, Holder, Homes};
use super::plan::Plan;
use super::{Actor, Seen};
use crate::listener::Listener;
use crate::runner::{Roots, Runner};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use wavegrind_command::Grid;
use wavegrind_engine::observer::{Access, Layout, Probe};
use wavegrind_engine::stepping::Inspector;
use wavegrind_ir::{Space, lanes_of};

/// How many writes on each side of the extent it takes to see a pattern.
const NEIGHBOURS: usize = 2;

pub struct Writes<'a> {
    extent: &'a Extent,
    command: usize,
    grid: Grid,
    width: usize,
    roots: Roots,
    homes: Homes,
    /// The only group that counts, if the extent is in local memory.
    only_group: Option<u64>,
    deadline: Option<Deadline<'a>>,
    /// By group and index.
    counts: FxHashMap<(u64, usize), u64>,
    /// With how often that work-item had written the extent before.
    pub(super) last: Option<(Actor, u64)>,
    /// Who wrote the nearest bytes before the extent and after it, by their distance.
    neighbours: [BTreeMap<i64, (u64, usize)>; 2],
}

/// The moment after which writes no longer count, in a run of a plan's code.
struct Deadline<'a> {
    plan: &'a Plan,
    reader: Actor,
    seen: Seen,
    entries: u64,
    statements: u64,
    has_passed: bool,
}

impl<'a> Writes<'a> {
    /// For whole groups.
    pub fn new(runner: &Runner, extent: &'a Extent) -> Self {
        Self {
            extent,
            command: runner.command,
            grid: runner.grid(),
            width: runner.program.module().target.wavefront_width as usize,
            roots: runner.roots(),
            homes: Homes::default(),
            only_group: None,
            deadline: None,
            counts: FxHashMap::default(),
            last: None,
            neighbours: Default::default(),
        }
    }

    /// Up to when a work-item sees the extent.
    pub(super) fn until(self, plan: &'a Plan, reader: Actor, seen: Seen) -> Self {
        let is_local = match self.extent.holder {
            Holder::Variable(id) => plan.module.globals[id].space == Space::Local,
            holder => matches!(holder, Holder::LocalArgument(_)),
        };
        let deadline = Deadline { plan, reader, seen, entries: 0, statements: 0, has_passed: false };
        Self { only_group: is_local.then_some(reader.group), deadline: Some(deadline), ..self }
    }

    pub fn is_local(&self) -> bool {
        self.only_group.is_some()
    }

    /// The work-item whose turn it would have been to write the extent, going by those that wrote beside it.
    pub(super) fn next_in_line(&self) -> Option<Actor> {
        let id = |&(group, index): &(u64, usize)| self.grid.work_item(self.grid.group_id(group), index as u64);
        let extrapolated = |side: &BTreeMap<i64, (u64, usize)>| {
            let [(near, first), (far, second)] = Vec::from_iter(side).try_into().ok()?;
            let steps = Some(near / (far - near)).filter(|_| near % (far - near) == 0)?;
            let along = |axis: usize| {
                let step = id(first)[axis].wrapping_sub(id(second)[axis]);
                id(first)[axis].wrapping_add(step.wrapping_mul(steps as u64))
            };
            // Further on, a row may have ended.
            (steps == 1 || self.grid.dimensions == 1).then(|| self.grid.locate([0, 1, 2].map(along)))?
        };
        let (group, index) = self.neighbours.iter().find_map(extrapolated)?;
        let group = self.grid.group_index(group).filter(|&group| self.only_group.is_none_or(|only| only == group))?;
        Some(Actor { command: self.command, group, index: index as usize })
    }

    fn note_neighbours(&mut self, group: u64, access: &Access) {
        let Some(bytes) = self.homes.within(access.object, self.extent) else { return };
        // The extent may be any part of an element.
        let start = bytes.start - bytes.start.rem_euclid(access.bytes.max(1).into());
        for lane in lanes_of(access.mask) {
            let distance = access.lanes.offset(lane) - start;
            let side = &mut self.neighbours[usize::from(distance > 0)];
            if side.len() < NEIGHBOURS || side.last_key_value().is_some_and(|(&far, _)| distance.abs() < far) {
                side.insert(distance.abs(), (group, access.wave * self.width + lane));
                if side.len() > NEIGHBOURS {
                    side.pop_last();
                }
            }
        }
    }

    /// The lane of the reader, if it is among some of a wavefront.
    fn reader_among(&self, group: u64, wave: usize, mask: u64) -> Option<usize> {
        let reader = self.deadline.as_ref()?.reader;
        let lane = reader.index % self.width;
        (reader.group == group && reader.index / self.width == wave && mask >> lane & 1 != 0).then_some(lane)
    }
}

impl Listener for Writes<'_> {
    fn begin(&mut self, layout: Layout) {
        self.homes = Homes::new(&layout, &self.roots);
    }

    fn wants(&self, object: usize) -> bool {
        self.homes.within(object, self.extent).is_some()
    }

    fn access(&mut self, group: u64, access: &Access) {
        let has_passed = self.deadline.as_ref().is_some_and(|deadline| deadline.has_passed);
        if has_passed || !access.mode.writes() || self.only_group.is_some_and(|only| only != group) {
            return;
        }
        // An atomic finds what the lanes before it have left.
        let is_own =
            |deadline: &Deadline| matches!(deadline.seen, Seen::ByEntry(_, entry) if entry == deadline.entries);
        let reader = self.reader_among(group, access.wave, access.mask);
        let first_late_lane = reader.filter(|_| self.deadline.as_ref().is_some_and(is_own)).unwrap_or(usize::MAX);
        for lane in self.homes.writers(access, self.extent).take_while(|&lane| lane < first_late_lane) {
            let index = access.wave * self.width + lane;
            let count = self.counts.entry((group, index)).or_default();
            self.last = Some((Actor { command: self.command, group, index }, std::mem::replace(count, *count + 1)));
        }
        if self.last.is_none() {
            self.note_neighbours(group, access);
        }
    }

    fn probe(&mut self, group: u64, probe: &Probe) {
        let is_reader = self.reader_among(group, probe.wave, probe.mask).is_some();
        let Some(deadline) = self.deadline.as_mut().filter(|_| is_reader) else { return };
        deadline.entries += 1;
        deadline.statements += u64::from(deadline.plan.is_statement(&deadline.plan.sites[probe.number as usize]));
        deadline.has_passed |= match deadline.seen {
            Seen::ByEntry(_, entry) => deadline.entries > entry,
            Seen::ByStatement(_, earlier) => deadline.statements > earlier,
            Seen::AtEnd(_) | Seen::Outside(..) => false,
        };
        if deadline.has_passed {
            probe.halt();
        }
    }

    fn stop(&mut self, group: u64, inspector: &Inspector) {
        let has_ended = inspector.site.is_none() && self.reader_among(group, inspector.wave, inspector.mask).is_some();
        self.deadline.iter_mut().for_each(|deadline| deadline.has_passed |= has_ended);
    }
}
