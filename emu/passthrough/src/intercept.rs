//! Lets a program use a vendor's platform, unchanged, while its commands are counted and recorded.
//!
//! The loader is handed the vendor's own platform, so every object is the vendor's and extensions work. The calls that
//! make commands reach us since we put hooks into those slots of the vendor's dispatch table.

mod enqueue;
mod launches;
mod objects;
mod programs;
mod recorder;
mod transfers;

use crate::api::Api;
use crate::{RealDevice, find};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use parking_lot::ReentrantMutex;
use recorder::Recorder;
use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::{fs, io};
use wavegrind_session::current;

struct Layer {
    api: &'static Api,
    /// The addresses of the devices that the TARGET means, the best first.
    shown: Vec<usize>,
    recorder: Option<ReentrantMutex<RefCell<Recorder>>>,
}

static LAYER: OnceLock<Option<Layer>> = OnceLock::new();

/// Whether this process's run asks for a vendor's driver in place of the emulator.
pub fn is_wanted() -> bool {
    current().config().passthrough.is_some()
}

/// What the loader is given for a function's name. It asks the platform itself for extensions.
pub fn function_address(name: &[u8]) -> *const () {
    let platform_info = start().and_then(|layer| layer.api.table.clGetPlatformInfo);
    platform_info.filter(|_| name == b"clGetPlatformInfo").map_or(std::ptr::null(), |function| function as _)
}

/// `clIcdGetPlatformIDsKHR`.
///
/// # Safety
/// The pointers must be as that function demands.
pub unsafe extern "C" fn platform_ids(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint) -> cl_int {
    let found = Vec::from_iter(start().map(|layer| layer.api.platform));
    hand_over(&found, room, platforms, count);
    if found.is_empty() { CL_PLATFORM_NOT_FOUND_KHR } else { CL_SUCCESS }
}

