//! A command between its enqueueing and its execution.

use crate::call::{Origin, contain};
use crate::platform::platform;
use crate::program::Executable;
use crate::svm::Block;
use crate::{HostPointer, Memory, Queue, Result, host, process};
use opencl_sys::{CL_COMPLETE, CL_OUT_OF_RESOURCES, cl_int};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavegrind_command::{Command, Work};
use wavegrind_device::Host;

pub(crate) enum Action {
    /// It only orders other commands.
    Nothing,
    /// The pointer is a read's or a write's host side, and otherwise NULL.
    Device(Work, HostPointer),
    /// Something that no device takes part in.
    Host(Box<dyn FnOnce() + Send>),
}

impl From<Work> for Action {
    fn from(work: Work) -> Self {
        Self::Device(work, HostPointer::NULL)
    }
}

/// What must outlive a command, whatever the program releases meanwhile.
#[derive(Default)]
pub(crate) struct Holds {
    pub memories: Vec<Arc<Memory>>,
    pub blocks: Vec<Arc<Block>>,
    pub executable: Option<Arc<Executable>>,
}

pub(crate) struct Job {
    pub origin: Origin,
    pub action: Action,
    pub holds: Holds,
}

impl Job {
    /// Returns the command's final status.
    pub fn run(self, queue: &Queue) -> cl_int {
        if process::is_exiting() && !self.can_run_at_exit() {
            return CL_OUT_OF_RESOURCES;
        }
        let call = self.origin.call;
        let Err(error) = contain(call, || self.execute(queue)) else { return CL_COMPLETE };
        // The call has returned, so the program may never learn of this. The user must.
        wavegrind_session::current().fail(&format!("a command of {call} failed: {}", error.message()));
        queue.note_failure();
        error.code()
    }

    /// At exit the program's memory may be gone. What comes after a lost write would see the wrong data.
    fn can_run_at_exit(&self) -> bool {
        static DATA_IS_LOST: AtomicBool = AtomicBool::new(false);
        let needs_host = match &self.action {
            Action::Device(Work::Read { .. }, _) => return false,
            Action::Device(Work::Write { .. }, _) | Action::Host(_) => true,
            _ => self.holds.memories.iter().any(|memory| memory.is_in_program_memory()),
        };
        !(DATA_IS_LOST.fetch_or(needs_host, Relaxed) || needs_host)
    }

    fn execute(self, queue: &Queue) -> Result<()> {
        let (work, pointer) = match self.action {
            Action::Device(work, pointer) => (work, pointer),
            Action::Nothing => return Ok(()),
            Action::Host(action) => {
                action();
                return Ok(());
            }
        };
        let bytes = match &work {
            Work::Write { transfer, .. } => Host::Source(pointer.bytes(transfer.source.span().end)),
            Work::Read { transfer, .. } => Host::Target(pointer.bytes_mut(transfer.target.span().end)),
            _ => Host::None,
        };
        let command = Command::Run { device: queue.device.id, queue: queue.id, work };
        let outcome = platform().execute(self.origin.call, &command, bytes)?;
        if !outcome.printed.is_empty() {
            host::print(&outcome.printed);
        }
        for finding in outcome.findings {
            let source = self.holds.executable.as_ref().and_then(|executable| executable.source_of(&finding));
            self.origin.report_from_command(finding, source.as_deref());
        }
        Ok(())
    }
}
