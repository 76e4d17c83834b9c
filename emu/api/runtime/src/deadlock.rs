//! Finds a wait for a user event that nothing is left to set.
//!
//! Any other thread of the program might still set it, so only a program with one thread is surely stuck.

use crate::{Call, Event};
use opencl_sys::CL_OUT_OF_RESOURCES;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;
use wavegrind_threads::program_threads;

/// How long a wait lasts, with no command running, before it is suspect.
pub const SUSPECT_AFTER: Duration = Duration::from_millis(250);
const NOTED_AFTER: Duration = Duration::from_secs(10);

/// The user events and signal gates that something waits for, until they are set. By their addresses.
static AWAITED: Mutex<BTreeMap<usize, Arc<Event>>> = Mutex::new(BTreeMap::new());

fn awaited() -> MutexGuard<'static, BTreeMap<usize, Arc<Event>>> {
    AWAITED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn watch(event: &Arc<Event>) {
    let mut awaited = awaited();
    if !event.has_ended() {
        awaited.insert(Arc::as_ptr(event).addr(), event.clone());
    }
}

/// To be called once the event has ended.
pub fn forget(event: &Arc<Event>) {
    awaited().remove(&Arc::as_ptr(event).addr());
}

/// Judges a call that has waited this long, while the devices have nothing to do.
pub fn examine(call: &Call, waited: Duration) {
    if awaited().is_empty() || !wavegrind_session::current().config().checks.has(Kind::Hang) {
        return;
    }
    if program_threads() == Some(1) {
        report(&call.origin(), Severity::Error, "will never be set: the program has no other thread");
        // Failing them lets the call return, and keeps the commands that wait for them from ever running.
        let stuck = std::mem::take(&mut *awaited());
        stuck.values().for_each(|event| _ = event.set(CL_OUT_OF_RESOURCES));
    } else if (NOTED_AFTER..NOTED_AFTER + SUSPECT_AFTER).contains(&waited) {
        report(&call.origin(), Severity::Note, &format!("no thread has set in {} s", NOTED_AFTER.as_secs()));
    }
}

fn report(origin: &Origin, severity: Severity, fate: &str) {
    let message = format!("{} waits for a user event or a signal that {fate}", origin.call);
    let help = Some("call clSetUserEventStatus before waiting for the event, or for a command behind it".into());
    origin.report(Finding { help, ..Finding::new(Kind::Hang, severity, message) }, None);
}
