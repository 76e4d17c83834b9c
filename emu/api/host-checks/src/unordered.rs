//! `host-race`: two commands touch the same byte, one of them writes it, and nothing orders them.
//!
//! Commands are ordered by an in-order queue, a barrier, an event, or the host's having seen the first one end before
//! it let the second start. What one host thread has seen counts for all of them, but see [`crate::between_threads`].
//! Two atomics do not conflict.
//!
//! A command is remembered until every command that can still end is ordered after it.

use crate::byte_set::ByteUnion;
use crate::clock::{Chains, Clock, Epoch};
use crate::footprint::{Act, Touch};
use crate::memory::overlap;
use crate::span_index::SpanIndex;
use crate::{Plan, Purpose};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_findings::{Finding, Kind, Severity};

/// The memory that records may take before they are first swept.
const LEAST_SWEPT: usize = 16 << 10;
/// How many of the latest records with one span are searched for one that a new record repeats.
const REPEATS_SEARCHED: usize = 8;

/// A touch that overlaps only this many records, or follows all but this many of a queue's, is compared with just those.
const FEW_RECORDS: usize = 32;

/// The id of a queue that runs its commands in order, or `None` for all others.
type InOrderQueue = Option<u64>;

/// The keys of one queue's records, which rise with their times.
#[derive(Default)]
struct QueueIndex {
    keys: BTreeSet<u64>,
    /// For each [`Act`].
    acts: [TouchIndex; 3],
}

#[derive(Default)]
struct TouchIndex {
    boxes: SpanIndex,
    scattered: SpanIndex,
    /// At least the bytes of the scattered ones. Their spans may all overlap, though no two share a byte.
    covered: ByteUnion,
}

impl TouchIndex {
    fn spans_like(&mut self, touch: &Touch) -> &mut SpanIndex {
        if touch.scattered_bytes().is_some() { &mut self.scattered } else { &mut self.boxes }
    }

    fn cover(&mut self, touch: &Touch) {
        touch.scattered_bytes().into_iter().for_each(|set| self.covered.add(set));
    }

    fn near(&self, touch: &Touch) -> impl Iterator<Item = u64> {
        let scattered = || self.scattered.overlapping(&touch.span);
        let may_meet = scattered().next().is_some() && touch.runs().any(|run| self.covered.meets(&run));
        self.boxes.overlapping(&touch.span).chain(may_meet.then(scattered).into_iter().flatten())
    }
}

/// One touch of a command that has ended.
struct Record {
    queue: InOrderQueue,
    epoch: Epoch,
    serial: u64,
    plan: Arc<Plan>,
    /// Among the command's touches.
    position: usize,
    touch: Arc<Touch>,
}

#[derive(Default)]
pub struct History {
    pub chains: Chains,
    /// What the host had seen as it enqueued each command that has not ended, by serial.
    pending: BTreeMap<u64, Clock>,
    /// Each follows all commands before it. Most are swept before any command has to search them.
    unindexed: Vec<Record>,
    indexed: BTreeMap<u64, Record>,
    queues: BTreeMap<InOrderQueue, QueueIndex>,
    /// The keys of all queues, for each [`Act`].
    spans: [SpanIndex; 3],
    next_key: u64,
    /// The memory that records had after the last sweep, and that has been added since.
    kept_weight: usize,
    added_weight: usize,
}

impl History {
    pub fn enqueue(&mut self, serial: u64, host: &Clock) {
        self.pending.insert(serial, host.clone());
    }

    /// How many commands have been enqueued and have not ended.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Checks a command that has ended, and adds it to its own clock. Serials follow the order of enqueueing.
    pub fn add(
        &mut self,
        serial: u64,
        queue: InOrderQueue,
        plan: &Arc<Plan>,
        touches: &[Arc<Touch>],
        clock: &mut Clock,
        host: &Clock,
    ) -> Epoch {
        if self.added_weight > self.kept_weight.max(LEAST_SWEPT) {
            self.sweep(host);
        }
        self.pending.remove(&serial);
        let follows_all = self.chains.are_known_to(clock);
        let epoch = self.chains.append(clock);
        self.added_weight += touches.iter().map(|touch| touch.weight()).sum::<usize>();
        let records = touches.iter().cloned().enumerate().map(|(position, touch)| Record {
            position,
            queue,
            epoch,
            serial,
            plan: plan.clone(),
            touch,
        });
        if follows_all {
            self.unindexed.extend(records);
            return epoch;
        }
        let records = Vec::from_iter(records);
        self.index_all();
        self.check(&records, clock);
        records.into_iter().for_each(|record| self.index(record, |earlier| clock.knows(earlier)));
        epoch
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.unindexed.retain(|record| !overlap(&record.touch.span, bytes));
        // Searching them again for each object that is deleted would take too long.
        self.index_all();
        for key in Vec::from_iter(self.spans.iter().flat_map(|spans| spans.overlapping(bytes))) {
            self.remove(key);
        }
    }

