//! The real OpenCL devices, as the system's ICD loader finds them.
#![allow(unsafe_code)]

use libloading::Library;
use opencl_sys::{CL_DEVICE_NAME, CL_DEVICE_TYPE_ALL, CL_DRIVER_VERSION, CL_PLATFORM_NAME, cl_device_type};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

type Handle = *mut c_void;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDevices = unsafe extern "C" fn(Handle, cl_device_type, u32, *mut Handle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;

pub struct RealDevice {
    pub platform: String,
    pub name: String,
    pub driver: String,
}

/// Empty if there is no loader.
pub fn devices() -> Vec<RealDevice> {
    ask_loader().unwrap_or_default()
}

fn ask_loader() -> Result<Vec<RealDevice>, libloading::Error> {
    // SAFETY: these are the functions' types in the OpenCL headers. Drivers start threads, so they are never unloaded.
    let (get_platforms, get_devices, platform_info, device_info): (GetPlatforms, GetDevices, GetInfo, GetInfo) = unsafe {
        let loader = Box::leak(Box::new(Library::new("libOpenCL.so.1")?));
        let (platforms, devices) = (*loader.get("clGetPlatformIDs")?, *loader.get("clGetDeviceIDs")?);
        (platforms, devices, *loader.get("clGetPlatformInfo")?, *loader.get("clGetDeviceInfo")?)
    };
    let mut found = Vec::new();
    // SAFETY: `handles` passes a buffer with its length.
    for platform in handles(|length, buffer, count| unsafe { get_platforms(length, buffer, count) }) {
        // SAFETY: as above, and the platform is the loader's.
        let list = |length, buffer, count| unsafe { get_devices(platform, CL_DEVICE_TYPE_ALL, length, buffer, count) };
        found.extend(handles(list).into_iter().map(|device| RealDevice {
            platform: text(platform_info, platform, CL_PLATFORM_NAME),
            name: text(device_info, device, CL_DEVICE_NAME),
            driver: text(device_info, device, CL_DRIVER_VERSION),
        }));
    }
    found.retain(|device| device.platform != "wavegrind");
    Ok(found)
}

fn handles(list: impl FnOnce(u32, *mut Handle, *mut u32) -> i32) -> Vec<Handle> {
    let (mut handles, mut count) = (vec![null_mut(); 256], 0);
    let status = list(handles.len() as u32, handles.as_mut_ptr(), &raw mut count);
    handles.truncate(if status == 0 { count as usize } else { 0 });
    handles
}

fn text(get_info: GetInfo, handle: Handle, key: u32) -> String {
    let mut bytes = [0u8; 1024];
    // SAFETY: the handle is the loader's and of the function's kind, and the buffer has the size given.
    unsafe { get_info(handle, key, bytes.len(), bytes.as_mut_ptr().cast(), null_mut()) };
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned()
}
