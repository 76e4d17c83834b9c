//! `cl_khr_gl_sharing`: the OpenGL context of a context, and who owns a shared object.
//!
//! A shared object is an ordinary memory object with bytes of its own. Acquiring it is a write of OpenGL's bytes, and
//! releasing it is a read whose bytes go to OpenGL. So a trace needs no OpenGL.

use crate::job::Action;
use crate::platform::platform;
use crate::{Device, Error, Info, Memory, Object, Platform, Properties, Result, context, info};
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::Arc;
use wavegrind_command::{Launch, Work};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_opengl::{self as gl, EglContext, GlxContext};
use wavegrind_session::Origin;

const EXTENSION: &str = "cl_khr_gl_sharing";

impl From<gl::Error> for Error {
    fn from(error: gl::Error) -> Self {
        match error {
            gl::Error::Context(_) => error!(CL_INVALID_CONTEXT, "{error}"),
            gl::Error::Object(_) => error!(CL_INVALID_GL_OBJECT, "{error}"),
            gl::Error::Target(_) => error!(CL_INVALID_VALUE, "{error}"),
            gl::Error::Level(_) => error!(CL_INVALID_MIP_LEVEL, "{error}"),
            gl::Error::Unsupported(_) => error!(CL_INVALID_OPERATION, "{error}"),
            gl::Error::Format(_) => error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{error}"),
        }
    }
}

/// The OpenGL context that a context's properties name, if any.
pub(crate) fn context_in(properties: &[[u64; 2]]) -> Result<Option<gl::Context>> {
    let given = |name: cl_context_properties| {
        properties.iter().find(|[known, _]| *known == name as u64).map(|&[_, value]| value as usize)
    };
    let display = |name| given(name).filter(|&address| address != 0);
    let is_foreign = display(CL_WGL_HDC_KHR).or(display(CL_CGL_SHAREGROUP_KHR)).is_some();
    ensure!(!is_foreign, CL_INVALID_OPERATION, "OpenGL through WGL or CGL is not supported");
    let Some(context) = given(CL_GL_CONTEXT_KHR) else { return Ok(None) };
    let invalid = |why: &str| error!(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "{why}");
    let found = match (display(CL_EGL_DISPLAY_KHR), display(CL_GLX_DISPLAY_KHR)) {
        _ if context == 0 => {
            return Err(
                invalid("CL_GL_CONTEXT_KHR is NULL").help("make an OpenGL context current before asking for it")
            );
        }
        (Some(display), None) => EglContext::new(display, context).map(gl::Context::Egl),
        (None, Some(display)) => GlxContext::new(display, context).map(gl::Context::Glx),
        (None, None) => return Err(invalid("CL_GL_CONTEXT_KHR needs CL_EGL_DISPLAY_KHR or CL_GLX_DISPLAY_KHR")),
        _ => return Err(error!(CL_INVALID_OPERATION, "CL_EGL_DISPLAY_KHR and CL_GLX_DISPLAY_KHR exclude each other")),
    };
    found.map(Some).map_err(|error| invalid(&error.to_string()))
}

pub(crate) fn check_supported(device: &Device) -> Result<()> {
    let profile = device.profile();
    ensure!(profile.has_extension(EXTENSION), CL_INVALID_OPERATION, "{} lacks {EXTENSION}", profile.id);
    Ok(())
}

impl Platform {
    /// Every device with the extension can share with any OpenGL context, and the first GPU among them is said to run it.
    pub fn gl_context_info(&self, properties: Properties, name: cl_gl_context_info) -> Result<Info> {
        let properties = properties.unwrap_or_default();
        context::check_properties(&properties)?;
        let names_one = context_in(&properties)?.is_some();
        ensure!(names_one, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the properties have no CL_GL_CONTEXT_KHR");
        let (device_type, most) = match name {
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => (CL_DEVICE_TYPE_GPU, 1),
            CL_DEVICES_FOR_GL_CONTEXT_KHR => (CL_DEVICE_TYPE_ALL, usize::MAX),
            _ => return Err(info::unknown(name)),
        };
        let devices = self.devices(device_type).unwrap_or_default();
        let sharing = devices.iter().filter(|device| check_supported(device).is_ok());
        Ok(sharing.take(most).map(|device| device.handle()).collect())
    }
}

/// What a memory object that was made from an OpenGL object knows of it.
pub(crate) struct Shared {
    pub object: gl::Object,
    /// `None` while OpenGL owns it. This follows the order in which commands are enqueued.
    acquisition: Mutex<Option<Acquisition>>,
}

pub(crate) struct Acquisition {
    origin: Origin,
    /// Of OpenGL's bytes at the time.
    digest: blake3::Hash,
}

fn race(message: String, note: &str, help: &str) -> Finding {
    let finding = Finding::new(Kind::HostRace, Severity::Error, message);
    Finding { notes: vec![note.into()], help: Some(help.into()), ..finding }
}

impl Shared {
    pub fn new(object: gl::Object) -> Self {
        Self { object, acquisition: Mutex::default() }
    }

