//! Events: a command's progress, and what waits for it.

use crate::coherence::Stamp;
use crate::fault::contain;
use crate::handle::{self, Identity, object};
use crate::job::{Action, Job};
use crate::platform::platform;
use crate::queue::Order;
use crate::scheduler::Turn;
use crate::{Call, Context, Handle, Info, Object, Queue, Result, deadlock, info, process, unflushed};
use opencl_sys::*;
use parking_lot::Mutex;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use wavegrind_host_checks::{Progress, Ticket, UserEvent};
use wavegrind_session::Origin;
use wavegrind_threads::SyncPoint;

/// Takes the status that it was set for, or the event's error.
type Callback = Box<dyn FnOnce(Handle<Event>, cl_int) + Send>;

pub struct Event {
    identity: Identity,
    pub(crate) context: Arc<Context>,
    /// `None` for a user event.
    queue: Option<Arc<Queue>>,
    command_type: cl_command_type,
    /// Falls from `CL_QUEUED` to `CL_COMPLETE` or an error. It changes only under the lock.
    status: AtomicI32,
    state: Mutex<State>,
    /// For the checks, if they are on.
    pub(crate) progress: Option<Arc<Progress>>,
    /// If its context has several devices.
    pub(crate) stamp: Option<Arc<Stamp>>,
    /// What the threads that have led to it had done by then.
    past: SyncPoint,
}

object!(Event, "cl_event", CL_INVALID_EVENT, Counted);

#[derive(Default)]
struct State {
    job: Option<Job>,
    turn: Turn,
    /// For the checks, until a user event is set.
    unset: Option<UserEvent>,
    /// How many events must still end before the job can run.
    blockers: usize,
    /// Whether an event of its wait list has failed.
    is_doomed: bool,
    /// What waits for this event, each with whether it fails if this does.
    dependents: Vec<(Arc<Event>, bool)>,
    callbacks: Vec<(cl_int, Callback)>,
    /// When it reached each status, if its queue is profiling.
    times: Option<[u64; 4]>,
}

impl Event {
    pub fn user(call: &Call, context: Arc<Context>) -> Arc<Self> {
        handle::create(call, |identity| Self::unqueued(identity, context))
    }

