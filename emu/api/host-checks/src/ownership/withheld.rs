//! Keeps a small result from the host until that has seen the read complete, so that it never gets it by luck.
#![allow(unsafe_code)]

use crate::memory::{self, PAGE};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

/// Meanwhile the destination has the complement of each byte.
pub struct Withheld {
    bytes: Range<usize>,
    result: Vec<u8>,
}

impl Withheld {
    /// The bytes must be the destination of a read, and none that the host may touch.
    pub fn new(bytes: Range<usize>) -> Option<Self> {
        // SAFETY: they are the command's own until the host has seen it end.
        let destination = unsafe { writable(&bytes) }?;
        let result = destination.to_vec();
        destination.iter_mut().for_each(|byte| *byte = !*byte);
        Some(Self { bytes, result })
    }

    /// If the host has changed the memory, that may have a new owner, and is left alone.
    pub fn deliver(self) {
        // SAFETY: as above.
        if let Some(destination) = unsafe { writable(&self.bytes) }
            && destination.iter().zip(&self.result).all(|(now, result)| *now == !*result)
        {
            destination.copy_from_slice(&self.result);
        }
    }
}

/// # Safety
/// Nothing else may use the bytes meanwhile.
unsafe fn writable<'a>(bytes: &Range<usize>) -> Option<&'a mut [u8]> {
    let is_writable = memory::is_surely_accessible(&(bytes.start / *PAGE * *PAGE..bytes.end), true);
    // SAFETY: they are writable, and the caller vouches for the rest.
    is_writable
        .then(|| unsafe { std::slice::from_raw_parts_mut(with_exposed_provenance_mut(bytes.start), bytes.len()) })
}