    fn is_acquired(&self) -> bool {
        self.acquisition.lock().is_some()
    }

    /// Returns false if it has been acquired already.
    pub fn acquire(&self, origin: Origin, bytes: &[u8]) -> bool {
        let mut acquisition = self.acquisition.lock();
        let Some(earlier) = &*acquisition else {
            *acquisition = Some(Acquisition { origin, digest: blake3::hash(bytes) });
            return true;
        };
        let finding = self.unreleased("is acquired again, with no release between");
        origin.report(finding, Some(earlier.origin.related("it is first acquired".into())));
        false
    }

    /// Returns `None` if it was not acquired.
    pub fn release(&self, origin: &Origin) -> Option<Acquisition> {
        let acquisition = self.acquisition.lock().take();
        if acquisition.is_none() {
            self.report_use(origin, None);
        }
        acquisition
    }

    /// Reports it if OpenGL's bytes are no longer those that were acquired.
    pub fn check_unchanged(&self, origin: &Origin, acquisition: &Acquisition, bytes: &[u8]) {
        if blake3::hash(bytes) != acquisition.digest {
            let finding = race(
                format!("{} has been changed through OpenGL while OpenCL has it acquired", self.object),
                "OpenGL must leave an object alone from its acquisition until its release has completed",
                "call clEnqueueReleaseGLObjects and clFinish before OpenGL uses it",
            );
            origin.report(finding, Some(acquisition.origin.related("it is acquired".into())));
        }
    }

    fn report_use(&self, origin: &Origin, kernel: Option<&str>) {
        let user = kernel.map_or_else(|| origin.call.into(), |kernel| format!("kernel `{kernel}`"));
        let finding = race(
            format!("{user} uses {}, which is not acquired", self.object),
            "OpenGL owns a shared object until it is acquired, and again after its release",
            "put the command between clEnqueueAcquireGLObjects and clEnqueueReleaseGLObjects",
        );
        origin.report(Finding { kernel: kernel.map(String::from), ..finding }, None);
    }

    fn unreleased(&self, predicate: &str) -> Finding {
        Finding {
            notes: vec!["OpenGL gets what OpenCL has written only at the release".into()],
            help: Some("call clEnqueueReleaseGLObjects after the commands that use it".into()),
            ..Finding::new(Kind::Leak, Severity::Warning, format!("{} {predicate}", self.object))
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(acquisition) = self.acquisition.get_mut().take() {
            acquisition.origin.report(self.unreleased("is acquired, and never released"), None);
        }
    }
}

/// Reports each of a command's objects that OpenGL owns.
pub(crate) fn check_acquired(origin: &Origin, action: &Action, objects: &[Arc<Memory>]) {
    let Action::Device(work, _) = action else { return };
    for memory in objects {
        let Some(shared) = memory.shared().filter(|shared| !shared.is_acquired()) else { continue };
        match work {
            Work::Launch(launch) if can_reach(launch, memory) => shared.report_use(origin, Some(&launch.kernel)),
            Work::Launch(_) => {}
            _ => shared.report_use(origin, None),
        }
    }
}

/// Whether the kernel has code that accesses the object.
fn can_reach(launch: &Launch, memory: &Memory) -> bool {
    let info = platform().machine.kernel_info(launch.program, &launch.kernel).unwrap_or_default();
    let mut arguments = launch.arguments.iter().zip(info.usage);
    arguments.any(|(argument, usage)| argument.memory() == Some(memory.id) && (usage.reads || usage.writes))
}
