//! Contexts.

use crate::coherence::{Clocks, Coherence};
use crate::handle::{self, Identity, object};
use crate::heap::Heap;
use crate::platform::platform;
use crate::{Call, Destructor, Device, Handle, Info, Object, Platform, Properties, Result, info, opengl, unchecked};
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::Arc;
use wavegrind_machine::Profile;
use wavegrind_opengl as gl;

pub struct Context {
    identity: Identity,
    pub(crate) devices: Vec<Arc<Device>>,
    properties: Properties,
    opengl: Option<gl::Context>,
    pub(crate) heap: Heap,
    /// `None` with only one device.
    pub(crate) coherence: Option<Coherence>,
    destructors: Mutex<Vec<Destructor<Self>>>,
}

object!(Context, "cl_context", CL_INVALID_CONTEXT, Lingering);

impl Context {
    pub fn new(call: &Call, properties: Properties, listed: &[Arc<Device>]) -> Result<Arc<Self>> {
        check_properties(properties.as_deref().unwrap_or_default())?;
        ensure!(!listed.is_empty(), CL_INVALID_VALUE, "the list of devices is empty");
        let mut devices = Vec::<Arc<Device>>::new();
        for device in listed {
            if devices.iter().all(|known| known.id != device.id) {
                devices.push(device.clone());
            }
        }
        let opengl = opengl::context_in(properties.as_deref().unwrap_or_default())?;
        if opengl.is_some() {
            devices.iter().try_for_each(|device| opengl::check_supported(device))?;
        }
        unchecked::context_made();
        let coherence = (devices.len() > 1).then(Coherence::default);
        Ok(handle::create(call, |identity| Self {
            identity,
            devices,
            properties,
            opengl,
            heap: Heap::default(),
            coherence,
            destructors: Mutex::default(),
        }))
    }

    /// One with no handle, which has only blocks.
    pub fn unlisted(devices: Vec<Arc<Device>>) -> Arc<Self> {
        Arc::new(Self {
            identity: Identity::NONE,
            devices,
            properties: None,
            opengl: None,
            heap: Heap::default(),
            coherence: None,
            destructors: Mutex::default(),
        })
    }

    pub fn on_destroy(&self, destructor: Destructor<Self>) {
        platform().scheduler.note_watcher();
        self.destructors.lock().push(destructor);
    }

    pub fn info(&self, name: cl_context_info) -> Result<Info> {
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_CONTEXT_NUM_DEVICES => (self.devices.len() as u32).into(),
            CL_CONTEXT_DEVICES => self.devices.iter().map(|device| device.handle()).collect(),
            CL_CONTEXT_PROPERTIES => (&self.properties).into(),
            _ => return Err(info::unknown(name)),
        })
    }

    /// The OpenGL context whose objects it shares.
    pub(crate) fn opengl(&self) -> Result<&gl::Context> {
        self.opengl.as_ref().ok_or_else(|| {
            error!(CL_INVALID_CONTEXT, "the context was not made from an OpenGL context")
                .help("give it the properties CL_GL_CONTEXT_KHR, and CL_EGL_DISPLAY_KHR or CL_GLX_DISPLAY_KHR")
        })
    }

    pub(crate) fn clocks(&self) -> Option<&Clocks> {
        self.coherence.as_ref().map(|coherence| &coherence.clocks)
    }

    pub(crate) fn profiles(&self) -> impl Iterator<Item = &'static Profile> {
        self.devices.iter().map(|device| device.profile())
    }

    pub(crate) fn check_has(&self, device: &Device) -> Result<()> {
        let has = self.devices.iter().any(|own| own.id == device.id);
        ensure!(has, CL_INVALID_DEVICE, "the device {} is not in the context", device.profile().id);
        Ok(())
    }

    /// `what` names the objects that the two contexts belong to.
    pub(crate) fn check_same(&self, other: &Self, what: &str) -> Result<()> {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{what} belong to different contexts");
        Ok(())
    }

    pub(crate) fn check_images(&self) -> Result<()> {
        let has_images = self.profiles().any(|profile| profile.images);
        ensure!(has_images, CL_INVALID_OPERATION, "no device of the context has CL_DEVICE_IMAGE_SUPPORT");
        Ok(())
    }

    pub(crate) fn max_allocation(&self) -> usize {
        self.profiles().map(|profile| profile.memory.max_allocation as usize).max().unwrap_or(0)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let handle = self.handle();
        self.destructors.get_mut().drain(..).rev().for_each(|destructor| destructor(handle));
    }
}

pub(crate) fn check_properties(properties: &[[u64; 2]]) -> Result<()> {
    for (index, &[name, value]) in properties.iter().enumerate() {
        let is_repeat = properties[..index].iter().any(|earlier| earlier[0] == name);
        ensure!(!is_repeat, CL_INVALID_PROPERTY, "the context property {name:#x} is given twice");
        match name as cl_context_properties {
            CL_CONTEXT_PLATFORM => drop(Handle::<Platform>::from_address(value as usize).get()?),
            CL_CONTEXT_INTEROP_USER_SYNC => {
                ensure!(value <= 1, CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is {value}, not a cl_bool");
            }
            CL_GL_CONTEXT_KHR | CL_EGL_DISPLAY_KHR | CL_GLX_DISPLAY_KHR | CL_WGL_HDC_KHR | CL_CGL_SHAREGROUP_KHR => {}
            _ => return Err(error!(CL_INVALID_PROPERTY, "the context property {name:#x} is not supported")),
        }
    }
    Ok(())
}
