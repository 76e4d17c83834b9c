//! What launches reuse: the threads that help with large ones, and large frames.

use crate::kernel::Kernel;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{Arc, LazyLock};
use wavegrind_memory::{OutOfMemory, Pages};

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

/// Smaller frames are quick to allocate, and larger ones too much to hold on to.
const KEPT_FRAME_BYTES: std::ops::Range<usize> = 32 << 10..16 << 20;
const MAX_KEPT_FRAMES: usize = 16;

/// Frames that have been used, with their kernel's serial number. The latest come last.
static FRAMES: Mutex<Vec<(u64, Pages)>> = Mutex::new(Vec::new());

/// Room for one group's frames. Fresh pages would each cost a fault.
pub fn frames(kernel: &Kernel, bytes: usize) -> Result<Pages, OutOfMemory> {
    let kept = KEPT_FRAME_BYTES.contains(&bytes).then(|| FRAMES.try_lock()).flatten().and_then(|mut kept| {
        let at = kept.iter().rposition(|(owner, frames)| *owner == kernel.serial && frames.size() == bytes)?;
        Some(kept.remove(at).1)
    });
    kept.map_or_else(|| Pages::zeroed(bytes), Ok)
}

pub fn keep_frames(kernel: &Kernel, frames: Pages) {
    if KEPT_FRAME_BYTES.contains(&frames.size())
        && let Some(mut kept) = FRAMES.try_lock()
    {
        if kept.len() == MAX_KEPT_FRAMES {
            kept.remove(0);
        }
        kept.push((kernel.serial, frames));
    }
}
