//! The order of ready commands under a schedule other than the reference.
//!
//! It must not depend on timing. So commands are held until the program could notice, as when it waits or polls.
//! That ends their *batch*. Batches run in order, and within one the schedule ranks the commands that are ready.

use super::Task;
use std::collections::BTreeMap;
use wavegrind_schedule::Schedule;

/// Of the commands that are ready, that with the least turn runs next.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// It rises to that of any event that the command waits for.
    pub batch: u64,
    rank: u64,
    number: u64,
}

#[derive(Default)]
pub struct Batches {
    /// The number of the batch that is being held.
    open: u64,
    enqueued: u64,
    ready: BTreeMap<Turn, Task>,
}

impl Batches {
    pub fn next_turn(&mut self, schedule: Schedule) -> Turn {
        self.enqueued += 1;
        Turn { batch: self.open, rank: schedule.command_rank(self.enqueued), number: self.enqueued }
    }

    pub fn open_batch(&self) -> u64 {
        self.open
    }

    pub fn end_batch(&mut self) {
        self.open += 1;
    }

    pub fn push(&mut self, turn: Turn, task: Task) {
        self.ready.insert(turn, task);
    }

    /// Whether a command is ready, and no longer held.
    pub fn has_next(&self) -> bool {
        self.ready.first_key_value().is_some_and(|(turn, _)| turn.batch < self.open)
    }

    pub fn pop(&mut self) -> Option<Task> {
        self.has_next().then(|| self.ready.pop_first()).flatten().map(|(_, task)| task)
    }
}
