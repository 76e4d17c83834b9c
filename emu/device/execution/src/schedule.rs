//! Hands a launch's groups to threads, in its schedule's order. A group that waits lets later ones start, as far as
//! the card holds them.

use crate::deadlock::{Activity, DeadlockDetector};
use crate::group::Progress;
use crate::inquiry::Inquiry;
use crate::{Dispatch, Error, Fault, Group, ListenerFactory, LoopBudget, Stall, contained};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use wavegrind_threads::Team;

/// Less work than this is done before another thread would have woken.
const WORTH_SHARING_NANOSECONDS: u64 = 60_000;
/// A guess for a kernel without loops that has not run yet.
const NANOSECONDS_PER_WAVEFRONT: u64 = 200;
/// Neighbouring groups share cache lines, of memory and of its history, so a thread takes many in a row.
const MAX_BATCH: u64 = 256;
/// A late group runs alone for at most this many slices, before the others get their turns again.
const LATE_SLICES: u32 = 8;

/// What the threads of a launch share.
struct Scheduler<'a> {
    dispatch: &'a Dispatch<'a>,
    listeners: &'a dyn ListenerFactory,
    threads: usize,
    next_position: AtomicU64,
    /// Groups are claimed at most this many at a time, and fewer towards the end so that threads finish together.
    batch: u64,
    /// How many more groups the card has room for. A thread keeps one place for as long as it works.
    free_places: AtomicU64,
    deadlock: DeadlockDetector,
    /// It begins at the first deadlock.
    inquiry: OnceLock<Mutex<Inquiry<'a>>>,
    /// The time that all threads have taken.
    nanoseconds: AtomicU64,
    failure: OnceLock<Error>,
}

pub fn run<'a>(dispatch: &'a Dispatch<'a>, listeners: &'a dyn ListenerFactory) -> Result<(), Error> {
    let chosen = dispatch.chosen_groups();
    let groups = chosen.end - chosen.start;
    let team = Team::new(worthwhile_threads(dispatch, groups));
    dispatch.is_parallel.store(team.count > 1, Relaxed);
    // A group may wait for the one before it, which must then have started.
    let may_wait = dispatch.analysis().polls_global_memory;
    let scheduler = Scheduler {
        dispatch,
        listeners,
        threads: team.count,
        next_position: AtomicU64::new(chosen.start),
        batch: if may_wait { 1 } else { MAX_BATCH },
        free_places: AtomicU64::new(dispatch.resident_groups()),
        deadlock: DeadlockDetector::new(team.count),
        inquiry: OnceLock::new(),
        nanoseconds: AtomicU64::new(0),
        failure: OnceLock::new(),
    };
    team.share(&|thread| scheduler.work(thread));
    dispatch.kernel().nanoseconds_per_group.store(scheduler.nanoseconds.into_inner() / groups.max(1) + 1, Relaxed);
    scheduler.failure.into_inner().map_or(Ok(()), Err)?;
    let Some(deadlock) = scheduler.inquiry.into_inner().and_then(|inquiry| inquiry.into_inner().conclude()) else {
        return Ok(());
    };
    // The groups that were stuck belonged to their threads, and are gone.
    let mut reporter = Group::new(dispatch, listeners)?;
    reporter.announce_fault(&Fault::Deadlock(deadlock));
    reporter.finish()
}

fn worthwhile_threads(dispatch: &Dispatch, groups: u64) -> usize {
    let has_loops = !dispatch.analysis().prepared.loops.all.is_empty();
    let per_group = match dispatch.kernel().nanoseconds_per_group.load(Relaxed) {
        0 if has_loops => u64::MAX,
        0 => NANOSECONDS_PER_WAVEFRONT * dispatch.wavefronts_per_group() as u64,
        measured => measured,
    };
    let allowed = Team::allowed(dispatch.options().threads);
    let worthwhile = per_group.saturating_mul(groups) / WORTH_SHARING_NANOSECONDS;
    (allowed as u64).min(worthwhile).min(groups).max(1) as usize
}

