//! Follows a run's commands, and gathers their counts.

use crate::count::Counter;
use crate::occupancy::Occupancy;
use crate::report::{Kernel, Report, Transfer};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Command, Launch, ProgramId, Recipe, Work};
use wavegrind_machine::{EngineError, Error, Machine, Profile, limits};

#[derive(Default)]
pub struct Profiler {
    /// By process.
    recipes: FxHashMap<(usize, ProgramId), Arc<Recipe>>,
    report: Report,
}

/// Which of a run's commands one is.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub index: usize,
    pub process: usize,
    pub call: &'a str,
}

impl Profiler {
    /// Takes a command that the machine is about to execute. A launch gets a counter, for [`Profiler::absorb`].
    pub fn expect(&mut self, machine: &Machine, label: Label, command: &Command) -> Result<Option<Counter>, Error> {
        match command {
            Command::Build { program, recipe, .. } => {
                drop(self.recipes.insert((label.process, *program), recipe.clone()))
            }
            Command::Run { device, work: Work::Launch(launch), .. } => {
                let card = machine.profile(*device)?;
                let info = machine.kernel_info(launch.program, &launch.kernel)?;
                let lds_bytes = limits::checked_local_bytes(card, &info, &launch.arguments)
                    .map_err(|error| EngineError::Refused(error.to_string()))?;
                let kernel = self.kernel(card, label.process, launch);
                self.report.kernels[kernel].count_launch(Occupancy::new(card, launch.grid.local, lds_bytes));
                return Ok(Some(Counter::new(card, kernel)));
            }
            _ => self.report.transfers.extend(machine.route(command)?.map(|(card, route)| Transfer {
                command: label.index,
                call: label.call.into(),
                device: card.id.clone(),
                route,
            })),
        }
        Ok(None)
    }

    /// Takes a counter whose launch has ended.
    pub fn absorb(&mut self, counter: Counter) {
        counter.add_to(&mut self.report);
    }

    pub fn finish(self) -> Report {
        self.report
    }

    /// Its position in the report. A program that is built again from the same source adds to the same counts.
    fn kernel(&mut self, card: &Profile, process: usize, launch: &Launch) -> usize {
        let recipe = self.recipes.get(&(process, launch.program)).cloned().unwrap_or_default();
        let kernels = &mut self.report.kernels;
        let is_it = |known: &Kernel| *known.name == *launch.kernel && known.device == card.id && known.recipe == recipe;
        kernels.iter().position(is_it).unwrap_or_else(|| {
            kernels.push(Kernel {
                name: launch.kernel.to_string(),
                device: card.id.clone(),
                wavefront_width: card.compute.wavefront_width,
                recipe,
                shapes: Vec::new(),
                lines: Default::default(),
            });
            kernels.len() - 1
        })
    }
}
