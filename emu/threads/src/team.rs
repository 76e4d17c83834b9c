//! The threads that help with large launches, and with other work that is worth sharing.

use crate::Thread;
use parking_lot::Mutex;
use rayon::{Scope, ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, Into::into));
    *CORES
}

/// Going to sleep and being woken takes about this long, so shorter waits are spent awake.
pub const WAKING: Duration = Duration::from_micros(200);

/// The calling thread, with as many helpers as could be had. No other launch has those meanwhile, so two devices do not
/// wait for each other.
pub struct Team {
    pub count: usize,
    pool: Option<Pool>,
}

impl Drop for Team {
    fn drop(&mut self) {
        self.pool.take().into_iter().for_each(Pool::give_back);
    }
}

impl Team {
    /// How many threads may share some work, if the user's option is this. 0 stands for one on each core.
    pub fn allowed(option: usize) -> usize {
        if option == 0 { cores() } else { option }
    }

    /// Starts the helpers once, so that the first team of this size need not wait for them.
    pub fn prepare(threads: usize) {
        static IS_PREPARED: AtomicBool = AtomicBool::new(false);
        if !IS_PREPARED.swap(true, Relaxed) {
            drop(Self::new(threads));
        }
    }

    pub fn new(wanted: usize) -> Self {
        let pool = (wanted > 1).then(|| Pool::take(wanted - 1)).flatten();
        Self { count: if pool.is_some() { wanted } else { 1 }, pool }
    }

    /// Calls `work` with each thread's number, at once.
    pub fn share(&self, work: &(impl Fn(usize) + Sync)) {
        let Some(pool) = &self.pool else { return work(0) };
        let shared = SharedWork { threads: self.count, work, unfinished: AtomicUsize::new(self.count) };
        pool.helpers.in_place_scope(|scope| {
            shared.run(scope, 0);
            let waiting = Instant::now();
            while shared.unfinished.load(Relaxed) != 0 && waiting.elapsed() < WAKING {
                std::hint::spin_loop();
            }
        });
    }

    /// Applies a function to each item, and keeps their order.
    pub fn map<T: Sync, R: Send + Sync>(&self, items: &[T], function: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let results = Vec::from_iter(items.iter().map(|_| OnceLock::new()));
        self.share(&|_| {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for number in numbers.take_while(|&number| number < items.len()) {
                results[number].get_or_init(|| function(&items[number]));
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

/// One piece of work in progress.
struct SharedWork<'a, F> {
    threads: usize,
    work: &'a F,
    unfinished: AtomicUsize,
}

impl<F: Fn(usize) + Sync> SharedWork<'_, F> {
    /// Each thread wakes a few more, as waking all of them would hold the first up.
    fn run<'s>(&'s self, scope: &Scope<'s>, number: usize) {
        const WOKEN_BY_EACH: usize = 4;
        for next in (WOKEN_BY_EACH * number + 1..self.threads).take(WOKEN_BY_EACH) {
            scope.spawn(move |scope| self.run(scope, next));
        }
        (self.work)(number);
        self.unfinished.fetch_sub(1, Relaxed);
    }
}

/// Helper threads of our own, as the host may use rayon's global ones.
struct Pool {
    helpers: ThreadPool,
    /// A forked child has its parent's pools, but not their threads.
    process: u32,
}

/// A forked child may find the lock held for ever, so no one waits long for it.
static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    /// `None` if threads cannot be started.
    fn take(threads: usize) -> Option<Self> {
        let process = std::process::id();
        let mut idle = IDLE_POOLS.try_lock_for(WAKING)?;
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        let latest = idle.pop();
        drop(idle);
        latest.filter(|pool| pool.helpers.current_num_threads() >= threads).or_else(|| {
            let mut unstarted = Vec::new();
            let note = |helper| {
                unstarted.push(helper);
                Ok(())
            };
            let helpers = ThreadPoolBuilder::new().num_threads(threads).spawn_handler(note).build().ok()?;
            start(unstarted).ok()?;
            Some(Self { helpers, process })
        })
    }

    fn give_back(self) {
        if let Some(mut idle) = IDLE_POOLS.try_lock_for(WAKING) {
            idle.push(self);
        }
    }
}

/// Starts one helper, which sees to the others, so that a first launch does not wait for them all. If some cannot be
/// started, the rest take their work.
fn start(mut helpers: Vec<ThreadBuilder>) -> io::Result<()> {
    let Some(own) = helpers.pop() else { return Ok(()) };
    let thread = Thread::new(&own.index().to_string());
    let run = move || {
        for half in [helpers.split_off(helpers.len() / 2), helpers] {
            let _ = start(half);
        }
        own.run();
    };
    thread.spawn(run).map(drop)
}
