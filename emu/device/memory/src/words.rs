//! Zeroed words that threads share.
#![allow(unsafe_code)]

use crate::{OutOfMemory, Pages};
use std::ops::Deref;
use std::sync::atomic::AtomicU64;

/// They cost nothing until they are touched.
#[derive(Default)]
pub struct AtomicWords(Pages);

impl AtomicWords {
    pub fn zeroed(count: usize) -> Result<Self, OutOfMemory> {
        Pages::zeroed(count.saturating_mul(size_of::<u64>())).map(Self)
    }
}

impl Deref for AtomicWords {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        match self.0.size() / size_of::<u64>() {
            0 => &[],
            // SAFETY: the pages are aligned and initialised, and nothing else can reach them.
            count => unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), count) },
        }
    }
}