fn start() -> Option<&'static Layer> {
    let begin = || {
        let target = current().config().passthrough.as_deref()?;
        let RealDevice { api, id, .. } = find(target).inspect_err(|error| current().fail(&error.to_string())).ok()?;
        let all = api.devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let all = Vec::from_iter(all.into_iter().map(|id| RealDevice::new(api, id)));
        let others = all.iter().filter(|device| device.id != id && device.matches(target)).map(|device| device.id);
        let shown = [id].into_iter().chain(others).map(|id| id.addr()).collect();
        let recorder = Recorder::start(api, all).map(|recorder| ReentrantMutex::new(RefCell::new(recorder)));
        install(api).inspect_err(|error| current().fail(&format!("cannot follow the driver's calls: {error}"))).ok()?;
        Some(Layer { api, shown, recorder })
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
fn record<T>(work: impl FnOnce(&mut Recorder) -> Option<T>) -> Option<T> {
    let lock = layer().recorder.as_ref()?.lock();
    let mut recorder = lock.try_borrow_mut().ok()?;
    recorder.forget_destroyed();
    work(&mut recorder)
}

fn install(api: &Api) -> io::Result<()> {
    let live = api.live_table();
    let hook = |slot: *mut c_void, function: *const ()| {
        make_writable(slot)?;
        // SAFETY: it is a slot of the vendor's table, which is now writable, and the function has the slot's type.
        unsafe { slot.cast::<*const ()>().write(function) };
        io::Result::Ok(())
    };
    macro_rules! hooks {
        ($($name:ident = $function:path,)*) => {$(
            // Sharing an array with the slot checks the hook's type.
            if [api.table.$name, Some($function)][0].is_some() {
                hook(live.wrapping_byte_add(std::mem::offset_of!(cl_icd_dispatch, $name)).cast(), $function as *const ())?;
            }
        )*};
    }
    macro_rules! modules {
        ($($module:ident { $($name:ident),* $(,)? })*) => { hooks! { $($($name = $module::$name,)*)* } };
    }
    // Version 2 of `cl_khr_icd` keeps tags in the first two, which would make a loader bypass the table.
    hooks! {
        clGetPlatformIDs = platform_ids,
        clUnloadCompiler = clUnloadCompiler,
        clGetDeviceIDs = clGetDeviceIDs,
    }
    modules! {
        objects {
            clCreateCommandQueue, clCreateCommandQueueWithProperties, clCreateUserEvent, clSetUserEventStatus,
            clCreateBuffer, clCreateBufferWithProperties, clCreateSubBuffer, clCreateImage, clCreateImage2D,
            clCreateImage3D, clCreateImageWithProperties,
        }
        programs { clBuildProgram, clCompileProgram, clLinkProgram }
        launches { clSetKernelArg, clSetKernelArgSVMPointer, clCloneKernel, clEnqueueNDRangeKernel, clEnqueueTask }
        transfers {
            clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer, clEnqueueFillBuffer,
            clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect, clEnqueueReadImage,
            clEnqueueWriteImage, clEnqueueCopyImage, clEnqueueFillImage, clEnqueueCopyImageToBuffer,
            clEnqueueCopyBufferToImage, clEnqueueMapBuffer, clEnqueueMapImage, clEnqueueUnmapMemObject,
        }
    }
    Ok(())
}

/// A constant table lies in a read-only page, which keeps its other permissions.
fn make_writable(slot: *mut c_void) -> io::Result<()> {
    let holds_slot = |line: &&str| {
        let mut bounds = line.split([' ', '-']).map(|number| usize::from_str_radix(number, 16).unwrap_or(0));
        (bounds.next().unwrap_or(0)..bounds.next().unwrap_or(0)).contains(&slot.addr())
    };
    let maps = String::from_utf8_lossy(&fs::read("/proc/self/maps").unwrap_or_default()).into_owned();
    let permissions = maps.lines().find(holds_slot).and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let protection = libc::PROT_READ | libc::PROT_WRITE | if permissions.contains('x') { libc::PROT_EXEC } else { 0 };
    // SAFETY: the page holds the slot, and loses no permission.
    let status = unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::mprotect(slot.map_addr(|address| address - address % page), page, protection)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Only a hint.
extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

extern "C" fn clGetDeviceIDs(
    platform: cl_platform_id,
    kind: cl_device_type,
    room: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    let Layer { api, shown, .. } = layer();
    let is_valid = if devices.is_null() { !count.is_null() } else { room > 0 };
    let is_default = kind == CL_DEVICE_TYPE_DEFAULT;
    let found = api.devices(if is_default { CL_DEVICE_TYPE_ALL } else { kind });
    let Some(found) = found.ok().filter(|_| is_valid) else {
        return cl!(api, clGetDeviceIDs(platform, kind, room, devices, count));
    };
    let found = shown.iter().filter_map(|&address| found.iter().copied().find(|id| id.addr() == address));
    let found = Vec::from_iter(found.take(if is_default { 1 } else { usize::MAX }));
    hand_over(&found, room, devices, count);
    if found.is_empty() { CL_DEVICE_NOT_FOUND } else { CL_SUCCESS }
}

fn hand_over(handles: &[*mut c_void], room: cl_uint, list: *mut *mut c_void, count: *mut cl_uint) {
    put(count, handles.len() as cl_uint);
    for (index, &handle) in handles.iter().enumerate().take(if list.is_null() { 0 } else { room as usize }) {
        put(list.wrapping_add(index), handle);
    }
}

/// Writes to room that the program has given, unless it is NULL.
fn put<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the call's contract promises the room.
        unsafe { place.write_unaligned(value) }
    }
}

/// Reads a value that the program has passed, unless it is NULL.
fn get<T: Copy>(place: *const T) -> Option<T> {
    // SAFETY: the call's contract promises the value.
    (!place.is_null()).then(|| unsafe { place.read_unaligned() })
}

/// Values that the program has passed, for use during its call. NULL gives none.
fn list<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the call's contract promises this many.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// A string that the program has passed. NULL gives an empty one.
fn string(start: *const std::ffi::c_char) -> String {
    // SAFETY: the call's contract promises that it is terminated.
    if start.is_null() { String::new() } else { unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned() }
}
