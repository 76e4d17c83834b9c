//! `aliasing`: two memory objects lie on the same host bytes, and commands write one and use the other.
//!
//! Only commands that are enqueued while both objects exist count. A launch uses all of each argument that its kernel
//! has the code to touch, since a driver copies whole objects.

use super::HostArray;
use crate::process::with_state;
use crate::span_index::SpanIndex;
use crate::{Plan, Purpose, Use};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use wavegrind_command::Rect;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;

struct Record {
    /// When its object was made.
    object: u64,
    bytes: Rect,
    command: String,
    origin: Origin,
}

/// Objects and uses are named by their time on one clock.
#[derive(Default)]
pub struct Aliases {
    now: u64,
    objects: SpanIndex,
    uses: BTreeMap<u64, Record>,
    /// Of the uses that only read, and of those that write.
    spans: [SpanIndex; 2],
    /// For each object, its latest use of each span that does and does not write.
    latest: HashMap<u64, HashMap<(Range<usize>, bool), u64>>,
}

impl Aliases {
    pub fn add(&mut self, bytes: Rect) -> u64 {
        self.now += 1;
        self.objects.insert(&bytes.span(), self.now);
        self.now
    }

    pub fn remove(&mut self, bytes: Rect, object: u64) {
        self.objects.remove(&bytes.span(), object);
        for ((span, writes), time) in self.latest.remove(&object).into_iter().flatten() {
            self.remove_use(&span, writes, time);
        }
    }

    fn remove_use(&mut self, span: &Range<usize>, writes: bool, time: u64) {
        self.spans[usize::from(writes)].remove(span, time);
        self.uses.remove(&time);
    }

    fn note(&mut self, plan: &Plan, used: &Use, array: &HostArray, object: u64) {
        let span = used.bytes.span();
        if self.objects.overlapping(&span).all(|other| other == object) {
            return;
        }
        let bytes = if span.len() >= array.bytes.span().len() { array.bytes } else { used.bytes };
        let writes = used.usage.writes;
        let conflict =
            [true, false].into_iter().filter(|&other_writes| writes || other_writes).find_map(|other_writes| {
                let times = self.spans[usize::from(other_writes)].overlapping_after(&span, object);
                let mut others = times.map(|time| &self.uses[&time]).filter(|other| other.object != object);
                others.find_map(|other| Some((other, other_writes, other.bytes.first_overlap(&bytes)?)))
            });
        if let Some((other, other_writes, address)) = conflict {
            report(plan, writes, address - used.start, other, other_writes);
        }

        self.now += 1;
        if let Some(earlier) = self.latest.entry(object).or_default().insert((span.clone(), writes), self.now) {
            self.remove_use(&span, writes, earlier);
        }
        self.spans[usize::from(writes)].insert(&span, self.now);
        self.uses.insert(self.now, Record { object, bytes, command: plan.name(), origin: plan.origin.clone() });
    }
}

/// To be called as a command is enqueued.
pub fn check_aliasing(plan: &Plan) {
    let is_use = |used: &&Use| plan.purpose != Purpose::Unmap && (used.usage.reads || used.usage.writes);
    for used in plan.uses.iter().filter(is_use) {
        if let Some(array @ &HostArray { made: Some(object), .. }) = used.array.as_deref() {
            with_state(|state| state.aliases.note(plan, used, array, object));
        }
    }
}

fn report(plan: &Plan, writes: bool, offset: usize, other: &Record, other_writes: bool) {
    let verb = |writes| if writes { "writes" } else { "reads" };
    let message = format!(
        "{} {} a memory object that shares its host memory with another, which {} {}",
        plan.name(),
        verb(writes),
        other.command,
        verb(other_writes)
    );
    let finding = Finding {
        kernel: plan.kernel(),
        notes: vec![
            format!("both were made with CL_MEM_USE_HOST_PTR, and they meet at byte {offset} of this one"),
            "a driver may keep a copy of each, and then neither sees what is written to the other".into(),
        ],
        help: Some("make one buffer of the array, and use that or its sub-buffers in both places".into()),
        ..Finding::new(Kind::Aliasing, Severity::Error, message)
    };
    plan.origin.report(finding, Some(other.origin.related("the other object is used".into())));
}
