//! Puts our functions into the slots of a vendor's dispatch table.
#![allow(unsafe_code)]

use super::{
    callbacks, clGetDeviceIDs, clUnloadCompiler, launches, objects, platform_ids, programs, transfers, unrecorded,
};
use crate::api::Api;
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::ffi::c_void;
use std::io;
use wavegrind_host_checks::make_writable;

pub fn install(api: &Api) -> io::Result<()> {
    let live = api.live_table();
    let hook = |slot: *mut c_void, function: *const ()| {
        // A constant table lies in a read-only page.
        make_writable(slot.expose_provenance())?;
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
