//! The program's pointers. Nothing in Rust makes one: they arrive as arguments, and are valid as OpenCL demands.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use wavegrind_runtime::{Handle, Object, Properties, Result, ensure, error};

/// Values for us to read, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// Room for us to write, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A pointer that we only hand back to the program.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

// SAFETY: we never read through it, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}

impl UserData {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self, index: usize) -> Option<T> {
        // SAFETY: callers ask only for elements that the call's other arguments promise.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() })
    }

    /// `name` is the argument's.
    pub fn value(self, name: &str) -> Result<T> {
        self.get(0).ok_or_else(|| error!(CL_INVALID_VALUE, "{name} is NULL"))
    }

    pub fn values(self, count: usize) -> Option<Vec<T>> {
        (!self.is_null()).then(|| (0..count).filter_map(|index| self.get(index)).collect())
    }

    /// A list that must be NULL if and only if its count is 0.
    pub fn list(self, count: u32, name: &str) -> Result<Vec<T>> {
        let nullness = if self.is_null() { "NULL" } else { "not NULL" };
        ensure!(self.is_null() == (count == 0), CL_INVALID_VALUE, "{name} is {nullness}, and its count is {count}");
        Ok(self.values(count as usize).unwrap_or_default())
    }
}

impl<T: Object> In<Handle<T>> {
    pub fn objects(self, count: u32, name: &str) -> Result<Vec<Arc<T>>> {
        self.list(count, name)?.into_iter().map(Handle::get).collect()
    }
}

impl In<u64> {
    pub fn properties(self) -> Properties {
        let pair = |index: usize| Some([self.get(2 * index).filter(|&name| name != 0)?, self.get(2 * index + 1)?]);
        (!self.is_null()).then(|| (0..).map_while(pair).collect())
    }
}

impl In<c_char> {
    /// `length` bytes, or without it those before the first zero.
    pub fn bytes<'a>(self, length: Option<usize>) -> Option<&'a [u8]> {
        // SAFETY: the program passed this many bytes or a C string, which callers use only during the call.
        (!self.is_null()).then(|| unsafe {
            match length {
                Some(length) => std::slice::from_raw_parts(self.0.cast(), length),
                None => CStr::from_ptr(self.0).to_bytes(),
            }
        })
    }

    pub fn text(self) -> Option<String> {
        self.bytes(None).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn as_ptr(self) -> *mut T {
        self.0
    }

    /// Does nothing if it is NULL, as the other writes do.
    pub fn set(self, value: T) {
        self.set_at(0, value);
    }

    pub fn set_at(self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: callers write only elements that the call's other arguments promise room for.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
    }

    pub fn set_all(self, values: &[T]) {
        values.iter().enumerate().for_each(|(index, &value)| self.set_at(index, value));
    }
}

impl Out<u8> {
    /// The room as an array of pointers that the program has filled in.
    pub fn as_pointers(self) -> In<Out<u8>> {
        In(self.0.cast())
    }
}
