//! Gives the target a command's inputs, and reads its results.

use super::Worker;
use crate::Result;
use crate::rerun::bench::Done;
use crate::rerun::host::{FILLER, HostMemory};
use crate::rerun::pointers::Relocation;
use crate::window::mismatches;
use std::ops::Range;
use wavegrind_command::{Argument, Command, MemoryId, Work};
use wavegrind_passthrough::Failure;
use wavegrind_trace::{Patch, Step, Touch, host_rect};

impl Worker<'_> {
    /// For the SVM blocks that a launch may reach through pointers in its data.
    pub(super) fn relocation(&self, step: &Step) -> Relocation {
        let mut relocation = Relocation::default();
        for &block in step.launch().iter().flat_map(|launch| &launch.indirect) {
            if let (Some(&from), Some(to), Ok(object)) =
                (self.addresses.get(&block), self.bench.svm_address(block), self.objects.get(block))
            {
                relocation.add(from, to, object.size);
            }
        }
        relocation
    }

    /// Gives a launch the device's own addresses, in its arguments and in the memory that it reaches.
    pub(super) fn relocate(&self, relocation: &Relocation, touches: &[Touch], given: &mut Step) -> Done<()> {
        let Command::Run { work: Work::Launch(launch), .. } = &mut given.command else { return Ok(()) };
        for argument in &mut launch.arguments {
            if let Argument::Bytes(bytes) = argument {
                relocation.apply(bytes);
            }
        }
        for touch in touches.iter().filter(|touch| !relocation.is_empty() && touch.object.image.is_none()) {
            let mut bytes = self.known[&touch.object.root][touch.range.clone()].to_vec();
            if relocation.apply(&mut bytes) {
                self.bench.write(touch.object.root, touch.range.start, &bytes)?;
            }
        }
        Ok(())
    }

    /// Gives part of an allocation the bytes that it had in the recording.
    pub(super) fn level(&mut self, root: MemoryId, range: Range<usize>, step: &mut Step) -> Result<Done<()>> {
        let wanted = &self.recorded.whole(root)?.bytes;
        let range = match self.known.get_mut(&root) {
            Some(known) if known[range.clone()] == wanted[range.clone()] => return Ok(Ok(())),
            Some(known) => {
                known[range.clone()].copy_from_slice(&wanted[range.clone()]);
                range
            }
            None => 0..self.known.entry(root).or_insert(wanted.clone()).len(),
        };
        let offset = range.start;
        let bytes = &wanted[range];
        step.host_writes.push(Patch { memory: root, offset, data: self.writer.store(bytes), undefined: None });
        Ok(self.bench.write(root, offset, bytes))
    }

    /// Levelling has put the host's writes into a buffer, where only its unmap should.
    pub(super) fn spoil_mapping(&self, step: &Step, touch: Option<&Touch>) -> Done<()> {
        match (step.work(), touch) {
            (Some(Work::Unmap(mapping)), Some(Touch { object, range, .. }))
                if mapping.writes && object.image.is_none() =>
            {
                self.bench.write(object.root, range.start, &vec![FILLER; range.len()])
            }
            _ => Ok(()),
        }
    }

    pub(super) fn host_memory(
        &mut self,
        recorded: &Step,
        step: &mut Step,
        touch: Option<&Touch>,
    ) -> Result<HostMemory> {
        if let (Some(Work::Map(_) | Work::Unmap(_)), Some(touch)) = (recorded.work(), touch) {
            return HostMemory::new(0, 0, self.recorded.part(touch.object.root, touch.range.clone())?.bytes);
        }
        let Some(span) = host_rect(&recorded.command).map(|rect| rect.span()) else {
            return HostMemory::new(0, 0, Vec::new());
        };
        let mut bytes =
            recorded.host_before.as_ref().map(|data| self.recorded.trace.bytes(data)).transpose()?.unwrap_or_default();
        bytes.resize(span.len(), FILLER);
        step.host_before = Some(self.writer.store(&bytes));
        let misalignment = match recorded.work() {
            Some(Work::Read { transfer, .. } | Work::Write { transfer, .. }) => transfer.host.misalignment,
            _ => 0,
        };
        let mut host = HostMemory::new(misalignment.into(), span.start, bytes)?;
        if let Some(Work::Read { transfer, .. }) = recorded.work() {
            host.guard_gaps(transfer.target);
        }
        Ok(host)
    }

    /// Reads part of an allocation back, and records what has changed. A map's result is what the host sees.
    pub(super) fn observe(
        &mut self,
        touch: &Touch,
        range: Range<usize>,
        relocation: &Relocation,
        mapped: &[u8],
        step: &mut Step,
    ) -> Done<()> {
        let root = touch.object.root;
        let is_new = !self.known.contains_key(&touch.object.root);
        let known = &mut self.known.entry(root).or_insert_with(|| vec![0; range.end])[range.clone()];
        let mut bytes = known.to_vec();
        match step.work() {
            Some(Work::Map(_)) => bytes[touch.range.start - range.start..][..mapped.len()].copy_from_slice(mapped),
            _ => self
                .bench
                .read(root, range.start, &mut bytes)
                .map_err(|failure| Failure { while_running: true, ..failure })?,
        }
        if !relocation.is_empty() && touch.object.image.is_none() {
            relocation.apply(&mut bytes);
        }
        let first = if is_new { Some(0) } else { mismatches(known, &bytes, |_| 0).next() };
        if let Some(first) = first {
            let last = (first..bytes.len()).rfind(|&at| is_new || known[at] != bytes[at]).unwrap_or(first);
            let data = self.writer.store(&bytes[first..=last]);
            step.effects.push(Patch { memory: root, offset: range.start + first, data, undefined: None });
            known.copy_from_slice(&bytes);
        }
        Ok(())
    }
}
