//! One process's memory and programs, followed through a trace's recorded bytes.

use crate::Result;
use crate::note;
use crate::window::mismatches;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, ProgramId, Recipe, Residence, Work};
use wavegrind_passthrough::{MACROS_NOTE, surroundings};
use wavegrind_trace::{Contents, Objects, Patch, Step, Touch, Trace};

pub struct RecordedState {
    pub trace: Arc<Trace>,
    pub objects: Objects,
    pub recipes: FxHashMap<ProgramId, Arc<Recipe>>,
    /// For the programs that a compiler saw otherwise than their recipes say.
    pub additions: FxHashMap<ProgramId, Additions>,
    /// The programs that have had a launch.
    pub launched: FxHashSet<ProgramId>,
    /// For the allocations that have been used.
    contents: FxHashMap<MemoryId, Contents>,
}

/// Build options that a vendor's compiler, or the user, has added to a recipe's.
pub struct Additions {
    pub macros: String,
    pub options: Option<String>,
}

/// Some bytes that a command may change, around it.
pub struct Output {
    pub touch: Touch,
    pub before: Contents,
    pub after: Contents,
}

/// Whether a command's bytes should be looked at afterwards.
pub fn may_change(command: &Command, touch: &Touch) -> bool {
    match command {
        // The program's own memory holds what it did before.
        Command::Allocate(new) => !matches!(new.residence, Residence::Host { .. } | Residence::Shared { .. }),
        Command::Run { work: Work::Map(mapping), .. } => mapping.reads,
        Command::Run { work: Work::Unmap(mapping), .. } => mapping.writes,
        _ => touch.writes,
    }
}

impl RecordedState {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self {
            trace,
            objects: Objects::default(),
            recipes: FxHashMap::default(),
            additions: FxHashMap::default(),
            launched: FxHashSet::default(),
            contents: FxHashMap::default(),
        }
    }

    /// Moves to just before a command, except that what it makes exists already.
    pub fn enter(&mut self, step: &Step) -> Result<()> {
        match &step.command {
            Command::Free(_) => {}
            Command::Build { program, recipe, .. } => {
                self.recipes.insert(*program, recipe.clone());
                let macros = step.note(MACROS_NOTE).unwrap_or_default().to_owned();
                let options = step.note(note::OPTIONS).map(String::from);
                if !macros.is_empty() || options.is_some() {
                    self.additions.insert(*program, Additions { macros, options });
                }
            }
            _ => self.objects.follow(step)?,
        }
        step.host_writes.iter().try_for_each(|patch| self.apply(patch))
    }

    /// Moves to just after it.
    pub fn leave(&mut self, step: &Step) -> Result<()> {
        match &step.command {
            Command::Free(memory) => {
                self.objects.apply(&step.command)?;
                self.contents.remove(memory);
            }
            Command::Unload(program) => drop(self.recipes.remove(program)),
            _ => self.launched.extend(step.launch().map(|launch| launch.program)),
        }
        step.effects.iter().try_for_each(|patch| self.apply(patch))
    }

    fn apply(&mut self, patch: &Patch) -> Result<()> {
        let trace = self.trace.clone();
        Ok(self.whole(patch.memory)?.apply(&trace, patch)?)
    }

    /// An allocation's present bytes.
    pub fn whole(&mut self, root: MemoryId) -> Result<&mut Contents> {
        let object = self.objects.get(root)?;
        Ok(match self.contents.entry(object.root) {
            Occupied(entry) => entry.into_mut(),
            Vacant(entry) => entry.insert(Contents::new(self.objects.get(object.root)?, 0..usize::MAX)?),
        })
    }

    pub fn part(&mut self, root: MemoryId, range: Range<usize>) -> Result<Contents> {
        let whole = self.whole(root)?;
        let [bytes, undefined] = [&whole.bytes, &whole.undefined].map(|all| all[range.clone()].to_vec());
        Ok(Contents { root, range, bytes, undefined })
    }

    /// A touch's range with its margins.
    pub fn around(&self, touch: &Touch) -> Result<Range<usize>> {
        Ok(surroundings(self.objects.get(touch.object.root)?, &touch.range))
    }

    /// Whether the launch that has been entered changed bytes beside its arguments, as in the parent of a sub-buffer.
    pub fn strays(&mut self, step: &Step) -> Result<bool> {
        let touches = self.objects.touched_by(&step.command)?;
        for patch in &step.effects {
            let reached = touches.iter().filter(|touch| touch.object.root == patch.memory);
            let reached = Vec::from_iter(reached.map(|touch| &touch.range));
            let Range { start, end } = patch.range();
            let size = self.objects.get(patch.memory)?.size;
            if end > size || reached.iter().any(|range| range.start <= start && end <= range.end) {
                continue;
            }
            let before = self.part(patch.memory, start..end)?;
            let after = self.trace.bytes(&patch.data)?;
            let mut changed = mismatches(&before.bytes, &after, |at| before.undefined[at]);
            if changed.any(|at| !reached.iter().any(|range| range.contains(&(start + at)))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For the step that has been entered: each of a launch's arguments, or a transfer's target with its margins.
    pub fn outputs(&mut self, step: &Step) -> Result<Vec<Output>> {
        let mut outputs: Vec<Output> = Vec::new();
        for touch in self.objects.touched_by(&step.command)? {
            let range = if step.launch().is_some() { touch.range.clone() } else { self.around(&touch)? };
            if may_change(&step.command, &touch) {
                let before = self.part(touch.object.root, range)?;
                let mut after = before.clone();
                step.effects.iter().try_for_each(|patch| after.apply(&self.trace, patch))?;
                outputs.push(Output { touch, before, after });
            }
        }
        Ok(outputs)
    }
}