impl<'a> Scheduler<'a> {
    fn work(&self, thread: usize) {
        if !self.take_place() {
            return;
        }
        let started = Instant::now();
        let mut worker =
            Worker { scheduler: self, thread, claimed: 0..0, resident: Vec::new(), idle: Vec::new(), stuck: None };
        self.deadlock.set(thread, Activity::Working);
        self.note(contained(|| worker.run_groups()));
        self.deadlock.set(thread, Activity::Gone);
        self.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        if let Some(inquiry) = self.inquiry.get() {
            inquiry.lock().add_evidence(worker.stuck.map(|stuck| stuck.first), &worker.resident);
        }
        for mut group in worker.resident.into_iter().chain(worker.idle) {
            self.note(contained(|| group.finish()));
        }
    }

    fn note(&self, result: Result<(), Error>) {
        if let Err(error) = result {
            self.failure.get_or_init(|| error);
            self.dispatch.halt();
        }
    }

    fn take_place(&self) -> bool {
        self.free_places.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(1)).is_ok()
    }

    fn free_place(&self) {
        self.free_places.fetch_add(1, Relaxed);
    }

    /// The positions of the next few groups. It is empty when all have been claimed.
    fn claim(&self) -> Range<u64> {
        let end = self.dispatch.chosen_groups().end;
        let share = end.saturating_sub(self.next_position.load(Relaxed)) / (4 * self.threads as u64);
        let count = share.clamp(1, self.batch);
        let first = self.next_position.fetch_add(count, Relaxed);
        first..(first + count).min(end)
    }
}

/// One thread's groups.
#[expect(clippy::vec_box, reason = "groups are large, and move between the lists")]
struct Worker<'s, 'a> {
    scheduler: &'s Scheduler<'a>,
    thread: usize,
    /// The groups that it has yet to start.
    claimed: Range<u64>,
    /// In the order in which they started.
    resident: Vec<Box<Group<'a>>>,
    /// For reuse.
    idle: Vec<Box<Group<'a>>>,
    /// Its groups when they last got nowhere, before any inquiry.
    stuck: Option<Stuck>,
}

#[derive(Clone, Copy)]
struct Stuck {
    first: Stall,
    /// What they had done to shared memory.
    changes: u64,
}

impl Worker<'_, '_> {
    fn run_groups(&mut self) -> Result<(), Error> {
        let Scheduler { dispatch, deadlock, .. } = self.scheduler;
        let mut was_stalled = false;
        while !dispatch.is_halted() && (!self.resident.is_empty() || self.admit()?) {
            let epoch = was_stalled.then(|| deadlock.epoch());
            let mut is_stalled = !self.run_round()?;
            self.note_progress(is_stalled);
            match epoch {
                Some(epoch) if is_stalled && deadlock.stall(self.thread, epoch) => {
                    self.inquire()?;
                    is_stalled = false;
                }
                Some(_) if is_stalled => std::thread::yield_now(),
                // What it has just done, or did before it stalled, may free the others.
                _ if is_stalled != was_stalled => deadlock.set(self.thread, Activity::Working),
                _ => {}
            }
            was_stalled = is_stalled;
        }
        Ok(())
    }

    fn note_progress(&mut self, is_stalled: bool) {
        let changes = || self.resident.iter().filter(|group| !group.is_late).map(|group| group.changes).sum();
        match self.scheduler.inquiry.get() {
            None if is_stalled => {
                self.stuck = Stall::first_in(&self.resident[0]).map(|first| Stuck { first, changes: changes() })
            }
            // With barriers across the grid in a loop, it would be long before a group finished.
            Some(inquiry) if self.stuck.is_some_and(|stuck| stuck.changes != changes()) => {
                let mut inquiry = inquiry.lock();
                if inquiry.have_all_started() {
                    inquiry.note_freed();
                }
            }
            _ => {}
        }
    }

