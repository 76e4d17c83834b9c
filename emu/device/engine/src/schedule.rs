//! Hands a launch's groups to threads, in order. A group that waits lets later ones start, as far
//! as a card could hold them.

use crate::checks::{hang, race};
use crate::faults::Faults;
use crate::group::{Group, Progress};
use crate::program::contained;
use crate::run::Run;
use crate::{Error, Outcome, pool};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Less work than this is done before another thread would have woken.
const WORTH_SHARING_NANOSECONDS: u64 = 60_000;
/// A guess for a kernel without loops that has not run yet.
const NANOSECONDS_PER_WAVEFRONT: u64 = 200;
/// How many wavefronts a large card holds at once.
const RESIDENT_WAVEFRONTS: usize = 2400;

struct Schedule<'a> {
    run: &'a Run<'a>,
    next: AtomicU64,
    /// Groups are claimed at most this many at a time, and fewer towards the end so that threads finish together.
    batch: u64,
    deadlock: hang::Deadlock,
    results: Mutex<Results>,
}

#[derive(Default)]
struct Results {
    faults: Faults,
    races: race::Sightings,
    error: Option<Error>,
    nanoseconds: u64,
}

pub fn run<'a>(run: &'a Run<'a>) -> Result<Outcome, Error> {
    run.first_variant()?;
    run.control.observer.inspect(|observer| observer.begin(run.layout()));
    let chosen = run.chosen_groups();
    let groups = chosen.end - chosen.start;
    let team = pool::Threads::new(if run.control.in_order { 1 } else { thread_count(run, groups) });
    let threads = team.count;
    run.parallel.store(threads > 1, Relaxed);
    let batch = if run.kernel.may_wait { 1 } else { (groups / (16 * threads as u64)).clamp(1, 256) };
    let schedule = Schedule {
        run,
        next: AtomicU64::new(chosen.start),
        batch,
        deadlock: hang::Deadlock::new(threads),
        results: Mutex::default(),
    };
    team.share(&|worker| schedule.work(worker));

    if groups == run.group_count() && !run.abandoned.load(Relaxed) {
        run.races.set_precedents(&run.kernel.races);
    }
    let mut results = schedule.results.into_inner();
    run.kernel.nanoseconds_per_group.store(results.nanoseconds / groups.max(1) + 1, Relaxed);
    results.races.report(run, &mut results.faults);
    let outcome = Outcome {
        findings: results.faults.into_findings(),
        printed: std::mem::take(&mut *run.printed.lock()),
        hung: run.abandoned.load(Relaxed),
        groups_raced: results.races.between_groups,
        breaks_at_width: results.races.breaks_at_width,
    };
    results.error.map_or(Ok(outcome), Err)
}

fn thread_count(run: &Run, groups: u64) -> usize {
    let kernel = run.kernel;
    let per_group = match kernel.nanoseconds_per_group.load(Relaxed) {
        0 if kernel.plan.prepared.loops.all.is_empty() => NANOSECONDS_PER_WAVEFRONT * run.waves_per_group() as u64,
        0 => u64::MAX,
        measured => measured,
    };
    let wanted = if run.settings.threads == 0 { pool::cores() } else { run.settings.threads };
    let worthwhile = per_group.saturating_mul(groups) / WORTH_SHARING_NANOSECONDS;
    (wanted as u64).min(worthwhile).min(groups).max(1) as usize
}

/// One thread's groups.
#[expect(clippy::vec_box, reason = "groups are large, and move between the lists")]
struct Worker<'a> {
    claimed: Range<u64>,
    /// In the order in which they started.
    running: Vec<Box<Group<'a>>>,
    idle: Vec<Box<Group<'a>>>,
    /// Whether its last round got nowhere.
    stalled: bool,
}

