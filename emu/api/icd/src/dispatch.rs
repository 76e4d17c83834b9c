//! The dispatch table, and the two symbols through which a loader finds it.
#![allow(unsafe_code)]

use crate::raw::{In, Out};
use crate::{bus, context, event, image, kernel, memory, platform, program, svm, transfer, unsupported};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_uint};
use std::ffi::c_char;
use std::sync::OnceLock;
use wavegrind_passthrough::intercept;
use wavegrind_runtime::{Handle, Platform};

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(room: cl_uint, platforms: Out<Handle<Platform>>, count: Out<cl_uint>) -> cl_int {
    if intercept::is_wanted() {
        // SAFETY: the arguments are the loader's, passed on unchanged.
        return unsafe { intercept::platform_ids(room, platforms.as_ptr().cast(), count.as_ptr()) };
    }
    platform::clGetPlatformIDs(room, platforms, count)
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: In<c_char>) -> *const () {
    match name.bytes(None).unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => clIcdGetPlatformIDsKHR as *const (),
        name if intercept::is_wanted() => intercept::function_address(name),
        b"clGetPlatformInfo" => platform::clGetPlatformInfo as *const (),
        b"clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as *const (),
        b"clEnqueueMakeBuffersResidentAMD" => bus::clEnqueueMakeBuffersResidentAMD as *const (),
        b"clEnqueueWaitSignalAMD" => bus::clEnqueueWaitSignalAMD as *const (),
        b"clEnqueueWriteSignalAMD" => bus::clEnqueueWriteSignalAMD as *const (),
        _ => std::ptr::null(),
    }
}

extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: In<c_char>) -> *const () {
    if platform.get().is_ok() { clGetExtensionFunctionAddress(name) } else { std::ptr::null() }
}

/// The table's entries: each function is put into the slot of its name.
macro_rules! table {
    ($($module:ident { $($name:ident $(= $function:ident)?),* $(,)? })*) => {
        cl_icd_dispatch {
            $($($name: slot(table!(@function $module, $($function)? $name)),)*)*
        }
    };
    (@function $module:ident, $function:ident $($name:ident)?) => { $module::$function as *const () };
}

/// Gives an entry point the type that the table has for it.
fn slot<F>(function: *const ()) -> Option<F> {
    const { assert!(size_of::<Option<F>>() == size_of::<*const ()>()) };
    // SAFETY: a slot is a function pointer, and our arguments are transparent wrappers of those that C passes.
    unsafe { std::mem::transmute_copy(&function) }
}

/// A loader calls a slot without asking how long the table is, and each version of OpenCL adds some at its end.
#[repr(C)]
struct Table {
    known: cl_icd_dispatch,
    /// More than OpenCL 1.0 to 3.1 have in all.
    future: [extern "C" fn() -> cl_int; 256],
}

/// The word that every handle points at.
pub fn table_address() -> usize {
    static ADDRESS: OnceLock<usize> = OnceLock::new();
    *ADDRESS.get_or_init(|| {
        let table = Table { known: known_slots(), future: [unsupported::future_function; _] };
        std::ptr::from_ref(Box::leak(Box::new(table))).expose_provenance()
    })
}

