//! How the runtime tells the `host-race` checks of queues, commands and events.

use crate::clock::Clock;
use crate::footprint::{Recorder, Touch};
use crate::process::{is_on, this_thread, with_state};
use crate::{Plan, Purpose};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use wavegrind_engine::observer::Control;

/// A second queue may yet be made, so small launches are watched among a program's first commands, where that is cheap.
const EARLY_COMMANDS: u64 = 64;
const SMALL_LAUNCH: u64 = 4096;

static QUEUES: AtomicUsize = AtomicUsize::new(0);

fn observe(seen: &Clock) {
    with_state(|state| {
        state.host.join(seen);
        state.claims.observe(&state.host, &state.mappings);
    });
}

/// The commands of one queue that have ended.
pub struct Timeline(Mutex<Ended>);

#[derive(Default)]
struct Ended {
    all: Clock,
    /// Those that later commands wait for.
    barriers: Clock,
}

impl Timeline {
    /// `None` if the checks are off.
    pub fn new() -> Option<Arc<Self>> {
        is_on().then(|| {
            QUEUES.fetch_add(1, Relaxed);
            Arc::new(Self(Mutex::default()))
        })
    }

    /// The host has seen the queue finish.
    pub fn observe(&self) {
        observe(&with_state(|_| self.ended().all.clone()));
    }

    /// Only under the checks' lock, so that no fork finds it held.
    fn ended(&self) -> MutexGuard<'_, Ended> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        QUEUES.fetch_sub(1, Relaxed);
    }
}

/// What is sure to have ended once an event has reached each status.
#[derive(Default)]
pub struct Progress {
    started: OnceLock<Clock>,
    ended: OnceLock<Clock>,
}

impl Progress {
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
            with_state(|state| state.claims.hold_back());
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
pub struct Place {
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
    place: Place,
    /// What is sure to have ended before it starts.
    clock: Clock,
    progress: Arc<Progress>,
    recorder: Option<Recorder>,
    has_started: bool,
    /// The thread that has enqueued it. That runs commands only while it waits in a blocking call.
    issuer: usize,
}

impl Ticket {
    pub fn new(plan: Plan, place: Place) -> Self {
        let plan = Arc::new(plan);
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
            state.claims.enqueue(serial, &plan, &state.mappings);
            Self {
                serial,
                plan,
                place,
                clock: state.host.clone(),
                progress: Arc::default(),
                recorder: None,
                has_started: false,
                issuer: this_thread(),
            }
        })
    }

    pub fn progress(&self) -> Arc<Progress> {
        self.progress.clone()
    }

    /// To be called just before the command runs. Returns false if the program has freed its host memory.
    pub fn start(&mut self) -> bool {
        self.has_started = true;
        with_state(|state| {
            self.follow_predecessors();
            self.progress.started.get_or_init(|| self.clock.clone());
            if let Purpose::Launch { work_items, .. } = self.plan.purpose {
                let may_conflict = QUEUES.load(Relaxed) > 1
                    || !self.place.is_in_order
                    || self.serial <= EARLY_COMMANDS && work_items <= SMALL_LAUNCH
                    || self.plan.uses.iter().any(|used| state.mappings.any_open(&used.bytes.span()));
                self.recorder = may_conflict.then(Recorder::default);
            }
            state.claims.start(self.serial, &self.plan, &state.mappings)
        })
    }

    /// For a launch that has started, if its accesses matter.
    pub fn control(&self) -> Option<Control<'_>> {
        self.recorder.as_ref().map(|recorder| Control { observer: Some(recorder), ..Control::default() })
    }

    fn follow_predecessors(&mut self) {
        let ended = self.place.timeline.ended();
        self.clock.join(if self.place.is_in_order || self.place.after_all { &ended.all } else { &ended.barriers });
        self.place.wait_list.iter().filter_map(|event| event.ended.get()).for_each(|ended| self.clock.join(ended));
    }

    fn touches(&mut self) -> Vec<Touch> {
        match self.plan.purpose {
            Purpose::Launch { .. } => {
                self.recorder.take().map_or_else(Vec::new, |recorder| recorder.finish(&self.plan))
            }
            _ => self.plan.uses.iter().filter(|_| self.has_started).map(Touch::of).collect(),
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let touches = self.touches();
        with_state(|state| {
            if !self.has_started {
                self.follow_predecessors();
            }
            match self.plan.purpose {
                Purpose::Map | Purpose::Unmap => state.mappings.end(self.serial),
                _ => state.mappings.check(&self.plan, &touches),
            }
            let epoch = state.history.add(self.serial, &self.plan, touches, &mut self.clock);
            let host_waits = self.has_started && self.issuer == this_thread();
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
