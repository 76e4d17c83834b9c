//! Follows global memory back through the trace's commands.

use super::extent::{Extent, Holder};
use super::tracer::LastWrite;
use super::{Fact, Lead, Link, Operand, Role, Seen};
use crate::Debugger;
use crate::recorded_memory::Phase;
use anyhow::{Result, bail};
use std::ops::Range;
use wavegrind_command::{Command, MemoryId, Rect, Transfer, Work};
use wavegrind_trace::{Patch, Step};

/// Some bytes of an allocation, and one command that may have set them.
struct Candidate<'a> {
    root: MemoryId,
    range: Range<usize>,
    command: usize,
    step: &'a Step,
}

impl Candidate<'_> {
    fn is_in(&self, patches: &[Patch]) -> bool {
        let overlaps = |patch: &Patch| patch.range().start < self.range.end && self.range.start < patch.range().end;
        patches.iter().any(|patch| patch.memory == self.root && overlaps(patch))
    }

    fn link(&self, fact: &Fact, deed: &str) -> Link {
        let deed = format!("{} {deed}", self.step.call);
        Link { is_origin: fact.flaw.is_some(), ..Link::outside_kernel(fact.clone(), self.command, deed) }
    }
}

/// Where a byte of a transfer's target comes from.
fn source_of(transfer: &Transfer, byte: usize) -> usize {
    let Transfer { source, target, .. } = transfer;
    let distance = byte - target.span().start;
    let slice = distance / target.slice_pitch();
    let row = distance % target.slice_pitch() / target.row_pitch();
    let column = distance % target.slice_pitch() % target.row_pitch();
    source.span().start + slice * source.slice_pitch() + row * source.row_pitch() + column
}

const MISCOPIED: &str = "the source has other bytes there, so the driver did not copy as it was asked";

impl Debugger {
    /// For an extent of global memory, as it is around a command.
    pub(super) fn link_in_commands(&mut self, extent: &Extent, last: usize, phase: Phase, fact: Fact) -> Result<Link> {
        let Holder::Buffer(root) = extent.holder else { return self.link_in_variable(extent, last, fact) };
        let range = extent.bytes.start as usize..extent.bytes.end as usize;
        // The latest launch that might have written it and did not may have skipped its store.
        let mut next_in_line = None;
        for command in self.recorded.index(last)?.writers_up_to(root, last).to_vec().into_iter().rev() {
            self.activity.check()?;
            let step = self.trace().step(command)?;
            let candidate = Candidate { root, range: range.clone(), command, step: &step };
            let mut link = None;
            if command < last || phase == Phase::After {
                if step.launch().is_some() && step.status == 0 && candidate.is_in(&step.effects) {
                    match self.tracer.last_write_in(extent, command, u64::MAX)? {
                        LastWrite::By(writer, earlier) => {
                            link = Some(self.link_of_writer(extent, writer, earlier, fact.clone())?)
                        }
                        LastWrite::Not(actor) => _ = next_in_line.get_or_insert(actor),
                    }
                }
                if link.is_none() {
                    link = self.link_of_command(&candidate, &fact)?;
                }
            }
            if link.is_none()
                && candidate.is_in(&step.host_writes)
                && self.changes(&candidate, Phase::BeforeHost, Phase::Before)?
            {
                let deed = format!("the host writes it through a pointer, before {}", step.call);
                link = Some(Link { deed, ..candidate.link(&fact, "") });
            }
            if let Some(mut link) = link {
                link.operands.extend(self.missed_writes(extent, next_in_line.flatten())?);
                link.operands.sort_by_key(|operand| operand.role);
                return Ok(link);
            }
        }
        bail!("the trace does not show the making of buffer {}", root.0)
    }

    /// A program-scope variable is in no patch, so each earlier launch of its program is asked.
    fn link_in_variable(&mut self, extent: &Extent, last: usize, fact: Fact) -> Result<Link> {
        let trace = self.trace().clone();
        let program_of = |command| Ok::<_, anyhow::Error>(trace.step(command)?.launch().map(|launch| launch.program));
        let program = program_of(last)?;
        for command in Vec::from_iter(trace.lineage(trace.process_of(last)?, 0..last)).into_iter().rev() {
            if self.timeline.launches.binary_search(&command).is_ok()
                && program_of(command)? == program
                && let LastWrite::By(writer, earlier) = self.tracer.last_write_in(extent, command, u64::MAX)?
            {
                return self.link_of_writer(extent, writer, earlier, fact);
            }
        }
        self.link_of_initialiser(last, fact)
    }

    /// For a variable of a launch's program.
    pub(super) fn link_of_initialiser(&mut self, launch: usize, fact: Fact) -> Result<Link> {
        let trace = self.trace();
        let own = trace.step(launch)?.launch().map(|launch| launch.program);
        for command in trace.lineage(trace.process_of(launch)?, 0..launch) {
            let step = trace.step(command)?;
            if matches!(step.command, Command::Build { program, .. } if Some(program) == own) {
                return Ok(Link::outside_kernel(fact, command, format!("{} gives it its first value", step.call)));
            }
        }
        bail!("the trace does not show the building of the program")
    }

    fn changes(&mut self, at: &Candidate, from: Phase, to: Phase) -> Result<bool> {
        let mut bytes = |phase| self.recorded.bytes(at.root, at.range.clone(), at.command, phase);
        Ok(bytes(from)? != bytes(to)?)
    }