fn known_slots() -> cl_icd_dispatch {
    table! {
        platform {
            clGetPlatformIDs, clGetPlatformInfo, clGetDeviceIDs, clGetDeviceInfo, clUnloadCompiler,
            clRetainDeviceEXT = clRetainDevice, clReleaseDeviceEXT = clReleaseDevice, clRetainDevice, clReleaseDevice,
            clUnloadPlatformCompiler, clGetDeviceAndHostTimer, clGetHostTimer,
        }
        context {
            clCreateContext, clCreateContextFromType, clRetainContext, clReleaseContext, clGetContextInfo,
            clCreateCommandQueue, clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo,
            clSetCommandQueueProperty, clFlush, clFinish, clCreateCommandQueueWithProperties,
            clSetContextDestructorCallback,
        }
        memory {
            clCreateBuffer, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo, clEnqueueMapBuffer,
            clEnqueueUnmapMemObject, clCreateSubBuffer, clSetMemObjectDestructorCallback, clEnqueueMigrateMemObjects,
            clCreateBufferWithProperties,
        }
        image {
            clCreateImage2D, clCreateImage3D, clGetSupportedImageFormats, clGetImageInfo, clCreateSampler,
            clRetainSampler, clReleaseSampler, clGetSamplerInfo, clEnqueueReadImage, clEnqueueWriteImage,
            clEnqueueCopyImage, clEnqueueCopyImageToBuffer, clEnqueueCopyBufferToImage, clEnqueueMapImage,
            clCreateImage, clEnqueueFillImage, clCreateSamplerWithProperties, clCreateImageWithProperties,
        }
        program {
            clCreateProgramWithSource, clCreateProgramWithBinary, clRetainProgram, clReleaseProgram, clBuildProgram,
            clGetProgramInfo, clGetProgramBuildInfo, clCompileProgram, clLinkProgram,
        }
        kernel {
            clCreateKernel, clCreateKernelsInProgram, clRetainKernel, clReleaseKernel, clSetKernelArg, clGetKernelInfo,
            clGetKernelWorkGroupInfo, clEnqueueNDRangeKernel, clEnqueueTask, clGetKernelArgInfo,
            clSetKernelArgSVMPointer, clSetKernelExecInfo, clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
            clCloneKernel, clGetKernelSubGroupInfo, clGetKernelSuggestedLocalWorkSize,
        }
        event {
            clWaitForEvents, clGetEventInfo, clRetainEvent, clReleaseEvent, clGetEventProfilingInfo, clEnqueueMarker,
            clEnqueueWaitForEvents, clEnqueueBarrier, clSetEventCallback, clCreateUserEvent, clSetUserEventStatus,
            clEnqueueMarkerWithWaitList, clEnqueueBarrierWithWaitList,
        }
        transfer {
            clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer, clEnqueueReadBufferRect,
            clEnqueueWriteBufferRect, clEnqueueCopyBufferRect, clEnqueueFillBuffer,
        }
        unsupported {
            clEnqueueNativeKernel, clCreateFromGLBuffer, clCreateFromGLTexture2D, clCreateFromGLTexture3D,
            clCreateFromGLRenderbuffer, clGetGLObjectInfo, clGetGLTextureInfo, clEnqueueAcquireGLObjects,
            clEnqueueReleaseGLObjects, clGetGLContextInfoKHR, clGetDeviceIDsFromD3D10KHR, clCreateFromD3D10BufferKHR,
            clCreateFromD3D10Texture2DKHR, clCreateFromD3D10Texture3DKHR, clEnqueueAcquireD3D10ObjectsKHR,
            clEnqueueReleaseD3D10ObjectsKHR, clCreateSubDevicesEXT, clCreateEventFromGLsyncKHR, clCreateSubDevices,
            clCreateProgramWithBuiltInKernels, clCreateFromGLTexture, clGetDeviceIDsFromD3D11KHR,
            clCreateFromD3D11BufferKHR, clCreateFromD3D11Texture2DKHR, clCreateFromD3D11Texture3DKHR,
            clCreateFromDX9MediaSurfaceKHR, clEnqueueAcquireD3D11ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR,
            clGetDeviceIDsFromDX9MediaAdapterKHR, clEnqueueAcquireDX9MediaSurfacesKHR,
            clEnqueueReleaseDX9MediaSurfacesKHR, clCreateFromEGLImageKHR, clEnqueueAcquireEGLObjectsKHR,
            clEnqueueReleaseEGLObjectsKHR, clCreateEventFromEGLSyncKHR, clCreatePipe, clGetPipeInfo,
            clCreateProgramWithIL, clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback,
            clSetProgramSpecializationConstant,
        }
        self {
            clGetExtensionFunctionAddress, clGetExtensionFunctionAddressForPlatform,
        }
        svm {
            clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap,
            clEnqueueSVMUnmap, clEnqueueSVMMigrateMem,
        }
    }
}
