//! One process's machine, and the things that a recorded step can do to it.

use crate::{Result, Setup};
use std::sync::Arc;
use wavegrind_command::{Command, Work};
use wavegrind_engine::observer::Control;
use wavegrind_machine::{self as device, Host, Machine, Outcome};
use wavegrind_memory::Storage;
use wavegrind_record::{Snapshot, Stretch, stretches};
use wavegrind_trace::{self as trace, Objects, Patch, Step, Trace, host_rect};

pub struct Stage {
    trace: Arc<Trace>,
    pub machine: Machine,
    pub objects: Objects,
}

/// What came of a command on the emulator.
pub struct Executed {
    pub outcome: std::result::Result<Outcome, device::Error>,
    /// As the step's `host_after`.
    pub host_after: Option<Vec<u8>>,
}

impl Stage {
    pub(crate) fn new(trace: Arc<Trace>, Setup { profiles, config }: Setup) -> Self {
        Self { trace, machine: Machine::new(profiles, config), objects: Objects::default() }
    }

    pub fn stretches(&self, step: &Step) -> Result<Vec<Stretch>> {
        Ok(stretches(&self.machine, &self.objects, &step.command)?)
    }

    /// Keeps all that a command could change, so that it can be executed and then undone.
    pub fn snapshot(&self, step: &Step) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        for Stretch { storage, .. } in self.stretches(step)?.iter().filter(|stretch| stretch.writes) {
            snapshot.add(storage, 0..storage.size())?;
        }
        if let Some(launch) = step.launch() {
            let (program, _) = self.machine.kernel(launch.program, &launch.kernel)?;
            program.variables().try_for_each(|variable| snapshot.add(variable, 0..variable.size()))?;
        }
        Ok(snapshot)
    }

    /// Executes a step's command with the recorded host bytes. `control` is for a launch.
    pub fn execute(&self, step: &Step, control: Control) -> Result<Executed> {
        let span = host_rect(&step.command).map(|rect| rect.span());
        let mut bytes = span.clone().map(|span| self.host_bytes(step, span)).transpose()?;
        let is_read = matches!(step.work(), Some(Work::Read { .. }));
        let host = match (&mut bytes, step.address) {
            (Some(bytes), _) if is_read => Host::Target(bytes),
            (Some(bytes), _) if step.host_before.is_some() => Host::Source(bytes),
            (_, Some(address)) => Host::Address(address),
            _ if step.launch().is_some() => {
                Host::Control(Control { in_order: control.in_order || step.in_order, ..control })
            }
            _ => Host::None,
        };
        let outcome = self.machine.execute(&step.command, host);
        if let (Command::Allocate(new), Ok(_)) = (&step.command, &outcome)
            && new.contents.is_none()
        {
            // Nothing is moved into memory that the host lends: it comes with its bytes.
            step.effects.iter().try_for_each(|patch| self.overwrite(patch))?;
        }
        if let Some(Work::Migrate { .. } | Work::Unmap(_)) = step.work() {
            // A migration's effects are another device's copy, which replaces one that was written with no order. An
            // unmap's tell which bytes the host has left unwritten.
            self.adopt(step)?;
        }
        let host_after = bytes.zip(span).filter(|_| is_read).map(|(bytes, span)| bytes[span].to_vec());
        Ok(Executed { outcome, host_after })
    }

    fn host_bytes(&self, step: &Step, span: std::ops::Range<usize>) -> Result<Vec<u8>> {
        // Fresh zeros cost nothing, but failing to get them would abort.
        Vec::<u8>::new().try_reserve_exact(span.end).map_err(std::io::Error::from)?;
        let mut bytes = vec![0; span.end];
        for piece in step.host_before.iter().flat_map(|data| self.trace.pieces(data, 0..span.len())) {
            let (at, piece) = piece?;
            bytes[span.start + at..][..piece.len()].copy_from_slice(&piece);
        }
        Ok(bytes)
    }

    /// The storage that a patch lies in.
    pub(crate) fn storage(&self, patch: &Patch) -> Result<Arc<Storage>> {
        let storage = self.machine.region(patch.memory)?.storage;
        if patch.range().end > storage.size() {
            return Err(trace::Error::Inconsistent("some data lies outside its memory object").into());
        }
        Ok(storage)
    }

    /// Writes a patch's bytes, and leaves their definedness alone.
    pub(crate) fn overwrite(&self, patch: &Patch) -> Result<()> {
        let storage = self.storage(patch)?;
        let mut pieces = self.trace.pieces(&patch.data, 0..usize::MAX);
        Ok(pieces.try_for_each(|piece| piece.map(|(at, bytes)| storage.overwrite(patch.offset + at, &bytes)))?)
    }

    /// Takes the recorded effects in place of a command's own.
    pub(crate) fn adopt(&self, step: &Step) -> Result<()> {
        for patch in &step.effects {
            self.overwrite(patch)?;
            let storage = self.storage(patch)?;
            storage.definedness().define(patch.range());
            for piece in patch.undefined.iter().flat_map(|bits| self.trace.pieces(bits, 0..patch.data.len())) {
                let (at, bits) = piece?;
                storage.definedness().set_undefined_bits(patch.offset + at, &bits).map_err(device::Error::from)?;
            }
        }
        Ok(())
    }

    /// Whether a step launches a kernel that has program-scope variables, which its effects do not cover.
    pub(crate) fn has_variables(&self, step: &Step) -> bool {
        let kernel = step.launch().and_then(|launch| self.machine.kernel(launch.program, &launch.kernel).ok());
        kernel.is_some_and(|(program, _)| program.variables().next().is_some())
    }

    /// Gets past a step with as little work as may be.
    pub(crate) fn skip(&mut self, step: &Step) -> Result<()> {
        step.host_writes.iter().try_for_each(|patch| self.overwrite(patch))?;
        if step.status == 0 && (step.work().is_none() || self.has_variables(step)) {
            let Executed { outcome, .. } = self.execute(step, Control::default())?;
            self.account(step, outcome.as_ref().err())?;
        }
        self.adopt(step)
    }

    /// Follows an executed command. A replay can go on without a program, but not without memory.
    pub(crate) fn account(&mut self, step: &Step, error: Option<&device::Error>) -> Result<()> {
        match (error, &step.command) {
            (Some(error), Command::Allocate(_) | Command::View(_) | Command::Free(_)) => Err(error.clone().into()),
            _ => Ok(self.objects.follow(step)?),
        }
    }
}
