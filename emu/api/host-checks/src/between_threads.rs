//! `host-race`: commands of two threads conflict, and only the threads' timing has put them in order.
//!
//! [`crate::unordered`] lets what one thread has seen count for all. That is wrong if the second thread cannot even know
//! that the first has enqueued its command. It is a warning, since not every order between threads can be seen.

use crate::clock::{Clock, Epoch};
use crate::footprint::Touch;
use crate::memory::overlap;
use crate::visible_locks::has_only_visible_locks;
use crate::{Home, Plan};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::QueueId;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;
use wavegrind_threads::{Moment, SyncPoint};

/// No time comes at which a touch is known to all threads, so only the latest are kept, of the latest threads.
const TOUCHES: usize = 64;
const THREADS: usize = 16;

/// Where a command stands in the thread that has enqueued it.
pub struct Issue {
    queue: QueueId,
    moment: Moment,
    past: SyncPoint,
}

impl Issue {
    pub fn now(queue: QueueId) -> Self {
        Self { queue, moment: Moment::now(), past: SyncPoint::released() }
    }
}

struct Record {
    queue: QueueId,
    moment: Moment,
    epoch: Epoch,
    plan: Arc<Plan>,
    touch: Arc<Touch>,
}

#[derive(Default)]
pub struct ThreadHistory {
    /// By thread, oldest first.
    records: BTreeMap<usize, VecDeque<Record>>,
    has_only_visible_locks: HashMap<Origin, bool>,
    /// With a user event, a command can be enqueued before the one that it follows.
    pub has_user_events: bool,
}

impl ThreadHistory {
    /// Checks a command that has ended.
    pub fn add(&mut self, issue: &Issue, plan: &Arc<Plan>, touches: &[Arc<Touch>], clock: &Clock, epoch: Epoch) {
        if self.has_user_events {
            return;
        }
        // The allocator hands the host's memory from thread to thread, under locks of its own.
        for touch in touches.iter().filter(|touch| touch.home != Home::Program && !touch.is_guess) {
            self.check(issue, plan, touch, clock);
            let own = self.records.entry(issue.moment.thread).or_default();
            own.retain(|record| record.queue != issue.queue || record.touch != *touch);
            own.drain(..own.len().saturating_sub(TOUCHES - 1));
            own.push_back(Record {
                queue: issue.queue,
                moment: issue.moment,
                epoch,
                plan: plan.clone(),
                touch: touch.clone(),
            });
        }
        if self.records.len() > THREADS {
            self.records.pop_first();
        }
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.records.values_mut().for_each(|own| own.retain(|record| !overlap(&record.touch.span, bytes)));
    }

    fn check(&mut self, issue: &Issue, plan: &Plan, touch: &Touch, clock: &Clock) {
        let others = self.records.iter().filter(|&(&thread, _)| thread != issue.moment.thread);
        let unknown =
            others.flat_map(|(_, own)| own.iter().rev().take_while(|record| !issue.past.follows(record.moment)));
        // A command that the clock does not know has its finding already.
        let mut by_timing = unknown.filter(|record| record.queue != issue.queue && clock.knows(record.epoch));
        let Some((other, address)) = by_timing.find_map(|record| Some((record, record.touch.conflict(touch)?))) else {
            return;
        };
        let mut is_sure = |origin: &Origin| {
            *self.has_only_visible_locks.entry(origin.clone()).or_insert_with(|| has_only_visible_locks(origin))
        };
        if is_sure(&plan.origin) && is_sure(&other.plan.origin) {
            report(plan, touch, other, address);
        }
    }
}

fn report(plan: &Plan, touch: &Touch, other: &Record, address: usize) {
    let earlier = other.plan.name();
    let later = plan.name();
    let message = format!(
        "{later} {} memory that another thread's {earlier} {}, and only timing orders them",
        touch.verb(),
        other.touch.verb()
    );
    let finding = Finding {
        kernel: plan.kernel().or(other.plan.kernel()),
        notes: vec![format!("{later} {}, where {earlier} {}", touch.describe(address), other.touch.describe(address))],
        help: Some(
            "hold one lock from each enqueue until its command has ended, or give each thread its own memory".into(),
        ),
        ..Finding::new(Kind::HostRace, Severity::Warning, message)
    };
    plan.origin.report(finding, Some(other.plan.origin.related(format!("the other command, {earlier}, is enqueued"))));
}
