//! HIP's error codes, the wrapper around each call, and each thread's last error.

use std::cell::Cell;
use std::ffi::c_char;
use wavegrind_arguments::In;
use wavegrind_runtime::{Call, Error, Result, codes as cl};
use wavegrind_session::Api;

/// A `hipError_t`.
pub type Status = i32;

/// An [`Error`] with one of HIP's codes and a formatted message.
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        wavegrind_runtime::Error::new($crate::error::$code, stringify!($code), format!($($message)+))
    };
}

/// Returns an [`Error`] unless a rule holds.
macro_rules! ensure {
    ($rule:expr, $($error:tt)+) => {
        if !$rule {
            return Err(error!($($error)+));
        }
    };
}

macro_rules! codes {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        $(
            #[allow(non_upper_case_globals)]
            pub const $name: Status = $code;
        )*

        /// Each name and description ends in a zero.
        const CODES: &[(Status, &str, &str)] = &[$(($name, concat!(stringify!($name), "\0"), concat!($text, "\0"))),*];
    };
}

codes! {
    hipSuccess = 0, "no error";
    hipErrorInvalidValue = 1, "invalid argument";
    hipErrorOutOfMemory = 2, "out of memory";
    hipErrorNotInitialized = 3, "initialization error";
    hipErrorInvalidConfiguration = 9, "invalid configuration argument";
    hipErrorInvalidPitchValue = 12, "invalid pitch argument";
    hipErrorInvalidSymbol = 13, "invalid device symbol";
    hipErrorInvalidDevicePointer = 17, "invalid device pointer";
    hipErrorInvalidMemcpyDirection = 21, "invalid copy direction for memcpy";
    hipErrorMissingConfiguration = 52, "__global__ function call is not configured";
    hipErrorInvalidDeviceFunction = 98, "invalid device function";
    hipErrorNoDevice = 100, "no ROCm-capable device is detected";
    hipErrorInvalidDevice = 101, "invalid device ordinal";
    hipErrorInvalidImage = 200, "device kernel image is invalid";
    hipErrorNoBinaryForGpu = 209, "no kernel image is available for execution on the device";
    hipErrorUnsupportedLimit = 215, "limit is not supported on this architecture";
    hipErrorInvalidHandle = 400, "invalid resource handle";
    hipErrorNotFound = 500, "named symbol not found";
    hipErrorNotReady = 600, "device not ready";
    hipErrorIllegalAddress = 700, "an illegal memory access was encountered";
    hipErrorLaunchOutOfResources = 701, "too many resources requested for launch";
    hipErrorPeerAccessAlreadyEnabled = 704, "peer access is already enabled";
    hipErrorPeerAccessNotEnabled = 705, "peer access has not been enabled";
    hipErrorHostMemoryAlreadyRegistered = 712, "part or all of the requested memory range is already mapped";
    hipErrorHostMemoryNotRegistered = 713, "pointer does not correspond to a registered memory region";
    hipErrorLaunchFailure = 719, "unspecified launch failure";
    hipErrorCooperativeLaunchTooLarge = 720, "too many blocks in cooperative launch";
    hipErrorNotSupported = 801, "operation not supported";
    hipErrorUnknown = 999, "unknown error";
}

const HIP: Api = Api {
    block: "allocation",
    a_block: "an allocation",
    does_not_block: "the call returns at once, and the command may use the memory until it completes",
    wait_first: "first call hipStreamSynchronize, hipEventSynchronize or hipDeviceSynchronize",
    unordered: "commands in different streams may run in any order, and the null stream does not order those that are \
        hipStreamNonBlocking",
    order_them: "put them in one stream, call hipStreamSynchronize between them, or use hipEventRecord and \
        hipStreamWaitEvent",
    queue: "stream",
    reach_device_memory: "copy the bytes with hipMemcpy, or allocate them with hipMallocManaged",
    free_does_not_wait: "the call waits only for its own stream",
    wait_before_free: "first make that stream wait for the command with hipStreamWaitEvent, or call hipFree",
    finish: "hipDeviceSynchronize",
};

thread_local! {
    static LAST_ERROR: Cell<Status> = const { Cell::new(hipSuccess) };
}

/// Runs a call's body. An error becomes a finding, the call's status and the thread's last error.
pub fn status(name: &'static str, body: impl FnOnce(&Call) -> Result<()>) -> Status {
    match Call::run_in(&HIP, name, |call| body(call).map_err(with_own_code)) {
        Ok(()) => hipSuccess,
        // It is an answer, and no error.
        Err(code) if code == hipErrorNotReady => code,
        Err(code) => {
            let code = if code < 0 { hipErrorUnknown } else { code };
            LAST_ERROR.set(code);
            code
        }
    }
}

/// The errors of the shared runtime have OpenCL's codes, which are negative.
fn with_own_code(error: Error) -> Error {
    let code = match error.code() {
        0.. => return error,
        cl::CL_INVALID_VALUE => hipErrorInvalidValue,
        cl::CL_OUT_OF_HOST_MEMORY | cl::CL_MEM_OBJECT_ALLOCATION_FAILURE => hipErrorOutOfMemory,
        _ => hipErrorLaunchOutOfResources,
    };
    error.recoded(code, texts(code).0.trim_end_matches('\0'))
}

fn texts(code: Status) -> (&'static str, &'static str) {
    let known = CODES.iter().find(|known| known.0 == code);
    known.map_or_else(|| texts(hipErrorUnknown), |&(_, name, description)| (name, description))
}

pub extern "C" fn hipGetLastError() -> Status {
    LAST_ERROR.replace(hipSuccess)
}

pub extern "C" fn hipPeekAtLastError() -> Status {
    LAST_ERROR.get()
}

pub extern "C" fn hipGetErrorName(code: Status) -> *const u8 {
    texts(code).0.as_ptr()
}

pub extern "C" fn hipGetErrorString(code: Status) -> *const u8 {
    texts(code).1.as_ptr()
}

/// What the program calls in place of each function that we lack.
pub extern "C" fn wavegrindUnsupported(name: In<c_char>) -> Status {
    static NAMES: parking_lot::Mutex<Vec<&'static str>> = parking_lot::Mutex::new(Vec::new());
    let name = name.text().unwrap_or_default();
    let mut names = NAMES.lock();
    let known = names.iter().copied().find(|known| *known == name);
    let name = known.unwrap_or_else(|| names.push_mut(name.leak()));
    drop(names);
    status(name, |_| {
        let error = error!(hipErrorNotSupported, "{name} is not supported, so what depends on it is not checked");
        Err(error.unsupported().note("this is wavegrind's gap, and no fault of the program's"))
    })
}