    /// No thread can go on. Starts some late groups, or else halts the launch.
    #[cold]
    fn inquire(&mut self) -> Result<(), Error> {
        let &Scheduler { dispatch, listeners, .. } = self.scheduler;
        if dispatch.options().loop_budget == LoopBudget::None {
            return Ok(());
        }
        let inquiry = self.scheduler.inquiry.get_or_init(|| {
            let end = dispatch.chosen_groups().end;
            Mutex::new(Inquiry::new(dispatch, self.scheduler.next_position.swap(end, Relaxed).min(end)))
        });
        let mut may_wait = inquiry.lock().note_deadlock();
        if may_wait == 0 {
            dispatch.halt();
        }
        // A round costs every resident group a probe, so about as many may finish between two rounds.
        let mut may_finish = dispatch.resident_groups();
        while may_wait > 0 && may_finish > 0 && !dispatch.is_halted() {
            let Some(position) = inquiry.lock().start_next() else { break };
            // No group is reused, as listeners count on rising positions.
            let Ok(group) = Group::new(dispatch, listeners) else {
                dispatch.halt();
                break;
            };
            let group = self.resident.push_mut(Box::new(group));
            group.is_late = true;
            group.begin(position)?;
            let mut progress = Progress::Busy;
            for _ in 0..LATE_SLICES {
                if progress == Progress::Busy && !dispatch.is_halted() {
                    progress = group.advance()?;
                }
            }
            if progress == Progress::Finished {
                self.retire(self.resident.len() - 1)?;
                may_finish -= 1;
            } else {
                may_wait -= 1;
            }
        }
        Ok(())
    }

    /// Takes a group that has finished off the card.
    fn retire(&mut self, index: usize) -> Result<(), Error> {
        let mut group = self.resident.remove(index);
        match self.scheduler.inquiry.get() {
            Some(inquiry) if group.is_late => {
                inquiry.lock().note_late_end();
                return group.finish();
            }
            Some(inquiry) => inquiry.lock().note_freed(),
            None if self.resident.is_empty() => {}
            None => self.scheduler.free_place(),
        }
        self.idle.push(group);
        Ok(())
    }

    /// Returns whether anything got anywhere.
    fn run_round(&mut self) -> Result<bool, Error> {
        let resident = self.resident.len();
        let has_worked = self.give_turns()?;
        let may_be_waiting = !has_worked || self.scheduler.dispatch.analysis().polls_global_memory;
        let has_admitted = self.resident.len() == resident && may_be_waiting && self.admit_more()?;
        Ok(has_worked || has_admitted)
    }

    /// Advances each resident group. The oldest gets half of the turns, so that it soon meets its budget if
    /// all are in an endless loop. Returns whether any got anywhere.
    fn give_turns(&mut self) -> Result<bool, Error> {
        let dispatch = self.scheduler.dispatch;
        let is_alone = self.resident.len() == 1;
        let mut extra_turns = self.resident.len() - 1;
        let mut has_worked = false;
        let mut next = 0;
        while let Some(group) = self.resident.get_mut(next) {
            let mut progress = group.advance()?;
            // A lone group hands its place straight to the next.
            while progress == Progress::Finished
                && is_alone
                && !dispatch.is_halted()
                && let Some(position) = self.claimed.next()
            {
                has_worked = true;
                group.begin(position)?;
                progress = group.advance()?;
            }
            has_worked |= progress != Progress::Stalled;
            match progress {
                Progress::Finished => self.retire(next)?,
                _ if dispatch.is_halted() => break,
                Progress::Busy if next == 0 && extra_turns > 0 => extra_turns -= 1,
                _ => next += 1,
            }
        }
        Ok(has_worked)
    }

    /// Starts some groups beside those that wait; returns whether it did. Their number grows with the number
    /// waiting, as each round costs all of those a slice.
    fn admit_more(&mut self) -> Result<bool, Error> {
        let before = self.resident.len();
        while self.resident.len() <= before + before / 4 && self.scheduler.take_place() {
            if !self.admit()? {
                self.scheduler.free_place();
                break;
            }
        }
        Ok(self.resident.len() > before)
    }

    /// Starts the next group; returns whether there was one.
    fn admit(&mut self) -> Result<bool, Error> {
        if self.claimed.is_empty() {
            self.claimed = self.scheduler.claim();
        }
        let Some(position) = self.claimed.next() else { return Ok(false) };
        let group = match self.idle.pop() {
            Some(group) => group,
            None => Box::new(Group::new(self.scheduler.dispatch, self.scheduler.listeners)?),
        };
        self.resident.push_mut(group).begin(position)?;
        Ok(true)
    }
}
