//! Calling a driver through its dispatch table.
#![allow(unsafe_code)]

use crate::table;
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;

/// An OpenCL error code, or else a value.
pub type Coded<T> = Result<T, cl_int>;

/// Calls an entry point. The arguments must be what the specification demands of them.
macro_rules! cl {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        match $api.table.$name {
            #[allow(unsafe_code)]
            // SAFETY: the slot has this function's type. Handles are the driver's own, and each pointer is either
            // the program's, passed on unchanged, or ours with its size beside it.
            Some(function) => unsafe { function($($argument),*) },
            None => $crate::api::Absent::ABSENT,
        }
    };
}

/// Calls an extension's function, with its type and with arguments as for [`cl`].
macro_rules! extension {
    ($api:expr, $name:ident as $type:ty, ($($argument:expr),* $(,)?)) => {{
        let name = concat!(stringify!($name), "\0").as_ptr().cast();
        let address = cl!($api, clGetExtensionFunctionAddressForPlatform($api.platform, name));
        #[allow(unsafe_code)]
        // SAFETY: this is the function's type in its extension, and the arguments are as in `cl`.
        unsafe {
            match std::mem::transmute::<*mut std::ffi::c_void, $type>(address) {
                Some(function) => function($($argument),*),
                None => $crate::api::Absent::ABSENT,
            }
        }
    }};
}

/// Calls an entry point that makes an object, without its last argument: the place for the error code.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = opencl_sys::CL_INVALID_OPERATION;
        let object = cl!($api, $name($($argument,)* &raw mut status));
        $crate::api::check(status).map(|()| object)
    }};
}

/// The bytes of a `clGet*Info` function's answer.
macro_rules! info {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        $crate::api::ask(|room, value, size| cl!($api, $name($($argument,)* room, value, size)))
    };
}

/// What a call returns if the driver lacks the function.
pub trait Absent {
    const ABSENT: Self;
}

impl Absent for cl_int {
    const ABSENT: Self = CL_INVALID_OPERATION;
}

impl Absent for *mut c_void {
    const ABSENT: Self = null_mut();
}

impl Absent for () {
    const ABSENT: Self = ();
}

pub fn check(status: cl_int) -> Coded<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

pub fn ask(query: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Coded<Vec<u8>> {
    let mut size = 0;
    check(query(0, null_mut(), &raw mut size))?;
    let mut bytes = vec![0u8; size];
    check(query(size, bytes.as_mut_ptr().cast(), null_mut())).map(|()| bytes)
}

pub fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

/// An answer as sizes or handles.
pub fn words(answer: Coded<Vec<u8>>) -> Vec<usize> {
    answer.unwrap_or_default().as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)).collect()
}

pub fn handles(answer: Coded<Vec<u8>>) -> Vec<*mut c_void> {
    words(answer).into_iter().map(std::ptr::with_exposed_provenance_mut).collect()
}

pub fn handle(answer: Coded<Vec<u8>>) -> Option<*mut c_void> {
    handles(answer).pop()
}

/// An answer of four bytes or of eight.
pub fn number(bytes: &[u8]) -> Option<u64> {
    bytes.try_into().map(u64::from_ne_bytes).or(bytes.try_into().map(u32::from_ne_bytes).map(u64::from)).ok()
}

/// Writes out what C's streams hold, as a driver may print a kernel's text through them.
pub fn flush_c_streams() {
    // SAFETY: NULL stands for every open stream.
    unsafe { libc::fflush(null_mut()) };
}

type GetAddress = unsafe extern "C" fn(*const c_char) -> *mut c_void;

/// One of a driver's platforms.
pub struct Api {
    pub platform: cl_platform_id,
    /// A copy of the driver's, with the slots that it lacks left empty.
    pub table: cl_icd_dispatch,
    /// The library's `clGetExtensionFunctionAddress`.
    function_address: GetAddress,
}

// SAFETY: OpenCL lets any thread use a platform, and drivers are never unloaded.
unsafe impl Send for Api {}
// SAFETY: as above.
unsafe impl Sync for Api {}

/// Loads a driver, and gives its platforms.
pub fn load(path: &Path) -> Result<&'static [Api], String> {
    type GetPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    let cause = |error: libloading::Error| std::error::Error::source(&error).unwrap_or(&error).to_string();
    // SAFETY: these are the functions' types in `cl_khr_icd`. Drivers start threads, so they are never unloaded.
    let platforms = unsafe {
        let library = Box::leak(Box::new(Library::new(path).map_err(cause)?));
        let address = library.get::<GetAddress>("clGetExtensionFunctionAddress").map_err(cause)?;
        let list =
            std::mem::transmute::<*mut c_void, Option<GetPlatforms>>(address(c"clIcdGetPlatformIDsKHR".as_ptr()));
        let list = list.ok_or("it is not an installable driver")?;
        let mut count = 0;
        list(0, null_mut(), &raw mut count);
        let mut platforms = vec![null_mut(); count as usize];
        list(count, platforms.as_mut_ptr(), null_mut());
        platforms.retain(|platform| !platform.is_null());
        Vec::from_iter(platforms.into_iter().map(|platform| Api::new(platform, *address)))
    };
    Ok(platforms.leak())
}

