//! How the runtime tells the `host-race` checks of queues, commands and events.

use crate::between_threads::Issue;
use crate::clock::{Clock, Epoch};
use crate::footprint::{FootprintRecorder, Touch};
use crate::host_array::device_copy::HostChanges;
use crate::process::{State, is_on, with_state};
use crate::thread::this_thread;
use crate::watching::{self, Candidate, CountedQueue};
use crate::{Plan, Purpose, ownership};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use wavegrind_command::QueueId;
use wavegrind_engine::observer::Observer;

fn observe(seen: &Clock) {
    with_state(|state| {
        state.host.join(seen);
        state.history.chains.simplify(&mut state.host);
        state.claims.observe(seen, &state.mappings);
    });
}

/// The commands of one queue.
pub struct Timeline {
    queue: QueueId,
    ended: Mutex<Ended>,
    /// How many have not ended.
    pending: AtomicUsize,
    /// The serial of the latest that a thread has begun to wait for.
    awaited: AtomicU64,
    _counted: CountedQueue,
}

#[derive(Default)]
struct Ended {
    all: Clock,
    /// Those that later commands wait for.
    barriers: Clock,
}

impl Timeline {
    /// `None` if the checks are off.
    pub fn new(queue: QueueId) -> Option<Arc<Self>> {
        is_on().then(|| {
            Arc::new(Self {
                queue,
                ended: Mutex::default(),
                pending: AtomicUsize::new(0),
                awaited: AtomicU64::new(0),
                _counted: CountedQueue::new(),
            })
        })
    }

    /// A thread is about to block until this command of the queue's has ended.
    pub fn note_wait(&self, command: &Progress) {
        self.awaited.fetch_max(command.serial, Relaxed);
    }

    /// The host has seen the queue finish.
    pub fn observe(&self) {
        observe(&with_state(|_| self.ended().all.clone()));
    }

    /// Only under the checks' lock, so that no fork finds it held.
    fn ended(&self) -> MutexGuard<'_, Ended> {
        self.ended.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What is sure to have ended once an event has reached each status.
#[derive(Default)]
pub struct Progress {
    /// 0 for a user event, which has no epoch either.
    serial: u64,
    epoch: OnceLock<Epoch>,
    started: OnceLock<Clock>,
    ended: OnceLock<Clock>,
}

impl Progress {
    pub(crate) fn is_known_to(&self, clock: &Clock) -> bool {
        self.epoch.get().is_some_and(|&epoch| clock.knows(epoch))
    }

    /// The host has seen that the command runs.
    pub fn observe_start(&self) {
        self.started.get().into_iter().for_each(observe);
    }

    /// The host has seen the command complete or fail.
    pub fn observe_end(&self) {
        self.ended.get().into_iter().for_each(observe);
    }
}

/// A user event that has not been set. Dropping this sets it.
pub struct UserEvent(Arc<Progress>);

impl UserEvent {
    /// `None` if the checks are off.
    pub fn new() -> Option<Self> {
        is_on().then(|| {
            with_state(|state| {
                state.claims.hold_back();
                state.threads.has_user_events = true;
            });
            Self(Arc::default())
        })
    }

    pub fn progress(&self) -> Arc<Progress> {
        self.0.clone()
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        with_state(|state| {
            self.0.ended.get_or_init(|| state.host.clone());
            state.claims.let_go(&state.mappings);
        });
    }
}

/// Where a command stands among the others.
pub struct QueuePlace {
    pub timeline: Arc<Timeline>,
    pub wait_list: Vec<Arc<Progress>>,
    pub is_in_order: bool,
    /// In an out-of-order queue, whether it waits for all earlier commands, and whether all later ones wait for it.
    pub after_all: bool,
    pub before_all: bool,
}

/// A command, from its enqueueing on. Dropping this ends it, whether or not it has run.
pub struct Ticket {
    serial: u64,
    plan: Arc<Plan>,
    place: QueuePlace,
    /// What is sure to have ended before it starts.
    clock: Clock,
    progress: Arc<Progress>,
    recorder: Option<FootprintRecorder>,
    /// `None` until it starts, and if its host memory is gone.
    host_changes: Option<HostChanges>,
    issue: Option<Issue>,
    has_started: bool,
    /// The thread that has enqueued it. That runs commands only while it waits in a blocking call.
    issuer: usize,
}

impl Ticket {
    pub fn new(plan: Plan, place: QueuePlace) -> Self {
        let plan = Arc::new(plan);
        watching::note_issuer();
        let issue = watching::may_have_threads_with_queues().then(|| Issue::now(place.timeline.queue));
        with_state(|state| {
            state.commands += 1;
            let serial = state.commands;
            match (&plan.purpose, plan.uses.first()) {
                (Purpose::Map, Some(region)) => state.mappings.enqueue_map(serial, &plan, region),
                (Purpose::Unmap, Some(region)) => {
                    state.mappings.enqueue_unmap(serial, region).into_iter().for_each(|map| state.claims.unmap(map));
                }
                _ => {}
            }
            place.timeline.pending.fetch_add(1, Relaxed);
            state.history.enqueue(serial, &state.host);
            state.claims.enqueue(serial, &plan, &state.mappings);
            Self {
                serial,
                plan,
                place,
                clock: state.host.clone(),
                progress: Arc::new(Progress { serial, ..Progress::default() }),
                recorder: None,
                host_changes: None,
                issue,
                has_started: false,
                issuer: this_thread(),
            }
        })
    }

