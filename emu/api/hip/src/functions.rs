//! The functions by their names.

use crate::state::HANDLE_HEADER;
use std::ffi::c_void;

macro_rules! functions {
    ($($module:ident { $($name:ident,)* })*) => {
        /// The names of all that there are.
        pub const FUNCTIONS: &[&str] = &[$($(stringify!($name),)*)*];

        /// NULL if there is none. `handle_header` is the word that OpenCL's handles point at.
        pub fn function(name: &[u8], handle_header: usize) -> *mut c_void {
            HANDLE_HEADER.get_or_init(|| handle_header);
            match str::from_utf8(name) {
                $($(Ok(stringify!($name)) => crate::$module::$name as *mut c_void,)*)*
                _ => std::ptr::null_mut(),
            }
        }
    };
}

functions! {
    copies {
        hipMemcpy, hipMemcpyAsync, hipMemcpyWithStream, hipMemcpyPeer, hipMemcpyPeerAsync, hipMemcpy2D,
        hipMemcpy2DAsync, hipMemcpy3D, hipMemcpy3DAsync, hipMemcpyHtoD, hipMemcpyHtoDAsync, hipMemcpyDtoH,
        hipMemcpyDtoHAsync, hipMemcpyDtoD, hipMemcpyDtoDAsync,
    }
    devices {
        hipInit, hipDriverGetVersion, hipRuntimeGetVersion, hipGetDeviceCount, hipGetDevice, hipSetDevice,
        hipDeviceGet, hipGetDeviceProperties, hipDeviceGetAttribute, hipDeviceGetName, hipDeviceGetPCIBusId,
        hipDeviceTotalMem, hipDeviceComputeCapability, hipDeviceGetLimit, hipDeviceSynchronize, hipDeviceReset,
        hipSetDeviceFlags, hipGetDeviceFlags, hipDeviceGetCacheConfig, hipDeviceGetSharedMemConfig,
        hipDeviceCanAccessPeer, hipDeviceEnablePeerAccess, hipDeviceDisablePeerAccess, hipDeviceSetCacheConfig,
        hipDeviceSetSharedMemConfig, hipProfilerStart, hipProfilerStop,
    }
    error {
        hipGetLastError, hipPeekAtLastError, hipGetErrorName, hipGetErrorString, wavegrindUnsupported,
    }
    events {
        hipEventCreate, hipEventCreateWithFlags, hipEventDestroy, hipEventRecord, hipEventSynchronize, hipEventQuery,
        hipEventElapsedTime, hipStreamWaitEvent,
    }
    fills {
        hipMemset2D, hipMemset2DAsync, hipMemset3D, hipMemset3DAsync, hipMemset, hipMemsetAsync, hipMemsetD8,
        hipMemsetD8Async, hipMemsetD16, hipMemsetD16Async, hipMemsetD32, hipMemsetD32Async,
    }
    launches {
        __hipPushCallConfiguration, __hipPopCallConfiguration, hipLaunchKernel, hipLaunchCooperativeKernel,
        hipExtLaunchKernel,
    }
    memory {
        hipMalloc, hipExtMallocWithFlags, hipMallocAsync, hipMallocManaged, hipHostMalloc, hipHostAlloc,
        hipMallocHost, hipMemAllocHost, hipMallocPitch, hipMemAllocPitch, hipMalloc3D, hipFree, hipHostFree,
        hipFreeHost, hipFreeAsync, hipHostRegister, hipHostUnregister, hipHostGetDevicePointer, hipHostGetFlags,
        hipPointerGetAttributes, hipMemGetAddressRange, hipMemPtrGetInfo, hipMemGetInfo, hipMemPrefetchAsync,
        hipMemAdvise, hipStreamAttachMemAsync,
    }
    occupancy {
        hipOccupancyMaxActiveBlocksPerMultiprocessor, hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        hipOccupancyMaxPotentialBlockSize, hipFuncGetAttributes, hipFuncSetAttribute, hipFuncSetCacheConfig,
        hipFuncSetSharedMemConfig,
    }
    programs {
        __hipRegisterFatBinary, __hipUnregisterFatBinary, __hipRegisterFunction, __hipRegisterVar,
        __hipRegisterManagedVar,
    }
    streams {
        hipStreamCreate, hipStreamCreateWithFlags, hipStreamCreateWithPriority, hipDeviceGetStreamPriorityRange,
        hipStreamDestroy, hipStreamSynchronize, hipStreamQuery, hipStreamGetFlags, hipStreamGetPriority,
        hipStreamIsCapturing, hipStreamAddCallback, hipLaunchHostFunc,
    }
    symbols {
        hipMemcpyToSymbol, hipMemcpyToSymbolAsync, hipMemcpyFromSymbol, hipMemcpyFromSymbolAsync, hipGetSymbolAddress,
        hipGetSymbolSize,
    }
}
