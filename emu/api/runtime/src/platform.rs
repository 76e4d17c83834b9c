//! The one platform, through which every command passes.

use crate::bus::Bus;
use crate::fault::own_fault;
use crate::handle::{self, Identity, object};
use crate::scheduler::Scheduler;
use crate::{Call, Device, Error, Info, Result, info, latent, process};
use opencl_sys::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use wavegrind_command::{Command, DeviceId, MemoryId, Work};
use wavegrind_machine::profile::{IL_EXTENSION, USM_EXTENSION};
use wavegrind_machine::{self as device, DivergedOutcome, Host, Machine, Outcome, Profile};
use wavegrind_record::Recorder;
use wavegrind_session::{Config, Counter, Origin, choose_instruction_set, current};
use wavegrind_trace::Writer;

/// A thread of the host's that has less stack left executes a command on a new one.
const LEAST_STACK: usize = 256 << 10;
const NEW_STACK: usize = 2 << 20;

static PLATFORM: OnceLock<Arc<Platform>> = OnceLock::new();

pub struct Platform {
    identity: Identity,
    devices: Vec<Arc<Device>>,
    pub(crate) machine: Machine,
    recorder: Option<Recorder>,
    pub(crate) scheduler: Scheduler,
    pub(crate) bus: Bus,
    next_id: AtomicU64,
    started: Instant,
}

object!(Platform, "cl_platform_id", CL_INVALID_PLATFORM, Permanent);

/// For code that has an object in hand, and so knows that the platform has started.
pub(crate) fn platform() -> &'static Platform {
    Platform::running().expect("objects come from the platform")
}

/// Those of the platform's own, and those that all its devices have. SYCL's runtime asks here before it lets a kernel
/// follow pointers into unified shared memory.
fn extensions() -> impl Iterator<Item = &'static str> {
    let profiles = Platform::running().map(|platform| platform.machine.profiles());
    let is_everywhere = move |name: &&str| {
        profiles.is_some_and(|all| all.iter().all(|profile| profile.extensions.iter().any(|own| own == name)))
    };
    ["cl_khr_icd"].into_iter().chain([IL_EXTENSION, USM_EXTENSION].into_iter().filter(is_everywhere))
}

/// The trace that is being written, if any.
pub(crate) fn trace() -> Option<&'static Writer> {
    Some(Platform::running()?.recorder.as_ref()?.writer())
}

