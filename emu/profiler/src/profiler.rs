//! Executes commands, and counts as it goes.

use crate::count::Counter;
use crate::occupancy::Occupancy;
use crate::report::{Kernel, Report, Transfer};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Argument, Command, Launch, ProgramId, Recipe, Work};
use wavegrind_device::{Error, Host, Machine, Outcome, Profile, limits};
use wavegrind_engine::observer::{Control, Detail};

#[derive(Default)]
pub struct Profiler {
    recipes: FxHashMap<ProgramId, Arc<Recipe>>,
    report: Report,
}

impl Profiler {
    /// Takes the place of [`Machine::execute`]. `index` and `call` name the command in the report.
    pub fn execute(
        &mut self,
        machine: &Machine,
        (index, call): (u64, &str),
        command: &Command,
        host: Host,
    ) -> Result<Outcome, Error> {
        match command {
            Command::Build { program, recipe, .. } => drop(self.recipes.insert(*program, recipe.clone())),
            Command::Unload(program) => drop(self.recipes.remove(program)),
            Command::Run { device, work: Work::Launch(launch), .. } => {
                let card = machine.profile(*device)?;
                let counter = Counter::new(card);
                let control = if let Host::Control(control) = host { control } else { Control::default() };
                let control = Control { observer: Some(&counter), detail: Detail::Statements, ..control };
                let outcome = machine.execute(command, Host::Control(control))?;
                counter.add_to(self.count_launch(machine, card, launch)?);
                return Ok(outcome);
            }
            _ => {}
        }
        if let Some((card, route)) = machine.route(command)? {
            self.report.transfers.push(Transfer { command: index, call: call.into(), device: card.id.clone(), route });
        }
        machine.execute(command, host)
    }

    pub fn finish(self) -> Report {
        self.report
    }

    fn count_launch(&mut self, machine: &Machine, card: &Profile, launch: &Launch) -> Result<&mut Kernel, Error> {
        let info = machine.kernel_info(launch.program, &launch.kernel)?;
        let lds_bytes = limits::local_bytes(&info, launch.arguments.iter().filter_map(Argument::local_bytes));
        let (shape, kernel) = (Occupancy::new(card, launch.grid.local, lds_bytes), self.kernel(card, launch));
        match kernel.shapes.iter_mut().find(|(known, _)| *known == shape) {
            Some((_, launches)) => *launches += 1,
            None => kernel.shapes.push((shape, 1)),
        }
        Ok(kernel)
    }

    /// A program that is built again from the same source adds to the same counts.
    fn kernel(&mut self, card: &Profile, launch: &Launch) -> &mut Kernel {
        let (recipe, kernels) =
            (self.recipes.get(&launch.program).cloned().unwrap_or_default(), &mut self.report.kernels);
        let is_it = |known: &Kernel| *known.name == *launch.kernel && known.device == card.id && known.recipe == recipe;
        match kernels.iter().position(is_it) {
            Some(position) => &mut kernels[position],
            None => kernels.push_mut(Kernel {
                name: launch.kernel.to_string(),
                device: card.id.clone(),
                wavefront_width: card.compute.wavefront_width,
                recipe,
                shapes: Vec::new(),
                lines: Default::default(),
            }),
        }
    }
}
