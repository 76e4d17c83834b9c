//! Runs a launch as another correct device might have, and undoes it.

use super::choices::Choice;
use super::order::{self, Order};
use super::rounding::{self, Errors};
use super::{fetch, run_and_undo};
use crate::Result;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::Arc;
use wavegrind_command::{Command, DeviceId, Grid, Launch, ProgramId, Recipe, Work};
use wavegrind_engine::observer::{Control, Observer};
use wavegrind_findings::Kind;
use wavegrind_ir::Module;
use wavegrind_machine::compiler::{self, Includes};
use wavegrind_machine::{Host, Profile};
use wavegrind_replay::Stage;
use wavegrind_trace::{Contents, Step};

/// How many rewritten programs are kept for later launches.
const MOST_KEPT: usize = 256;

/// How a run differs from the emulator's own.
#[derive(Clone, Copy, Default)]
pub struct Variant<'a> {
    pub choice: Option<Choice>,
    pub errors: Option<Errors>,
    pub order: Option<&'a Order>,
    /// Whether every work-item wins each atomic that it competes for. No device does that: it shows what each
    /// work-item would write as the winner.
    pub all_win: bool,
}

/// What decides a variant's code. The rest of it lies in tables.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Code {
    program: ProgramId,
    kernel: Arc<str>,
    choice: Option<Choice>,
    has_errors: bool,
    /// The grid, and whether the order is serial.
    order: Option<(Grid, bool)>,
    all_win: bool,
}

/// The rewritten programs on one machine. `None` stands for one that would be the same as the original.
#[derive(Default)]
pub struct Programs(RefCell<FxHashMap<Code, Option<ProgramId>>>);

/// A launch, on the machine as it finds it.
pub struct Runner<'a> {
    pub stage: &'a Stage,
    pub step: &'a Step,
    pub launch: &'a Launch,
    pub device: DeviceId,
    pub recipe: &'a Arc<Recipe>,
    pub programs: &'a Programs,
    /// The bytes that each run gives back.
    pub regions: &'a [&'a Contents],
    /// Whether to follow the reference schedule, so that a race has the same outcome each time.
    pub in_order: bool,
}

impl Runner<'_> {
    /// The launch's program, and the number of its kernel.
    pub fn kernel(&self) -> Result<(Arc<Module>, usize)> {
        let (program, kernel) = self.stage.machine.kernel(self.launch.program, &self.launch.kernel)?;
        Ok((program.module().clone(), kernel))
    }

    pub fn profile(&self) -> Result<&Profile> {
        Ok(self.stage.machine.profile(self.device)?)
    }

    /// The regions' bytes before the launch, or during a look at its results.
    pub fn bytes(&self) -> Result<Vec<Vec<u8>>> {
        self.regions.iter().map(|like| Ok(fetch(self.stage, like)?.bytes)).collect()
    }

    /// What a variant leaves in each region. `None` if the kernel has no such variant, or if that does not end.
    pub fn run(&self, variant: Variant, observer: Option<&dyn Observer>) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(id) = self.load(variant)? else { return Ok(None) };
        let (original, _) = self.stage.machine.kernel(self.launch.program, &self.launch.kernel)?;
        let (program, _) = self.stage.machine.kernel(id, &self.launch.kernel)?;
        let mut variables = program.variables();
        for (theirs, own) in original.variables().zip(variables.by_ref()) {
            own.write(0, &theirs.to_vec(0..theirs.size().min(own.size())));
        }
        // The tables follow, in the order in which `build` adds them.
        let errors = variant.errors.map(|errors| errors.words().to_vec());
        let tables = errors.into_iter().chain(variant.order.map(Order::table));
        for (own, words) in variables.zip(tables) {
            own.write(0, &Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)));
        }

        let mut step = self.step.clone();
        if let Command::Run { work: Work::Launch(launch), .. } = &mut step.command {
            launch.program = id;
            launch.grid = variant.order.map_or(launch.grid, Order::physical_grid);
        }
        let in_order = self.in_order || variant.order.is_some();
        // An order renumbers the work-items, and relies on their running by those numbers.
        let schedule = variant.order.map(|_| wavegrind_schedule::Schedule::Reference);
        let control = Control { in_order, observer, schedule, ..Control::default() };
        let (findings, results) = run_and_undo(self.stage, &step, control, || self.bytes())?;
        Ok(findings.iter().all(|finding| finding.kind != Kind::Hang).then_some(results))
    }

    fn load(&self, variant: Variant) -> Result<Option<ProgramId>> {
        let code = Code {
            program: self.launch.program,
            kernel: self.launch.kernel.clone(),
            choice: variant.choice,
            has_errors: variant.errors.is_some(),
            order: variant.order.map(|order| (self.launch.grid, order.is_serial())),
            all_win: variant.all_win,
        };
        let mut programs = self.programs.0.borrow_mut();
        if let Some(&known) = programs.get(&code) {
            return Ok(known);
        }
        if programs.len() == MOST_KEPT {
            for id in programs.drain().filter_map(|(_, id)| id) {
                self.stage.machine.execute(&Command::Unload(id), Host::None)?;
            }
        }
        let mut loaded = None;
        if let Some(module) = self.build(variant)? {
            // A recording counts its ids up from 0.
            let program = ProgramId(u64::MAX - programs.len() as u64);
            let build = Command::Build { program, device: self.device, recipe: self.recipe.clone() };
            self.stage.machine.execute(&build, Host::Compiled(Arc::new(module)))?;
            loaded = Some(program);
        }
        programs.insert(code, loaded);
        Ok(loaded)
    }

    fn build(&self, variant: Variant) -> Result<Option<Module>> {
        let (mut original, _) = self.kernel()?;
        if variant.choice == Some(Choice::Width) {
            let mut profile = self.profile()?.clone();
            profile.compute.wavefront_width = if profile.compute.wavefront_width == 32 { 64 } else { 32 };
            let built = compiler::build(&profile, &mut Recipe::clone(self.recipe), Includes::Recorded);
            let Some(rebuilt) = built.result else { return Ok(None) };
            original = rebuilt;
        }
        let mut module = Arc::unwrap_or_clone(original);
        let Some(kernel) = module.kernels.iter().position(|kernel| kernel.name == *self.launch.kernel) else {
            return Ok(None);
        };
        if variant.choice.is_some_and(|choice| !choice.apply(&mut module, kernel)) {
            return Ok(None);
        }
        if variant.errors.is_some() && !rounding::allow_errors(&mut module, kernel) {
            return Ok(None);
        }
        if variant.all_win && !order::let_all_win(&mut module, kernel) {
            return Ok(None);
        }
        if let Some(order) = variant.order {
            order.impose(&mut module, kernel);
        }
        Ok(Some(module))
    }
}
