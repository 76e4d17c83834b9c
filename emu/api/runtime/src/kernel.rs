//! Kernel objects.

mod arguments;
pub(crate) mod indirect;
mod info;
mod structs;

pub(crate) use indirect::reachable_blocks;

use crate::handle::{self, Identity, object};
use crate::platform::platform;
use crate::program::Executable;
use crate::{Call, Context, Device, Program, Result};
use arguments::{Settings, Slot};
use indirect::Declared;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use wavegrind_findings::unknown_name;
use wavegrind_host_checks::KernelUsers;
use wavegrind_ir::{self as ir, KernelParam};
use wavegrind_machine::{EngineError, Error as DeviceError, KernelInfo, limits};

pub struct Kernel {
    identity: Identity,
    program: Arc<Program>,
    pub(crate) name: Arc<str>,
    /// One for each device that the program is built for, and at least one.
    built: Vec<BuiltKernel>,
    settings: Mutex<Settings>,
    users: KernelUsers,
}

object!(Kernel, "cl_kernel", CL_INVALID_KERNEL, Counted);

#[derive(Clone)]
pub(crate) struct BuiltKernel {
    pub executable: Arc<Executable>,
    index: usize,
    info: OnceLock<KernelInfo>,
}

impl BuiltKernel {
    pub fn new(executable: Arc<Executable>, index: usize) -> Self {
        Self { executable, index, info: OnceLock::new() }
    }

    pub fn declaration(&self) -> &ir::Kernel {
        &self.executable.module.kernels[self.index]
    }

    pub(crate) fn info(&self) -> Result<&KernelInfo> {
        if let Some(info) = self.info.get() {
            return Ok(info);
        }
        let name = &self.declaration().name;
        let info = platform().machine.kernel_info(self.executable.id, name).inspect_err(|error| {
            // It is no fault of the program's, and the kernel goes unchecked.
            if matches!(error, DeviceError::Engine(EngineError::OutOfMemory(_))) {
                wavegrind_session::current().fail(&format!("cannot compile `{name}`: {error}"));
            }
        })?;
        Ok(self.info.get_or_init(|| info))
    }

    fn signature(&self) -> impl Iterator<Item = &str> {
        self.declaration().params.iter().map(|param| param.type_name.as_str())
    }
}

impl Kernel {
    pub fn new(call: &Call, program: Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let executables = program.executables()?;
        let find = |executable: &Arc<Executable>| {
            let index = executable.module.kernels.iter().position(|kernel| kernel.name == name)?;
            Some(BuiltKernel::new(executable.clone(), index))
        };
        let built: Vec<_> = executables.iter().filter_map(find).collect();
        let Some(first) = built.first() else {
            let known = executables[0].module.kernels.iter().map(|kernel| kernel.name.as_str());
            // Bindings try each missing attribute of a program as a kernel's name. C reserves those with
            // a leading underscore, so they are no misspelt kernels.
            let error = error!(CL_INVALID_KERNEL_NAME, "{}", unknown_name("kernel", name, known));
            return Err(if name.starts_with('_') { error.expected() } else { error.suspicious() });
        };
        let agree =
            built.len() == executables.len() && built.iter().all(|other| other.signature().eq(first.signature()));
        ensure!(agree, CL_INVALID_KERNEL_DEFINITION, "`{name}` is not declared alike for all the program's devices");
        let settings =
            Settings { arguments: vec![None; first.declaration().params.len()], declared: Declared::default() };
        Ok(Self::create(call, program, name.into(), built, settings))
    }

    /// Another kernel object, with the arguments that this one has now.
    pub fn duplicate(&self, call: &Call) -> Arc<Self> {
        let settings = self.settings.lock().clone();
        Self::create(call, self.program.clone(), self.name.clone(), self.built.clone(), settings)
    }

    fn create(
        call: &Call,
        program: Arc<Program>,
        name: Arc<str>,
        built: Vec<BuiltKernel>,
        settings: Settings,
    ) -> Arc<Self> {
        program.attach_kernel();
        let settings = Mutex::new(settings);
        handle::create(call, |identity| Self {
            identity,
            program,
            name,
            built,
            settings,
            users: KernelUsers::default(),
        })
    }

    pub(crate) fn context(&self) -> &Context {
        &self.program.context
    }

    pub(crate) fn built_for(&self, device: &Device) -> Result<&BuiltKernel> {
        self.built.iter().find(|built| built.executable.device == device.id).ok_or_else(|| {
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "`{}` has not been built for {}", self.name, device.profile().id)
        })
    }

    /// The local memory of one group, with the arguments as they are now.
    pub(crate) fn local_bytes(&self, built: &BuiltKernel) -> Result<u64> {
        let info = built.info()?;
        Ok(limits::local_bytes(info, self.settings.lock().arguments.iter().flatten().filter_map(Slot::local_bytes)))
    }

    fn params(&self) -> &[KernelParam] {
        &self.built[0].declaration().params
    }

    fn param(&self, index: usize) -> Result<&KernelParam> {
        let name = &self.name;
        let count = self.params().len();
        let missing = || error!(CL_INVALID_ARG_INDEX, "the index is {index}, and `{name}` has {count} arguments");
        self.params().get(index).ok_or_else(missing)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.detach_kernel();
    }
}
