//! The threads that help with large launches.

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{Arc, LazyLock};

pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, Into::into));
    *CORES
}

/// A pool of our own, as the host may use rayon's global one. `None` if threads cannot be started.
pub fn with_threads(threads: usize) -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut slot = POOL.try_lock()?;
    // A forked child has the pool but not its threads.
    if let Some(inherited) = slot.take_if(|(process, _)| *process != std::process::id()) {
        std::mem::forget(inherited);
    }
    if slot.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() < threads) {
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("wavegrind-{index}"));
        *slot = Some((std::process::id(), Arc::new(builder.build().ok()?)));
    }
    slot.as_ref().map(|(_, pool)| Arc::clone(pool))
}
