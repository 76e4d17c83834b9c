//! Hands a launch's groups to threads, in order. A group that waits lets later ones start, as far
//! as a card could hold them.

use crate::deadlock::{Activity, DeadlockDetector};
use crate::group::Progress;
use crate::{Audience, Dispatch, Error, Group, contained, pool, progress};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Less work than this is done before another thread would have woken.
const WORTH_SHARING_NANOSECONDS: u64 = 60_000;
/// A guess for a kernel without loops that has not run yet.
const NANOSECONDS_PER_WAVEFRONT: u64 = 200;
/// How many wavefronts a large card holds at once.
const RESIDENT_WAVEFRONTS: usize = 2400;

/// What the threads of a launch share.
struct Scheduler<'a> {
    dispatch: &'a Dispatch<'a>,
    audience: &'a dyn Audience,
    threads: usize,
    next_group: AtomicU64,
    /// Groups are claimed at most this many at a time, and fewer towards the end so that threads finish together.
    batch: u64,
    deadlock: DeadlockDetector,
    /// The time that all threads have taken.
    nanoseconds: AtomicU64,
    failure: OnceLock<Error>,
}

pub fn run<'a>(dispatch: &'a Dispatch<'a>, audience: &'a dyn Audience) -> Result<(), Error> {
    let chosen = dispatch.chosen_groups();
    let groups = chosen.end - chosen.start;
    let team = pool::Threads::new(worthwhile_threads(dispatch, groups));
    dispatch.is_parallel.store(team.count > 1, Relaxed);
    // A group may wait for the one before it, which must then have started.
    let may_wait = dispatch.analysis().polls_global_memory;
    let scheduler = Scheduler {
        dispatch,
        audience,
        threads: team.count,
        next_group: AtomicU64::new(chosen.start),
        batch: if may_wait { 1 } else { (groups / (16 * team.count as u64)).clamp(1, 256) },
        deadlock: DeadlockDetector::new(team.count),
        nanoseconds: AtomicU64::new(0),
        failure: OnceLock::new(),
    };
    team.share(&|thread| scheduler.work(thread));
    dispatch.kernel().nanoseconds_per_group.store(scheduler.nanoseconds.into_inner() / groups.max(1) + 1, Relaxed);
    scheduler.failure.into_inner().map_or(Ok(()), Err)
}

fn worthwhile_threads(dispatch: &Dispatch, groups: u64) -> usize {
    let has_loops = !dispatch.analysis().prepared.loops.all.is_empty();
    let per_group = match dispatch.kernel().nanoseconds_per_group.load(Relaxed) {
        0 if has_loops => u64::MAX,
        0 => NANOSECONDS_PER_WAVEFRONT * dispatch.wavefronts_per_group() as u64,
        measured => measured,
    };
    let allowed = match dispatch.options().threads {
        0 => pool::cores(),
        threads => threads,
    };
    let worthwhile = per_group.saturating_mul(groups) / WORTH_SHARING_NANOSECONDS;
    (allowed as u64).min(worthwhile).min(groups).max(1) as usize
}

impl<'a> Scheduler<'a> {
    fn work(&self, thread: usize) {
        let started = Instant::now();
        let mut worker = Worker { scheduler: self, thread, claimed: 0..0, resident: Vec::new(), idle: Vec::new() };
        self.deadlock.set(thread, Activity::Working);
        self.note(contained(|| worker.run_groups()));
        self.deadlock.set(thread, Activity::Gone);
        self.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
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

    /// The next few groups. It is empty when all have been claimed.
    fn claim(&self) -> Range<u64> {
        let end = self.dispatch.chosen_groups().end;
        let share = end.saturating_sub(self.next_group.load(Relaxed)) / (4 * self.threads as u64);
        let count = share.clamp(1, self.batch);
        let first = self.next_group.fetch_add(count, Relaxed);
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
}

impl Worker<'_, '_> {
    fn run_groups(&mut self) -> Result<(), Error> {
        let Scheduler { dispatch, deadlock, .. } = self.scheduler;
        let mut was_stalled = false;
        while !dispatch.is_halted() && (!self.resident.is_empty() || self.admit()?) {
            let epoch = was_stalled.then(|| deadlock.epoch());
            let is_stalled = !self.run_round()?;
            match epoch {
                Some(epoch) if is_stalled && deadlock.stall(self.thread, epoch) => {
                    progress::end_deadlock(&mut self.resident[0])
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
                && let Some(number) = self.claimed.next()
            {
                has_worked = true;
                group.begin(number)?;
                progress = group.advance()?;
            }
            has_worked |= progress != Progress::Stalled;
            match progress {
                Progress::Finished => self.idle.push(self.resident.remove(next)),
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
        while self.resident.len() <= before + before / 4 && self.has_room() && self.admit()? {}
        Ok(self.resident.len() > before)
    }

    fn has_room(&self) -> bool {
        let Scheduler { dispatch, threads, .. } = self.scheduler;
        self.resident.len() * dispatch.wavefronts_per_group() * threads < RESIDENT_WAVEFRONTS
    }

    /// Starts the next group; returns whether there was one.
    fn admit(&mut self) -> Result<bool, Error> {
        if self.claimed.is_empty() {
            self.claimed = self.scheduler.claim();
        }
        let Some(number) = self.claimed.next() else { return Ok(false) };
        let group = match self.idle.pop() {
            Some(group) => group,
            None => Box::new(Group::new(self.scheduler.dispatch, self.scheduler.audience)?),
        };
        self.resident.push_mut(group).begin(number)?;
        Ok(true)
    }
}