    pub fn progress(&self) -> Arc<Progress> {
        self.progress.clone()
    }

    pub(crate) fn plan(&self) -> Arc<Plan> {
        self.plan.clone()
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }

    pub(crate) fn in_order_queue(&self) -> Option<u64> {
        self.place.is_in_order.then_some(self.place.timeline.queue.0)
    }

    /// To be called just before the command runs. Returns false if the program has freed its host memory.
    pub fn start(&mut self) -> bool {
        self.has_started = true;
        with_state(|state| {
            self.follow_predecessors();
            self.progress.started.get_or_init(|| self.clock.clone());
            let is_there = state.claims.start(self.serial, &self.plan, &state.mappings);
            self.host_changes = is_there.then(|| HostChanges::find(&self.plan));
            self.recorder = self.needs_watching(state).then(FootprintRecorder::default);
            is_there
        })
    }

    fn needs_watching(&self, state: &State) -> bool {
        let Purpose::Launch { work_items, .. } = self.plan.purpose else { return false };
        let timeline = &self.place.timeline;
        let others_are_idle = state.history.pending() == timeline.pending.load(Relaxed);
        let candidate = Candidate {
            work_items,
            is_alone: others_are_idle && state.history.chains.are_known_to(&self.clock),
            is_awaited: timeline.awaited.load(Relaxed) >= self.serial,
        };
        !self.plan.uses.is_empty()
            && (!self.place.is_in_order
                || self.plan.uses.iter().any(ownership::writes_copy)
                || self.host_changes.as_ref().is_some_and(|changes| !changes.is_empty())
                || self.plan.uses.iter().any(|used| state.mappings.any_open(&used.bytes.span()))
                || candidate.is_worth_watching())
    }

    /// For a launch that has started, if its accesses matter.
    pub fn observer(&self) -> Option<&dyn Observer> {
        self.recorder.as_ref().map(|recorder| recorder as &dyn Observer)
    }

    fn follow_predecessors(&mut self) {
        let ended = self.place.timeline.ended();
        self.clock.join(if self.place.is_in_order || self.place.after_all { &ended.all } else { &ended.barriers });
        self.place.wait_list.iter().filter_map(|event| event.ended.get()).for_each(|ended| self.clock.join(ended));
    }

    fn touches(&mut self) -> Vec<Touch> {
        match self.plan.purpose {
            _ if !self.has_started => Vec::new(),
            Purpose::Launch { .. } => match self.recorder.take() {
                Some(recorder) => recorder.finish(&self.plan),
                None => self.plan.uses.iter().filter_map(Touch::guess).collect(),
            },
            _ => self.plan.uses.iter().map(Touch::of).collect(),
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let is_watched_launch = self.recorder.is_some();
        let touches = Vec::from_iter(self.touches().into_iter().map(Arc::new));
        with_state(|state| {
            if !self.has_started {
                self.follow_predecessors();
            }
            match self.plan.purpose {
                Purpose::Map | Purpose::Unmap => state.mappings.end(self.serial),
                _ => state.mappings.check(&self.plan, &touches),
            }
            self.host_changes.iter().for_each(|changes| changes.settle(&self.plan, &touches));
            self.place.timeline.pending.fetch_sub(1, Relaxed);
            let epoch = state.history.add(
                self.serial,
                self.in_order_queue(),
                &self.plan,
                &touches,
                &mut self.clock,
                &state.host,
            );
            self.progress.epoch.get_or_init(|| epoch);
            self.issue.iter().for_each(|issue| state.threads.add(issue, &self.plan, &touches, &self.clock, epoch));
            let host_waits = self.has_started && self.issuer == this_thread();
            if is_watched_launch {
                state.claims.narrow_stale(self.serial, &touches);
            }
            state.claims.end(self.serial, &self.plan, epoch, host_waits, &state.mappings);
            let mut ended = self.place.timeline.ended();
            ended.all.join(&self.clock);
            if self.place.is_in_order || self.place.before_all {
                ended.barriers.join(&self.clock);
            }
            self.progress.ended.get_or_init(|| std::mem::take(&mut self.clock));
        });
    }
}
