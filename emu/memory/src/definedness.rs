//! Which bits of a block of memory have never been given a value.
#![allow(unsafe_code)]

use crate::{OutOfMemory, Pages};
use std::ops::Range;

/// One shadow bit for each bit of memory, kept only while some are undefined.
#[derive(Debug)]
pub struct Definedness {
    size: usize,
    /// A byte's undefined bits are its shadow byte XOR `polarity`, so untouched pages cost nothing.
    shadow: Option<Pages>,
    polarity: u8,
    /// Where `settle` last met an undefined byte.
    known_gap: usize,
    /// The latest ranges that the host has uploaded, while some bits stay undefined.
    uploads: Vec<Range<usize>>,
}

/// A raw view of the shadow, for the engine.
#[derive(Clone, Copy, Debug)]
pub struct Shadow {
    pub start: *mut u8,
    pub polarity: u8,
}

impl Definedness {
    pub fn defined(size: usize) -> Self {
        Self { size, shadow: None, polarity: 0, known_gap: 0, uploads: Vec::new() }
    }

    pub fn undefined(size: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { size, shadow: Some(Pages::zeroed(size)?), polarity: 0xff, known_gap: 0, uploads: Vec::new() })
    }

    /// `None` while every bit is defined.
    pub fn shadow(&self) -> Option<Shadow> {
        self.shadow.as_ref().map(|pages| Shadow { start: pages.as_ptr(), polarity: self.polarity })
    }

    /// The shadow, which is made if there is none.
    pub fn require_shadow(&mut self) -> Result<Shadow, OutOfMemory> {
        let start = match &self.shadow {
            Some(pages) => pages.as_ptr(),
            None => {
                self.polarity = 0;
                self.shadow.insert(Pages::zeroed(self.size)?).as_ptr()
            }
        };
        Ok(Shadow { start, polarity: self.polarity })
    }

    pub(crate) fn expect_dense_use(&self) {
        self.shadow.iter().for_each(Pages::expect_dense_use);
    }

    fn bytes(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the pages are ours, and the engine's raw view is not in use while the owner is borrowed.
        self.shadow.as_ref().map(|pages| unsafe { std::slice::from_raw_parts_mut(pages.as_ptr(), pages.size()) })
    }

    pub fn define(&mut self, range: Range<usize>) {
        let polarity = self.polarity;
        if range.len() == self.size {
            self.shadow = None;
        } else if let Some(bytes) = self.bytes() {
            bytes[range].fill(polarity);
        }
    }

    /// The undefined bits of each byte, or `None` if there are none.
    pub fn undefined_bits(&mut self, range: Range<usize>) -> Option<Vec<u8>> {
        let polarity = self.polarity;
        self.first_undefined(range.clone())?;
        Some(self.bytes()?[range].iter().map(|byte| byte ^ polarity).collect())
    }

    pub fn set_undefined_bits(&mut self, offset: usize, bits: &[u8]) -> Result<(), OutOfMemory> {
        let polarity = self.require_shadow()?.polarity;
        if let Some(bytes) = self.bytes() {
            bytes[offset..][..bits.len()].iter_mut().zip(bits).for_each(|(byte, bits)| *byte = bits ^ polarity);
        }
        Ok(())
    }

    /// The first byte of the range with an undefined bit.
    pub fn first_undefined(&self, range: Range<usize>) -> Option<usize> {
        self.shadow.as_ref()?.first_other(range, self.polarity)
    }

    /// The first byte of the range with a defined bit, or else its end.
    pub fn first_defined(&self, range: Range<usize>) -> usize {
        let Some(shadow) = &self.shadow else { return range.start };
        shadow.first_other(range.clone(), !self.polarity).unwrap_or(range.end)
    }

    pub fn record_upload(&mut self, range: Range<usize>) {
        const KEPT: usize = 16;
        if self.shadow.is_some() {
            self.uploads.truncate(KEPT - 1);
            self.uploads.insert(0, range);
        }
    }

    /// The recent upload that ends nearest before an offset.
    pub fn upload_before(&self, offset: usize) -> Option<Range<usize>> {
        self.uploads.iter().filter(|upload| upload.end <= offset).max_by_key(|upload| upload.end).cloned()
    }

    /// Drops the shadow if everything has become defined. Cheap to repeat while it has not.
    pub fn settle(&mut self) {
        let gap = self.known_gap;
        match self.first_undefined(gap..self.size).or_else(|| self.first_undefined(0..gap)) {
            Some(gap) => self.known_gap = gap,
            None => self.shadow = None,
        }
    }
}
