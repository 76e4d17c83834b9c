//! Puts our functions into the slots of a vendor's dispatch table.
#![allow(unsafe_code)]

use super::{
    callbacks, clGetDeviceIDs, clUnloadCompiler, launches, objects, platform_ids, programs, transfers, unrecorded,
};
use crate::api::Api;
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::ffi::c_void;
use std::{fs, io};

pub fn install(api: &Api) -> io::Result<()> {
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
        callbacks { clSetEventCallback }
        unrecorded { clGetExtensionFunctionAddressForPlatform, clEnqueueNativeKernel, clEnqueueSVMMemcpy, clEnqueueSVMMemFill }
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
