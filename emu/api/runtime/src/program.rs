//! Programs: their sources and binaries, and what has been built of them for each device.

mod binary;
mod build;
pub(crate) mod il;

pub(crate) use build::Executable;

use crate::handle::{self, Identity, object};
use crate::{Call, Context, Device, Info, Object, Result, info};
use binary::{Binary, Stage};
use il::Intermediate;
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Program {
    identity: Identity,
    pub(crate) context: Arc<Context>,
    devices: Vec<Arc<Device>>,
    made_from: Input,
    state: Mutex<State>,
}

object!(Program, "cl_program", CL_INVALID_PROGRAM, Lingering);

enum Input {
    Source(Vec<u8>),
    Intermediate(Intermediate),
    Binaries,
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    kernel_objects: usize,
}

#[derive(Clone)]
struct Build {
    status: cl_build_status,
    options: String,
    log: String,
    binary: Option<Binary>,
    executable: Option<Arc<Executable>>,
}

impl Build {
    const NONE: Self =
        Self { status: CL_BUILD_NONE, options: String::new(), log: String::new(), binary: None, executable: None };
}

impl Program {
    pub fn with_source(call: &Call, context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        let devices = context.devices.clone();
        let builds = vec![Build::NONE; devices.len()];
        Self::create(call, context, devices, Input::Source(source), builds)
    }

    /// `verdict` is told each binary's index and status.
    pub fn with_binaries(
        call: &Call,
        context: Arc<Context>,
        binaries: Vec<(Arc<Device>, &[u8])>,
        verdict: impl Fn(usize, cl_int),
    ) -> Result<Arc<Self>> {
        ensure!(!binaries.is_empty(), CL_INVALID_VALUE, "the list of devices is empty");
        binaries.iter().try_for_each(|(device, _)| context.check_has(device))?;
        let decoded: Vec<_> = binaries.iter().map(|(device, bytes)| Binary::decode(bytes, device.profile())).collect();
        for (index, binary) in decoded.iter().enumerate() {
            verdict(index, binary.as_ref().map_or_else(|error| error.code(), |_| CL_SUCCESS));
        }
        let builds = decoded.into_iter().map(|binary| Ok(Build { binary: Some(binary?), ..Build::NONE }));
        let builds = builds.collect::<Result<_>>()?;
        let devices = binaries.into_iter().map(|(device, _)| device).collect();
        Ok(Self::create(call, context, devices, Input::Binaries, builds))
    }

    fn create(
        call: &Call,
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        made_from: Input,
        builds: Vec<Build>,
    ) -> Arc<Self> {
        let state = Mutex::new(State { builds, kernel_objects: 0 });
        handle::create(call, |identity| Self { identity, context, devices, made_from, state })
    }

    /// One for each device; empty where nothing has been built.
    pub fn binaries(&self) -> Vec<Vec<u8>> {
        let state = self.state.lock();
        let encode = |(build, device): (&Build, &Arc<Device>)| Some(build.binary.as_ref()?.encode(device.profile()));
        state.builds.iter().zip(&self.devices).map(|pair| encode(pair).unwrap_or_default()).collect()
    }

    /// Answers all but `CL_PROGRAM_BINARIES`, which is written through the program's pointers.
    pub fn info(&self, name: cl_program_info) -> Result<Info> {
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_PROGRAM_CONTEXT => self.context.handle().into(),
            CL_PROGRAM_NUM_DEVICES => (self.devices.len() as u32).into(),
            CL_PROGRAM_DEVICES => self.devices.iter().map(|device| device.handle()).collect(),
            CL_PROGRAM_SOURCE => Info::text(self.source().unwrap_or_default()),
            CL_PROGRAM_IL => match &self.made_from {
                Input::Intermediate(module) => Info(module.bytes.clone()),
                _ => Info::default(),
            },
            CL_PROGRAM_BINARY_SIZES => self.binaries().iter().map(Vec::len).collect(),
            CL_PROGRAM_NUM_KERNELS => self.kernel_names()?.len().into(),
            CL_PROGRAM_KERNEL_NAMES => self.kernel_names()?.join(";").into(),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => false.into(),
            _ => return Err(info::unknown(name)),
        })
    }

    pub fn build_info(&self, device: &Device, name: cl_program_build_info) -> Result<Info> {
        let build = &self.state.lock().builds[self.index_of(device)?];
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => build.status.into(),
            CL_PROGRAM_BUILD_OPTIONS => build.options.as_str().into(),
            CL_PROGRAM_BUILD_LOG => build.log.as_str().into(),
            CL_PROGRAM_BINARY_TYPE => match build.binary.as_ref().map(|binary| binary.stage) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(Stage::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(Stage::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(Stage::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }
            .into(),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                build.executable.as_ref().map_or(0, |executable| executable.global_bytes()).into()
            }
            _ => return Err(info::unknown(name)),
        })
    }

    fn source(&self) -> Option<&[u8]> {
        match &self.made_from {
            Input::Source(source) => Some(source),
            _ => None,
        }
    }

    /// What a build starts from, unless that is binaries.
    fn unit(&self) -> Option<Vec<u8>> {
        match &self.made_from {
            Input::Intermediate(module) => Some(module.specialised()),
            _ => self.source().map(Vec::from),
        }
    }

    /// Why a device cannot build that.
    fn refusal(&self, device: &Device) -> Option<String> {
        let profile = device.profile();
        match &self.made_from {
            Input::Intermediate(_) if !profile.has_il() => Some(format!("error: {} takes no SPIR-V\n", profile.id)),
            Input::Source(text) if wavegrind_spirv::is_module(text) => {
                Some("error: the source is a SPIR-V module, which is for clCreateProgramWithIL\n".into())
            }
            _ => None,
        }
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|own| own.id == device.id);
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "{} is not one of the program's devices", device.profile().id))
    }

    /// One for each device that it has been built for, and at least one.
    pub(crate) fn executables(&self) -> Result<Vec<Arc<Executable>>> {
        let built = Vec::from_iter(self.state.lock().builds.iter().filter_map(|build| build.executable.clone()));
        ensure!(
            !built.is_empty(),
            CL_INVALID_PROGRAM_EXECUTABLE,
            "the program has not been built, or its build failed"
        );
        Ok(built)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.executables()?[0].module.kernels.iter().map(|kernel| kernel.name.clone()).collect())
    }

    /// A program that has kernel objects cannot be built again.
    pub(crate) fn attach_kernel(&self) {
        self.state.lock().kernel_objects += 1;
    }

    pub(crate) fn detach_kernel(&self) {
        self.state.lock().kernel_objects -= 1;
    }
}