    /// The first of a candidate's bytes that lies in a rectangle of an object, as an offset in that.
    fn first_in(&mut self, at: &Candidate, memory: MemoryId, rect: &Rect) -> Result<Option<usize>> {
        let object = self.recorded.index(at.command)?.objects.get(memory)?;
        let mut own = at.range.clone().filter_map(|byte| byte.checked_sub(object.offset));
        Ok(own.find(|&byte| object.root == at.root && at.step.status == 0 && rect.contains(byte)))
    }

    /// For a command that sets the bytes other than through a work-item.
    fn link_of_command(&mut self, at: &Candidate, fact: &Fact) -> Result<Option<Link>> {
        let link = match (&at.step.command, at.step.work()) {
            (Command::Allocate(new), _) => match &new.contents {
                Some(transfer) => self.link_of_upload(at, new.memory, transfer, fact)?,
                None if self.recorded.index(at.command)?.objects.get(new.memory)?.is_host_memory() => {
                    Some(at.link(fact, "takes it from the host's memory"))
                }
                None => None,
            }
            .or_else(|| Some(at.link(fact, "allocates it, and nothing writes it"))),
            (_, Some(Work::Write { target, transfer })) => self.link_of_upload(at, *target, transfer, fact)?,
            (_, Some(Work::Copy { source, target, transfer })) => {
                self.link_of_copy(at, [*source, *target], transfer, fact)?
            }
            (_, Some(Work::Fill { target, rect, .. })) => {
                self.first_in(at, *target, rect)?.map(|_| at.link(fact, "fills it"))
            }
            _ => None,
        };
        if link.is_some() || !at.is_in(&at.step.effects) || !self.changes(at, Phase::Before, Phase::After)? {
            return Ok(link);
        }
        let deed = match at.step.work() {
            Some(Work::Map(_)) => "maps it, and the host changes nothing there",
            Some(Work::Unmap(_)) => "ends a mapping in which the host has not written it",
            Some(Work::Discard { .. }) => "discards what it held",
            Some(Work::Migrate { .. }) => "replaces it with another device's copy",
            Some(Work::Launch(_)) => "changes it, though on the emulator no work-item writes it",
            _ => "changes it, though it lies outside what was asked for",
        };
        Ok(Some(at.link(fact, deed)))
    }

    fn link_of_upload(
        &mut self,
        at: &Candidate,
        target: MemoryId,
        transfer: &Transfer,
        fact: &Fact,
    ) -> Result<Option<Link>> {
        let Some(byte) = self.first_in(at, target, &transfer.target)? else { return Ok(None) };
        let from = source_of(transfer, byte);
        let mut link = at.link(fact, &format!("uploads it from byte {from} of the host's array"));
        if let Some(host) = at.step.host_before.as_ref().filter(|_| self.is_whole(at, target, transfer)) {
            let start = from - transfer.source.span().start;
            let pieces = self.trace().pieces(host, start..start + at.range.len());
            let given = pieces.map(|piece| Ok(piece?.1)).collect::<Result<Vec<_>>>()?.concat();
            let arrived = self.recorded.bytes(at.root, at.range.clone(), at.command, Phase::After)?;
            link.notes.extend((given != arrived.data).then(|| MISCOPIED.into()));
        }
        Ok(Some(link))
    }

    /// Whether all of a candidate's bytes lie in one row of a transfer.
    fn is_whole(&mut self, at: &Candidate, target: MemoryId, transfer: &Transfer) -> bool {
        let Ok(object) = self.recorded.index(at.command).and_then(|index| Ok(index.objects.get(target)?)) else {
            return false;
        };
        let Some(start) = at.range.start.checked_sub(object.offset) else { return false };
        let own = start..start + at.range.len();
        transfer.target.rows_near(own.clone()).any(|row| row.start <= own.start && own.end <= row.end)
    }

    fn link_of_copy(
        &mut self,
        at: &Candidate,
        [source, target]: [MemoryId; 2],
        transfer: &Transfer,
        fact: &Fact,
    ) -> Result<Option<Link>> {
        let Some(byte) = self.first_in(at, target, &transfer.target)? else { return Ok(None) };
        let from = source_of(transfer, byte);
        let mut link = at.link(fact, &format!("copies it from buffer {}", source.0));
        if !self.is_whole(at, target, transfer) {
            link.notes.push("it copies only some of the value's bytes".into());
            return Ok(Some(link));
        }
        let object = self.recorded.index(at.command)?.objects.get(source)?;
        let range = object.in_root(from..from + at.range.len());
        let given = self.recorded.bytes(object.root, range.clone(), at.command, Phase::Before)?;
        if given.data != self.recorded.bytes(at.root, at.range.clone(), at.command, Phase::After)?.data {
            link.notes.push(MISCOPIED.into());
            return Ok(Some(link));
        }
        let extent = Extent { holder: Holder::Buffer(object.root), bytes: range.start as i64..range.end as i64 };
        let lead = Lead::Memory(extent, Seen::Outside(at.command, Phase::Before));
        let copied = Fact { name: format!("byte {from} of buffer {}", source.0), ..fact.clone() };
        Ok(Some(Link { is_origin: false, operands: vec![Operand::new(copied, Role::Value, Some(lead))], ..link }))
    }
}
