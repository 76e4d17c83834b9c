//! The platform and its devices.

use crate::dispatch;
use crate::entry::{list, query, release, retain, status};
use opencl_sys::*;
use wavegrind_arguments::Out;
use wavegrind_runtime::{Call, Device, Handle, Object, Platform, Result, ensure};

/// NULL means ours, since the loader has already chosen.
pub fn platform(call: &Call, handle: Handle<Platform>) -> Result<&'static Platform> {
    let platform = Platform::start(call, dispatch::table_address());
    handle.optional().map(|_| platform)
}

fn check_wanted<T: Copy>(values: Out<T>, count: Out<cl_uint>) -> Result<()> {
    ensure!(!values.is_null() || !count.is_null(), CL_INVALID_VALUE, "both the list and its count are NULL");
    Ok(())
}

pub fn clGetPlatformIDs(room: cl_uint, platforms: Out<Handle<Platform>>, count: Out<cl_uint>) -> cl_int {
    status("clGetPlatformIDs", |call| {
        check_wanted(platforms, count)?;
        list(&[platform(call, Handle::NULL)?.handle()], room, platforms, count)
    })
}

pub fn clGetPlatformInfo(
    handle: Handle<Platform>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetPlatformInfo", (room, value, size), || handle.optional().and_then(|_| Platform::info(name)))
}

pub fn clGetDeviceIDs(
    handle: Handle<Platform>,
    device_type: cl_device_type,
    room: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status("clGetDeviceIDs", |call| {
        let platform = platform(call, handle)?;
        check_wanted(devices, count)?;
        count.set(0);
        let found = Vec::from_iter(platform.devices(device_type)?.iter().map(|device| device.handle()));
        list(&found, room, devices, count)
    })
}

pub fn clGetDeviceInfo(device: Handle<Device>, name: cl_uint, room: usize, value: Out<u8>, size: Out<usize>) -> cl_int {
    query("clGetDeviceInfo", (room, value, size), || device.get()?.info(name, room))
}

pub fn clRetainDevice(device: Handle<Device>) -> cl_int {
    retain("clRetainDevice", device)
}

pub fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    release("clReleaseDevice", device)
}

pub fn clGetHostTimer(device: Handle<Device>, time: Out<u64>) -> cl_int {
    status("clGetHostTimer", |_| read_timer(device, &[time]))
}

pub fn clGetDeviceAndHostTimer(device: Handle<Device>, device_time: Out<u64>, host_time: Out<u64>) -> cl_int {
    status("clGetDeviceAndHostTimer", |_| read_timer(device, &[device_time, host_time]))
}

fn read_timer(device: Handle<Device>, times: &[Out<u64>]) -> Result<()> {
    let now = device.get()?.timer();
    ensure!(times.iter().all(|time| !time.is_null()), CL_INVALID_VALUE, "a timestamp's pointer is NULL");
    times.iter().for_each(|time| time.set(now));
    Ok(())
}

/// Only a hint, and the compiler holds nothing between builds.
pub fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

pub fn clUnloadPlatformCompiler(handle: Handle<Platform>) -> cl_int {
    status("clUnloadPlatformCompiler", |_| handle.get().map(drop))
}
