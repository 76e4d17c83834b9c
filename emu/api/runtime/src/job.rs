//! A command between its enqueueing and its execution.

use crate::coherence::{self, Conflict, Position, Writer};
use crate::fault::contain;
use crate::heap::Block;
use crate::mapped_region::MappedRegion;
use crate::platform::platform;
use crate::process::Issuer;
use crate::program::Executable;
use crate::unchecked::PendingLaunch;
use crate::{HostPointer, Memory, Queue, Result, host, latent};
use opencl_sys::{CL_COMPLETE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, cl_int};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavegrind_command::{Command, Rect, Work};
use wavegrind_engine::observer::{Control, Observer};
use wavegrind_findings::Kind;
use wavegrind_host_checks::{Ticket, UndeclaredBlocks};
use wavegrind_machine::{Host, Outcome, Printed};
use wavegrind_record::Both;
use wavegrind_session::Origin;

pub(crate) type OwnBytes = Arc<Mutex<Vec<u8>>>;

pub(crate) enum Action {
    /// It only orders other commands.
    Nothing,
    /// The pointer is a read's or a write's host side, and otherwise NULL.
    Device(Work, HostPointer),
    /// A read or a write whose host side is ours.
    Staged(Work, OwnBytes),
    /// A copy within the program's own memory.
    HostCopy { source: HostPointer, target: HostPointer, rect: Rect },
    /// Calls the program back.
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
    /// The blocks that the program has named for it.
    pub blocks: Vec<Arc<Block>>,
    /// The other blocks that a launch can reach through the pointers that it loads, if the program has permitted their kinds.
    pub permitted: Vec<Arc<Block>>,
    /// Those that it can reach with no such permission, in the order of their ids.
    pub undeclared: Vec<Arc<Block>>,
    /// What to say of a launch's pointers into no block, if it reaches outside its memory.
    pub stray_pointers: Vec<String>,
    /// Those that it frees.
    pub freed: Vec<Arc<Block>>,
    /// What it maps or unmaps, unless that is SVM.
    pub region: Option<Arc<MappedRegion>>,
    pub executable: Option<Arc<Executable>>,
}

impl Holds {
    pub fn of_memories(memories: impl Into<Vec<Arc<Memory>>>) -> Self {
        Self { memories: memories.into(), ..Self::default() }
    }

    pub fn of_blocks(blocks: impl IntoIterator<Item = Arc<Block>>) -> Self {
        Self { blocks: blocks.into_iter().collect(), ..Self::default() }
    }

    /// The blocks that it is known to use, directly or through a buffer.
    pub fn used_blocks(&self) -> impl Iterator<Item = &Arc<Block>> {
        self.blocks.iter().chain(self.memories.iter().filter_map(|memory| memory.block()))
    }
}

pub(crate) struct Job {
    /// It comes first, so that the checks see the command end before its memory objects go.
    pub ticket: Option<Ticket>,
    /// If its context has several devices.
    pub position: Option<Position>,
    /// How many bytes the host's side of a transfer has, if that is too few.
    pub host_limit: Option<usize>,
    pub origin: Origin,
    pub action: Action,
    pub holds: Holds,
    /// It comes before the issuer, which an exit waits for.
    pub launch: Option<PendingLaunch>,
    pub issuer: Issuer,
}

/// Keeps one launch's output together while other devices finish theirs.
fn print(printed: &Printed) -> std::result::Result<(), wavegrind_machine::Error> {
    let mut stdout = None;
    for piece in printed.pieces() {
        stdout.get_or_insert_with(host::Stdout::lock).write(&piece?);
    }
    Ok(())
}

impl Job {
    /// Returns the command's final status.
    pub fn run(mut self, queue: &Queue) -> cl_int {
        if self.issuer.is_exiting() && !self.can_run_at_exit() {
            return CL_OUT_OF_RESOURCES;
        }
        self.launch.iter_mut().for_each(PendingLaunch::start);
        let call = self.origin.call;
        let overruns = self.host_limit.is_some();
        let Err(error) = contain(call, || self.execute(queue)) else { return CL_COMPLETE };
        // The call has returned, so the program may never learn of this. The user must. An overrun too far to
        // stand in for has its finding already.
        if !(overruns && error.code() == CL_OUT_OF_HOST_MEMORY) {
            wavegrind_session::current().fail(&format!("a command of {call} failed: {}", error.message()));
        }
        queue.note_failure();
        error.code()
    }

    /// The exiting thread's memory may be gone. What comes after a lost write would see the wrong data.
    fn can_run_at_exit(&self) -> bool {
        static DATA_IS_LOST: AtomicBool = AtomicBool::new(false);
        let needs_data = self.needs_program_data();
        let is_read = matches!(self.action, Action::Device(Work::Read { .. }, _));
        !(DATA_IS_LOST.fetch_or(needs_data, Relaxed) || needs_data || is_read)
    }

    /// Whether it takes data from the program's own memory.
    pub fn needs_program_data(&self) -> bool {
        match &self.action {
            Action::Device(Work::Read { .. }, _) => false,
            Action::Device(Work::Write { .. }, _) | Action::HostCopy { .. } | Action::Host(_) => true,
            _ => self.holds.memories.iter().any(|memory| memory.is_in_program_memory()),
        }
    }

