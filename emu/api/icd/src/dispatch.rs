//! The dispatch table, and the two symbols through which a loader finds it.
#![allow(unsafe_code)]

use crate::{bus, context, event, image, kernel, memory, opengl, platform, program, svm, transfer, unsupported, usm};
use opencl_sys::cl_function_types::{clGetKernelSubGroupInfo_t, clGetPlatformInfo_t};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use wavegrind_arguments::{FromC, In, Out, address, entry_point};
use wavegrind_passthrough::intercept;
use wavegrind_runtime::{Handle, Platform, settle};

#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the loader vouches for its arguments.
    unsafe {
        match intercept::is_wanted() {
            true => intercept::platform_ids(room, Out::from_c(platforms), Out::from_c(count)),
            false => platform::clGetPlatformIDs(room, Out::from_c(platforms), Out::from_c(count)),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the loader passes a C string.
    function_address(unsafe { In::from_c(name) })
}

fn function_address(name: In<c_char>) -> *mut c_void {
    match name.bytes(None).unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => clIcdGetPlatformIDsKHR as *mut c_void,
        name if intercept::is_wanted() => intercept::function_address(name),
        b"wavegrindSettle" => address!(settle as Option<unsafe extern "C" fn()>),
        b"wavegrindFunction" => {
            address!(slot_named as Option<unsafe extern "C" fn(*const c_char) -> *mut c_void>)
        }
        b"wavegrindHipFunction" => {
            address!(hip_function as Option<unsafe extern "C" fn(*const c_char) -> *mut c_void>)
        }
        b"clGetPlatformInfo" => address!(platform::clGetPlatformInfo as clGetPlatformInfo_t),
        b"clGetKernelSubGroupInfoKHR" => address!(kernel::clGetKernelSubGroupInfo as clGetKernelSubGroupInfo_t),
        b"clEnqueueMakeBuffersResidentAMD" => {
            address!(bus::clEnqueueMakeBuffersResidentAMD as bus::MakeBuffersResident)
        }
        b"clEnqueueWaitSignalAMD" => address!(bus::clEnqueueWaitSignalAMD as bus::WaitSignal),
        b"clEnqueueWriteSignalAMD" => address!(bus::clEnqueueWriteSignalAMD as bus::WriteSignal),
        b"clCreateProgramWithILKHR" => address!(program::clCreateProgramWithIL as clCreateProgramWithILKHR_t),
        b"clHostMemAllocINTEL" => address!(usm::clHostMemAllocINTEL as clHostMemAllocINTEL_t),
        b"clDeviceMemAllocINTEL" => address!(usm::clDeviceMemAllocINTEL as clDeviceMemAllocINTEL_t),
        b"clSharedMemAllocINTEL" => address!(usm::clSharedMemAllocINTEL as clSharedMemAllocINTEL_t),
        b"clMemFreeINTEL" => address!(usm::clMemFreeINTEL as clMemFreeINTEL_t),
        b"clMemBlockingFreeINTEL" => address!(usm::clMemBlockingFreeINTEL as clMemBlockingFreeINTEL_t),
        b"clGetMemAllocInfoINTEL" => address!(usm::clGetMemAllocInfoINTEL as clGetMemAllocInfoINTEL_t),
        b"clSetKernelArgMemPointerINTEL" => {
            address!(usm::clSetKernelArgMemPointerINTEL as clSetKernelArgMemPointerINTEL_t)
        }
        b"clEnqueueMemcpyINTEL" => address!(usm::clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL_t),
        b"clEnqueueMemFillINTEL" => address!(usm::clEnqueueMemFillINTEL as clEnqueueMemFillINTEL_t),
        b"clEnqueueMemsetINTEL" => address!(usm::clEnqueueMemsetINTEL as clEnqueueMemsetINTEL_t),
        b"clEnqueueMigrateMemINTEL" => address!(usm::clEnqueueMigrateMemINTEL as clEnqueueMigrateMemINTEL_t),
        b"clEnqueueMemAdviseINTEL" => address!(usm::clEnqueueMemAdviseINTEL as clEnqueueMemAdviseINTEL_t),
        text if opengl::FUNCTIONS.contains(&text) => slot_named(name),
        _ => null_mut(),
    }
}

/// For the code that `wavegrind hipcc` links into a program.
fn hip_function(name: In<c_char>) -> *mut c_void {
    wavegrind_hip::function(name.bytes(None).unwrap_or_default(), table_address())
}

fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: In<c_char>) -> *mut c_void {
    if platform.get().is_ok() { function_address(name) } else { null_mut() }
}

/// Defines the table's entries: each function is put into the slot of its name, whose C type it must fit.
macro_rules! table {
    ($($module:ident { $($name:ident $(= $function:ident)?),* $(,)? })*) => {
        fn known_slots() -> cl_icd_dispatch {
            cl_icd_dispatch {
                $($($name: entry_point(table!(@function $module, $($function)? $name)),)*)*
            }
        }

        /// For our own stand-in for the system's loader.
        fn slot_named(name: In<c_char>) -> *mut c_void {
            let slots = known_slots();
            let named = [$($((stringify!($name), slots.$name.map(|function| function as *mut c_void)),)*)*];
            let found = named.into_iter().find(|(own, _)| Some(own.as_bytes()) == name.bytes(None));
            found.and_then(|(_, address)| address).unwrap_or(null_mut())
        }
    };
    (@function $module:ident, $function:ident $($name:ident)?) => { $module::$function };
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
        clGetProgramInfo, clGetProgramBuildInfo, clCompileProgram, clLinkProgram, clCreateProgramWithIL,
        clSetProgramSpecializationConstant,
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
    opengl {
        clGetGLContextInfoKHR, clCreateFromGLBuffer, clCreateFromGLTexture, clCreateFromGLTexture2D,
        clCreateFromGLTexture3D, clCreateFromGLRenderbuffer, clGetGLObjectInfo, clGetGLTextureInfo,
        clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects,
    }
    unsupported {
        clEnqueueNativeKernel, clGetDeviceIDsFromD3D10KHR, clCreateFromD3D10BufferKHR,
        clCreateFromD3D10Texture2DKHR, clCreateFromD3D10Texture3DKHR, clEnqueueAcquireD3D10ObjectsKHR,
        clEnqueueReleaseD3D10ObjectsKHR, clCreateSubDevicesEXT, clCreateEventFromGLsyncKHR, clCreateSubDevices,
        clCreateProgramWithBuiltInKernels, clGetDeviceIDsFromD3D11KHR,
        clCreateFromD3D11BufferKHR, clCreateFromD3D11Texture2DKHR, clCreateFromD3D11Texture3DKHR,
        clCreateFromDX9MediaSurfaceKHR, clEnqueueAcquireD3D11ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR,
        clGetDeviceIDsFromDX9MediaAdapterKHR, clEnqueueAcquireDX9MediaSurfacesKHR,
        clEnqueueReleaseDX9MediaSurfacesKHR, clCreateFromEGLImageKHR, clEnqueueAcquireEGLObjectsKHR,
        clEnqueueReleaseEGLObjectsKHR, clCreateEventFromEGLSyncKHR, clCreatePipe, clGetPipeInfo,
        clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback,
    }
    self {
        clGetExtensionFunctionAddress = function_address, clGetExtensionFunctionAddressForPlatform,
    }
    svm {
        clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap,
        clEnqueueSVMUnmap, clEnqueueSVMMigrateMem,
    }
}
