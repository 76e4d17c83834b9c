//! Follows a run's commands, and gathers their counts.

use crate::count::{Counter, Counts};
use crate::lines;
use crate::occupancy::Occupancy;
use crate::repeats::{Inputs, Repeats};
use crate::report::{Kernel, Report, Transfer};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Command, Launch, ProgramId, Recipe, Work};
use wavegrind_engine::Workload;
use wavegrind_machine::{EngineError, Error, Machine, Profile, limits};

pub struct Profiler {
    /// By process.
    programs: FxHashMap<(usize, ProgramId), Program>,
    /// For each of the report's kernels.
    kernels: Vec<(Workload, Counts)>,
    /// `None` if every launch is to be run.
    repeats: Option<Repeats>,
    report: Report,
}

#[derive(Default)]
struct Program {
    recipe: Arc<Recipe>,
    /// The positions in the report of the kernels that it has launched.
    kernels: FxHashMap<Arc<str>, usize>,
}

/// Which of a run's commands one is.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub index: usize,
    pub process: usize,
    pub call: &'a str,
}

/// What to do with a command.
pub enum Next {
    Execute,
    /// Execute it under this counter, and give that to [`Profiler::absorb`].
    Count(Box<Counter>),
    /// It repeats an earlier launch, whose counts it has taken.
    Skip,
}

impl Profiler {
    pub fn new(counts_repeats_once: bool) -> Self {
        let repeats = counts_repeats_once.then(Repeats::default);
        Self { programs: FxHashMap::default(), kernels: Vec::new(), repeats, report: Report::default() }
    }

    /// Takes a command that the machine is about to execute.
    pub fn expect(
        &mut self,
        machine: &Machine,
        label: Label,
        command: &Command,
        inputs: &dyn Inputs,
    ) -> Result<Next, Error> {
        match command {
            Command::Build { program, recipe, .. } => {
                self.programs
                    .insert((label.process, *program), Program { recipe: recipe.clone(), ..Program::default() });
            }
            Command::Run { device, work: Work::Launch(launch), .. } => {
                return self.expect_launch(machine, machine.profile(*device)?, label.process, launch, inputs);
            }
            _ => self.report.transfers.extend(machine.route(command)?.map(|(card, route)| Transfer {
                command: label.index,
                call: label.call.into(),
                device: card.id.clone(),
                route,
            })),
        }
        Ok(Next::Execute)
    }

    fn expect_launch(
        &mut self,
        machine: &Machine,
        card: &Profile,
        process: usize,
        launch: &Launch,
        inputs: &dyn Inputs,
    ) -> Result<Next, Error> {
        let info = machine.kernel_info(launch.program, &launch.kernel)?;
        let lds_bytes = limits::checked_local_bytes(card, &info, &launch.arguments)
            .map_err(|error| EngineError::Refused(error.to_string()))?;
        let kernel = self.kernel(machine, card, process, launch)?;
        self.report.kernels[kernel].count_launch(Occupancy::new(card, launch.grid.local, lds_bytes), &launch.grid);

        let (workload, totals) = &mut self.kernels[kernel];
        // Those are not among its inputs.
        let has_variables = machine.kernel(launch.program, &launch.kernel)?.0.variables().next().is_some();
        let repeats = self.repeats.as_ref().filter(|_| !has_variables);
        let signature = repeats.and_then(|repeats| repeats.signature((process, kernel), workload, launch, inputs));
        let Some(known) = repeats.zip(signature).and_then(|(repeats, signature)| repeats.counts(&signature)) else {
            return Ok(Next::Count(Box::new(Counter::new(card, kernel, signature))));
        };
        totals.add(known);
        self.report.kernels[kernel].repeated += 1;
        Ok(Next::Skip)
    }

    /// Takes a counter whose launch has ended.
    pub fn absorb(&mut self, counter: Counter) {
        let Counter { kernel, signature, .. } = counter;
        let counts = counter.into_counts();
        self.kernels[kernel].1.add(&counts);
        if let Some(repeats) = &mut self.repeats {
            repeats.remember(kernel, signature, counts);
        }
    }

    pub fn finish(mut self) -> Report {
        for (kernel, (workload, counts)) in self.report.kernels.iter_mut().zip(&self.kernels) {
            kernel.lines = lines::gather(counts, &workload.arithmetic);
        }
        self.report
    }

    /// Its position in the report. A program that is built again from the same source adds to the same counts.
    fn kernel(&mut self, machine: &Machine, card: &Profile, process: usize, launch: &Launch) -> Result<usize, Error> {
        let Program { recipe, kernels } = self.programs.entry((process, launch.program)).or_default();
        if let Some(&known) = kernels.get(&launch.kernel) {
            return Ok(known);
        }
        let all = &mut self.report.kernels;
        let is_it =
            |known: &Kernel| *known.name == *launch.kernel && known.device == card.id && known.recipe == *recipe;
        let position = all.iter().position(is_it).unwrap_or(all.len());
        if position == all.len() {
            let (program, kernel) = machine.kernel(launch.program, &launch.kernel)?;
            self.kernels.push((program.workload(kernel)?, Counts::default()));
            all.push(Kernel::new(&program.module().kernels[kernel], card, recipe.clone()));
        }
        kernels.insert(launch.kernel.clone(), position);
        Ok(position)
    }
}
