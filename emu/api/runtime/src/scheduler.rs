//! The threads that run commands and callbacks.
//!
//! Each device has a queue of tasks that are ready, and runs one at a time. The queue's worker is not woken for each
//! task, as a channel's receiver would be: while the queue is in use it looks in by itself, and it starts once the
//! program has paused or flushed. So a thread that enqueues and then blocks finds the queue idle, and runs the tasks with
//! no system call at all. Launches that are waited for also need less watching by the host's checks.
//!
//! Under a schedule other than the reference, all devices share the first queue, which is ordered by [`batches`].
//!
//! The lock is the standard library's, which keeps no list of waiters and so survives a fork. The queues are used only
//! under it, so that no fork finds one half changed.

mod batches;

pub use batches::Turn;

use crate::deadlock::SUSPECT_AFTER;
use batches::Batches;
use crossbeam::queue::SegQueue;
use crossbeam::sync::{Parker, Unparker};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use wavegrind_command::DeviceId;
use wavegrind_schedule::Schedule;
use wavegrind_threads::{Thread, callback, program_threads};

/// How long a task can wait for a worker that nobody wakes.
const DOZE: Duration = Duration::from_millis(1);
/// For this many dozes a worker leaves its tasks alone, while the program goes on enqueueing.
const PATIENT_DOZES: u32 = 25;
/// After this many dozes with nothing to do, a worker sleeps until it is woken.
const DOZES: u32 = 50;
/// How often a worker that sleeps makes sure that the program is still there.
const SLEEP: Duration = Duration::from_millis(500);
const SPIN: Duration = Duration::from_micros(30);
/// How long a blocking call waits for callbacks. It must not wait for ever: they may want a lock that the caller has.
const CALLBACK_GRACE: Duration = Duration::from_millis(200);
const WORKER_STACK: usize = 8 << 20;

/// It must not panic.
pub type Task = Box<dyn FnOnce() + Send>;

/// The thread that serves a task queue.
struct Worker {
    unparker: Unparker,
    /// Whether it has stopped looking in by itself.
    is_asleep: bool,
}

/// What a worker has seen of the program, while it has left its tasks alone.
#[derive(Default)]
struct Patience {
    enqueued: u64,
    dozes: u32,
}

impl Patience {
    /// It is asked once a doze, with how many commands have been enqueued.
    fn runs_out(&mut self, enqueued: u64) -> bool {
        let has_paused = std::mem::replace(&mut self.enqueued, enqueued) == enqueued;
        self.dozes = if has_paused { 0 } else { (self.dozes + 1) % PATIENT_DOZES };
        self.dozes == 0
    }
}

#[derive(Default)]
struct TaskQueue {
    ready: SegQueue<Task>,
    batches: Batches,
    /// Whether some thread is running one of its tasks.
    is_busy: bool,
    /// Whether the program has asked for its tasks to start, since it was last idle.
    is_flushed: bool,
    /// How many blocked threads are ready to run its tasks. The worker gives way to them.
    volunteers: usize,
    /// Whether it has given way since a volunteer last woke. It does so once, as a signal handler may keep one for good.
    has_given_way: bool,
    /// `None` until one is needed.
    worker: Option<Worker>,
}

impl TaskQueue {
    fn has_next(&self) -> bool {
        !self.ready.is_empty() || self.batches.has_next()
    }

    fn can_start(&self) -> bool {
        !self.is_busy && self.has_next()
    }

    fn is_idle(&self) -> bool {
        !self.is_busy && !self.has_next()
    }

    fn gives_way(&mut self) -> bool {
        self.volunteers > 0 && !std::mem::replace(&mut self.has_given_way, true)
    }

    fn has_wakeful_worker(&self) -> bool {
        self.worker.as_ref().is_some_and(|worker| !worker.is_asleep)
    }
}

pub struct State {
    /// One for each device, and a last one for callbacks.
    queues: Vec<TaskQueue>,
    /// Threads that wait for `progress`.
    waiters: usize,
    /// Whether tasks are held back for a fork.
    paused: bool,
}

pub struct Scheduler {
    state: Mutex<State>,
    progress: Condvar,
    callback_queue: usize,
    schedule: Schedule,
    /// Whether the program can see commands progress without calling us.
    is_watched: AtomicBool,
    /// How many commands have been enqueued.
    enqueued: AtomicU64,
}

type Guard = MutexGuard<'static, State>;

thread_local! {
    static IN_TASK: Cell<bool> = const { Cell::new(false) };
}

