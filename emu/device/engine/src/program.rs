//! A program loaded on a device.

use crate::allocation::{Addresses, Zone};
use crate::kernel::Kernel;
use crate::observer::Control;
use crate::run::Run;
use crate::signature::Statements;
use crate::{Error, Launch, Outcome, Settings, schedule};
use cranelift_entity::SecondaryMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use wavegrind_ir::{GlobalId, Module, Space};
use wavegrind_memory::Storage;
use wavegrind_passes::Mode;
use wavegrind_threads::{DefaultFloatMode, check_headroom};

/// What a kernel may do with the memory behind one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
}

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
    /// Whether, even with no race, the order of its groups can show in its results.
    pub depends_on_order: bool,
}

/// A module with its program-scope variables and its machine code, which is made on first use.
pub struct Program {
    module: Arc<Module>,
    /// Every variable but the local ones.
    pub(crate) globals: SecondaryMap<GlobalId, Option<Arc<Storage>>>,
    pub(crate) statements: Statements,
    /// By index, and then by [`Mode`].
    kernels: Vec<[OnceLock<Result<Kernel, Error>>; 3]>,
}

impl Program {
    pub fn new(module: Arc<Module>) -> Result<Self, Error> {
        let mut addresses = Addresses::new(Zone::Program, module.target);
        let mut globals = SecondaryMap::<GlobalId, Option<Arc<Storage>>>::new();
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local) {
            let storage = Storage::new(global.size as usize, addresses.take(global.size), false)?;
            storage.write(0, &global.initial);
            globals[id] = Some(Arc::new(storage));
        }
        for (id, global) in &module.globals {
            for relocation in &global.relocations {
                let (Some(storage), Some(target)) = (&globals[id], &globals[relocation.target]) else { continue };
                let address = target.address().wrapping_add_signed(relocation.addend).to_le_bytes();
                storage.write(relocation.at as usize, &address[..module.target.pointer_bytes() as usize]);
            }
        }
        let kernels = module.kernels.iter().map(|_| Default::default()).collect();
        Ok(Self { kernels, globals, statements: Statements::new(&module.sources), module })
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    pub(crate) fn kernel(&self, index: usize, mode: Mode) -> Result<&Kernel, Error> {
        let slot =
            self.kernels.get(index).ok_or_else(|| Error::Refused(format!("the program has no kernel {index}")))?;
        if slot[mode as usize].get().is_none() {
            let values = self.module.functions.values().map(|function| function.values.len()).sum();
            check_headroom(values).map_err(wavegrind_memory::OutOfMemory)?;
        }
        slot[mode as usize]
            .get_or_init(|| contained(|| Kernel::new(&self.module, index, mode)))
            .as_ref()
            .map_err(Error::clone)
    }

    pub fn kernel_info(&self, kernel: usize) -> Result<KernelInfo, Error> {
        self.kernel(kernel, Mode::Optimize).map(|kernel| kernel.info.clone())
    }

    /// Runs a kernel to its end. The calling thread takes part.
    pub fn launch(&self, control: Control, launch: &Launch, settings: &Settings) -> Result<Outcome, Error> {
        let kernel = self.kernel(launch.kernel, control.detail)?;
        contained(|| {
            let mut run = Run::new(self, kernel, launch, settings)?;
            run.control = control;
            let outcome = schedule::run(&run);
            run.finish();
            outcome
        })
    }

    /// The program-scope variables that kernels can change.
    pub fn variables(&self) -> impl Iterator<Item = &Arc<Storage>> {
        let variables = self.module.globals.iter().filter(|(_, global)| global.space == Space::Global);
        variables.filter_map(|(id, _)| self.globals[id].as_ref())
    }
}

/// Runs engine code in the default floating-point mode, and turns a panic into an error.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    /// The caller may be any thread of the host's, with less stack left than the compiler needs.
    const STACK_BYTES: usize = 512 << 10;
    let _mode = DefaultFloatMode::enter();
    caught(|| stacker::maybe_grow(STACK_BYTES, 4 * STACK_BYTES, work))
}

#[inline]
pub(crate) fn caught<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.unwrap_or("a panic").into()))
    })
}
