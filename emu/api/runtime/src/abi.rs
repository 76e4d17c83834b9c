//! How handles and bus addresses cross the C boundary.
#![allow(unsafe_code)]

use crate::{BusAddress, Handle, Object};
use std::ffi::c_void;
use wavegrind_arguments::{FromC, LaidOutAs, ToC};

impl<T: Object> FromC<*mut c_void> for Handle<T> {
    unsafe fn from_c(pointer: *mut c_void) -> Self {
        Self::from_address(pointer.addr())
    }
}

impl<T: Object> ToC<*mut c_void> for Handle<T> {
    fn to_c(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.address())
    }
}

// SAFETY: a handle is one word, which may have any bits.
unsafe impl<T> LaidOutAs<*mut c_void> for Handle<T> {}

// SAFETY: it is a C struct of two integers.
unsafe impl LaidOutAs<c_void> for BusAddress {}
