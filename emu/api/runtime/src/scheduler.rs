//! The threads that run commands and callbacks.
//!
//! Each device has a lane of tasks that are ready, and runs one at a time. A lane's worker is not woken for each
//! task: while the lane is in use it looks in by itself. So a thread that enqueues a little and then blocks finds the
//! lane idle, and runs the tasks with no system call at all.
//!
//! The locks are the standard library's, which keep no list of waiters and so survive a fork.

use crate::deadlock::SUSPECT_AFTER;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use wavegrind_command::DeviceId;
use wavegrind_threads::{Thread, callback, program_threads};

/// How long a task can wait for a worker that nobody wakes.
const DOZE: Duration = Duration::from_millis(1);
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Worker {
    #[default]
    Absent,
    Awake,
    Asleep,
}

#[derive(Default)]
struct Lane {
    ready: VecDeque<Task>,
    busy: bool,
    worker: Worker,
}

impl Lane {
    fn can_start(&self) -> bool {
        !self.busy && !self.ready.is_empty()
    }

    fn is_idle(&self) -> bool {
        !self.busy && self.ready.is_empty()
    }
}

pub struct State {
    /// One for each device, and a last one for callbacks.
    lanes: Vec<Lane>,
    /// Threads that wait for `progress`.
    waiters: usize,
    /// Whether tasks are held back for a fork.
    paused: bool,
}

pub struct Scheduler {
    state: Mutex<State>,
    /// One for each lane's worker.
    bells: Vec<Condvar>,
    progress: Condvar,
    callback_lane: usize,
}

type Guard = MutexGuard<'static, State>;

thread_local! {
    static IN_TASK: Cell<bool> = const { Cell::new(false) };
}

impl Scheduler {
    pub fn new(devices: usize) -> Self {
        let state = State { lanes: (0..=devices).map(|_| Lane::default()).collect(), waiters: 0, paused: false };
        let bells = (0..=devices).map(|_| Condvar::new()).collect();
        Self { state: Mutex::new(state), bells, progress: Condvar::new(), callback_lane: devices }
    }

    pub fn post(&'static self, device: DeviceId, task: Task) {
        let mut state = self.lock();
        state.lanes[device.0].ready.push_back(task);
        if state.lanes[device.0].worker != Worker::Awake {
            self.wake(&mut state, device.0);
        }
        self.announce(&state);
    }

    /// Callbacks have their own thread, so that they neither hold up a device nor run under the locks of the program.
    pub fn post_callback(&'static self, task: Task) {
        let mut state = self.lock();
        state.lanes[self.callback_lane].ready.push_back(task);
        self.wake(&mut state, self.callback_lane);
    }

    /// Starts what is ready now, and has waiting threads test their conditions again.
    pub fn flush(&'static self) {
        let mut state = self.lock();
        self.wake_all_but(&mut state, None);
        self.announce(&state);
    }

    /// Blocks until `done`, which a task or a `flush` must follow, and meanwhile runs the device's tasks.
    ///
    /// While no lane has work, `stalled` is now and then told for how long.
    pub fn wait(&'static self, device: Option<DeviceId>, done: impl Fn() -> bool, stalled: impl Fn(Duration)) {
        let own = device.map(|device| device.0);
        let mut state = self.lock();
        let (mut has_spun, mut idle) = (false, Duration::ZERO);
        while !done() {
            self.wake_all_but(&mut state, own);
            if let Some(lane) = own.filter(|&lane| state.lanes[lane].can_start() && !state.paused) {
                state = self.run_next(state, lane);
            } else if std::mem::replace(&mut has_spun, true) {
                let start = Instant::now();
                state = self.await_progress(state, SUSPECT_AFTER);
                if start.elapsed() >= SUSPECT_AFTER && state.lanes.iter().all(Lane::is_idle) && !done() {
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
        self.await_callbacks(state);
    }

    /// Has the workers run all that can run, or as much as it takes until `done`.
    pub fn drain(&'static self, done: impl Fn() -> bool) {
        let mut state = self.lock();
        while !IN_TASK.get() && !done() && !state.lanes[..self.callback_lane].iter().all(Lane::is_idle) {
            self.wake_all_but(&mut state, None);
            state = self.await_progress(state, Duration::MAX);
        }
    }

    /// Lets running commands end, and keeps others from starting while the guard lives.
    pub fn pause(&'static self) -> Guard {
        let mut state = self.lock();
        while !IN_TASK.get() && state.lanes[..self.callback_lane].iter().any(|lane| lane.busy) {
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
        state = sleep(&self.progress, state, limit);
        state.waiters -= 1;
        state
    }

    /// Programs expect an event's callbacks to have run once they have waited for it.
    fn await_callbacks(&self, mut state: Guard) {
        let mut deadline = None;
        while !IN_TASK.get() && !state.lanes[self.callback_lane].is_idle() {
            let deadline = deadline.get_or_insert_with(|| Instant::now() + CALLBACK_GRACE);
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return };
            state = self.await_progress(state, left);
        }
    }

    fn wake_all_but(&'static self, state: &mut State, except: Option<usize>) {
        for lane in (0..self.bells.len()).filter(|&lane| Some(lane) != except) {
            if state.lanes[lane].can_start() {
                self.wake(state, lane);
            }
        }
    }

    fn wake(&'static self, state: &mut State, lane: usize) {
        if std::mem::replace(&mut state.lanes[lane].worker, Worker::Awake) != Worker::Absent {
            return self.bells[lane].notify_one();
        }
        let thread = Thread::new("queue").stack_size(WORKER_STACK);
        if let Err(error) = thread.spawn(move || self.work(lane)) {
            state.lanes[lane].worker = Worker::Absent;
            wavegrind_session::current().fail(&format!("cannot start a thread: {error}"));
        }
    }

    fn work(&'static self, lane: usize) {
        let mut state = self.lock();
        let mut dozes = 0;
        loop {
            if state.lanes[lane].can_start() && !state.paused {
                state = self.run_next(state, lane);
                dozes = 0;
            } else if dozes < DOZES || !state.lanes[lane].ready.is_empty() {
                state = sleep(&self.bells[lane], state, DOZE);
                dozes = dozes.saturating_add(1);
            } else {
                state.lanes[lane].worker = Worker::Asleep;
                while state.lanes[lane].worker == Worker::Asleep {
                    // A process ends with its last thread, and ours must not keep it alive.
                    if state.lanes.iter().all(Lane::is_idle) && program_threads() == Some(0) {
                        drop(state);
                        return callback(|status| std::process::exit(status))(0);
                    }
                    state = sleep(&self.bells[lane], state, SLEEP);
                }
                dozes = 0;
            }
        }
    }

    fn run_next(&'static self, mut state: Guard, lane: usize) -> Guard {
        let Some(task) = state.lanes[lane].ready.pop_front() else { return state };
        state.lanes[lane].busy = true;
        drop(state);
        let was_in_task = IN_TASK.replace(true);
        task();
        IN_TASK.set(was_in_task);
        let mut state = self.lock();
        state.lanes[lane].busy = false;
        self.announce(&state);
        state
    }
}

impl State {
    /// In the child of a fork, no other thread exists.
    pub fn forget_threads(&mut self) {
        self.waiters = 0;
        self.lanes.iter_mut().for_each(|lane| (lane.worker, lane.busy) = (Worker::Absent, false));
    }
}

fn sleep(bell: &Condvar, state: Guard, limit: Duration) -> Guard {
    bell.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner).0
}

fn spin_until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}
