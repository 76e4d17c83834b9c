//! A program loaded on a device.

use crate::observer::{self, Control, Instrumented};
use crate::{Error, Launch, Outcome, Settings, Shortcuts, Usage, Workload};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use wavegrind_analysis::{Analysis, Root};
use wavegrind_checks::{CheckOptions, Findings, KernelChecks, Signatures, Verdict};
use wavegrind_execution::{Dispatch, Kernel, Variables, contained};
use wavegrind_findings::Location;
use wavegrind_ir::{Module, Space};
use wavegrind_memory::{OutOfMemory, Storage};
use wavegrind_passes::Mode;
use wavegrind_threads::check_headroom;

#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    /// The kernel's own local variables, without local arguments.
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// One for each parameter.
    pub usage: Vec<Usage>,
    /// What it may do with SVM blocks that are not its arguments.
    pub indirect_usage: Usage,
    /// Whether it makes pointers from memory or integers. Otherwise it cannot reach those blocks at all.
    pub makes_pointers: bool,
    /// If those are all members of its struct arguments.
    pub pointer_members: Option<crate::PointerMembers>,
    /// Whether, even with no race, the order of its groups can show in its results.
    pub depends_on_order: bool,
    /// The same for the order of a group's wavefronts, which atomics on local memory can show too.
    pub depends_on_turns: bool,
    /// Whether a loop may be waiting for another work-item, and whether for one of another group.
    pub polls: bool,
    pub polls_global_memory: bool,
}

impl KernelInfo {
    fn new(kernel: &Kernel) -> Self {
        let analysis = kernel.analysis();
        let params = analysis.source().params.iter().enumerate();
        Self {
            local_bytes: analysis.local_bytes(),
            private_bytes: kernel.private_bytes(),
            usage: params.map(|(number, param)| analysis.usage(Root::Param(number), param.space())).collect(),
            indirect_usage: analysis.usage(Root::Indirect, Space::Global),
            makes_pointers: analysis.makes_pointers,
            pointer_members: analysis.pointer_members(),
            depends_on_order: analysis.depends_on_order(),
            depends_on_turns: analysis.depends_on_turns(),
            polls: analysis.polls,
            polls_global_memory: analysis.polls_global_memory,
        }
    }
}

/// One kernel, made ready for all three layers.
pub(crate) struct LoadedKernel {
    pub kernel: Kernel,
    checks: KernelChecks,
    info: KernelInfo,
    /// Where its sites lie, for observers.
    pub locations: OnceLock<Arc<[Option<Location>]>>,
}

/// A module with its program-scope variables and its kernels, which are prepared on first use.
pub struct Program {
    module: Arc<Module>,
    shortcuts: Shortcuts,
    variables: Variables,
    signatures: Signatures,
    /// By mark.
    reached: Arc<[AtomicBool]>,
    /// By index, and then by [`Mode`].
    kernels: Vec<[OnceLock<Result<LoadedKernel, Error>>; 3]>,
}

impl Program {
    pub fn new(module: Arc<Module>, shortcuts: Shortcuts) -> Result<Self, Error> {
        Ok(Self {
            shortcuts,
            variables: Variables::new(&module)?,
            signatures: Signatures::new(&module.sources),
            reached: module.marks.iter().map(|_| AtomicBool::new(false)).collect(),
            kernels: module.kernels.iter().map(|_| Default::default()).collect(),
            module,
        })
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// Whether a work-item has run the block with this [mark](Module::marks).
    pub fn has_reached(&self, mark: u32) -> bool {
        self.reached[mark as usize].load(Relaxed)
    }

    pub fn kernel_info(&self, kernel: usize) -> Result<KernelInfo, Error> {
        self.kernel(kernel, Mode::Optimize).map(|loaded| loaded.info.clone())
    }

    pub fn workload(&self, kernel: usize) -> Result<Workload, Error> {
        let loaded = self.kernel(kernel, Mode::Statements)?;
        contained(|| Ok(Workload::new(loaded.kernel.analysis())))
    }

    /// Runs a kernel to its end. The calling thread takes part.
    pub fn launch(&self, control: Control, launch: &Launch, settings: &Settings) -> Result<Outcome, Error> {
        let loaded = control.code.map_or_else(|| self.kernel(launch.kernel, control.detail), |code| Ok(&code.0))?;
        contained(|| {
            let dispatch = Dispatch::new(&loaded.kernel, &self.variables, launch, settings.options(&control))?;
            let observer_check = control.observer.map(|observer| observer::begin(observer, loaded, &dispatch));
            let (completion, verdict) = loaded.checks.run(
                &dispatch,
                CheckOptions { enabled: settings.checks, lockstep: settings.lockstep },
                observer_check,
            )?;
            let Verdict { groups_raced, breaks_at_width, .. } = verdict;
            let Findings { certain, latent, uses_of_stains } = verdict.into_findings(&self.signatures);
            Ok(Outcome {
                findings: certain,
                latent,
                uses_of_stains,
                printed: completion.printed,
                hung: completion.was_halted,
                groups_raced,
                breaks_at_width,
            })
        })
    }

    /// Prepares a kernel from a copy of the module that has gained probes, and perhaps functions, but no variables.
    pub fn instrumented(&self, module: Module, kernel: usize, mode: Mode) -> Result<Instrumented, Error> {
        check_room_for(&module)?;
        let module = Arc::new(module);
        contained(|| self.load(&module, kernel, mode)).map(Instrumented)
    }

    /// The program-scope variables that kernels can change.
    pub fn variables(&self) -> impl Iterator<Item = &Arc<Storage>> {
        let variables = self.module.globals.iter().filter(|(_, global)| global.space == Space::Global);
        variables.filter_map(|(id, _)| self.variables.get(id))
    }

    pub(crate) fn kernel(&self, index: usize, mode: Mode) -> Result<&LoadedKernel, Error> {
        let modes =
            self.kernels.get(index).ok_or_else(|| Error::Refused(format!("the program has no kernel {index}")))?;
        let slot = &modes[mode as usize];
        if slot.get().is_none() {
            check_room_for(&self.module)?;
        }
        slot.get_or_init(|| contained(|| self.load(&self.module, index, mode))).as_ref().map_err(Error::clone)
    }

    fn load(&self, module: &Arc<Module>, index: usize, mode: Mode) -> Result<LoadedKernel, Error> {
        let analysis = Analysis::new(module, index, mode, self.shortcuts).map_err(Error::Refused)?;
        let checks = KernelChecks::new(&analysis);
        let kernel = Kernel::new(analysis, self.reached.clone(), |site| checks.site_watchers(site))?;
        Ok(LoadedKernel { info: KernelInfo::new(&kernel), kernel, checks, locations: OnceLock::new() })
    }
}

fn check_room_for(module: &Module) -> Result<(), OutOfMemory> {
    check_headroom(module.functions.values().map(|function| function.values.len()).sum()).map_err(OutOfMemory)
}
