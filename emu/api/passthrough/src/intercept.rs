//! Lets a program use a vendor's platform, unchanged, while its commands are counted and recorded.
//!
//! The loader is handed the vendor's own platform, so every object is the vendor's and extensions work. The calls that
//! make commands reach us since we put hooks into those slots of the vendor's dispatch table.
#![allow(clippy::too_many_arguments, reason = "OpenCL gives the signatures")]

mod binaries;
mod blocks;
mod callbacks;
mod claim;
mod enqueue;
mod extensions;
mod hooks;
mod launches;
mod modules;
mod objects;
mod programs;
mod read_target;
mod recording;
mod svm;
mod tracker;
mod transfers;
mod unrecorded;
mod usm;

use crate::api::Api;
use crate::{RealDevice, find};
use opencl_sys::*;
use recording::Recording;
use std::ffi::{CString, c_void};
use std::sync::OnceLock;
use tracker::Tracker;
use wavegrind_arguments::{Out, ToC};
use wavegrind_session::current;

struct Layer {
    api: &'static Api,
    /// The addresses of the devices that the TARGET means, the best first.
    shown: Vec<usize>,
    recording: Option<Recording>,
}

static LAYER: OnceLock<Option<Layer>> = OnceLock::new();

/// Whether this process's run asks for a vendor's driver in place of the emulator.
pub fn is_wanted() -> bool {
    current().config().passthrough.is_some()
}

/// What the loader is given for a function's name, for itself or for the program.
pub fn function_address(name: &[u8]) -> *mut c_void {
    let address = |api: &Api| match name {
        b"clGetPlatformInfo" => Some(api.table.clGetPlatformInfo? as *mut c_void),
        // With the functions of version 2 of `cl_khr_icd`, a loader would bypass the table.
        _ if name.starts_with(b"clIcd") => None,
        _ => Some(extensions::follow(name, api.function_address(&CString::new(name).ok()?))),
    };
    start().and_then(|layer| address(layer.api)).unwrap_or(std::ptr::null_mut())
}

/// `clIcdGetPlatformIDsKHR`.
pub fn platform_ids(room: cl_uint, platforms: Out<cl_platform_id>, count: Out<cl_uint>) -> cl_int {
    let found = Vec::from_iter(start().map(|layer| layer.api.platform));
    hand_over(&found, room, platforms, count);
    if found.is_empty() { CL_PLATFORM_NOT_FOUND_KHR } else { CL_SUCCESS }
}

/// Answers a call that lists handles.
fn hand_over(handles: &[*mut c_void], room: cl_uint, list: Out<*mut c_void>, count: Out<cl_uint>) {
    count.set(handles.len() as cl_uint);
    list.set_all(&handles[..handles.len().min(room as usize)]);
}

fn start() -> Option<&'static Layer> {
    let begin = || {
        let target = current().config().passthrough.as_deref()?;
        let RealDevice { api, id, .. } = find(target).inspect_err(|error| current().fail(&error.to_string())).ok()?;
        let all = api.devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let all = Vec::from_iter(all.into_iter().map(|id| RealDevice::new(api, id)));
        let others = all.iter().filter(|device| device.id != id && device.matches(target)).map(|device| device.id);
        let shown = [id].into_iter().chain(others).map(|id| id.addr()).collect();
        let recording = Recording::start(api, all);
        hooks::install(api)
            .inspect_err(|error| current().fail(&format!("cannot follow the driver's calls: {error}")))
            .ok()?;
        Some(Layer { api, shown, recording })
    };
    LAYER.get_or_init(begin).as_ref()
}

fn layer() -> &'static Layer {
    LAYER.wait().as_ref().expect("hooks are installed only by a layer that has started")
}

/// The vendor's own functions.
fn vendor() -> &'static Api {
    layer().api
}

/// `None` if nothing is being recorded, or if this is a call that the driver makes to itself.
fn recording<T>(work: impl FnOnce(&Recording) -> Option<T>) -> Option<T> {
    layer().recording.as_ref()?.enter(work)
}

/// As [`recording`], under the lock. The work must not wait for the driver.
fn record<T>(work: impl FnOnce(&mut Tracker) -> Option<T>) -> Option<T> {
    recording(|recording| work(&mut recording.lock()))
}

/// Only a hint.
fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

fn clGetDeviceIDs(
    platform: cl_platform_id,
    kind: cl_device_type,
    room: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> cl_int {
    let Layer { api, shown, .. } = layer();
    let is_valid = if devices.is_null() { !count.is_null() } else { room > 0 };
    let is_default = kind == CL_DEVICE_TYPE_DEFAULT;
    let found = api.devices(if is_default { CL_DEVICE_TYPE_ALL } else { kind });
    let Some(found) = found.ok().filter(|_| is_valid) else {
        return cl!(api, clGetDeviceIDs(platform, kind, room, devices.to_c(), count.to_c()));
    };
    let found = shown.iter().filter_map(|&address| found.iter().copied().find(|id| id.addr() == address));
    let found = Vec::from_iter(found.take(if is_default { 1 } else { usize::MAX }));
    hand_over(&found, room, devices, count);
    if found.is_empty() { CL_DEVICE_NOT_FOUND } else { CL_SUCCESS }
}