    /// Some keys, among which are all of the records that conflict with a touch and that a clock does not know.
    fn candidates(&self, touch: &Touch, clock: &Clock) -> Vec<u64> {
        let acts = Act::ALL.into_iter().filter(|act| act.conflicts_with(touch.act));
        let overlapping = acts.clone().flat_map(|act| self.spans[act as usize].overlapping(&touch.span));
        let mut keys = Vec::from_iter(overlapping.take(FEW_RECORDS));
        if keys.len() < FEW_RECORDS {
            return keys;
        }
        keys.clear();
        for (queue, index) in &self.queues {
            let latest = index.keys.iter().rev().take_while(|key| !clock.knows(self.indexed[key].epoch));
            if queue.is_some() && latest.clone().nth(FEW_RECORDS).is_none() {
                keys.extend(latest);
            } else {
                keys.extend(acts.clone().flat_map(|act| index.acts[act as usize].near(touch)));
            }
        }
        keys
    }

    fn check(&self, records: &[Record], clock: &Clock) {
        let mut conflicts = Vec::new();
        for record in records {
            let keys = self.candidates(&record.touch, clock).into_iter();
            for other in keys.map(|key| &self.indexed[&key]).filter(|other| !clock.knows(other.epoch)) {
                // Which of the two happened to run first must not show in the report.
                let (first, second) = if other.serial < record.serial { (other, record) } else { (record, other) };
                conflicts.extend(first.touch.conflict(&second.touch).map(|address| (first, second, address)));
            }
        }
        conflicts.sort_by_key(|(first, second, _)| (first.serial, first.position, second.position));
        let mut pairs = BTreeSet::new();
        for (first, second, address) in conflicts {
            if pairs.insert((first.serial, second.serial)) {
                report(first, second, address);
            }
        }
    }

    fn sweep(&mut self, host: &Clock) {
        let horizon = self.pending.values().next().unwrap_or(host).clone();
        self.unindexed.retain(|record| !horizon.knows(record.epoch));
        self.index_all();
        let obsolete = self.indexed.iter().filter(|(_, record)| horizon.knows(record.epoch));
        for key in Vec::from_iter(obsolete.map(|(&key, _)| key)) {
            self.remove(key);
        }
        self.renew_covers();
        self.kept_weight = self.indexed.values().map(|record| record.touch.weight()).sum();
        self.added_weight = 0;
    }

    /// Takes the bytes of removed records out of the unions.
    fn renew_covers(&mut self) {
        for queue in self.queues.values_mut() {
            queue.acts.iter_mut().for_each(|index| index.covered = ByteUnion::default());
            for Record { touch, .. } in queue.keys.iter().map(|key| &self.indexed[key]) {
                queue.acts[touch.act as usize].cover(touch);
            }
        }
    }

    fn index_all(&mut self) {
        std::mem::take(&mut self.unindexed).into_iter().for_each(|record| self.index(record, |_| true));
    }

    /// A record takes the place of an earlier round of its loop: whatever is unordered with that, and has yet to end, is
    /// unordered with this too. `follows` says which commands it comes after.
    fn index(&mut self, record: Record, follows: impl Fn(Epoch) -> bool) {
        let act = record.touch.act as usize;
        let index = self.queues.entry(record.queue).or_default();
        index.acts[act].cover(&record.touch);
        let spans = index.acts[act].spans_like(&record.touch);
        let repeated = spans.at(&record.touch.span).rev().take(REPEATS_SEARCHED).find(|key| {
            let earlier = &self.indexed[key];
            follows(earlier.epoch) && earlier.plan.origin == record.plan.origin && earlier.touch == record.touch
        });
        self.next_key += 1;
        index.keys.insert(self.next_key);
        spans.insert(&record.touch.span, self.next_key);
        self.spans[act].insert(&record.touch.span, self.next_key);
        self.indexed.insert(self.next_key, record);
        repeated.into_iter().for_each(|key| self.remove(key));
    }

    fn remove(&mut self, key: u64) {
        let Some(Record { queue, touch, .. }) = self.indexed.remove(&key) else { return };
        let index = self.queues.entry(queue).or_default();
        self.spans[touch.act as usize].remove(&touch.span, key);
        index.keys.remove(&key);
        index.acts[touch.act as usize].spans_like(&touch).remove(&touch.span, key);
        if index.keys.is_empty() {
            self.queues.remove(&queue);
        }
    }
}

fn report(first: &Record, second: &Record, address: usize) {
    let earlier = first.plan.name();
    let later = second.plan.name();
    let message = format!(
        "{later} {} memory that {earlier} {}, and nothing orders them",
        second.touch.verb(),
        first.touch.verb()
    );
    let api = second.plan.origin.api;
    let mut notes = vec![
        format!("{later} {}, where {earlier} {}", second.touch.describe(address), first.touch.describe(address)),
        api.unordered.into(),
    ];
    let is_guess = first.touch.is_guess || second.touch.is_guess;
    if is_guess {
        notes.push(format!(
            "the launch began before the other {} was made; --no-shortcuts finds its exact bytes",
            api.queue
        ));
    }
    let ends_reading = first.plan.purpose == Purpose::Unmap && first.touch.act == Act::Read;
    if ends_reading {
        notes.push("the mapping was only for reading, so no bytes are lost, but its unmap must complete first".into());
    }
    let severity = if is_guess || ends_reading { Severity::Warning } else { Severity::Error };
    let finding = Finding {
        kernel: second.plan.kernel().or(first.plan.kernel()),
        notes,
        help: Some(api.order_them.into()),
        ..Finding::new(Kind::HostRace, severity, message)
    };
    let related = first.plan.origin.related(format!("the other command, {earlier}, is enqueued"));
    second.plan.origin.report(finding, Some(related));
}
