//! `host-race`, with `--strict`: a command reads bytes that the host has changed behind the driver's back.
//!
//! The copy holds what a card would: the array as it was when the object was made, and all that commands and unmaps have
//! written since. A change counts only when a command reads it, so the host may fill the array and then upload it.
#![allow(unsafe_code)]

use super::HostArray;
use crate::byte_set::{ByteSet, ByteSetBuilder};
use crate::footprint::{Act, Touch};
use crate::memory::{self, overlap};
use crate::{Home, Plan, Purpose, Use};
use memmap2::MmapMut;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wavegrind_command::Rect;
use wavegrind_findings::{Finding, Kind, Severity};

/// Equal stretches of this many bytes are passed over at once.
const STRETCH: usize = 4096;

pub struct DeviceCopy {
    array: Rect,
    /// Of the array's span. Only locked under the checks' lock, so no fork finds it held.
    bytes: Mutex<MmapMut>,
}

impl DeviceCopy {
    /// `None` if there is no room.
    pub(super) fn of(array: Rect) -> Option<Self> {
        let copy = Self { array, bytes: Mutex::new(MmapMut::map_anon(array.span().len()).ok()?) };
        copy.update(array.span());
        Some(copy)
    }

    /// The parts of the array within some bytes: each with its place in the copy, and what the host has there.
    fn parts(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        let start = self.array.span().start;
        let rows =
            self.array.rows_near(bytes.clone()).map(move |row| row.start.max(bytes.start)..row.end.min(bytes.end));
        // SAFETY: the array has passed the bounds check, and this is called only while its object is made or used.
        rows.filter(|row| !row.is_empty())
            .map(move |row| (row.start - start..row.end - start, unsafe { memory::bytes(row) }))
    }

    fn lock(&self) -> MutexGuard<'_, MmapMut> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, bytes: Range<usize>) {
        let mut copy = self.lock();
        self.parts(bytes).for_each(|(place, host)| copy[place].copy_from_slice(host));
    }

    fn changes(&self, bytes: Rect) -> Option<ByteSet> {
        let copy = self.lock();
        let mut changes = ByteSetBuilder::default();
        for (place, host) in bytes.runs().flat_map(|run| self.parts(run)) {
            for (now, then) in host.chunks(STRETCH).zip(copy[place].chunks(STRETCH)).filter(|(now, then)| now != then) {
                let changed = (0..now.len()).filter(|&at| now[at] != then[at]).map(|at| now.as_ptr().addr() + at);
                changed.for_each(|address| changes.insert(address..address + 1));
            }
        }
        changes.finish()
    }
}

fn copy_of(used: &Use) -> Option<&DeviceCopy> {
    used.array.as_ref()?.copy.as_ref()
}

/// The bytes in which a command's objects differ from their copies as it starts.
#[derive(Default)]
pub struct HostChanges(Vec<(Arc<HostArray>, ByteSet)>);

impl HostChanges {
    pub fn find(plan: &Plan) -> Self {
        let is_mapping = matches!(plan.purpose, Purpose::Map | Purpose::Unmap);
        let used =
            plan.uses.iter().filter(|used| !is_mapping && used.array.is_some() && !plan.transfers_in_place(used));
        let changes = |used: &Use| Some((used.array.clone()?, copy_of(used)?.changes(used.bytes)?));
        Self(
            used.filter(|used| used.usage.reads || plan.is_launch() && used.usage.writes).filter_map(changes).collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reports the changes that the command has read, and brings the copies up to date with what it has written.
    pub fn settle(&self, plan: &Plan, touches: &[Arc<Touch>]) {
        let in_objects = || touches.iter().map(Arc::as_ref).filter(|touch| touch.home != Home::Program);
        for (array, changes) in &self.0 {
            let mut reads = in_objects().filter(|touch| touch.act != Act::Write);
            if let Some((touch, address)) = reads.find_map(|touch| Some((touch, touch.first_in(changes)?))) {
                report(plan, touch, address, array);
            }
        }
        for (used, copy) in plan.uses.iter().filter_map(|used| Some((used, copy_of(used)?))) {
            let is_written = |touch: &&Touch| touch.act != Act::Read || plan.transfers_in_place(used);
            let written = in_objects().filter(is_written).filter(|touch| overlap(&touch.span, &used.bytes.span()));
            written.flat_map(Touch::runs).for_each(|run| copy.update(run));
        }
    }
}

fn report(plan: &Plan, touch: &Touch, address: usize, array: &HostArray) {
    let message = format!("{} {}, which the host has changed with no map", plan.name(), touch.describe(address));
    let finding = Finding {
        kernel: plan.kernel(),
        notes: vec!["a driver may keep a copy of a CL_MEM_USE_HOST_PTR array, and does not see such a change".into()],
        help: Some(
            "change the array between a map and an unmap, or follow the change with clEnqueueWriteBuffer".into(),
        ),
        ..Finding::new(Kind::HostRace, Severity::Error, message)
    };
    plan.origin.report(finding, Some(array.origin.related("the object is made".into())));
}
