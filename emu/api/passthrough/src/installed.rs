//! The real devices on this machine, found as the ICD loaders find them.

use crate::api::{self, Api, text};
use crate::{number_property, text_property};
use opencl_sys::*;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};
use wavegrind_trace::Device;

/// The ICD loaders' variables that a run changes, and where it keeps their values for finding the real drivers.
pub const LOADER_VARIABLES: [(&str, &str); 2] =
    [("OCL_ICD_VENDORS", "WAVEGRIND_REAL_ICD_VENDORS"), ("OCL_ICD_FILENAMES", "WAVEGRIND_REAL_ICD_FILENAMES")];

const AMD_VENDOR_ID: u64 = 0x1002;

pub struct RealDevice {
    pub(crate) api: &'static Api,
    pub(crate) id: cl_device_id,
    /// Its name and its answers, as a trace keeps them.
    pub record: Device,
}

impl RealDevice {
    pub(crate) fn new(api: &'static Api, id: cl_device_id) -> Self {
        let platform = (CL_PLATFORM_PROFILE..=CL_PLATFORM_EXTENSIONS)
            .map(|name| (name, info!(api, clGetPlatformInfo(api.platform, name))));
        // The handles among OpenCL 1.1's answers mean nothing in another process.
        let names = (CL_DEVICE_TYPE..=CL_DEVICE_OPENCL_C_VERSION).filter(|&name| name != CL_DEVICE_PLATFORM);
        // AMD's profiles need the last two.
        let names =
            names.chain([CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_WAVEFRONT_WIDTH_AMD, CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD]);
        let device = names.map(|name| (name, info!(api, clGetDeviceInfo(id, name))));
        let properties = platform.chain(device).filter_map(|(name, answer)| Some((name, answer.ok()?))).collect();
        let name = text(&info!(api, clGetDeviceInfo(id, CL_DEVICE_NAME)).unwrap_or_default());
        Self { api, id, record: Device { name, profile: None, properties } }
    }

    pub fn platform(&self) -> String {
        text_property(&self.record, CL_PLATFORM_NAME).unwrap_or_default()
    }

    pub fn driver(&self) -> String {
        text_property(&self.record, CL_DRIVER_VERSION).unwrap_or_default()
    }

    fn is_gpu(&self) -> bool {
        number_property(&self.record, CL_DEVICE_TYPE).is_some_and(|kind| kind & CL_DEVICE_TYPE_GPU != 0)
    }

    fn is_amd(&self) -> bool {
        number_property(&self.record, CL_DEVICE_VENDOR_ID) == Some(AMD_VENDOR_ID)
    }

    /// Whether a TARGET means it.
    pub(crate) fn matches(&self, target: &str) -> bool {
        let platform = [CL_PLATFORM_NAME, CL_PLATFORM_ICD_SUFFIX_KHR]
            .map(|name| text(&info!(self.api, clGetPlatformInfo(self.api.platform, name)).unwrap_or_default()));
        match target.to_lowercase().as_str() {
            "gpu" => self.is_gpu(),
            part => platform.iter().chain([&self.record.name]).any(|name| name.to_lowercase().contains(part)),
        }
    }
}

impl fmt::Display for RealDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, driver {})", self.record.name, self.platform(), self.driver())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no real device matches `{target}`; {found}")]
pub struct NotFound {
    target: String,
    found: String,
}

/// The best device for a TARGET: GPUs first, and AMD's before others.
pub fn find(target: &str) -> Result<RealDevice, NotFound> {
    let (devices, broken) = survey();
    let names = Vec::from_iter(devices.iter().map(RealDevice::to_string));
    let matching = devices.into_iter().filter(|device| device.matches(target));
    matching.min_by_key(|device| (!device.is_gpu(), !device.is_amd())).ok_or_else(|| {
        let found = if names.is_empty() { "none was found".into() } else { format!("found {}", names.join(", ")) };
        NotFound { target: target.into(), found: [vec![found], broken].concat().join("; ") }
    })
}

pub fn devices() -> Vec<RealDevice> {
    survey().0
}

/// The devices, and why each driver that gave none did not.
fn survey() -> (Vec<RealDevice>, Vec<String>) {
    let mut devices = Vec::<RealDevice>::new();
    let mut broken = Vec::new();
    // Installed as a driver, wavegrind would find itself.
    let is_ours = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().contains("wavegrind"));
    for library in libraries().into_iter().filter(|path| !is_ours(path)) {
        match load(&library) {
            Ok(found) if found.is_empty() => broken.push(format!("{} has no device", library.display())),
            Ok(mut found) => {
                found.retain(|new| devices.iter().all(|known| known.id != new.id));
                devices.extend(found);
            }
            Err(cause) => broken.push(format!("{} does not load: {cause}", library.display())),
        }
    }
    (devices, broken)
}

fn libraries() -> Vec<PathBuf> {
    let is_under_a_run = env::var_os(wavegrind_session::VARIABLE).is_some();
    let [vendors, listed] = LOADER_VARIABLES
        .map(|(own, kept)| env::var_os(if is_under_a_run { kept } else { own }).filter(|value| !value.is_empty()));
    let folder = PathBuf::from(env::var_os("OPENCL_VENDOR_PATH").unwrap_or("/etc/OpenCL/vendors".into()));
    let vendors = vendors.map_or(folder.clone(), PathBuf::from);
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let named_by = |icd: &PathBuf| Some(OsString::from_vec(fs::read(icd).ok()?.trim_ascii().into()).into());

    let mut found = Vec::from_iter(listed.iter().flat_map(env::split_paths));
    match fs::read_dir(&vendors) {
        Ok(entries) => {
            let mut files = Vec::from_iter(entries.flatten().map(|entry| entry.path()).filter(|path| is_icd(path)));
            files.sort();
            found.extend(files.iter().filter_map(named_by));
        }
        Err(_) if is_icd(&vendors) => found.extend(named_by(&vendors).or_else(|| named_by(&folder.join(vendors)))),
        Err(_) => found.extend((vendors != folder).then_some(vendors)),
    }
    found
}

fn load(path: &Path) -> Result<Vec<RealDevice>, String> {
    let devices_of = |api: &'static Api| {
        api.devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(move |id| RealDevice::new(api, id))
    };
    Ok(api::load(path)?.iter().flat_map(devices_of).collect())
}
