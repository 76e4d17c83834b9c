//! Keeps large frames for later launches.

use crate::kernel::Kernel;
use parking_lot::Mutex;
use wavegrind_memory::{OutOfMemory, Pages};
use wavegrind_threads::{WAKING, cores};

/// Smaller frames are quick to allocate, and larger ones too much to hold on to.
const KEPT_FRAME_BYTES: std::ops::Range<usize> = 32 << 10..16 << 20;
const KEPT_FRAMES_FOR_EACH_CORE: usize = 4;

/// Frames that have been used, with their kernel's serial number. The latest come last. A forked child may find
/// the lock held for ever, so no one waits long for it.
static FRAMES: Mutex<Vec<(u64, Pages)>> = Mutex::new(Vec::new());

/// Room for one group's frames. Fresh pages would each cost a fault.
pub fn take(kernel: &Kernel, bytes: usize) -> Result<Pages, OutOfMemory> {
    let kept = KEPT_FRAME_BYTES.contains(&bytes).then(|| FRAMES.try_lock_for(WAKING)).flatten().and_then(|mut kept| {
        let at = kept.iter().rposition(|(owner, frames)| *owner == kernel.serial && frames.size() == bytes)?;
        Some(kept.remove(at).1)
    });
    kept.map_or_else(|| Pages::zeroed(bytes), Ok)
}

pub fn keep(kernel: &Kernel, frames: Pages) {
    if KEPT_FRAME_BYTES.contains(&frames.size())
        && let Some(mut kept) = FRAMES.try_lock_for(WAKING)
    {
        if kept.len() >= KEPT_FRAMES_FOR_EACH_CORE * cores().clamp(4, 16) {
            kept.remove(0);
        }
        kept.push((kernel.serial, frames));
    }
}
