//! The raw pointers that a program or its driver hands over. Their contracts are those of OpenCL's calls.
#![allow(unsafe_code)]

use opencl_sys::{cl_event, cl_int, cl_program, cl_uint};
use std::ffi::{CStr, c_char, c_void};

pub type Notify = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;
pub type EventNotify = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;

/// Answers a call that lists handles.
pub fn hand_over(handles: &[*mut c_void], room: cl_uint, list: *mut *mut c_void, count: *mut cl_uint) {
    put(count, handles.len() as cl_uint);
    for (index, &handle) in handles.iter().enumerate().take(if list.is_null() { 0 } else { room as usize }) {
        put(list.wrapping_add(index), handle);
    }
}

/// Writes to room that the program has given, unless it is NULL.
pub fn put<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the call's contract promises the room.
        unsafe { place.write_unaligned(value) }
    }
}

/// Reads a value that the program has passed, unless it is NULL.
pub fn get<T: Copy>(place: *const T) -> Option<T> {
    // SAFETY: the call's contract promises the value.
    (!place.is_null()).then(|| unsafe { place.read_unaligned() })
}

/// Values that the program has passed, for use during its call. NULL gives none.
pub fn list<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the call's contract promises this many.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// A string that the program has passed. NULL gives an empty one.
pub fn string(start: *const c_char) -> String {
    // SAFETY: the call's contract promises that it is terminated.
    if start.is_null() { String::new() } else { unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned() }
}

/// Bytes that the driver has mapped, for use until they are unmapped.
pub fn mapped<'a>(start: *mut u8, size: usize) -> &'a mut [u8] {
    // SAFETY: the map call's contract promises them, to us alone.
    unsafe { std::slice::from_raw_parts_mut(start, size) }
}

/// Writes out what C's streams hold, as a driver may print a kernel's text through them.
pub fn flush_c_streams() {
    // SAFETY: NULL stands for every open stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Tells the program that a build has ended, unless it has no callback.
pub fn notify(callback: Notify, program: cl_program, data: *mut c_void) {
    if let Some(callback) = callback {
        // SAFETY: it is the program's callback, with the arguments that it expects.
        unsafe { callback(program, data) }
    }
}

/// Tells the program that an event has reached a status, unless it has no callback.
pub fn notify_of_event(callback: EventNotify, event: cl_event, status: cl_int, data: *mut c_void) {
    if let Some(callback) = callback {
        // SAFETY: it is the program's callback, with the arguments that it expects.
        unsafe { callback(event, status, data) }
    }
}
