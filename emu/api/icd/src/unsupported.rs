//! The optional parts of OpenCL that are absent. Each call fails, and says why.

use crate::entry::status;
use opencl_sys::cl_int;
use std::ffi::c_void;
use wavegrind_arguments::{Ignored, Out};
use wavegrind_runtime::error;

/// A call marked `-> object` has `errcode_ret` after the arguments shown.
macro_rules! unsupported {
    ($($what:literal, $code:ident { $($name:ident $arguments:tt $(-> $object:ident)?;)* })*) => {
        $($(unsupported!(@call $what, $code, $name $arguments $($object)?);)*)*
    };
    (@call $what:literal, $code:ident, $name:ident ($($argument:tt),*)) => {
        pub fn $name($($argument: Ignored),*) -> cl_int {
            status(stringify!($name), |_| Err(error!($code, "{} is not supported", $what)))
        }
    };
    (@call $what:literal, $code:ident, $name:ident ($($argument:tt),*) object) => {
        pub fn $name($($argument: Ignored,)* code: Out<cl_int>) -> *mut c_void {
            code.set(status(stringify!($name), |_| Err(error!($code, "{} is not supported", $what))));
            std::ptr::null_mut()
        }
    };
}

unsupported! {
    "a native kernel", CL_INVALID_OPERATION {
        clEnqueueNativeKernel(_, _, _, _, _, _, _, _, _, _);
    }
    "an event from an OpenGL fence", CL_INVALID_OPERATION {
        clCreateEventFromGLsyncKHR(_, _) -> object;
    }
    "sharing with Direct3D", CL_INVALID_OPERATION {
        clGetDeviceIDsFromD3D10KHR(_, _, _, _, _, _, _);
        clCreateFromD3D10BufferKHR(_, _, _) -> object;
        clCreateFromD3D10Texture2DKHR(_, _, _, _) -> object;
        clCreateFromD3D10Texture3DKHR(_, _, _, _) -> object;
        clEnqueueAcquireD3D10ObjectsKHR(_, _, _, _, _, _);
        clEnqueueReleaseD3D10ObjectsKHR(_, _, _, _, _, _);
        clGetDeviceIDsFromD3D11KHR(_, _, _, _, _, _, _);
        clCreateFromD3D11BufferKHR(_, _, _) -> object;
        clCreateFromD3D11Texture2DKHR(_, _, _, _) -> object;
        clCreateFromD3D11Texture3DKHR(_, _, _, _) -> object;
        clCreateFromDX9MediaSurfaceKHR(_, _, _, _, _) -> object;
        clEnqueueAcquireD3D11ObjectsKHR(_, _, _, _, _, _);
        clEnqueueReleaseD3D11ObjectsKHR(_, _, _, _, _, _);
        clGetDeviceIDsFromDX9MediaAdapterKHR(_, _, _, _, _, _, _, _);
        clEnqueueAcquireDX9MediaSurfacesKHR(_, _, _, _, _, _);
        clEnqueueReleaseDX9MediaSurfacesKHR(_, _, _, _, _, _);
    }
    "partitioning a device", CL_INVALID_VALUE {
        clCreateSubDevicesEXT(_, _, _, _, _);
        clCreateSubDevices(_, _, _, _, _);
    }
    "a built-in kernel", CL_INVALID_VALUE {
        clCreateProgramWithBuiltInKernels(_, _, _, _) -> object;
    }
    "sharing with EGL", CL_INVALID_OPERATION {
        clCreateFromEGLImageKHR(_, _, _, _, _) -> object;
        clEnqueueAcquireEGLObjectsKHR(_, _, _, _, _, _);
        clEnqueueReleaseEGLObjectsKHR(_, _, _, _, _, _);
        clCreateEventFromEGLSyncKHR(_, _, _) -> object;
    }
    "a pipe", CL_INVALID_OPERATION {
        clCreatePipe(_, _, _, _, _) -> object;
    }
    "a pipe", CL_INVALID_MEM_OBJECT {
        clGetPipeInfo(_, _, _, _, _);
    }
    "a queue on the device", CL_INVALID_OPERATION {
        clSetDefaultDeviceCommandQueue(_, _, _);
    }
    "a program-scope destructor", CL_INVALID_OPERATION {
        clSetProgramReleaseCallback(_, _, _);
    }
}

/// Stands for every function that is newer than wavegrind. C lets a function ignore the arguments that it is passed.
pub extern "C" fn future_function() -> cl_int {
    status("an unknown function", |_| {
        Err(error!(CL_INVALID_OPERATION, "OpenCL's functions after 3.1 are not supported"))
    })
}