    /// Like a user event, but ours: the program never sees it.
    pub(crate) fn gate(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self::unqueued(Identity::NONE, context))
    }

    pub(crate) fn open(self: &Arc<Self>) {
        self.set(CL_COMPLETE);
    }

    /// Ends an event that has no command, and says whether that was still possible.
    pub(crate) fn set(self: &Arc<Self>, status: cl_int) -> bool {
        drop(self.state.lock().unset.take());
        self.past.release();
        let batch = platform().scheduler.open_batch();
        self.state.lock().turn.batch = batch;
        if let Some((clocks, stamp)) = self.context.clocks().zip(self.stamp.as_ref()) {
            clocks.set_user_event(stamp);
        }
        let has_advanced = self.advance(status);
        deadlock::forget(self);
        platform().scheduler.flush();
        has_advanced
    }

    fn unqueued(identity: Identity, context: Arc<Context>) -> Self {
        let unset = UserEvent::new();
        let progress = unset.as_ref().map(UserEvent::progress);
        Self {
            identity,
            stamp: context.clocks().map(|_| Arc::default()),
            context,
            queue: None,
            command_type: CL_COMMAND_USER,
            status: AtomicI32::new(CL_SUBMITTED),
            state: Mutex::new(State { unset, ..State::default() }),
            progress,
            past: SyncPoint::released(),
        }
    }

    /// A command that is not yet in its queue. It has a handle only if a call is given.
    pub(crate) fn command(
        call: Option<&Call>,
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        job: Job,
    ) -> Arc<Self> {
        let times = queue.is_profiling().then(|| [platform().now(); 4]);
        if matches!(job.action, Action::Host(_)) {
            platform().scheduler.note_watcher();
        }
        let turn = platform().scheduler.next_turn();
        let make = |identity| Self {
            identity,
            context: queue.context.clone(),
            queue: Some(queue.clone()),
            command_type,
            status: AtomicI32::new(CL_QUEUED),
            progress: job.ticket.as_ref().map(Ticket::progress),
            stamp: job.position.as_ref().map(|position| position.stamp.clone()),
            past: SyncPoint::released(),
            // The first blocker is `enqueue` itself.
            state: Mutex::new(State { job: Some(job), turn, blockers: 1, times, ..State::default() }),
        };
        match call {
            Some(call) => handle::create(call, make),
            None => Arc::new(make(Identity::NONE)),
        }
    }

    pub(crate) fn enqueue(self: &Arc<Self>, wait_list: &[Arc<Self>], order: Order, origin: Origin) {
        for earlier in self.queue.iter().flat_map(|queue| queue.push(self.clone(), order)) {
            self.follow(&earlier, false);
        }
        wait_list.iter().for_each(|earlier| self.follow(earlier, true));
        match &self.queue {
            Some(queue) if unflushed::is_on() => unflushed::hold(queue.id, self.clone(), origin),
            _ => self.submit(),
        }
    }

    /// Lets it start, once all that it waits for has ended.
    pub(crate) fn submit(self: &Arc<Self>) {
        self.unblock(false, 0);
    }

    /// Whether it, or a command that waits for it in however many steps, passes a test. Those in `visited` are left out.
    pub(crate) fn leads_to(self: &Arc<Self>, test: impl Fn(&Self) -> bool, visited: &mut HashSet<usize>) -> bool {
        let mut next = vec![self.clone()];
        while let Some(event) = next.pop() {
            if !visited.insert(Arc::as_ptr(&event).addr()) {
                continue;
            }
            if test(&event) {
                return true;
            }
            next.extend(event.state.lock().dependents.iter().map(|(dependent, _)| dependent.clone()));
        }
        false
    }

    /// Whether the program can learn that it has run from a callback or from shared memory.
    pub(crate) fn is_seen_with_no_call(&self) -> bool {
        let state = self.state.lock();
        !state.callbacks.is_empty()
            || state.job.iter().flat_map(|job| job.holds.used_blocks()).any(|block| block.kind.is_open_to_host())
    }

    fn flush_queue(&self) {
        self.queue.iter().for_each(|queue| unflushed::flush(queue.id));
    }

    fn follow(self: &Arc<Self>, earlier: &Arc<Self>, shares_failure: bool) {
        earlier.note_awaited();
        self.state.lock().blockers += 1;
        let mut state = earlier.state.lock();
        if earlier.has_ended() {
            drop(state);
            self.past.inherit(&earlier.past);
            self.unblock(shares_failure && earlier.has_failed(), 0);
        } else {
            state.dependents.push((self.clone(), shares_failure));
        }
    }

    fn note_awaited(self: &Arc<Self>) {
        if self.queue.is_none() {
            deadlock::watch(self);
        }
    }

    /// `batch` is that of the event that has ended, if it may be later than the command's own.
    fn unblock(self: &Arc<Self>, doom: bool, batch: u64) {
        let mut state = self.state.lock();
        state.is_doomed |= doom;
        state.blockers -= 1;
        state.turn.batch = state.turn.batch.max(batch);
        let turn = state.turn;
        let is_ready = state.blockers == 0;
        drop(state);
        if let Some(queue) = self.queue.clone().filter(|_| is_ready) {
            self.advance(CL_SUBMITTED);
            let event = self.clone();
            platform().scheduler.post(queue.device.id, turn, Box::new(move || event.run(&queue)));
        }
    }

    fn run(self: &Arc<Self>, queue: &Queue) {
        let mut state = self.state.lock();
        let mut job = state.job.take();
        let is_doomed = state.is_doomed;
        drop(state);
        if let Some((clocks, position)) = self.context.clocks().zip(job.as_mut().and_then(|job| job.position.as_mut()))
        {
            clocks.start(queue.device.id, position);
        }
        // The job and its hold on memory objects are gone before anyone sees the command end.
        let status = job.filter(|_| !is_doomed).map_or(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, |job| {
            self.advance(CL_RUNNING);
            job.run(queue)
        });
        self.advance(status);
        queue.remove(self);
    }

    /// Moves to a later status, and says whether that was still possible.
    fn advance(self: &Arc<Self>, status: cl_int) -> bool {
        let mut state = self.state.lock();
        if self.has_ended() {
            return false;
        }
        if let Some(times) = &mut state.times {
            times[status.max(CL_COMPLETE) as usize] = platform().now();
        }
        // The callbacks are posted before the status shows, so that a thread which sees it can wait for them.
        for (trigger, callback) in state.callbacks.extract_if(.., |(trigger, _)| status <= *trigger) {
            let event = self.clone();
            platform().scheduler.post_callback(Box::new(move || event.call_back(trigger, callback)));
        }
        self.status.store(status, SeqCst);
        let dependents = if self.has_ended() { std::mem::take(&mut state.dependents) } else { Vec::new() };
        let batch = state.turn.batch;
        drop(state);
        for (dependent, shares_failure) in dependents {
            dependent.past.inherit(&self.past);
            dependent.unblock(shares_failure && self.has_failed(), batch);
        }
        true
    }

    fn call_back(&self, trigger: cl_int, callback: Callback) {
        // Taking the lock waits for `advance` to store the status.
        drop(self.state.lock());
        if !process::is_exiting() {
            let status = if self.has_failed() { self.status() } else { trigger };
            // A panic has been noted, and there is no call to fail.
            let _ = contain("an event callback", || {
                callback(self.handle(), self.reveal(status));
                Ok(())
            });
        }
    }

    fn status(&self) -> cl_int {
        self.status.load(SeqCst)
    }

    /// Notes that the program learns of a status.
    fn reveal(&self, status: cl_int) -> cl_int {
        self.past.acquire();
        match &self.progress {
            Some(progress) if status <= CL_COMPLETE => progress.observe_end(),
            Some(progress) if status == CL_RUNNING => progress.observe_start(),
            _ => {}
        }
        match self.context.clocks().zip(self.stamp.as_ref()) {
            Some((clocks, stamp)) if status <= CL_COMPLETE => clocks.observe_end(stamp),
            Some((clocks, stamp)) if status == CL_RUNNING => clocks.observe_start(stamp),
            _ => {}
        }
        status
    }

    pub fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn has_failed(&self) -> bool {
        self.status() < CL_COMPLETE
    }

    /// Says whether it has ended, to a program that may be polling.
    pub fn poll(&self, call: &Call) -> bool {
        self.polled_status(call) <= CL_COMPLETE
    }

    fn polled_status(&self, call: &Call) -> cl_int {
        if !self.has_ended() {
            unflushed::examine_poll(call, self);
        }
        if !self.has_ended() || platform().scheduler.holds_commands() {
            platform().scheduler.flush();
        }
        self.reveal(self.status())
    }

    /// Runs a command that waits for nothing. The program learns nothing by that.
    pub fn run_unseen(&self) {
        platform().scheduler.wait(self.queue.as_ref().map(|queue| queue.device.id), || self.has_ended(), |_| ());
    }

    /// In nanoseconds, if its queue is profiling.
    pub fn end_time(&self) -> Option<u64> {
        self.state.lock().times.filter(|_| self.has_ended()).map(|times| times[CL_COMPLETE as usize])
    }

    pub fn wait(self: &Arc<Self>, call: &Call) {
        self.note_awaited();
        if let Some((timeline, progress)) =
            self.queue.as_ref().and_then(|queue| queue.timeline.as_ref()).zip(self.progress.as_ref())
        {
            timeline.note_wait(progress);
        }
        self.flush_queue();
        let stalled = |waited| {
            if !unflushed::examine_wait(call, self, waited) {
                deadlock::examine(call, waited);
            }
        };
        platform().scheduler.wait(self.queue.as_ref().map(|queue| queue.device.id), || self.has_ended(), stalled);
        self.reveal(self.status());
    }

    pub fn wait_for_all(call: &Call, events: &[Arc<Self>]) -> Result<()> {
        ensure!(!events.is_empty(), CL_INVALID_VALUE, "the list of events is empty");
        events.iter().try_for_each(|event| event.context.check_same(&events[0].context, "the events"))?;
        events.iter().for_each(|event| event.flush_queue());
        events.iter().for_each(|event| event.wait(call));
        if events.iter().any(|event| event.has_failed()) {
            return Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event has failed").expected());
        }
        Ok(())
    }

    pub fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result<()> {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "the event is a command's, not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status is {status}, and must be CL_COMPLETE or negative");
        ensure!(self.set(status), CL_INVALID_OPERATION, "a user event's status can be set only once");
        Ok(())
    }

    pub fn on_status(&self, trigger: cl_int, callback: Callback) -> Result<()> {
        let is_valid = matches!(trigger, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(is_valid, CL_INVALID_VALUE, "the status {trigger} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE");
        self.handle().linger();
        wavegrind_host_checks::note_callback();
        // The program may now wait for the callback, where we cannot see it.
        if platform().scheduler.holds_commands() {
            platform().scheduler.flush();
        }
        let mut state = self.state.lock();
        if self.status() > trigger {
            state.callbacks.push((trigger, callback));
        } else {
            drop(state);
            self.call_back(trigger, callback);
        }
        Ok(())
    }

    pub fn info(&self, call: &Call, name: cl_event_info) -> Result<Info> {
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => self.queue.as_ref().map_or(Handle::NULL, |queue| queue.handle().linger()).into(),
            CL_EVENT_CONTEXT => self.context.handle().into(),
            CL_EVENT_COMMAND_TYPE => self.command_type.into(),
            CL_EVENT_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => self.polled_status(call).into(),
            _ => return Err(info::unknown(name)),
        })
    }

    pub fn profiling_info(&self, name: cl_profiling_info) -> Result<Info> {
        let status = match name {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(info::unknown(name)),
        };
        let is_complete = self.reveal(self.status()) == CL_COMPLETE;
        match self.state.lock().times.filter(|_| is_complete) {
            Some(times) => Ok(times[status as usize].into()),
            None => Err(error!(CL_PROFILING_INFO_NOT_AVAILABLE, "it is not a complete command of a profiling queue")),
        }
    }
}
