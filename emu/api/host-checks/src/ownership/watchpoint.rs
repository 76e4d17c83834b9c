//! Learns whether a thread touches some words that no decoy can cover, from the processor's debug registers.
//!
//! The system writes each touch to a ring in our memory, so no signal is involved. A thread has four such registers, of
//! up to 8 bytes each. They go to the first and the last word, which nearly every use of a result reads.
#![allow(unsafe_code)]

use crate::memory::PAGE;
use memmap2::{MmapOptions, MmapRaw};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// The C library's string functions read up to this far outside their strings.
const OVERREAD: usize = 256;
const WORD: usize = 8;

const TYPE_BREAKPOINT: u32 = 5;
const SAMPLE_INSTRUCTION: u64 = 1;
const ONLY_USER_MODE: u64 = 1 << 5 | 1 << 6;
const ON_WRITE: u32 = 2;
const ON_ANY_ACCESS: u32 = 3;
const CLOSE_ON_EXEC: usize = 8;
const RECORD_SAMPLE: u32 = 9;
/// Where the ring's first page says how much has been written to the others.
const HEAD_OFFSET: usize = 1024;

/// Other processors stop before the access, and leave it to a debugger to step over that.
static IS_REFUSED: AtomicBool = AtomicBool::new(!cfg!(target_arch = "x86_64"));

/// The start of Linux's `perf_event_attr`.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup_events: u32,
    breakpoint_type: u32,
    address: u64,
    length: u64,
}

/// One debug register. The mapping keeps it in use, with no descriptor.
struct Register {
    ring: ManuallyDrop<MmapRaw>,
    /// A forked child does not have the ring.
    process: u32,
}

impl Register {
    fn new(thread: i32, word: &Range<usize>, breakpoint_type: u32) -> Option<Self> {
        let attributes = Attributes {
            kind: TYPE_BREAKPOINT,
            size: size_of::<Attributes>() as u32,
            sample_period: 1,
            sample_type: SAMPLE_INSTRUCTION,
            flags: ONLY_USER_MODE,
            breakpoint_type,
            address: word.start as u64,
            length: word.len() as u64,
            ..Attributes::default()
        };
        // SAFETY: the call only reads the attributes, which give their own size.
        let number =
            unsafe { libc::syscall(libc::SYS_perf_event_open, &raw const attributes, thread, -1, -1, CLOSE_ON_EXEC) };
        if number < 0 {
            let is_passing = matches!(
                std::io::Error::last_os_error().raw_os_error(),
                Some(libc::ENOSPC | libc::ESRCH | libc::EMFILE)
            );
            IS_REFUSED.fetch_or(!is_passing, Ordering::Relaxed);
            return None;
        }
        // SAFETY: the new descriptor has no other owner.
        let event = unsafe { OwnedFd::from_raw_fd(number as RawFd) };
        let ring = MmapOptions::new().len(2 * *PAGE).map_raw(&event).ok()?;
        Some(Self { ring: ManuallyDrop::new(ring), process: std::process::id() })
    }

    /// The address just past each instruction that has set it off, until the ring was full.
    fn hits(&self) -> Vec<usize> {
        if self.process != std::process::id() {
            return Vec::new();
        }
        // SAFETY: the ring has these two pages. The system writes only past the head, since we never move the tail.
        let mut words = unsafe {
            let head = AtomicU64::from_ptr(self.ring.as_mut_ptr().add(HEAD_OFFSET).cast()).load(Ordering::Acquire);
            std::slice::from_raw_parts(self.ring.as_ptr().add(*PAGE).cast::<u64>(), (head as usize).min(*PAGE) / WORD)
        };
        let mut hits = Vec::new();
        // A record's first word has its type in the low half, and its size in the top quarter.
        while let Some(&[header, instruction]) = words.first_chunk() {
            hits.extend((header as u32 == RECORD_SAMPLE).then_some(instruction as usize));
            words = words.get(((header >> 48) as usize / WORD).max(1)..).unwrap_or_default();
        }
        hits
    }
}

impl Drop for Register {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.ring) };
        }
    }
}

pub struct Watchpoint {
    address: usize,
    accesses: Register,
    /// If only reads are wanted.
    writes: Option<Register>,
    /// Whether a string beside the memory is near enough for the C library to read this word along with it.
    is_near_edge: bool,
}

impl Watchpoint {
    pub fn may_work() -> bool {
        !IS_REFUSED.load(Ordering::Relaxed)
    }

    /// As many as there are registers for, on the words of `bytes` that lie outside `covered`.
    pub fn set(thread: i32, bytes: Range<usize>, covered: &Range<usize>, only_reads: bool) -> Vec<Self> {
        let middle = (bytes.len() > 4 * OVERREAD).then_some(bytes.start + bytes.len() / 2);
        let addresses = [bytes.start, bytes.end - 1].into_iter().chain(middle).filter(|at| !covered.contains(at));
        let mut words = Vec::from_iter(addresses.map(|address| word_around(address, &bytes)));
        words.dedup();
        let set = |word: Range<usize>| {
            let writes = if only_reads { Some(Register::new(thread, &word, ON_WRITE)?) } else { None };
            let is_near_edge = word.start - bytes.start < OVERREAD || bytes.end - word.end < OVERREAD;
            Some(Self {
                address: word.start,
                accesses: Register::new(thread, &word, ON_ANY_ACCESS)?,
                writes,
                is_near_edge,
            })
        };
        words.into_iter().map_while(set).collect()
    }

    /// The address of a word that was touched, and the address just past the first instruction that has touched it.
    pub fn first_touch(points: &[Self]) -> Option<(usize, usize)> {
        // No one string lies beside two words that are this far apart, so touches of both are a copy or a comparison.
        let is_swept = matches!(points, [first, last, ..]
            if first.address.abs_diff(last.address) >= OVERREAD - WORD && !first.hits().is_empty() && !last.hits().is_empty());
        points.iter().find_map(|point| {
            let is_meant = |&instruction: &usize| is_swept || !(point.is_near_edge && is_in_c_library(instruction));
            Some((point.address, point.hits().into_iter().find(is_meant)?))
        })
    }

    fn hits(&self) -> Vec<usize> {
        let accesses = self.accesses.hits();
        let first_write = self.writes.as_ref().and_then(|writes| writes.hits().first().copied());
        // What the host reads after a write is its own.
        accesses.into_iter().take_while(|&hit| Some(hit) != first_write).collect()
    }
}

/// The widest aligned word that holds an address and lies within some bytes.
fn word_around(address: usize, bytes: &Range<usize>) -> Range<usize> {
    let mut words = [WORD, 4, 2].into_iter().map(|size| address / size * size..(address / size + 1) * size);
    words.find(|word| bytes.start <= word.start && word.end <= bytes.end).unwrap_or(address..address + 1)
}

fn is_in_c_library(instruction: usize) -> bool {
    wavegrind_session::HostStack::from_iter([instruction]).frames().first().is_none_or(|frame| {
        let name = frame.module.rsplit('/').next().unwrap_or_default();
        name.starts_with("libc.so") || name.starts_with("ld-")
    })
}
