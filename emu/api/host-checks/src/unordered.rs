//! `host-race`: two commands touch the same byte, one of them writes it, and nothing orders them.
//!
//! Commands are ordered by an in-order queue, a barrier, an event, or the host's having seen the first one end before
//! it let the second start. What one host thread has seen counts for all of them. Two atomics do not conflict.
//! Blind spots: commands further apart than the history, and what [`crate::footprint`] leaves out.

use crate::Plan;
use crate::clock::{Clock, Epoch};
use crate::footprint::Touch;
use crate::memory::overlap;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_findings::{Finding, Kind, Severity};

const REMEMBERED: usize = 256;

struct Ended {
    epoch: Epoch,
    serial: u64,
    plan: Arc<Plan>,
    touches: Vec<Touch>,
}

#[derive(Default)]
pub struct History {
    /// Knows every command that has ended.
    all: Clock,
    recent: VecDeque<Ended>,
}

impl History {
    /// Checks a command that has ended, and adds it to its own clock. Serials follow the order of enqueueing.
    pub fn add(&mut self, serial: u64, plan: &Arc<Plan>, touches: Vec<Touch>, clock: &mut Clock) -> Epoch {
        let is_last = clock.knows_all(&self.all);
        let ended = Ended { epoch: self.all.append(clock), serial, plan: plan.clone(), touches };
        let epoch = ended.epoch;
        if ended.touches.is_empty() {
            return epoch;
        }
        if !is_last {
            for other in self.recent.iter().filter(|other| !clock.knows(other.epoch)) {
                // Which of the two happened to run first must not show in the report.
                if other.serial < serial { compare(other, &ended) } else { compare(&ended, other) }
            }
        }
        if self.recent.len() == REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(ended);
        epoch
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.recent.iter_mut().for_each(|ended| ended.touches.retain(|touch| !overlap(&touch.span, bytes)));
    }
}

fn compare(first: &Ended, second: &Ended) {
    let pairs = first.touches.iter().flat_map(|a| second.touches.iter().map(move |b| (a, b)));
    let Some((a, b, address)) = pairs.into_iter().find_map(|(a, b)| Some((a, b, a.conflict(b)?))) else { return };
    let earlier = first.plan.name();
    let later = second.plan.name();
    let message = format!("{later} {} memory that {earlier} {}, and nothing orders them", b.act.verb(), a.act.verb());
    let finding = Finding {
        kernel: second.plan.kernel().or(first.plan.kernel()),
        notes: vec![
            format!("{later} {}, where {earlier} {}", b.describe(address), a.describe(address)),
            "commands on different queues, or on an out-of-order queue, may run in any order; clFlush orders nothing"
                .into(),
        ],
        help: Some(
            "put the first command's event in the second's wait list, or wait for it before enqueueing the second"
                .into(),
        ),
        ..Finding::new(Kind::HostRace, Severity::Error, message)
    };
    second
        .plan
        .origin
        .report(finding, Some(first.plan.origin.related(format!("the other command, {earlier}, is enqueued"))));
}
