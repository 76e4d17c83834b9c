//! Events, each of which stands for the marker that was last recorded in it.

use crate::error::{Status, status};
use crate::handles::Handles;
use crate::streams::{Stream, StreamHandle, query, wait_for};
use crate::types::{check_flags, check_room, give};
use parking_lot::Mutex;
use std::sync::Arc;
use wavegrind_arguments::Out;
use wavegrind_runtime::{Call, Event as Marker, Result};

/// A `hipEvent_t`.
pub type EventHandle = usize;

const DISABLE_TIMING: u32 = 2;
/// The others say how the host waits, and which caches are flushed.
const FLAGS: u32 = 0xe000_0007;

static EVENTS: Handles<Event> = Handles::new("hipEvent_t", 0xe_0000_0000);

struct Event {
    is_timed: bool,
    marker: Mutex<Option<Arc<Marker>>>,
}

/// `None` if it has never been recorded, and so counts as complete.
fn marker(handle: EventHandle) -> Result<Option<Arc<Marker>>> {
    Ok(EVENTS.get(handle)?.marker.lock().clone())
}

fn create(name: &'static str, result: Out<EventHandle>, flags: u32) -> Status {
    status(name, |_| {
        check_room(result)?;
        check_flags(flags, FLAGS)?;
        give(result, EVENTS.add(Arc::new(Event { is_timed: flags & DISABLE_TIMING == 0, marker: Mutex::default() })))
    })
}

pub fn record(call: &Call, handle: EventHandle, stream: &Stream) -> Result<()> {
    let event = EVENTS.get(handle)?;
    let was_idle = stream.is_idle();
    let marker = stream.mark(call, None)?;
    // On a card it is complete at once, and programs take its time without asking.
    if was_idle {
        marker.run_unseen();
    }
    *event.marker.lock() = Some(marker);
    Ok(())
}

/// In nanoseconds.
fn time(call: &Call, handle: EventHandle) -> Result<u64> {
    ensure!(EVENTS.get(handle)?.is_timed, hipErrorInvalidHandle, "an event was made with hipEventDisableTiming");
    let marker = marker(handle)?.ok_or_else(|| error!(hipErrorInvalidHandle, "an event has never been recorded"))?;
    query(call, std::slice::from_ref(&marker))?;
    Ok(marker.end_time().unwrap_or_default())
}

pub extern "C" fn hipEventCreate(result: Out<EventHandle>) -> Status {
    create("hipEventCreate", result, 0)
}

pub extern "C" fn hipEventCreateWithFlags(result: Out<EventHandle>, flags: u32) -> Status {
    create("hipEventCreateWithFlags", result, flags)
}

pub extern "C" fn hipEventDestroy(handle: EventHandle) -> Status {
    status("hipEventDestroy", |_| EVENTS.remove(handle).map(drop))
}

pub extern "C" fn hipEventRecord(handle: EventHandle, stream: StreamHandle) -> Status {
    status("hipEventRecord", |call| record(call, handle, &*Stream::get(call, stream)?))
}

pub extern "C" fn hipEventSynchronize(handle: EventHandle) -> Status {
    status("hipEventSynchronize", |call| wait_for(call, marker(handle)?.as_slice()))
}

pub extern "C" fn hipEventQuery(handle: EventHandle) -> Status {
    status("hipEventQuery", |call| query(call, marker(handle)?.as_slice()))
}

pub extern "C" fn hipEventElapsedTime(milliseconds: Out<f32>, start: EventHandle, end: EventHandle) -> Status {
    status("hipEventElapsedTime", |call| {
        let start = time(call, start)?;
        let end = time(call, end)?;
        give(milliseconds, end.wrapping_sub(start) as i64 as f32 / 1e6)
    })
}

pub extern "C" fn hipStreamWaitEvent(stream: StreamHandle, handle: EventHandle, flags: u32) -> Status {
    status("hipStreamWaitEvent", |call| {
        check_flags(flags, 0)?;
        Stream::get(call, stream)?.mark(call, marker(handle)?).map(drop)
    })
}
