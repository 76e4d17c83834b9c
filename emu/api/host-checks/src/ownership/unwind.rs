//! What another thread was doing, which waits in a page fault.
//!
//! The system gives only its stack pointer and its instruction. That is enough to get out of the C library, but the
//! walk ends at the first function that keeps its frame in another register.
#![allow(unsafe_code)]

use super::system_call::SystemCall;
use gimli::{CfaRule, Register, RegisterRule};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::Duration;
use wavegrind_session::{HostStack, unwind_rules};

const MAX_FRAMES: usize = 24;
const STACK_POINTER: Register = if cfg!(target_arch = "x86_64") { gimli::X86_64::RSP } else { gimli::AArch64::SP };

struct Frame {
    /// Just past the instruction that is under way.
    return_address: usize,
    stack_pointer: usize,
}

#[derive(Clone)]
pub struct Activity {
    pub stack: HostStack,
    /// The one that has caused the fault, if any.
    pub system_call: Option<SystemCall>,
    pub writes: bool,
}

pub fn activity_of(thread: u32, writes: bool) -> Activity {
    let registers = registers_of(thread).unwrap_or_default();
    let innermost = registers
        .last_chunk()
        .map(|&[stack_pointer, instruction]| Frame { return_address: instruction + 1, stack_pointer });
    // Reading through this cannot fault, whatever the tables say.
    let memory = File::open("/proc/thread-self/mem").ok();
    let frames = std::iter::successors(innermost, |frame| caller(frame, memory.as_ref()?));
    let stack = frames.take(MAX_FRAMES).map(|frame| frame.return_address).collect();
    let system_call =
        registers.first_chunk().map(|&[number, arguments @ ..]: &[_; 5]| SystemCall { number, arguments });
    Activity { stack, system_call, writes }
}

/// A system call's number and its six arguments, or only -1. Then the stack pointer and the instruction.
fn registers_of(thread: u32) -> Option<Vec<usize>> {
    let parse = |field: &str| match field.strip_prefix("0x") {
        Some(digits) => usize::from_str_radix(digits, 16).ok(),
        None => field.parse().ok().map(isize::cast_unsigned),
    };
    const TRIES: usize = 100;
    for _ in 0..TRIES {
        let state = fs::read_to_string(format!("/proc/self/task/{thread}/syscall")).ok()?;
        if let Some(registers) = state.split_whitespace().map(parse).collect() {
            return Some(registers);
        }
        // It says "running" until the thread has gone to sleep.
        std::thread::sleep(Duration::from_millis(1));
    }
    None
}

fn caller(frame: &Frame, memory: &File) -> Option<Frame> {
    let instruction = frame.return_address.checked_sub(1)?;
    // SAFETY: the code stays loaded, as the waiting thread is running it.
    let rules = unsafe { unwind_rules(instruction) }?;
    let CfaRule::RegisterAndOffset { register: STACK_POINTER, offset: frame_size } = rules.frame else { return None };
    let RegisterRule::Offset(saved_at) = rules.return_address? else { return None };
    let stack_pointer = frame.stack_pointer.checked_add_signed(frame_size as isize)?;
    let mut saved = [0; size_of::<usize>()];
    memory.read_exact_at(&mut saved, stack_pointer.checked_add_signed(saved_at as isize)? as u64).ok()?;
    Some(Frame { return_address: usize::from_ne_bytes(saved), stack_pointer })
}
