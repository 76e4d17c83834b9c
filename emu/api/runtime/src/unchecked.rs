//! `unchecked`: the ways in which a program that runs on the emulator can still keep its kernels from being checked.

use crate::{Call, Error, Platform, process};
use opencl_sys::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::{Counter, Origin, Setback, current};
use wavegrind_threads::fork_depth;

static HAS_LAUNCHED: AtomicBool = AtomicBool::new(false);

fn finding(message: String, help: &str) -> Finding {
    Finding { help: Some(help.into()), ..Finding::new(Kind::Unchecked, Severity::Error, message) }
}

/// Notes an answer that correct programs ask for and handle, but which others give up on.
pub(crate) fn call_refused(call: &Call, error: &Error) {
    let (setback, finding) = match error.code() {
        // Programs try builds to learn what a driver has, so this stands only if no kernel follows.
        CL_BUILD_PROGRAM_FAILURE
        | CL_COMPILE_PROGRAM_FAILURE
        | CL_LINK_PROGRAM_FAILURE
        | CL_INVALID_BUILD_OPTIONS
        | CL_INVALID_COMPILER_OPTIONS
        | CL_INVALID_BINARY => {
            let message = format!("no kernel ran after a failed build: {}", error.message());
            let help = "mend the build, whose log clGetProgramBuildInfo gives; if it is meant to fail, suppress this";
            (Setback::FailedBuild, finding(message, help))
        }
        // Programs ask for each type in turn, so this stands only if the process runs no kernel at all, and makes no
        // context afterwards.
        CL_DEVICE_NOT_FOUND if !HAS_LAUNCHED.load(Relaxed) => {
            let message = format!("no kernel ran after a device was refused: {}", error.message());
            (Setback::RefusedDevice, finding(message, &how_to_get_a_device()))
        }
        _ => return,
    };
    call.origin().report_provisionally(setback, finding);
}

fn how_to_get_a_device() -> String {
    let chosen = current().config().devices.join(",");
    let has = |device_type| Platform::running().is_some_and(|platform| platform.devices(device_type).is_ok());
    match (has(CL_DEVICE_TYPE_GPU), has(CL_DEVICE_TYPE_CPU)) {
        (true, false) => format!("add a CPU device with --device {chosen},cpu, or ask for CL_DEVICE_TYPE_ALL"),
        (false, true) => format!("add a GPU, as with --device gfx906,{chosen}, or ask for CL_DEVICE_TYPE_ALL"),
        _ => "only GPUs and CPUs are emulated: ask for one of those, or for CL_DEVICE_TYPE_ALL".into(),
    }
}

pub(crate) fn context_made() {
    current().withdraw(|setback| setback == Setback::RefusedDevice);
}

/// A launch from its enqueueing on. The tool reports those that are never dropped, as their process ended at once.
pub(crate) struct PendingLaunch {
    kernel: Arc<str>,
    origin: Origin,
    /// A forked child has a copy, which is not its own to account for.
    fork_depth: usize,
    has_started: bool,
}

impl PendingLaunch {
    pub fn new(kernel: Arc<str>, origin: Origin) -> Self {
        if !HAS_LAUNCHED.swap(true, Relaxed) {
            current().withdraw_ancestors();
        }
        current().withdraw(|_| true);
        current().count(Counter::LaunchesEnqueued);
        Self { kernel, origin, fork_depth: fork_depth(), has_started: false }
    }

    pub fn start(&mut self) {
        self.has_started = true;
    }
}

impl Drop for PendingLaunch {
    fn drop(&mut self) {
        if self.fork_depth != fork_depth() {
            return;
        }
        // Before the exit, only the program itself can have cancelled it, by failing an event that it waits for.
        if !self.has_started && process::is_exiting() {
            let message = format!("a launch of `{}` never ran: the program exited without waiting for it", self.kernel);
            let note = "it needs data from the program's own memory, which may be gone once the program exits";
            let finding = finding(message, &format!("call {} before the program ends", self.origin.api.finish));
            self.origin
                .report(Finding { kernel: Some(self.kernel.to_string()), notes: vec![note.into()], ..finding }, None);
        }
        current().count(Counter::LaunchesEnded);
    }
}
