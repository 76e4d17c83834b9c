//! Runs a launch so that its result is its schedule's, whatever the number of threads.

use crate::accesses::{Collector, variables};
use crate::both::Both;
use crate::snapshot::Spares;
use crate::{Snapshot, Stretch};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Launch, ProgramId};
use wavegrind_engine::observer::{Control, Observer};
use wavegrind_findings::Kind;
use wavegrind_machine::{Error, Host, Machine, Outcome};
use wavegrind_session::Config;
use wavegrind_trace::{Accesses, Data, Step, Writer};

pub struct Launcher {
    config: Config,
    kernels: FxHashMap<(ProgramId, Arc<str>), Known>,
    spares: Spares,
}

/// What earlier launches of a kernel have shown.
#[derive(Default)]
struct Known {
    has_raced: bool,
    sites: Option<Data>,
}

/// Whether what came of a launch may depend on how its groups were scheduled.
fn shows_order(outcome: &Outcome) -> bool {
    outcome.groups_raced || outcome.findings.iter().any(|finding| finding.kind == Kind::Hang)
}

impl Launcher {
    pub fn new(config: Config) -> Self {
        Self { config, kernels: FxHashMap::default(), spares: Spares::default() }
    }

    pub fn forget(&mut self, program: ProgramId) {
        self.kernels.retain(|(owner, _), _| *owner != program);
    }

    /// Sets the step's `in_order` and `accesses`. The caller's own observer, `guest`, sees each attempt.
    pub fn run(
        &mut self,
        (machine, writer): (&Machine, &Writer),
        launch: &Launch,
        stretches: &[Stretch],
        guest: Option<&dyn Observer>,
        step: &mut Step,
    ) -> Result<Outcome, Error> {
        let known = self.kernels.entry((launch.program, launch.kernel.clone())).or_default();
        // Without the race check nothing would tell, and program-scope variables are not saved.
        step.in_order = known.has_raced
            || !self.config.schedule.is_reference()
            || !self.config.checks_for(&launch.kernel).has(Kind::DataRace)
            || machine.kernel_info(launch.program, &launch.kernel)?.depends_on_order
            || machine.kernel(launch.program, &launch.kernel)?.0.variables().next().is_some();
        let is_one_group = (0..3).all(|axis| launch.grid.global[axis] <= launch.grid.local[axis].into());
        let inputs = (!step.in_order && !is_one_group && self.config.threads != 1)
            .then(|| Snapshot::of(stretches, &mut self.spares));
        // With no room for a copy there can be no second attempt.
        step.in_order |= matches!(inputs, Some(Err(_)));

        let with_accesses = self.config.trace.as_ref().is_some_and(|trace| trace.accesses);
        let attempt = |in_order: bool| {
            let collector = Collector::new(writer);
            let own = with_accesses.then_some(&collector as &dyn Observer);
            let both = own.zip(guest).map(|(own, guest)| Both([own, guest]));
            let observer = both.as_ref().map(|both| both as &dyn Observer).or(own).or(guest);
            let outcome =
                machine.execute(&step.command, Host::Control(Control { observer, in_order, ..Control::default() }))?;
            Ok::<_, Error>((outcome, collector.finish()))
        };
        let (mut outcome, mut seen) = attempt(step.in_order)?;
        known.has_raced |= shows_order(&outcome);
        if let Some(Ok(inputs)) = inputs {
            if known.has_raced {
                inputs.restore()?;
                (outcome, seen) = attempt(true)?;
            }
            self.spares.keep(inputs);
        }
        step.in_order |= known.has_raced;
        step.accesses = seen.map(|(layout, blocks)| Accesses {
            wavefront_width: layout.wavefront_width,
            sites: known.sites.get_or_insert_with(|| writer.store_sites(&layout.sites)).clone(),
            objects: variables(&layout, launch, stretches),
            blocks,
        });
        Ok(outcome)
    }
}
