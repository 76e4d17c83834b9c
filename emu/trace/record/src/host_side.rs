//! The host's side of a transfer, of which a trace holds only the bytes that the driver moves.

use std::ops::Range;
use wavegrind_command::{Command, Rect, Transfer, Work};
use wavegrind_machine::{Machine, Step, Steps};
use wavegrind_trace::{Data, Writer, conceal};

#[derive(Clone, Copy)]
pub struct HostSide {
    transfer: Transfer,
    is_target: bool,
    /// A quirk may move bytes between the rows, and a replay then needs those too.
    faulty_steps: Option<Steps>,
}

impl HostSide {
    pub fn of(machine: &Machine, command: &Command) -> Option<Self> {
        let (transfer, is_target) = match command {
            Command::Allocate(allocation) => (allocation.contents?, false),
            Command::Run { work: Work::Write { transfer, .. }, .. } => (*transfer, false),
            Command::Run { work: Work::Read { transfer, .. }, .. } => (*transfer, true),
            _ => return None,
        };
        Some(Self { transfer, is_target, faulty_steps: machine.faulty_steps(command) })
    }

    fn rect(self) -> Rect {
        if self.is_target { self.transfer.target } else { self.transfer.source }
    }

    /// Stores a source, or a target that has been filled. `bytes` start at the program's pointer.
    pub fn store(self, bytes: &[u8], writer: &Writer) -> Option<Data> {
        let rect = self.rect();
        let span = bytes.get(rect.span())?;
        let Some(steps) = self.faulty_steps else { return Some(writer.store_rect(span, rect)) };
        // What the program meant to send shows what the quirk has lost.
        let mut moved = if self.is_target { Vec::new() } else { Vec::from_iter(rect.rows()) };
        let note = |step| {
            moved.extend(self.bytes_of(step));
            Ok(())
        };
        steps.try_for_each(&self.transfer, note).ok()?;
        Some(writer.store(&conceal(span, rect.span().start, moved)))
    }

    /// Stores what stands for a target before it is filled, if some of it may not be.
    pub fn store_blank(self, bytes: &[u8], writer: &Writer) -> Option<Data> {
        let size = bytes.get(self.rect().span())?.len();
        let is_filled = self.rect().is_contiguous() && self.faulty_steps.is_none();
        (!is_filled).then(|| writer.store(&vec![0; size]))
    }

    fn bytes_of(self, step: Step) -> Option<Range<usize>> {
        match step {
            Step::Move { from, to } => Some(if self.is_target { to..to + from.len() } else { from }),
            Step::Zero(range) => self.is_target.then_some(range),
        }
    }
}