    fn execute(mut self, queue: &Queue) -> Result<()> {
        if self.ticket.as_mut().is_some_and(|ticket| !ticket.start()) {
            self.host_limit = Some(0);
        }
        let outcome = match std::mem::replace(&mut self.action, Action::Nothing) {
            Action::Device(work, pointer) => self.run_on_device(queue, work, pointer)?,
            Action::Staged(work @ Work::Read { .. }, room) => {
                self.run_command(queue, work, Host::Target(&mut room.lock()))?
            }
            Action::Staged(work, bytes) => self.run_command(queue, work, Host::Source(&bytes.lock()))?,
            Action::Nothing => return Ok(()),
            Action::HostCopy { source, target, rect } => {
                let size = self.host_limit.unwrap_or(rect.volume());
                target.bytes_mut(size).copy_from_slice(source.bytes(size));
                return Ok(());
            }
            Action::Host(action) => {
                if let Some(ticket) = &self.ticket {
                    self.holds.freed.iter().for_each(|block| block.users.check_queued_free(ticket));
                    ticket.progress().observe_start();
                }
                if let Some((clocks, position)) = queue.context.clocks().zip(self.position.as_ref()) {
                    clocks.observe_start(&position.stamp);
                }
                action();
                return Ok(());
            }
        };
        print(&outcome.printed)?;
        if let Some(executable) = &self.holds.executable {
            outcome.latent.iter().for_each(|(_, finding)| latent::remember(finding, &self.origin, executable));
        }
        for mut finding in outcome.findings {
            if finding.kind == Kind::OutOfBounds {
                finding.notes.extend(self.holds.stray_pointers.iter().cloned());
            }
            if latent::launch_of(&finding).is_some() {
                latent::report_from_command(finding);
                continue;
            }
            let source = self.holds.executable.as_ref().and_then(|executable| executable.source_of(&finding));
            self.origin.report_from_command(finding, source);
        }
        Ok(())
    }

    fn run_on_device(&self, queue: &Queue, work: Work, pointer: HostPointer) -> Result<Outcome> {
        let run = |work, host: Host| self.run_command(queue, work, host);
        match (&work, self.host_limit) {
            (&Work::Write { transfer, .. }, None) => run(work, Host::Source(pointer.bytes(transfer.source.span().end))),
            (&Work::Read { transfer, .. }, None) => {
                run(work, Host::Target(pointer.bytes_mut(transfer.target.span().end)))
            }
            (&Work::Write { transfer, .. }, Some(limit)) => {
                run(work, Host::Source(pointer.stand_in(transfer.source, limit)?.bytes()))
            }
            (&Work::Read { transfer, .. }, Some(limit)) => {
                let mut stand_in = pointer.stand_in(transfer.target, 0)?;
                let outcome = run(work, Host::Target(stand_in.bytes()))?;
                stand_in.store(pointer.bytes_mut(limit));
                Ok(outcome)
            }
            (Work::Launch(launch), _) => self.run_launch(&launch.kernel.clone(), |host| run(work, host)),
            _ => match (&self.holds.region, &work) {
                (Some(region), Work::Map(_)) => region.open(|| run(work, Host::None)),
                (Some(region), _) => region.close().and_then(|()| run(work, Host::None)),
                (None, _) => run(work, Host::None),
            },
        }
    }

    /// Lets the host's checks watch it, where they need to.
    fn run_launch(&self, kernel: &str, run: impl FnOnce(Host) -> Result<Outcome>) -> Result<Outcome> {
        let is_checked = || wavegrind_session::current().config().checks_for(kernel).has(Kind::AccessMode);
        let starts = self.holds.undeclared.iter().map(|block| (block.host_address, block.kind.family()));
        let undeclared = UndeclaredBlocks::new(starts).filter(|_| is_checked());
        let first = self.ticket.as_ref().and_then(Ticket::observer);
        let second = undeclared.as_ref().map(|blocks| blocks as &dyn Observer);
        let both = first.zip(second).map(|(first, second)| Both([first, second]));
        let observer = both.as_ref().map(|both| both as &dyn Observer).or(first).or(second);
        let outcome = run(Host::Control(Control { observer, ..Control::default() }))?;
        for finding in undeclared.iter().flat_map(|blocks| blocks.findings(kernel)) {
            let source = self.holds.executable.as_ref().and_then(|executable| executable.source_of(&finding));
            self.origin.report_in_source(finding, source);
        }
        Ok(outcome)
    }

    fn run_command(&self, queue: &Queue, work: Work, host: Host) -> Result<Outcome> {
        let conflicts = self.begin_writing(queue, &work);
        let command = Command::Run { device: queue.device.id, queue: queue.id, work };
        if conflicts.is_empty() {
            return platform().execute(self.origin.call, &command, host);
        }
        let memories = Vec::from_iter(conflicts.iter().map(|conflict| conflict.memory));
        let diverged = platform().execute_diverged(self.origin.call, queue.device.id, &command, host, &memories)?;
        conflicts.into_iter().filter(|conflict| diverged.lost.contains(&conflict.memory)).for_each(Conflict::report);
        Ok(diverged.outcome)
    }

    fn begin_writing(&self, queue: &Queue, work: &Work) -> Vec<Conflict> {
        let Some((coherence, position)) = queue.context.coherence.as_ref().zip(self.position.clone()) else {
            return Vec::new();
        };
        let writer = Writer::new(queue.device.id, position, self.origin.clone(), work);
        coherence.begin_writing(writer, &coherence::written_copies(work, &self.holds.memories))
    }
}
