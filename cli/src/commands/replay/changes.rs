//! What an edited kernel has changed.

use super::tally::describe;
use crate::terminal;
use anyhow::Result;
use wavegrind_command::{MemoryId, Work};
use wavegrind_findings::text::counted;
use wavegrind_launch_file::element::Element;
use wavegrind_replay::{Catalog, Difference, Mismatch, Name, Replayed};

/// How many elements of a buffer are shown.
const ELEMENTS_SHOWN: usize = 4;

/// How many commands of some kind have run, and how many of them differ.
#[derive(Default)]
struct Count {
    all: u64,
    changed: u64,
}

pub struct Changes<'a> {
    catalog: Catalog<'a>,
    launches: Count,
    reads: Count,
    /// What to call the first command that differs.
    first: Option<String>,
}

impl<'a> Changes<'a> {
    pub fn new(catalog: Catalog<'a>) -> Self {
        Self { catalog, launches: Count::default(), reads: Count::default(), first: None }
    }

    /// Shows the first difference. The later ones follow from it, and are only counted.
    pub fn follow(&mut self, Replayed { index, step, mismatches, .. }: &Replayed) -> Result<()> {
        let count = match step.work() {
            Some(Work::Launch(_)) => &mut self.launches,
            Some(Work::Read { .. }) => &mut self.reads,
            Some(Work::Map(mapping)) if mapping.reads => &mut self.reads,
            _ => &mut Count::default(),
        };
        count.all += 1;
        count.changed += u64::from(!mismatches.is_empty());
        if mismatches.is_empty() || self.first.is_some() {
            return Ok(());
        }
        let first = match step.launch() {
            Some(launch) => format!("launch {} (command {index}, kernel `{}`)", self.launches.all, launch.kernel),
            None => format!("command {index} ({})", step.call),
        };
        for mismatch in mismatches {
            let lines = match mismatch {
                Mismatch::Memory { memory, offset, difference } => {
                    self.by_elements(*index, *memory, *offset, difference)?
                }
                _ => None,
            };
            terminal::say(format!("{first} {}", lines.unwrap_or_else(|| describe(mismatch))));
        }
        self.first = Some(first);
        Ok(())
    }

    /// `None` unless the bytes are those of an argument whose type is known.
    fn by_elements(
        &mut self,
        index: usize,
        root: MemoryId,
        offset: usize,
        difference: &Difference,
    ) -> Result<Option<String>> {
        let trace = self.catalog.trace;
        let step = trace.step(index)?;
        let Some(launch) = step.launch() else { return Ok(None) };
        let objects = trace.objects_before(index)?;
        let program = self.catalog.program(index, launch.program)?;
        let is_there = |memory| objects.get(memory).is_ok_and(|object| object.root == root && object.offset == offset);
        let mut arguments = program.kernel(launch)?.params.iter().zip(&launch.arguments);
        let Some((param, _)) = arguments.find(|(_, argument)| argument.memory().is_some_and(is_there)) else {
            return Ok(None);
        };
        let name = &param.name;
        let ty = self.catalog.buffer(&Name::Variable(name.clone()), Some(index))?.and_then(|buffer| buffer.element);
        let Some(element) = ty.and_then(|(ty, target)| Element::of(&ty, target).ok()) else { return Ok(None) };

        let pairs = difference.recorded.chunks_exact(element.size).zip(difference.replayed.chunks_exact(element.size));
        let changed = pairs.enumerate().filter(|(_, (old, new))| old != new);
        let count = changed.clone().count() as u64;
        let mut text = format!("differs from the recording in {} of `{name}`", counted(count, "element"));
        if element.components.iter().all(|component| component.scalar.is_float()) {
            let distances = changed.clone().flat_map(|(_, (old, new))| {
                element.components.iter().map(move |part| (part.read(old).as_float() - part.read(new).as_float()).abs())
            });
            text += &format!(", by at most {:.1e}", distances.max_by(f64::total_cmp).unwrap_or(0.0));
        }
        for (number, (old, new)) in changed.take(ELEMENTS_SHOWN) {
            text += &format!("\n    {name}[{number}] was {}, and is {}", element.show(old), element.show(new));
        }
        Ok((count > 0).then_some(text))
    }

    /// Says what has come of the edit. Returns why the replay fails, if it does.
    pub fn finish(self) -> Option<String> {
        let has_reads = self.reads.all > 0;
        let [launches, reads] = [(self.launches, "launch"), (self.reads, "read")]
            .map(|(count, what)| format!("{} of {}", count.changed, counted(count.all, what)));
        let changed = if has_reads { format!("{launches} and {reads} by the host") } else { launches };
        terminal::say(format!("with the edit, the results differ in {changed}"));
        self.first.map(|first| format!("the edit changes the results, first in {first}"))
    }
}
