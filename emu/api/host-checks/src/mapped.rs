//! `host-race`: a command writes bytes that are mapped, or touches bytes that are mapped for writing.
//!
//! A region is mapped from the end of its map command to the end of its unmap command. Its use as the host's side of a
//! transfer is the host's own, and so allowed. Blind spot: bytes of a mapped object outside the mapped region.

use crate::footprint::Touch;
use crate::memory::overlap;
use crate::{Home, Plan, Use};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_findings::{Finding, Kind, Severity};

struct Mapping {
    /// The map command's.
    serial: u64,
    plan: Arc<Plan>,
    region: Touch,
    is_open: bool,
    /// The serial of the unmap command, once that is enqueued.
    unmap: Option<u64>,
}

#[derive(Default)]
pub struct Mappings(Vec<Mapping>);

impl Mappings {
    pub fn enqueue_map(&mut self, serial: u64, plan: &Arc<Plan>, region: &Use) {
        self.0.push(Mapping { serial, plan: plan.clone(), region: Touch::of(region), is_open: false, unmap: None });
    }

    /// Returns the serial of the map command.
    pub fn enqueue_unmap(&mut self, serial: u64, region: &Use) -> Option<u64> {
        let is_same = |used: &Use| used.bytes == region.bytes && used.writes == region.writes;
        let mapping =
            self.0.iter_mut().rfind(|mapping| mapping.unmap.is_none() && mapping.plan.uses.iter().any(is_same))?;
        mapping.unmap = Some(serial);
        Some(mapping.serial)
    }

    /// Notes the end of a map or an unmap command.
    pub fn end(&mut self, serial: u64) {
        self.0.retain(|mapping| mapping.unmap != Some(serial));
        self.0.iter_mut().for_each(|mapping| mapping.is_open |= mapping.serial == serial);
    }

    pub fn any_open(&self, bytes: &Range<usize>) -> bool {
        self.0.iter().any(|mapping| mapping.is_open && overlap(&mapping.region.span, bytes))
    }

    /// Whether the host has a pointer to these bytes, from a map command other than `except`.
    pub fn host_holds(&self, bytes: &Range<usize>, except: u64) -> bool {
        self.0
            .iter()
            .any(|mapping| mapping.unmap.is_none() && mapping.serial != except && overlap(&mapping.region.span, bytes))
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.0.retain(|mapping| !overlap(&mapping.region.span, bytes));
    }

    pub fn check(&self, plan: &Plan, touches: &[Touch]) {
        for mapping in self.0.iter().filter(|mapping| mapping.is_open) {
            let in_objects = touches.iter().filter(|touch| touch.home != Home::Program);
            let conflicts = in_objects.filter_map(|touch| Some((touch, touch.conflict(&mapping.region)?)));
            if let Some((touch, address)) = conflicts.max_by_key(|(touch, _)| touch.act as u8) {
                report(plan, touch, address, &mapping.plan);
            }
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