impl Scheduler {
    pub fn new(devices: usize, schedule: Schedule) -> Self {
        let queues = (0..=devices).map(|_| TaskQueue::default()).collect();
        let state = Mutex::new(State { queues, waiters: 0, paused: false });
        Self {
            state,
            progress: Condvar::new(),
            callback_queue: devices,
            schedule,
            is_watched: AtomicBool::new(false),
            enqueued: AtomicU64::new(0),
        }
    }

    /// Whether commands wait for [`Self::flush`].
    pub fn holds_commands(&self) -> bool {
        !self.schedule.is_reference()
    }

    /// From now on the program could see that a flushed command is held, as through shared memory or a destructor.
    pub fn note_watcher(&'static self) {
        if self.holds_commands() && !self.is_watched.swap(true, Relaxed) {
            self.flush();
        }
    }

    /// For the program's own flush, which orders nothing. While it cannot tell, commands are still held.
    pub fn flush_for_program(&'static self) {
        if !self.holds_commands() || self.is_watched.load(Relaxed) {
            self.flush();
        }
    }

    /// For a command that is being enqueued.
    pub fn next_turn(&'static self) -> Turn {
        self.enqueued.fetch_add(1, Relaxed);
        if self.holds_commands() { self.lock().queues[0].batches.next_turn(self.schedule) } else { Turn::default() }
    }

    pub fn open_batch(&'static self) -> u64 {
        if self.holds_commands() { self.lock().queues[0].batches.open_batch() } else { 0 }
    }

    fn queue_of(&self, device: DeviceId) -> usize {
        if self.holds_commands() { 0 } else { device.0 }
    }

    pub fn post(&'static self, device: DeviceId, turn: Turn, task: Task) {
        let queue = self.queue_of(device);
        let mut state = self.lock();
        match self.holds_commands() {
            true => state.queues[queue].batches.push(turn, task),
            false => state.queues[queue].ready.push_mut(task),
        }
        if !state.queues[queue].has_wakeful_worker() {
            self.wake(&mut state, queue);
        }
        self.announce(&state);
    }

    /// Callbacks have their own thread, so that they neither hold up a device nor run under the locks of the program.
    pub fn post_callback(&'static self, task: Task) {
        let mut state = self.lock();
        state.queues[self.callback_queue].ready.push_mut(task);
        self.start(&mut state, self.callback_queue);
    }

    /// Starts what is ready now, and has waiting threads test their conditions again.
    pub fn flush(&'static self) {
        let mut state = self.lock();
        state.queues[0].batches.end_batch();
        state.stop_holding();
        self.wake_all_but(&mut state, None);
        self.announce(&state);
    }

    /// Has the workers start what is enqueued when they next look in. It takes no system call.
    pub fn hasten(&'static self) {
        self.lock().stop_holding();
    }

    /// Blocks until `done`, which a task or a `flush` must follow, and meanwhile runs the device's tasks.
    ///
    /// While no queue has work, `stalled` is now and then told for how long.
    pub fn wait(&'static self, device: Option<DeviceId>, done: impl Fn() -> bool, stalled: impl Fn(Duration)) {
        if self.holds_commands() {
            self.flush();
        }
        let own = device.map(|device| self.queue_of(device));
        let mut state = self.lock();
        let mut has_spun = false;
        let mut idle = Duration::ZERO;
        while !done() {
            self.wake_all_but(&mut state, own);
            if let Some(queue) = own.filter(|&queue| state.queues[queue].can_start() && !state.paused) {
                state = self.run_next(state, queue);
            } else if std::mem::replace(&mut has_spun, true) {
                let start = Instant::now();
                state = self.volunteer(state, own);
                if start.elapsed() >= SUSPECT_AFTER && state.queues.iter().all(TaskQueue::is_idle) && !done() {
                    drop(state);
                    idle += SUSPECT_AFTER;
                    stalled(idle);
                    state = self.lock();
                }
            } else {
                drop(state);
                spin_until(&done);
                state = self.lock();
            }
        }
        self.wake_all_but(&mut state, None);
        self.await_callbacks(state);
    }

    /// Has the workers run all that can run, or as much as it takes until `done`.
    pub fn drain(&'static self, done: impl Fn() -> bool) {
        let mut state = self.lock();
        state.queues[0].batches.end_batch();
        while !IN_TASK.get() && !done() && !state.queues[..self.callback_queue].iter().all(TaskQueue::is_idle) {
            self.wake_all_but(&mut state, None);
            state = self.await_progress(state, Duration::MAX);
        }
    }

    /// Lets running commands end, and keeps others from starting while the guard lives.
    pub fn pause(&'static self) -> Guard {
        let mut state = self.lock();
        while !IN_TASK.get() && state.queues[..self.callback_queue].iter().any(|queue| queue.is_busy) {
            state.paused = true;
            state = self.await_progress(state, Duration::MAX);
        }
        state.paused = false;
        self.announce(&state);
        state
    }

