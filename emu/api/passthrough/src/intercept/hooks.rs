//! Puts our functions into the slots of a vendor's dispatch table.
#![allow(unsafe_code)]

use super::{
    binaries, callbacks, clGetDeviceIDs, clUnloadCompiler, extensions, launches, modules, objects, platform_ids,
    programs, svm, transfers, unrecorded,
};
use crate::api::Api;
use std::io;
use wavegrind_arguments::entry_point;
use wavegrind_host_checks::make_writable;

pub fn install(api: &Api) -> io::Result<()> {
    let live = api.live_table();
    macro_rules! hooks {
        ($($name:ident = $function:path,)*) => {$(
            if api.table.$name.is_some() {
                // SAFETY: the vendor's table has this slot, as our copy of it shows. It is written once that is allowed.
                unsafe {
                    let slot = &raw mut (*live).$name;
                    // A constant table lies in a read-only page.
                    make_writable(slot.expose_provenance())?;
                    slot.write(entry_point($function));
                }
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
            clCreateImage3D, clCreateImageWithProperties, clCreateSampler, clCreateSamplerWithProperties,
        }
        callbacks { clSetEventCallback, clSetMemObjectDestructorCallback }
        extensions { clGetExtensionFunctionAddressForPlatform }
        unrecorded {
            clEnqueueNativeKernel, clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects, clEnqueueAcquireEGLObjectsKHR,
            clEnqueueReleaseEGLObjectsKHR, clEnqueueMarkerWithWaitList, clEnqueueBarrierWithWaitList,
            clEnqueueWaitForEvents, clEnqueueMigrateMemObjects, clEnqueueSVMMigrateMem,
        }
        svm {
            clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap,
            clEnqueueSVMUnmap,
        }
        binaries { clGetProgramInfo, clCreateProgramWithBinary }
        modules { clCreateProgramWithIL, clSetProgramSpecializationConstant }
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
