//! The program's pointers. Safe code cannot make one: they arrive as arguments, and are valid as OpenCL demands.
//!
//! How many elements a pointer has is told by the call's other arguments, and no method may be asked for more.
#![allow(unsafe_code)]

use crate::{FromC, InvalidValue, Result, ToC};
use opencl_sys::cl_buffer_region;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;

/// A list of names and values without its final 0, or `None` where the program passed NULL.
pub type Properties = Option<Vec<[u64; 2]>>;

/// Values for us to read, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// Room for us to write, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// What may stand behind a pointer to `C`.
///
/// # Safety
/// It must consist of whole `C`s, unless that is `c_void`, and any values of those must make a valid one.
pub unsafe trait LaidOutAs<C> {}

// SAFETY: it is the same type.
unsafe impl<T> LaidOutAs<T> for T {}

macro_rules! laid_out_as {
    ($($Rust:ty => $C:ty,)*) => {$(
        // SAFETY: each is made of integers or is a pointer, of the same size as C's where that has one.
        unsafe impl LaidOutAs<$C> for $Rust {}
    )*};
}

laid_out_as! {
    u8 => c_void,
    usize => c_void,
    [u32; 4] => c_void,
    cl_buffer_region => c_void,
    [usize; 3] => usize,
    In<i8> => *const i8,
    In<i8> => *const u8,
    In<u8> => *const u8,
    In<u8> => c_void,
}
#[cfg(target_pointer_width = "64")]
laid_out_as! { u64 => isize, }

impl<C, T: LaidOutAs<C>> FromC<*const C> for In<T> {
    unsafe fn from_c(pointer: *const C) -> Self {
        Self(pointer.cast())
    }
}

impl<C, T: LaidOutAs<C>> FromC<*mut C> for In<T> {
    unsafe fn from_c(pointer: *mut C) -> Self {
        Self(pointer.cast())
    }
}

impl<C, T: LaidOutAs<C>> FromC<*mut C> for Out<T> {
    unsafe fn from_c(pointer: *mut C) -> Self {
        Self(pointer.cast())
    }
}

impl<C, T: LaidOutAs<C>> ToC<*const C> for In<T> {
    fn to_c(self) -> *const C {
        self.0.cast()
    }
}

impl<C, T: LaidOutAs<C>> ToC<*mut C> for In<T> {
    fn to_c(self) -> *mut C {
        self.0.cast_mut().cast()
    }
}

impl<C, T: LaidOutAs<C>> ToC<*mut C> for Out<T> {
    fn to_c(self) -> *mut C {
        self.0.cast()
    }
}

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0.addr()
    }

    pub fn get(self, index: usize) -> Option<T> {
        // SAFETY: callers ask only for elements that the call's other arguments promise.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() })
    }

    /// `name` is the argument's.
    pub fn value(self, name: &str) -> Result<T> {
        self.get(0).ok_or_else(|| InvalidValue(format!("{name} is NULL")))
    }

    pub fn values(self, count: usize) -> Option<Vec<T>> {
        (!self.is_null()).then(|| (0..count).filter_map(|index| self.get(index)).collect())
    }

    /// A list that must be NULL if and only if its count is 0.
    pub fn list(self, count: u32, name: &str) -> Result<Vec<T>> {
        if self.is_null() != (count == 0) {
            let nullness = if self.is_null() { "NULL" } else { "not NULL" };
            return Err(InvalidValue(format!("{name} is {nullness}, and its count is {count}")));
        }
        Ok(self.values(count as usize).unwrap_or_default())
    }
}

impl In<u8> {
    /// Some of the bytes, or none if it is NULL.
    pub fn slice(&self, range: Range<usize>) -> &[u8] {
        if self.is_null() {
            return &[];
        }
        // SAFETY: as in `get`.
        unsafe { std::slice::from_raw_parts(self.0.add(range.start), range.len()) }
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
    pub fn bytes(&self, length: Option<usize>) -> Option<&[u8]> {
        // SAFETY: the program passed this many bytes, or a C string.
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
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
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

    /// What a vendor's driver has written there.
    pub fn written(self) -> Option<T> {
        In(self.0).get(0)
    }
}

impl Out<u8> {
    /// The room as an array of pointers that the program has filled in.
    pub fn as_pointers(self) -> In<Out<u8>> {
        In(self.0.cast())
    }
}