impl Api {
    /// # Safety
    /// The platform must come from a driver's `clIcdGetPlatformIDsKHR`.
    unsafe fn new(platform: cl_platform_id, function_address: GetAddress) -> Self {
        let with_slots = |bytes: usize| {
            // SAFETY: a table of zeros has no functions.
            let mut api = Self { platform, table: unsafe { std::mem::zeroed() }, function_address };
            // SAFETY: the driver's table has these bytes, as `table` has found.
            unsafe { api.live_table().cast::<u8>().copy_to((&raw mut api.table).cast(), bytes) };
            api
        };
        let oldest = with_slots(table::OLDEST);
        let version = text(&info!(oldest, clGetPlatformInfo(platform, CL_PLATFORM_VERSION)).unwrap_or_default());
        with_slots(table::length(oldest.live_table(), version.split(' ').nth(1).unwrap_or_default()))
    }

    /// The address of one of the driver's extension functions, or NULL.
    pub fn function_address(&self, name: &CStr) -> *mut c_void {
        // SAFETY: it takes a C string.
        unsafe { (self.function_address)(name.as_ptr()) }
    }

    /// The table through which a loader reaches the driver's objects.
    pub fn live_table(&self) -> *mut cl_icd_dispatch {
        // SAFETY: by `cl_khr_icd`, every object starts with a pointer to it.
        unsafe { self.platform.cast::<*mut cl_icd_dispatch>().read() }
    }

    pub fn devices(&self, kind: cl_device_type) -> Coded<Vec<cl_device_id>> {
        let mut count = 0;
        check(cl!(self, clGetDeviceIDs(self.platform, kind, 0, null_mut(), &raw mut count)))?;
        let mut devices = vec![null_mut(); count as usize];
        check(cl!(self, clGetDeviceIDs(self.platform, kind, count, devices.as_mut_ptr(), null_mut())))?;
        Ok(devices)
    }

    /// Does some work on a queue of its own, as the program may have none yet.
    pub fn with_queue<T>(
        &self,
        context: cl_context,
        device: cl_device_id,
        work: impl FnOnce(cl_command_queue) -> Coded<T>,
    ) -> Coded<T> {
        let queue = create!(self, clCreateCommandQueue(context, device, 0))?;
        let result = work(queue);
        cl!(self, clReleaseCommandQueue(queue));
        result
    }

    pub fn program_with_source(&self, context: cl_context, text: &[u8]) -> Coded<cl_program> {
        // A length of 0 would mean a terminated string.
        let bytes = [text, b"\0"].concat();
        let length = text.len();
        let mut start = bytes.as_ptr().cast();
        create!(self, clCreateProgramWithSource(context, 1, &raw mut start, &raw const length))
    }

    /// Before OpenCL 2.1 only an extension has the function.
    pub fn program_with_il(&self, context: cl_context, module: &[u8]) -> Coded<cl_program> {
        let start = module.as_ptr().cast();
        create!(self, clCreateProgramWithIL(context, start, module.len())).or_else(|mut status| {
            let program = extension!(
                self,
                clCreateProgramWithILKHR as clCreateProgramWithILKHR_t,
                (context, start, module.len(), &raw mut status)
            );
            check(status).map(|()| program)
        })
    }

    /// `CL_COMPLETE` if the driver does not tell.
    pub fn execution_status(&self, event: cl_event) -> cl_int {
        let status = info!(self, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap_or_default();
        status.try_into().map_or(CL_COMPLETE, cl_int::from_ne_bytes)
    }

    /// Waits for a command. Returns its queued, submit, start and end times, if the driver tells them.
    pub fn complete(&self, event: cl_event) -> Coded<Option<[u64; 4]>> {
        let waited = check(cl!(self, clWaitForEvents(1, &raw const event)));
        check(self.execution_status(event).min(CL_SUCCESS))?;
        let time = |name| number(&info!(self, clGetEventProfilingInfo(event, name)).ok()?);
        let times = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END).map(time).collect::<Option<Vec<_>>>();
        waited.map(|()| times.and_then(|times| times.try_into().ok()))
    }
}
