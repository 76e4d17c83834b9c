//! Which system calls manage memory, as opposed to reading or writing it.

use linux_raw_sys::general as linux;
use std::ops::Range;

/// The kinds of `ioctl` that pin nothing: those of terminals, of files and of sockets.
const PLAIN_IOCTLS: [u8; 3] = [b'T', b'f', 0x89];

#[derive(Clone, Copy)]
pub struct SystemCall {
    pub number: usize,
    /// The first four.
    pub arguments: [usize; 4],
}

/// What a call manages.
pub enum Scope {
    Bytes(Range<usize>),
    /// All memory, or a part that its arguments do not show.
    Everything,
    /// From now on the system may take hold of any memory, with no call that we would see.
    EverythingForGood,
}

impl SystemCall {
    /// `None` if it manages no memory. Mapping or unmapping memory in flight is a fault, and so does not count.
    pub fn scope(self) -> Option<Scope> {
        let [first, second, third, fourth] = self.arguments;
        let bytes = |start: usize, size: usize| Scope::Bytes(start..start.saturating_add(size));
        match self.number as u32 {
            linux::__NR_madvise
            | linux::__NR_mlock
            | linux::__NR_mlock2
            | linux::__NR_munlock
            | linux::__NR_mprotect
            | linux::__NR_pkey_mprotect
            | linux::__NR_mseal
            | linux::__NR_mremap
            | linux::__NR_mincore
            | linux::__NR_msync
            | linux::__NR_mbind
            | linux::__NR_set_mempolicy_home_node => Some(bytes(first, second)),
            linux::__NR_get_mempolicy => Some(bytes(fourth, 1)),
            linux::__NR_prctl if first as i32 == libc::PR_SET_VMA => Some(bytes(third, fourth)),
            linux::__NR_prctl if first as i32 == libc::PR_SET_MEMORY_MERGE => Some(Scope::Everything),
            linux::__NR_mlockall
            | linux::__NR_munlockall
            | linux::__NR_process_madvise
            | linux::__NR_move_pages
            | linux::__NR_migrate_pages => Some(Scope::Everything),

            // The child would inherit the decoys, and no fork handler runs to remove them.
            #[cfg(target_arch = "x86_64")]
            linux::__NR_fork => Some(Scope::Everything),
            linux::__NR_clone if first as u32 & linux::CLONE_VM == 0 => Some(Scope::Everything),
            linux::__NR_clone3 => Some(Scope::Everything),

            // This is how memory is registered with a network card, a GPU or another device.
            linux::__NR_ioctl if !PLAIN_IOCTLS.contains(&((second >> 8) as u8)) => Some(Scope::Everything),
            linux::__NR_setsockopt if second as i32 == libc::SOL_XDP => Some(Scope::Everything),
            linux::__NR_io_uring_setup | linux::__NR_io_uring_register | linux::__NR_userfaultfd => {
                Some(Scope::EverythingForGood)
            }
            _ => None,
        }
    }
}
