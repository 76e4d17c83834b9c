//! `host-race`: a command writes bytes that are mapped, or touches bytes that are mapped for writing.
//!
//! A region is mapped from the end of its map command to the end of its unmap command. Its use as the host's side of a
//! transfer is the host's own, and so allowed.

use crate::footprint::{Act, Touch};
use crate::span_index::SpanIndex;
use crate::{Home, Plan, Use};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_findings::{Finding, Kind, Severity};

struct Mapping {
    plan: Arc<Plan>,
    region: Touch,
}

/// A mapping is named by the serial of its map command.
#[derive(Default)]
pub struct Mappings {
    all: BTreeMap<u64, Mapping>,
    /// Those whose unmap command has not been enqueued.
    held: SpanIndex,
    /// A mapping is open from the end of its map command to the end of its unmap command.
    open_for_reading: SpanIndex,
    open_for_writing: SpanIndex,
    /// The mapping that each unmap command in a queue will end.
    unmaps: BTreeMap<u64, u64>,
}

impl Mappings {
    pub fn enqueue_map(&mut self, serial: u64, plan: &Arc<Plan>, region: &Use) {
        let region = Touch::of(region);
        if !region.span.is_empty() {
            self.held.insert(&region.span, serial);
            self.all.insert(serial, Mapping { plan: plan.clone(), region });
        }
    }

    /// Returns the serial of the map command.
    pub fn enqueue_unmap(&mut self, serial: u64, region: &Use) -> Option<u64> {
        let span = region.bytes.span();
        let is_same = |used: &Use| used.bytes == region.bytes && used.writes == region.writes;
        let map = self.held.at(&span).rfind(|map| self.all[map].plan.uses.iter().any(is_same))?;
        self.held.remove(&span, map);
        self.unmaps.insert(serial, map);
        Some(map)
    }

    /// Notes the end of a map or an unmap command.
    pub fn end(&mut self, serial: u64) {
        if let Some(map) = self.unmaps.remove(&serial) {
            self.remove(map);
        } else if let Some(Mapping { region, .. }) = self.all.get(&serial) {
            let open = if region.act == Act::Read { &mut self.open_for_reading } else { &mut self.open_for_writing };
            open.insert(&region.span, serial);
        }
    }

    pub fn any_open(&self, bytes: &Range<usize>) -> bool {
        self.open_in(bytes).next().is_some()
    }

    /// Whether the host has a pointer to these bytes, from a map command other than `except`.
    pub fn host_holds(&self, bytes: &Range<usize>, except: u64) -> bool {
        self.held.overlapping(bytes).any(|map| map != except)
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        for map in Vec::from_iter(self.held.overlapping(bytes).chain(self.open_in(bytes))) {
            self.remove(map);
        }
    }

    pub fn check(&self, plan: &Plan, touches: &[Arc<Touch>]) {
        let in_objects = || touches.iter().filter(|touch| touch.home != Home::Program && !touch.is_guess);
        let mut candidates = BTreeSet::new();
        for touch in in_objects() {
            candidates.extend(self.open_for_writing.overlapping(&touch.span));
            if touch.act != Act::Read {
                candidates.extend(self.open_for_reading.overlapping(&touch.span));
            }
        }
        for mapping in candidates.iter().map(|map| &self.all[map]) {
            let conflicts = in_objects().filter_map(|touch| Some((touch, touch.conflict(&mapping.region)?)));
            if let Some((touch, address)) = conflicts.max_by_key(|(touch, _)| touch.act as u8) {
                report(plan, touch, address, &mapping.plan);
            }
        }
    }

    fn open_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = u64> {
        self.open_for_reading.overlapping(bytes).chain(self.open_for_writing.overlapping(bytes))
    }

    fn remove(&mut self, map: u64) {
        let Some(mapping) = self.all.remove(&map) else { return };
        for index in [&mut self.held, &mut self.open_for_reading, &mut self.open_for_writing] {
            index.remove(&mapping.region.span, map);
        }
    }
}

fn report(plan: &Plan, touch: &Touch, address: usize, map: &Plan) {
    let purpose = if map.uses.iter().any(|used| used.writes) { "writing" } else { "reading" };
    let message = format!("{} {}, which is mapped for {purpose}", plan.name(), touch.describe(address));
    let finding = Finding {
        kernel: plan.kernel(),
        notes: vec!["a driver may give the host a copy of the region, which it takes back only at the unmap".into()],
        help: Some("enqueue the unmap before this command, and map the region again after it".into()),
        ..Finding::new(Kind::HostRace, Severity::Error, message)
    };
    plan.origin.report(finding, Some(map.origin.related(format!("{} maps it", map.origin.call))));
}
