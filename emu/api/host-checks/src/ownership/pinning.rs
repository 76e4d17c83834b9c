//! Whether the system may take hold of the program's pages with no call that we would see.
//!
//! It would get a decoy's pages, and go on using them after the program's have come back. liburing makes its system
//! calls without the C library, and some drivers look an address up again whenever its mapping changes.

use super::faults;
use std::fs::{self, DirEntry};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

/// How the names of the files start through which that happens.
const PINNING_FILES: [&str; 10] = [
    "anon_inode:[io_uring]",
    "anon_inode:[userfaultfd]",
    "anon_inode:kvm",
    "/dev/infiniband/",
    "/dev/kfd",
    "/dev/knem",
    "/dev/nvidia",
    "/dev/vfio/",
    "/dev/vhost",
    "/dev/xpmem",
];
/// After a search of the descriptors, this many times its duration passes before the next.
const REST_FACTOR: u32 = 100;

static IS_POSSIBLE: AtomicBool = AtomicBool::new(false);
/// Only locked under the checks' lock, so no fork finds it held.
static NEXT_SEARCH: Mutex<Option<Instant>> = Mutex::new(None);

pub fn note_possible() {
    IS_POSSIBLE.store(true, SeqCst);
}

/// Once true, it stays so: what is registered can outlive its descriptor.
pub fn is_possible() -> bool {
    let mut next_search = NEXT_SEARCH.lock().unwrap_or_else(PoisonError::into_inner);
    let now = Instant::now();
    if !IS_POSSIBLE.load(SeqCst) && next_search.is_none_or(|due| now >= due) {
        if has_pinning_file() {
            note_possible();
        }
        *next_search = Some(now + now.elapsed() * REST_FACTOR);
    }
    IS_POSSIBLE.load(SeqCst)
}

fn has_pinning_file() -> bool {
    fs::read_dir("/proc/thread-self/fd").into_iter().flatten().flatten().any(|entry| can_pin(&entry))
}

fn can_pin(descriptor: &DirEntry) -> bool {
    let Ok(file) = descriptor.path().read_link() else { return false };
    let number = descriptor.file_name().to_str().and_then(|name| name.parse().ok());
    PINNING_FILES.iter().any(|start| file.as_os_str().as_bytes().starts_with(start.as_bytes()))
        && number != faults::descriptor()
}

/// Whether some pages may be pinned by now. The system does not say which, and counts none for a privileged process.
pub fn may_have_happened() -> bool {
    let status = fs::read("/proc/thread-self/status").unwrap_or_default();
    let is_pinned = |line: &str| line.strip_prefix("VmPin:").is_some_and(|amount| amount.trim() != "0 kB");
    String::from_utf8_lossy(&status).lines().any(is_pinned) || has_pinning_file()
}
