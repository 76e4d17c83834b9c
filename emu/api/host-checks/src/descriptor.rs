//! A descriptor that we keep open in the program's process.
#![allow(unsafe_code)]

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd, RawFd};

/// Programs close descriptors that they do not know, and the number may then name a file of theirs. So each use first
/// makes sure that it is still ours.
pub struct Descriptor {
    number: RawFd,
    identity: (u64, u64),
}

impl Descriptor {
    pub fn new(opened: OwnedFd) -> Option<Self> {
        // A duplicate never has the number of a standard stream that the program has closed.
        let number = opened.try_clone().ok()?.into_raw_fd();
        Some(Self { number, identity: identity(number)? })
    }

    /// `None` once it has been closed.
    pub fn number(&self) -> Option<RawFd> {
        (identity(self.number) == Some(self.identity)).then_some(self.number)
    }

    /// For use at once. `None` if it has been closed.
    pub fn file(&self) -> Option<ManuallyDrop<File>> {
        // SAFETY: it is open, and this file never closes it.
        self.number().map(|number| ManuallyDrop::new(unsafe { File::from_raw_fd(number) }))
    }

    pub fn close(&self) {
        if let Some(number) = self.number() {
            // SAFETY: it is ours, and every later use finds that it no longer is.
            unsafe { libc::close(number) };
        }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        self.close();
    }
}

/// The device and the inode.
fn identity(number: RawFd) -> Option<(u64, u64)> {
    // SAFETY: the status is all numbers, and the call only fills it in.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(number, &mut status) == 0).then_some((status.st_dev, status.st_ino))
    }
}