impl Platform {
    /// The platform, which the first call starts. `header` is the word that every handle must point at.
    pub fn start(call: &Call, header: usize) -> &'static Self {
        PLATFORM.get_or_init(|| {
            handle::set_header(header);
            let config = current().config();
            let profiles = Self::profiles(config).inspect_err(|error| current().fail(error)).unwrap_or_default();
            let devices: Vec<_> = (0..profiles.len()).map(|index| Device::new(call, DeviceId(index))).collect();
            let machine = Machine::new(profiles, config.clone());
            machine.remarks().iter().for_each(|remark| current().note(remark));
            process::watch();
            Origin::on_report(|finding| trace().into_iter().for_each(|trace| trace.finding(finding)));
            handle::create(call, |identity| Self {
                identity,
                scheduler: Scheduler::new(devices.len(), config.command_schedule.unwrap_or(config.schedule)),
                devices,
                recorder: Recorder::start(current(), machine.profiles()),
                machine,
                bus: Bus::default(),
                next_id: AtomicU64::new(0),
                started: Instant::now(),
            })
        })
    }

    /// The cards to emulate. If the settings are wrong, the platform has none.
    fn profiles(config: &Config) -> std::result::Result<Vec<Profile>, String> {
        choose_instruction_set()?;
        config.devices.iter().map(|name| Profile::find(name).map_err(|error| error.to_string())).collect()
    }

    pub(crate) fn running() -> Option<&'static Self> {
        PLATFORM.get().map(Arc::as_ref)
    }

    /// In the order of `--device`, whose first is the default one.
    pub fn devices(&self, device_type: cl_device_type) -> Result<Vec<Arc<Device>>> {
        let known = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        // Some bindings widen CL_DEVICE_TYPE_ALL to 64 bits.
        let is_valid = device_type & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || device_type & !known == 0;
        ensure!(is_valid && device_type != 0, CL_INVALID_DEVICE_TYPE, "{device_type:#x} is not a device type");
        let is_wanted = |device: &&Arc<Device>| {
            let is_default = device.id == DeviceId(0);
            device_type & device.device_type() != 0 || is_default && device_type & CL_DEVICE_TYPE_DEFAULT != 0
        };
        let found = Vec::from_iter(self.devices.iter().filter(is_wanted).cloned());
        let wanted = match device_type {
            CL_DEVICE_TYPE_CPU => "CPU device",
            CL_DEVICE_TYPE_GPU => "GPU",
            CL_DEVICE_TYPE_ACCELERATOR => "accelerator",
            _ => "device of that type",
        };
        if found.is_empty() {
            return Err(error!(CL_DEVICE_NOT_FOUND, "there is no {wanted}").expected());
        }
        Ok(found)
    }

    pub fn info(name: cl_platform_info) -> Result<Info> {
        Ok(match name {
            CL_PLATFORM_PROFILE => "FULL_PROFILE".into(),
            CL_PLATFORM_VERSION => concat!("OpenCL 3.0 wavegrind ", env!("CARGO_PKG_VERSION")).into(),
            CL_PLATFORM_NUMERIC_VERSION => make_version(3, 0, 0).into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => "wavegrind".into(),
            CL_PLATFORM_EXTENSIONS => Vec::from_iter(extensions()).join(" ").into(),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
                extensions().map(|name| Info::name_version(name, make_version(1, 0, 0))).collect()
            }
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
            // A loader looks a function up in the platform whose suffix ends its name.
            CL_PLATFORM_ICD_SUFFIX_KHR => "AMD".into(),
            _ => return Err(info::unknown(name)),
        })
    }

    /// Nanoseconds on the clock that the host and all devices share.
    pub(crate) fn now(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }

    /// An id for a memory object, a program or a queue.
    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// `call` is the API function that made the command.
    pub(crate) fn execute(&self, call: &str, command: &Command, host: Host) -> Result<Outcome> {
        let outcome = stacker::maybe_grow(LEAST_STACK, NEW_STACK, || match &self.recorder {
            Some(recorder) => recorder.execute(&self.machine, call, command, host),
            None => self.machine.execute(command, host),
        })?;
        self.count(command);
        Ok(outcome)
    }

    /// As [`Self::execute`], for a command whose device's copies of these objects [diverge](Machine::diverge).
    pub(crate) fn execute_diverged(
        &self,
        call: &str,
        device: DeviceId,
        command: &Command,
        host: Host,
        memories: &[MemoryId],
    ) -> Result<DivergedOutcome> {
        let diverged = stacker::maybe_grow(LEAST_STACK, NEW_STACK, || match &self.recorder {
            Some(recorder) => recorder.execute_diverged(&self.machine, call, command, host, memories),
            None => self.machine.diverge(device, memories, || self.machine.execute(command, host)),
        })?;
        self.count(command);
        Ok(diverged)
    }

    /// Executes a command that goes through no queue, and reports its findings against the call.
    pub(crate) fn execute_in(&self, call: &Call, command: &Command, host: Host) -> Result<()> {
        let outcome = self.execute(call.name(), command, host)?;
        outcome.findings.into_iter().for_each(|finding| call.origin().report_from_command(finding, None));
        Ok(())
    }

    /// Executes a command that deletes something.
    pub(crate) fn discard(&self, call: &str, command: &Command) {
        // Only a fault of ours makes it fail, and that has been reported.
        let findings = self.execute(call, command, Host::None).map(|outcome| outcome.findings);
        findings.into_iter().flatten().for_each(latent::report_from_command);
    }

    /// Adds a command that has been executed to the run's totals.
    fn count(&self, command: &Command) {
        self.machine.coverage_news(command).into_iter().for_each(|news| current().cover(news));
        let Command::Run { work, .. } = command else { return };
        match work {
            Work::Launch(launch) => current().launched(&launch.kernel),
            Work::Unmap(_) | Work::Migrate { .. } | Work::Discard { .. } => {}
            _ => current().count(Counter::Transfers),
        }
    }
}

impl From<device::Error> for Error {
    fn from(error: device::Error) -> Self {
        use device::{EngineError, Error::*};
        match error {
            // Programs find out how much fits by trying.
            OutOfHostMemory(_) | OutOfDeviceMemory { .. } | OutOfAddresses(_) => {
                error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{error}").expected()
            }
            Engine(EngineError::OutOfMemory(_)) => error!(CL_OUT_OF_HOST_MEMORY, "{error}").expected(),
            Engine(EngineError::Refused(_)) => error!(CL_OUT_OF_RESOURCES, "{error}"),
            Engine(_) | Build(_) | Malformed(_) => own_fault(&error.to_string()),
        }
    }
}
