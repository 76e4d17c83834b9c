//! The program's callbacks. Like its pointers, they only ever arrive as arguments.
#![allow(unsafe_code)]

use crate::{FromC, LaidOutAs, ToC};
use opencl_sys::*;
use std::ffi::c_void;

type NotifyFunction = unsafe extern "C" fn(*mut c_void, *mut c_void);
type EventFunction = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);
type FreeFunction = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

/// For the end of a build, or an object's deletion.
pub type Notify = Option<Callback<NotifyFunction>>;
/// For an event's reaching a status.
pub type EventNotify = Option<Callback<EventFunction>>;
/// For freeing SVM blocks.
pub type FreeNotify = Option<Callback<FreeFunction>>;

/// Whether a build, a compilation or a link that gives this status calls its callback: only one that could begin does.
pub fn build_notifies(status: cl_int) -> bool {
    matches!(status, CL_SUCCESS | CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE)
}

#[derive(Clone, Copy)]
pub struct Callback<F>(F);

impl<F> FromC<Option<F>> for Option<Callback<F>> {
    unsafe fn from_c(function: Option<F>) -> Self {
        function.map(Callback)
    }
}

impl<F> ToC<Option<F>> for Option<Callback<F>> {
    fn to_c(self) -> Option<F> {
        self.map(|Callback(function)| function)
    }
}

impl Callback<NotifyFunction> {
    pub fn call(self, object: impl ToC<*mut c_void>, data: UserData) {
        // SAFETY: the program gave it to be called with a handle and this data.
        unsafe { self.0(object.to_c(), data.0) }
    }
}

impl Callback<EventFunction> {
    pub fn call(self, event: impl ToC<cl_event>, status: cl_int, data: UserData) {
        // SAFETY: the program gave it to be called with a handle, a status and this data.
        unsafe { self.0(event.to_c(), status, data.0) }
    }
}

impl Callback<FreeFunction> {
    pub fn call(self, queue: impl ToC<cl_command_queue>, pointers: &mut [impl LaidOutAs<*mut c_void>], data: UserData) {
        // SAFETY: the program gave it to be called with a handle, a list with its length, and this data.
        unsafe { self.0(queue.to_c(), pointers.len() as cl_uint, pointers.as_mut_ptr().cast(), data.0) }
    }
}

/// A pointer that we only hand back to the program.
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: we never read through it, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}

impl UserData {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

impl FromC<*mut c_void> for UserData {
    unsafe fn from_c(pointer: *mut c_void) -> Self {
        Self(pointer)
    }
}

impl ToC<*mut c_void> for UserData {
    fn to_c(self) -> *mut c_void {
        self.0
    }
}
