//! The small structs of HIP's headers, and its rule for results.

use wavegrind_arguments::Out;
use wavegrind_runtime::{HostPointer, Result};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// A `hipExtent` or a `hipPos`. Its x axis counts bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Size3(pub [usize; 3]);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PitchedPointer {
    pub pointer: HostPointer,
    pub pitch: usize,
    pub width: usize,
    /// The rows of each slice.
    pub height: usize,
}

/// Stores a call's result.
pub fn give<T: Copy>(result: Out<T>, value: T) -> Result<()> {
    check_room(result)?;
    result.set(value);
    Ok(())
}

/// For a call that must not act unless it can give its result.
pub fn check_room<T: Copy>(result: Out<T>) -> Result<()> {
    ensure!(!result.is_null(), hipErrorInvalidValue, "the pointer for the result is NULL");
    Ok(())
}

pub fn check_flags(flags: u32, known: u32) -> Result<()> {
    ensure!(flags & !known == 0, hipErrorInvalidValue, "{:#x} is not a flag of this function", flags & !known);
    Ok(())
}
