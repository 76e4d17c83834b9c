//! Walks this thread's stack on x86-64, and keeps what the unwind tables say of each return address.
//!
//! It knows the frames that compilers make of ordinary functions. For any other it gives up, and the C library takes over.
#![allow(unsafe_code)]

use super::rules::unwind_rules;
use gimli::{CfaRule, RegisterRule, X86_64};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use wavegrind_threads::this_stack;

const WORD: usize = size_of::<usize>();

/// How to get from a frame to its caller's.
#[derive(Clone, Copy)]
enum Step {
    Up {
        /// Whether the frame's end is counted from `rbp`, and not from `rsp`.
        from_frame_pointer: bool,
        offset: isize,
        /// Where the caller's `rbp` is, from that end.
        saved_frame_pointer: Option<isize>,
    },
    End,
    Unusual,
}

impl Step {
    /// For an address that this thread will return to.
    fn at(return_address: usize) -> Self {
        // SAFETY: the code is running.
        let Some(rules) = (unsafe { unwind_rules(return_address - 1) }) else { return Self::End };
        let saved_frame_pointer = match rules.frame_pointer {
            None | Some(RegisterRule::SameValue) => None,
            Some(RegisterRule::Offset(offset)) => Some(offset as isize),
            Some(_) => return Self::Unusual,
        };
        match (rules.frame, rules.return_address) {
            (_, None | Some(RegisterRule::Undefined)) => Self::End,
            (
                CfaRule::RegisterAndOffset { register: register @ (X86_64::RSP | X86_64::RBP), offset },
                Some(RegisterRule::Offset(-8)),
            ) => Self::Up { from_frame_pointer: register == X86_64::RBP, offset: offset as isize, saved_frame_pointer },
            _ => Self::Unusual,
        }
    }
}

#[derive(Default)]
struct Cache {
    steps: FxHashMap<usize, Step>,
    /// How many libraries had been unloaded. Other code may since have their addresses.
    unloads: u64,
}

/// Fills in return addresses, innermost first, and says how many.
pub fn walk(addresses: &mut [usize]) -> Option<usize> {
    thread_local! {
        static CACHE: RefCell<Cache> = RefCell::default();
    }
    CACHE.try_with(|cache| cache.try_borrow_mut().ok()?.walk(addresses)).ok()?
}

impl Cache {
    #[inline(never)]
    fn walk(&mut self, addresses: &mut [usize]) -> Option<usize> {
        let unloads = unloads();
        if std::mem::replace(&mut self.unloads, unloads) != unloads {
            self.steps.clear();
        }
        let mut address: usize;
        let mut stack_pointer: usize;
        let mut frame_pointer: usize;
        // SAFETY: it only reads registers.
        unsafe {
            std::arch::asm!("mov rcx, rsp", "mov rdx, rbp", "lea rax, [rip]",
                out("rax") address, out("rcx") stack_pointer, out("rdx") frame_pointer, options(nomem, nostack));
        }
        let in_use = stack_pointer..Some(this_stack()).filter(|stack| stack.contains(&stack_pointer))?.end - WORD;
        let read = |at: usize| {
            // SAFETY: the word lies in the part of this thread's stack that is in use.
            in_use.contains(&at).then(|| unsafe { std::ptr::with_exposed_provenance::<usize>(at).read_unaligned() })
        };
        for (count, slot) in addresses.iter_mut().enumerate() {
            if address == 0 {
                return Some(count);
            }
            *slot = address;
            match *self.steps.entry(address).or_insert_with(|| Step::at(address)) {
                Step::Up { from_frame_pointer, offset, saved_frame_pointer } => {
                    stack_pointer =
                        if from_frame_pointer { frame_pointer } else { stack_pointer }.wrapping_add_signed(offset);
                    address = read(stack_pointer.wrapping_sub(WORD))?;
                    if let Some(offset) = saved_frame_pointer {
                        frame_pointer = read(stack_pointer.wrapping_add_signed(offset))?;
                    }
                }
                Step::End => return Some(count + 1),
                Step::Unusual => return None,
            }
        }
        Some(addresses.len())
    }
}

fn unloads() -> u64 {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _size: usize, count: *mut c_void) -> c_int {
        // SAFETY: the C library describes one module, and hands back our pointer.
        unsafe { *count.cast::<u64>() = (*info).dlpi_subs };
        1
    }
    let mut count = 0u64;
    // SAFETY: `visit` has the callback's signature, and the count outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut count).cast()) };
    count
}

#[cfg(test)]
mod tests {
    use super::super::backtrace;
    use super::*;

    /// The callers of this function, by both ways.
    #[inline(never)]
    fn callers(depth: usize) -> [Vec<usize>; 2] {
        if depth > 0 {
            return std::hint::black_box(callers(depth - 1));
        }
        let mut ours = [0; 200];
        let mut theirs = [0; 200];
        let counts = [walk(&mut ours).unwrap(), backtrace(&mut theirs)];
        [ours[..counts[0]].to_vec(), theirs[..counts[1]].to_vec()]
    }

    #[test]
    fn agrees_with_the_c_library() {
        for depth in [3, 50, 50] {
            let [ours, theirs] = callers(depth);
            // The innermost frames are each walker's own.
            assert!(theirs.len() > depth + 2 && ours.ends_with(&theirs[2..]), "{ours:x?}\n{theirs:x?}");
        }
    }
}
