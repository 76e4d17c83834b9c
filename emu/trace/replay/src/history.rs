//! Everything that touched some bytes of a memory object, in order.

use crate::accesses::{self, Access, Filter, Memory};
use crate::{Buffer, Replayer, Result};
use std::ops::Range;
use wavegrind_command::{Command, Residence, Work};
use wavegrind_trace::{Contents, Objects, Patch, Step, Touch, Trace};

pub struct Event<'a> {
    pub command: usize,
    pub step: &'a Step,
    pub deed: Deed<'a>,
}

pub enum Deed<'a> {
    /// The host changed the bytes through a pointer, at some time before the command.
    HostWrite(Change<'a>),
    /// The command wrote them, or for a launch on a vendor's device, left them so.
    Write(Change<'a>),
    /// A read, a copy or a map took them.
    Read(&'a Contents),
    /// It has values.
    Access(Access<'a>),
}

pub struct Change<'a> {
    pub before: &'a Contents,
    pub after: &'a Contents,
}

/// Visits the events up to the step `last`. The index keeps it from running groups that do not touch the range.
pub fn visit(
    replayer: &mut Replayer,
    (buffer, range): (&Buffer, Range<usize>),
    last: usize,
    progress: &dyn Fn(f64),
    visitor: &mut (dyn FnMut(Event) -> Result<()> + Send),
) -> Result<()> {
    let trace = replayer.trace().clone();
    let filter = Filter {
        memory: Some(Memory::Object(buffer.object)),
        range: Some(range.start as i64..range.end as i64),
        with_values: true,
        ..Filter::default()
    };
    let mut contents = Contents::new(buffer.object, range)?;
    let mut objects = Objects::default();
    for command in trace.lineage(buffer.process, 0..last.saturating_add(1)) {
        let step = &trace.step(command)?;
        let mut tell = |deed: Deed| visitor(Event { command, step, deed });
        let before = patched(&trace, &mut contents, &step.host_writes)?;
        if before.bytes != contents.bytes {
            tell(Deed::HostWrite(Change { before: &before, after: &contents }))?;
        }
        objects.follow(step)?;
        let touches = if step.status == 0 { objects.touched_by(&step.command)? } else { Vec::new() };
        let touches = Vec::from_iter(touches.into_iter().filter(|touch| reaches(touch, &contents)));
        if step.launch().is_some() && !touches.is_empty() {
            replayer.seek(command);
            let progress = |share| progress((command as f64 + share) / trace.len() as f64);
            accesses::visit(replayer, &objects, &filter, &progress, &mut |access| tell(Deed::Access(access)))?;
        }
        if touches.iter().any(|touch| reads(step, touch)) {
            tell(Deed::Read(&contents))?;
        }
        let writes = touches.iter().any(|touch| writes(step, touch));
        let before = patched(&trace, &mut contents, &step.effects)?;
        let is_explained = step.launch().is_some() && trace.processes()[buffer.process].is_emulated();
        if writes || (before.bytes != contents.bytes && !is_explained) {
            tell(Deed::Write(Change { before: &before, after: &contents }))?;
        }
    }
    Ok(())
}

/// Whether a command takes the bytes itself. A launch's work-items have events of their own.
fn reads(step: &Step, touch: &Touch) -> bool {
    match (&step.command, step.work()) {
        (_, Some(Work::Map(mapping))) => mapping.reads,
        (Command::Allocate(_), _) | (_, Some(Work::Launch(_) | Work::Unmap(_))) => false,
        _ => !touch.writes,
    }
}

/// Whether a command sets the bytes itself, even to what they were.
fn writes(step: &Step, touch: &Touch) -> bool {
    match (&step.command, step.work()) {
        (Command::Allocate(new), _) => !matches!(new.residence, Residence::Shared { .. }),
        (_, Some(Work::Launch(_) | Work::Map(_) | Work::Unmap(_))) => false,
        _ => touch.writes,
    }
}

/// Returns the contents as they were.
fn patched(trace: &Trace, contents: &mut Contents, patches: &[Patch]) -> Result<Contents> {
    let before = contents.clone();
    patches.iter().try_for_each(|patch| contents.apply(trace, patch))?;
    Ok(before)
}

/// The gaps between a rectangle's rows do not count.
fn reaches(touch: &Touch, contents: &Contents) -> bool {
    let overlaps = |range: Range<usize>| range.start < contents.range.end && contents.range.start < range.end;
    let in_object = |row: &Range<usize>| row.start < touch.object.size;
    touch.object.root == contents.root
        && overlaps(touch.range.clone())
        && touch
            .rect
            .is_none_or(|rect| rect.rows().take_while(in_object).any(|row| overlaps(touch.object.in_root(row))))
}
