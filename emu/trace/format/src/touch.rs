//! The memory that a command may read or change.

use crate::{Object, Objects, Result};
use std::ops::Range;
use wavegrind_command::{Argument, Command, MemoryId, Rect, Work};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub memory: MemoryId,
    pub object: Object,
    /// In the object's root, with the gaps between a rectangle's rows.
    pub range: Range<usize>,
    /// A transfer's, in the object itself.
    pub rect: Option<Rect>,
    /// A launch may write all that it reaches, and a map may change what the host sees.
    pub writes: bool,
    /// The number of a launch's argument.
    pub argument: Option<usize>,
}

impl Objects {
    /// What an allocation touches can be asked only once it has been applied.
    pub fn touched_by(&self, command: &Command) -> Result<Vec<Touch>> {
        let touch = |memory: MemoryId, rect: Option<&Rect>, writes: bool| {
            let object = self.get(memory)?;
            let range = rect.map_or(object.whole(), |rect| object.in_root(rect.span()));
            Ok(Touch { memory, object, range, rect: rect.copied(), writes, argument: None })
        };
        let work = match command {
            Command::Allocate(new) if new.contents.is_some() || self.get(new.memory)?.is_host_memory() => {
                return Ok(vec![touch(new.memory, None, true)?]);
            }
            Command::Run { work, .. } => work,
            _ => return Ok(Vec::new()),
        };
        let touches = match work {
            Work::Write { target, transfer } => vec![touch(*target, Some(&transfer.target), true)],
            Work::Read { source, transfer } => vec![touch(*source, Some(&transfer.source), false)],
            Work::Copy { source, target, transfer } => {
                vec![touch(*source, Some(&transfer.source), false), touch(*target, Some(&transfer.target), true)]
            }
            Work::Fill { target, rect, .. } => vec![touch(*target, Some(rect), true)],
            Work::Map(mapping) => vec![touch(mapping.memory, Some(&mapping.rect), true)],
            Work::Unmap(mapping) => vec![touch(mapping.memory, Some(&mapping.rect), false)],
            Work::Migrate { .. } => Vec::new(),
            Work::Discard { memories, .. } => memories.iter().map(|&memory| touch(memory, None, true)).collect(),
            Work::Launch(launch) => {
                let argument = |(number, argument): (usize, &Argument)| {
                    let &Argument::Memory { memory, .. } = argument else { return None };
                    Some(touch(memory, None, true).map(|touch| Touch { argument: Some(number), ..touch }))
                };
                let indirect = launch.indirect.iter().map(|&memory| touch(memory, None, true));
                launch.arguments.iter().enumerate().filter_map(argument).chain(indirect).collect()
            }
        };
        touches.into_iter().collect()
    }
}

/// The host's side of a command that has one.
pub fn host_rect(command: &Command) -> Option<Rect> {
    match command {
        Command::Allocate(allocation) => allocation.contents.map(|contents| contents.source),
        Command::Run { work: Work::Write { transfer, .. }, .. } => Some(transfer.source),
        Command::Run { work: Work::Read { transfer, .. }, .. } => Some(transfer.target),
        _ => None,
    }
}
