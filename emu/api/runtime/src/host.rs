//! The program's own memory, and its standard output.
#![allow(unsafe_code)]

use crate::Result;
use crate::heap::Block;
use crate::platform::platform;
use std::ffi::c_void;
use wavegrind_arguments::{FromC, LaidOutAs};
use wavegrind_command::{Rect, Transfer};
use wavegrind_host_checks::{self as host_checks, Direction, Reservation, StandIn};
use wavegrind_machine::Loan;
use wavegrind_session::Origin;

/// A pointer that the program passed to an API call.
///
/// Only the C boundary makes one. The program vouches for as many bytes as that call's other arguments describe,
/// for as long as the specification says; the methods that reach memory must be given no more.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct HostPointer(*mut u8);

// SAFETY: OpenCL lets any thread use the memory behind such a pointer.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

// SAFETY: it is a pointer, and the program vouches for those in its lists as for any other.
unsafe impl LaidOutAs<*mut c_void> for HostPointer {}
// SAFETY: as above.
unsafe impl LaidOutAs<*const c_void> for HostPointer {}

impl FromC<*mut c_void> for HostPointer {
    unsafe fn from_c(pointer: *mut c_void) -> Self {
        Self(pointer.cast())
    }
}

impl FromC<*const c_void> for HostPointer {
    unsafe fn from_c(pointer: *const c_void) -> Self {
        Self(pointer.cast_mut().cast())
    }
}

impl HostPointer {
    pub const NULL: Self = Self(std::ptr::null_mut());

    /// Where the program's pointers to a block lead.
    pub(crate) fn of_block(block: &Block) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(block.start))
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0.addr()
    }

    /// The transfer, with this as its host side.
    pub(crate) fn side_of(self, transfer: Transfer) -> Transfer {
        Transfer { host: platform().machine.host_memory(self.address()), ..transfer }
    }

    pub(crate) fn bytes<'a>(self, size: usize) -> &'a [u8] {
        assert!(!self.is_null());
        // SAFETY: the program vouches for these bytes.
        unsafe { std::slice::from_raw_parts(self.0, size) }
    }

    pub(crate) fn bytes_mut<'a>(self, size: usize) -> &'a mut [u8] {
        assert!(!self.is_null());
        // SAFETY: the program vouches for these bytes, and leaves them to the command that writes them.
        unsafe { std::slice::from_raw_parts_mut(self.0, size) }
    }

    /// Reports an overrun, and returns how many bytes may then be touched.
    pub(crate) fn check_bounds(self, origin: &Origin, rect: Rect, direction: Direction) -> Option<usize> {
        host_checks::check_bounds(origin, self.address(), rect, direction)
    }

    /// Memory with room for `rect`, that holds as much of it as lies in the first `limit` bytes.
    pub(crate) fn stand_in(self, rect: Rect, limit: usize) -> Result<StandIn> {
        let mut stand_in = StandIn::new(rect).map_err(|error| error!(CL_OUT_OF_HOST_MEMORY, "{error}"))?;
        stand_in.load(self.bytes(limit));
        Ok(stand_in)
    }

    pub(crate) fn lend(self, size: usize) -> Loan {
        // SAFETY: with CL_MEM_USE_HOST_PTR the program vouches for the bytes while the memory object lives.
        unsafe { Loan::new(self.0, size) }
    }
}

/// For a block, which keeps the reservation until the machine has freed it.
pub(crate) fn lend(reservation: &Reservation) -> Loan {
    // SAFETY: a reservation's pages can be read and written for as long as it lives.
    unsafe { Loan::new(reservation.start(), reservation.size()) }
}

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn flockfile(stream: *mut libc::FILE);
    fn funlockfile(stream: *mut libc::FILE);
}

/// C's `stdout`, locked. Through it, a kernel's output keeps its place among the program's.
pub(crate) struct Stdout(*mut libc::FILE);

impl Stdout {
    pub(crate) fn lock() -> Self {
        // SAFETY: the C library keeps `stdout` valid.
        unsafe {
            let stream = stdout;
            flockfile(stream);
            Self(stream)
        }
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        // SAFETY: the slice and the stream are valid.
        wavegrind_threads::with_write_signals(|| unsafe {
            libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.0);
            libc::fflush(self.0);
        });
    }
}

impl Drop for Stdout {
    fn drop(&mut self) {
        // SAFETY: this thread locked the stream.
        unsafe { funlockfile(self.0) }
    }
}