    fn lock(&'static self) -> Guard {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn announce(&self, state: &State) {
        if state.waiters > 0 {
            self.progress.notify_all();
        }
    }

    fn await_progress(&self, mut state: Guard, limit: Duration) -> Guard {
        state.waiters += 1;
        state = self.progress.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner).0;
        state.waiters -= 1;
        state
    }

    /// Waits for progress, ready to run a queue's tasks.
    fn volunteer(&self, mut state: Guard, queue: Option<usize>) -> Guard {
        let Some(queue) = queue else { return self.await_progress(state, SUSPECT_AFTER) };
        state.queues[queue].volunteers += 1;
        state.queues[queue].has_given_way = false;
        state = self.await_progress(state, SUSPECT_AFTER);
        state.queues[queue].volunteers -= 1;
        state
    }

    /// Programs expect an event's callbacks to have run once they have waited for it.
    fn await_callbacks(&self, mut state: Guard) {
        let mut deadline = None;
        while !IN_TASK.get() && !state.queues[self.callback_queue].is_idle() {
            let deadline = deadline.get_or_insert_with(|| Instant::now() + CALLBACK_GRACE);
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return };
            state = self.await_progress(state, left);
        }
    }

    fn wake_all_but(&'static self, state: &mut State, except: Option<usize>) {
        for queue in (0..state.queues.len()).filter(|&queue| Some(queue) != except) {
            if state.queues[queue].can_start() {
                self.start(state, queue);
            }
        }
    }

    fn start(&'static self, state: &mut State, queue: usize) {
        state.queues[queue].is_flushed = true;
        self.wake(state, queue);
    }

    fn wake(&'static self, state: &mut State, queue: usize) {
        if let Some(worker) = &mut state.queues[queue].worker {
            worker.is_asleep = false;
            return worker.unparker.unpark();
        }
        let parker = Parker::new();
        let unparker = parker.unparker().clone();
        match Thread::new("queue").stack_size(WORKER_STACK).spawn(move || self.work(queue, &parker)) {
            Ok(_) => state.queues[queue].worker = Some(Worker { unparker, is_asleep: false }),
            Err(error) => wavegrind_session::current().fail(&format!("cannot start a thread: {error}")),
        }
    }

    fn work(&'static self, queue: usize, parker: &Parker) {
        let park = |state: Guard, limit| {
            drop(state);
            parker.park_timeout(limit);
            self.lock()
        };
        let mut state = self.lock();
        let mut dozes = 0;
        let mut patience = Patience::default();
        loop {
            let is_paused = state.paused;
            let own = &mut state.queues[queue];
            own.is_flushed = own.is_flushed || own.has_next() && patience.runs_out(self.enqueued.load(Relaxed));
            if own.is_flushed && own.can_start() && !is_paused && !own.gives_way() {
                state = self.run_next(state, queue);
                dozes = 0;
            } else if dozes < DOZES || state.queues[queue].has_next() {
                state = park(state, DOZE);
                dozes = dozes.saturating_add(1);
            } else {
                state.queues[queue].worker.iter_mut().for_each(|worker| worker.is_asleep = true);
                while state.queues[queue].worker.as_ref().is_some_and(|worker| worker.is_asleep) {
                    // A process ends with its last thread, and ours must not keep it alive.
                    if state.queues.iter().all(TaskQueue::is_idle) && program_threads() == Some(0) {
                        drop(state);
                        return callback(|status| std::process::exit(status))(0);
                    }
                    state = park(state, SLEEP);
                }
                dozes = 0;
            }
        }
    }

    fn run_next(&'static self, mut state: Guard, queue: usize) -> Guard {
        let TaskQueue { ready, batches, .. } = &mut state.queues[queue];
        let Some(task) = ready.pop_mut().or_else(|| batches.pop()) else { return state };
        state.queues[queue].is_busy = true;
        drop(state);
        let was_in_task = IN_TASK.replace(true);
        task();
        IN_TASK.set(was_in_task);
        let mut state = self.lock();
        let own = &mut state.queues[queue];
        own.is_busy = false;
        own.is_flushed &= own.has_next();
        self.announce(&state);
        state
    }
}

impl State {
    fn stop_holding(&mut self) {
        self.queues.iter_mut().for_each(|queue| queue.is_flushed |= !queue.is_idle());
    }

    /// In the child of a fork, no other thread exists.
    pub fn forget_threads(&mut self) {
        self.waiters = 0;
        for queue in &mut self.queues {
            queue.worker = None;
            queue.is_busy = false;
            queue.volunteers = 0;
        }
    }
}

fn spin_until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}