impl<'a> Schedule<'a> {
    fn work(&self, number: usize) {
        let started = Instant::now();
        let mut worker = Worker { claimed: 0..0, running: Vec::new(), idle: Vec::new(), stalled: false };
        self.deadlock.set(number, hang::Activity::Working);
        let error = contained(|| self.run_groups(&mut worker, number)).err();
        self.deadlock.set(number, hang::Activity::Gone);
        self.run.abandoned.fetch_or(error.is_some(), Relaxed);

        let mut groups = worker.running;
        groups.append(&mut worker.idle);
        let frames = groups.iter_mut().filter_map(|group| group.take_frames());
        frames.for_each(|frames| pool::keep_frames(self.run.kernel, frames));
        // The groups are freed after the lock.
        let mut results = self.results.lock();
        results.error = results.error.take().or(error);
        results.nanoseconds += started.elapsed().as_nanos() as u64;
        for group in &mut groups {
            results.error = results.error.take().or(group.take_failure());
            results.faults.absorb(std::mem::take(&mut group.faults));
            results.races.absorb(std::mem::take(&mut group.races.sightings));
            results.error = results.error.take().or(group.printing.hand_over(&self.run.printed).err());
        }
    }

    fn run_groups(&self, worker: &mut Worker<'a>, number: usize) -> Result<(), Error> {
        while !self.run.abandoned.load(Relaxed) && (!worker.running.is_empty() || self.admit(worker)?) {
            let round = worker.stalled.then(|| self.deadlock.round());
            let (before, worked) = (worker.running.len(), Self::give_turns(worker)?);
            let stuck = worker.running.len() == before && (!worked || self.run.kernel.may_wait);
            let admitted = stuck && self.admit_more(worker)?;
            let stalled = !worked && !admitted;
            match round {
                Some(round) if stalled && self.deadlock.stall(number, round) => {
                    hang::report_deadlock(&mut worker.running[0])
                }
                Some(_) if stalled => std::thread::yield_now(),
                Some(_) => self.deadlock.set(number, hang::Activity::Working),
                None => {}
            }
            if stalled && !worker.stalled {
                // What it did before stalling may have freed the others.
                self.deadlock.set(number, hang::Activity::Working);
            }
            worker.stalled = stalled;
        }
        Ok(())
    }

    /// Advances each running group. The oldest gets half of the turns, so that it soon meets its budget if
    /// all are in an endless loop. Returns whether any got anywhere.
    fn give_turns(worker: &mut Worker<'a>) -> Result<bool, Error> {
        let (mut next, mut worked) = (0, false);
        let (is_alone, mut extra_turns) = (worker.running.len() == 1, worker.running.len() - 1);
        while let Some(group) = worker.running.get_mut(next) {
            let mut progress = group.advance()?;
            // A lone group hands its place straight to the next.
            while progress == Progress::Finished
                && is_alone
                && !group.run.abandoned.load(Relaxed)
                && let Some(index) = worker.claimed.next()
            {
                worked = true;
                group.begin(index)?;
                progress = group.advance()?;
            }
            worked |= progress != Progress::Stalled;
            match progress {
                _ if group.run.abandoned.load(Relaxed) && progress != Progress::Finished => break,
                Progress::Busy if next == 0 && extra_turns > 0 => extra_turns -= 1,
                Progress::Finished => worker.idle.push(worker.running.remove(next)),
                _ => next += 1,
            }
        }
        Ok(worked)
    }

    /// Starts some groups beside those that wait; returns whether it did. Their number grows with the number
    /// waiting, as each round costs all of those a slice.
    fn admit_more(&self, worker: &mut Worker<'a>) -> Result<bool, Error> {
        let before = worker.running.len();
        while worker.running.len() <= before + before / 4 && self.has_room(worker) && self.admit(worker)? {}
        Ok(worker.running.len() > before)
    }

    fn has_room(&self, worker: &Worker) -> bool {
        worker.running.len() * self.run.waves_per_group() * self.deadlock.workers() < RESIDENT_WAVEFRONTS
    }

    fn claim(&self, worker: &mut Worker) -> Option<u64> {
        if worker.claimed.is_empty() {
            let end = self.run.chosen_groups().end;
            let share = end.saturating_sub(self.next.load(Relaxed)) / (4 * self.deadlock.workers() as u64);
            let count = share.clamp(1, self.batch);
            let first = self.next.fetch_add(count, Relaxed);
            worker.claimed = first..(first + count).min(end);
        }
        worker.claimed.next()
    }

    /// Starts the next group, if there is one.
    fn admit(&self, worker: &mut Worker<'a>) -> Result<bool, Error> {
        let Some(index) = self.claim(worker) else { return Ok(false) };
        let group = worker.idle.pop().map_or_else(|| Group::new(self.run).map(Box::new), Ok)?;
        worker.running.push_mut(group).begin(index).map(|()| true)
    }
}
