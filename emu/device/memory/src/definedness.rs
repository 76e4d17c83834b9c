//! Which bits of a block of memory have never been given a value.

use crate::{OutOfMemory, Pages};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use wavegrind_threads::Team;

/// Fewer bytes of a shadow are not worth another thread.
const SCANNED_AT_ONCE: usize = 1 << 20;

/// One shadow bit for each bit of memory, kept only while some are undefined or a launch holds them.
#[derive(Debug)]
pub struct Definedness {
    size: usize,
    shadow: Option<Shadow>,
    /// Where `settle` last met an undefined byte.
    known_gap: usize,
    /// The latest ranges that the host has uploaded, while some bits stay undefined.
    uploads: Vec<Range<usize>>,
}

/// A reference to some memory's shadow. While one is held, the shadow stays alive and stays that memory's.
#[derive(Clone, Debug)]
pub struct Shadow {
    pages: Arc<Pages>,
    polarity: u8,
}

impl Shadow {
    fn new(size: usize, polarity: u8) -> Result<Self, OutOfMemory> {
        Ok(Self { pages: Arc::new(Pages::zeroed(size)?), polarity })
    }

    /// Valid for the memory's size, while this reference lives.
    pub fn as_ptr(&self) -> *mut u8 {
        self.pages.as_ptr()
    }

    /// A byte's undefined bits are its shadow byte XOR this, so untouched pages cost nothing.
    pub fn polarity(&self) -> u8 {
        self.polarity
    }
}

impl Definedness {
    pub fn defined(size: usize) -> Self {
        Self { size, shadow: None, known_gap: 0, uploads: Vec::new() }
    }

    pub fn undefined(size: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { shadow: Some(Shadow::new(size, u8::MAX)?), ..Self::defined(size) })
    }

    /// `None` only if every bit is defined.
    pub fn shadow(&self) -> Option<&Shadow> {
        self.shadow.as_ref()
    }

    /// The shadow, which is made if there is none.
    pub fn require_shadow(&mut self) -> Result<&Shadow, OutOfMemory> {
        let shadow = self.shadow.take().map_or_else(|| Shadow::new(self.size, 0), Ok)?;
        Ok(self.shadow.insert(shadow))
    }

    /// Whether a launch may be writing the shadow.
    fn is_held(&self) -> bool {
        self.shadow.as_ref().is_some_and(|shadow| Arc::strong_count(&shadow.pages) > 1)
    }

    pub(crate) fn expect_dense_use(&self) {
        self.shadow.iter().for_each(|shadow| shadow.pages.expect_dense_use());
    }

    pub fn define(&mut self, range: Range<usize>) {
        if range.len() == self.size && !self.is_held() {
            self.shadow = None;
        } else if let Some(shadow) = &self.shadow {
            shadow.pages.fill(range, shadow.polarity);
        }
    }

    /// Makes a range count as never written.
    pub fn undefine(&mut self, range: Range<usize>) -> Result<(), OutOfMemory> {
        self.uploads.clear();
        self.set_undefined(range)
    }

    pub(crate) fn set_undefined(&mut self, range: Range<usize>) -> Result<(), OutOfMemory> {
        if range.len() == self.size && !self.is_held() {
            self.shadow = Some(Shadow::new(self.size, u8::MAX)?);
        } else {
            let shadow = self.require_shadow()?;
            shadow.pages.fill(range, !shadow.polarity);
        }
        Ok(())
    }

    /// The undefined bits of each byte, or `None` if there are none.
    pub fn undefined_bits(&mut self, range: Range<usize>) -> Option<Vec<u8>> {
        self.first_undefined(range.clone())?;
        let shadow = self.shadow.as_ref()?;
        Some(shadow.pages.to_vec(range).into_iter().map(|byte| byte ^ shadow.polarity).collect())
    }

    pub fn set_undefined_bits(&mut self, offset: usize, bits: &[u8]) -> Result<(), OutOfMemory> {
        let shadow = self.require_shadow()?;
        shadow.pages.write(offset, &Vec::from_iter(bits.iter().map(|bits| bits ^ shadow.polarity)));
        Ok(())
    }

    /// The first byte of the range with an undefined bit.
    pub fn first_undefined(&self, range: Range<usize>) -> Option<usize> {
        let shadow = self.shadow.as_ref()?;
        shadow.pages.first_other(range, shadow.polarity)
    }

    /// The first byte of the range with a defined bit, or else its end.
    pub fn first_defined(&self, range: Range<usize>) -> usize {
        let Some(shadow) = &self.shadow else { return range.start };
        shadow.pages.first_other(range.clone(), !shadow.polarity).unwrap_or(range.end)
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

    /// Drops the shadow if everything has become defined and nothing else holds it. Cheap to repeat until then.
    pub fn settle(&mut self, threads: usize) {
        if self.shadow.is_none() || self.is_held() {
            return;
        }
        let near = self.known_gap..self.size.min(self.known_gap + SCANNED_AT_ONCE);
        let gap = self.first_undefined(near.clone());
        let gap = gap.or_else(|| self.find_undefined(near.end..self.size, threads));
        match gap.or_else(|| self.find_undefined(0..near.start, threads)) {
            Some(gap) => self.known_gap = gap,
            None => self.shadow = None,
        }
    }

    /// Any byte of the range with an undefined bit.
    fn find_undefined(&self, range: Range<usize>, threads: usize) -> Option<usize> {
        let starts = Vec::from_iter(range.clone().step_by(SCANNED_AT_ONCE));
        let found = OnceLock::new();
        Team::new(threads.min(starts.len())).map(&starts, |&start| {
            if found.get().is_none()
                && let Some(gap) = self.first_undefined(start..range.end.min(start + SCANNED_AT_ONCE))
            {
                found.get_or_init(|| gap);
            }
        });
        found.into_inner()
    }
}
