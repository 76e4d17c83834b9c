//! Files in memory that hold a decoy's bytes. They are reused, since fresh pages cost far more than a copy.
#![allow(unsafe_code)]

use memmap2::{MmapMut, MmapOptions};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use wavegrind_threads::without_write_signals;

const MAX_IDLE_BYTES: usize = 48 << 20;
const MAX_IDLE_FILES: usize = 32;

/// The latest come last. It is only locked under the checks' lock, so no fork finds it held.
static IDLE: Mutex<Vec<PageFile>> = Mutex::new(Vec::new());

/// It keeps no descriptor: its two mappings keep the file alive.
pub struct PageFile {
    /// A shared mapping, through which we fill the file.
    pub contents: MmapMut,
    /// A private mapping that is never touched. Each decoy is a duplicate of it.
    pub template: MmapMut,
    pub inode: u64,
}

fn idle() -> MutexGuard<'static, Vec<PageFile>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PageFile {
    pub fn with_room(bytes: usize) -> io::Result<Self> {
        let size = if bytes > MAX_IDLE_BYTES { bytes } else { bytes.next_power_of_two() };
        let mut idle = idle();
        match idle.iter().rposition(|file| file.contents.len() == size) {
            Some(index) => Ok(idle.remove(index)),
            None => Self::create(size),
        }
    }

    fn create(size: usize) -> io::Result<Self> {
        // SAFETY: the name is a C string, and the new descriptor has no other owner. Old releases of glibc have no
        // function for it.
        let file =
            match unsafe { libc::syscall(libc::SYS_memfd_create, c"wavegrind-decoy".as_ptr(), libc::MFD_CLOEXEC) } {
                -1 => return Err(io::Error::last_os_error()),
                // SAFETY: as above.
                descriptor => unsafe { File::from_raw_fd(descriptor as i32) },
            };
        // All of it is allocated now: a page fault that finds no room would raise SIGBUS.
        // SAFETY: the call touches no memory.
        without_write_signals(|| match unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, size as libc::off_t) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })?;
        // SAFETY: the file has no name, so nothing else changes or shortens it.
        let (contents, template) =
            unsafe { (MmapOptions::new().populate().map_mut(&file)?, MmapOptions::new().map_copy(&file)?) };
        Ok(Self { contents, template, inode: file.metadata()?.ino() })
    }

    pub fn recycle(self) {
        let mut idle = idle();
        idle.push(self);
        while idle.len() > MAX_IDLE_FILES || idle.iter().map(|file| file.contents.len()).sum::<usize>() > MAX_IDLE_BYTES
        {
            idle.remove(0);
        }
    }

    /// Frees its pages. A private mapping of it keeps those that it has copied, and has zeros for the rest.
    pub fn erase(self) {
        // SAFETY: nothing borrows the contents.
        let _ = unsafe { self.contents.unchecked_advise(memmap2::UncheckedAdvice::Remove) };
    }

    /// A forked child shares the files with its parent, which goes on using them.
    pub fn discard_idle() {
        idle().clear();
    }
}
