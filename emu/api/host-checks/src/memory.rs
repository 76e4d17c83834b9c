//! What the system knows of the program's memory.
#![allow(unsafe_code)]

mod areas;
mod pagemap;
mod proc_file;

pub use areas::{Area, Protection, areas};
pub use pagemap::used_pages;

use std::ffi::CString;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::with_exposed_provenance_mut;
use std::sync::LazyLock;
use wavegrind_command::Rect;

// SAFETY: `sysconf` touches no memory.
pub static PAGE: LazyLock<usize> = LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The pages that a rectangle touches.
pub fn page_runs(rect: Rect) -> impl Iterator<Item = Range<usize>> {
    let mut rows = rect.runs().map(|row| row.start / *PAGE * *PAGE..row.end.next_multiple_of(*PAGE)).peekable();
    std::iter::from_fn(move || {
        let mut run = rows.next()?;
        while let Some(row) = rows.next_if(|row| row.start <= run.end) {
            run.end = row.end;
        }
        Some(run)
    })
}

/// A quick test of whole pages, which touches them. It also fails for some good ones, such as a device's.
pub fn is_surely_accessible(pages: &Range<usize>, writes: bool) -> bool {
    // Linux has had this since 5.14. An empty range tests only the advice.
    static CAN_POPULATE: LazyLock<bool> = LazyLock::new(|| populate(&(0..0), false));
    if *CAN_POPULATE { populate(pages, writes) } else { is_mapped(pages) }
}

/// Faults the pages in, as a read or a write would.
pub fn populate(pages: &Range<usize>, writes: bool) -> bool {
    let advice = if writes { libc::MADV_POPULATE_WRITE } else { libc::MADV_POPULATE_READ };
    // SAFETY: this advice changes the contents of no memory, and fails cleanly on a bad address.
    unsafe { libc::madvise(with_exposed_provenance_mut(pages.start), pages.len(), advice) == 0 }
}

/// Lets the page that holds an address be read and written. It keeps its other permissions.
pub fn make_writable(address: usize) -> io::Result<()> {
    let start = address - address % *PAGE;
    let area = areas(&(start..start + *PAGE)).and_then(|mut areas| areas.pop());
    let protection = area.map_or(Protection::empty(), |area| area.protection) | Protection::READ_WRITE;
    // SAFETY: the page's contents stay, and it loses no permission that the system has told us of.
    let status = unsafe { libc::mprotect(with_exposed_provenance_mut(start), *PAGE, protection.bits()) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn is_mapped(pages: &Range<usize>) -> bool {
    // SAFETY: an asynchronous `msync` only looks the pages up.
    let status = unsafe { libc::msync(with_exposed_provenance_mut(pages.start), pages.len(), libc::MS_ASYNC) };
    status == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM)
}

/// Whether any of the pages is locked in memory.
pub fn is_locked(pages: &Range<usize>) -> bool {
    // SAFETY: Linux does nothing for this flag but refuse it on locked pages.
    let status = unsafe { libc::msync(with_exposed_provenance_mut(pages.start), pages.len(), libc::MS_INVALIDATE) };
    status != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::EBUSY)
}

/// Whether the program has a handler for `SIGSEGV`, which may open a protected page when it is touched.
pub fn program_handles_faults() -> bool {
    // SAFETY: zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
        !matches!(action.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN)
    }
}

/// False on a coroutine's stack, whose bounds are unknown.
pub fn is_on_this_stack(address: usize) -> bool {
    let marker = 0u8;
    let here = (&raw const marker).addr();
    let stack = wavegrind_threads::this_stack();
    stack.contains(&here) && (here..stack.end).contains(&address)
}

pub fn is_on_main_stack(address: usize) -> bool {
    /// Linux keeps at least this much free for it.
    const ROOM: usize = 128 << 20;
    // SAFETY: it touches no memory of ours. The bytes that this entry points at lie at the top of that stack.
    let top = unsafe { libc::getauxval(libc::AT_RANDOM) } as usize;
    top.wrapping_sub(address) < ROOM
}

/// # Safety
/// The bytes must be readable for as long as the slice is used.
pub unsafe fn bytes<'a>(range: Range<usize>) -> &'a [u8] {
    // SAFETY: the caller vouches for them.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance_mut(range.start), range.len()) }
}

/// Whether a library in this folder can be loaded.
pub fn allows_code(folder: &Path) -> io::Result<bool> {
    let path = CString::new(folder.as_os_str().as_bytes())?;
    let mut status = MaybeUninit::uninit();
    // SAFETY: the path is a C string, and on success the status has been filled in.
    unsafe {
        if libc::statvfs(path.as_ptr(), status.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(status.assume_init().f_flag & libc::ST_NOEXEC == 0)
    }
}
