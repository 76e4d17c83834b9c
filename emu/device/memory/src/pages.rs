//! Zeroed memory that costs nothing until it is touched.
#![allow(unsafe_code)]

use crate::OutOfMemory;
use memmap2::{Advice, MmapMut, MmapRaw};
use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

/// From this size on, memory comes straight from the kernel.
const MAPPED_FROM: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Enough for every OpenCL type, and the base-address alignment of AMD's cards.
const ALIGN: usize = 256;

/// An owned, zeroed block of bytes, aligned to 256.
#[derive(Debug)]
pub struct Pages {
    start: NonNull<u8>,
    size: usize,
    /// `None` for a block on the heap.
    mapping: Option<MmapRaw>,
}

// SAFETY: the block is owned, and is only handed out as a raw pointer.
unsafe impl Send for Pages {}
// SAFETY: as above.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn zeroed(size: usize) -> Result<Self, OutOfMemory> {
        let mut mapping = None;
        let start = if size < MAPPED_FROM {
            // SAFETY: the layout's size is not zero.
            unsafe { alloc::alloc_zeroed(Self::small_layout(size)) }
        } else {
            // Only an aligned stretch can be a huge page. What is never touched costs nothing.
            let align = if size < HUGE_PAGE { 1 } else { HUGE_PAGE };
            let pages = MmapMut::map_anon(size.saturating_add(2 * (align - 1))).map_err(|_| OutOfMemory(size))?;
            let first = mapping.insert(MmapRaw::from(pages)).as_mut_ptr();
            first.wrapping_add(first.align_offset(align))
        };
        NonNull::new(start).map(|start| Self { start, size, mapping }).ok_or(OutOfMemory(size))
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Asks for huge pages, which are quicker if much of the block is used and wasteful if little is.
    pub(crate) fn expect_dense_use(&self) {
        if let Some(mapping) = self.mapping.as_ref().filter(|_| self.size >= HUGE_PAGE) {
            let rounded = (self.size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
            // A system without huge pages refuses, and the block works as before.
            let _ = mapping.advise_range(Advice::HugePage, self.as_ptr().addr() - mapping.as_ptr().addr(), rounded);
        }
    }

    /// Where a range starts. Only that range may be touched through it, as other threads may be using the rest.
    fn at(&self, range: &Range<usize>) -> *mut u8 {
        assert!(range.start <= range.end && range.end <= self.size, "{range:?} of {}", self.size);
        self.as_ptr().wrapping_add(range.start)
    }

    #[inline]
    pub fn fill(&self, range: Range<usize>, byte: u8) {
        // SAFETY: `at` checked the range.
        unsafe { self.at(&range).write_bytes(byte, range.len()) }
    }

    pub(crate) fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `at` checked the range.
        unsafe { self.at(&(offset..offset + bytes.len())).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    pub(crate) fn to_vec(&self, range: Range<usize>) -> Vec<u8> {
        // SAFETY: `at` checked the range, and the block is initialised.
        unsafe { std::slice::from_raw_parts(self.at(&range), range.len()) }.to_vec()
    }

    /// The first byte of a range that differs from `expected`.
    pub fn first_other(&self, range: Range<usize>, expected: u8) -> Option<usize> {
        const CHUNK: usize = 256;
        // SAFETY: `at` checked the range, and the block is initialised.
        let bytes = unsafe { std::slice::from_raw_parts(self.at(&range), range.len()) };
        if *bytes.first()? != expected {
            return Some(range.start);
        }
        let differs = |chunk: &[u8]| chunk.iter().fold(0, |any, byte| any | (byte ^ expected)) != 0;
        let skipped = bytes.chunks(CHUNK).position(differs)? * CHUNK;
        bytes[skipped..].iter().position(|&byte| byte != expected).map(|at| range.start + skipped + at)
    }

    fn small_layout(size: usize) -> Layout {
        Layout::from_size_align(size.max(1), ALIGN).expect("the size is small")
    }
}

impl Default for Pages {
    fn default() -> Self {
        Self { start: NonNull::dangling(), size: 0, mapping: None }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.mapping.is_none() && self.start != NonNull::dangling() {
            // SAFETY: `zeroed` took the block from the heap, with this layout.
            unsafe { alloc::dealloc(self.as_ptr(), Self::small_layout(self.size)) }
        }
    }
}
