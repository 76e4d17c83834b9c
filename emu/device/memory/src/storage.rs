//! One allocation of device memory.
#![allow(unsafe_code)]

use crate::{Definedness, OutOfMemory, Pages, Stain, Stains};
use parking_lot::{Mutex, MutexGuard};
use std::ops::Range;
use std::sync::{Once, OnceLock};

/// Memory of which this much is touched at once is worth huge pages.
const DENSE_BYTES: usize = 1 << 20;

/// The bytes behind a buffer, an image or an SVM block.
///
/// Like memory on a card it has no lock: commands take turns, and a program that lets two of them
/// overlap gets mixed bytes. Methods panic if a range lies outside the storage.
#[derive(Debug)]
pub struct Storage {
    start: *mut u8,
    size: usize,
    address: u64,
    definedness: Mutex<Definedness>,
    stains: OnceLock<Stains>,
    host_writes_directly: bool,
    owned: Option<Pages>,
    /// If this is a card's own copy, the host address of what it is a copy of.
    original: Option<usize>,
    dense: Once,
}

// SAFETY: the bytes are plain data, reached only through raw copies within their bounds.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

/// Memory that the program lends to a memory object.
#[derive(Debug)]
pub struct Loan {
    start: *mut u8,
    size: usize,
}

impl Loan {
    /// # Safety
    /// The bytes must stay valid for reads and writes for as long as commands use the memory object.
    pub unsafe fn new(start: *mut u8, size: usize) -> Self {
        Self { start, size }
    }

    pub fn address(&self) -> u64 {
        self.start as u64
    }
}

impl Storage {
    /// Zeroed memory that kernels see at `address`. With `undefined`, the zeros count as never written.
    pub fn new(size: usize, address: u64, undefined: bool) -> Result<Self, OutOfMemory> {
        let pages = Pages::zeroed(size)?;
        let definedness = if undefined { Definedness::undefined(size)? } else { Definedness::defined(size) };
        let start = pages.as_ptr();
        Ok(Self { owned: Some(pages), ..Self::over(start, size, address, definedness) })
    }

    /// Over bytes that it does not own.
    fn over(start: *mut u8, size: usize, address: u64, definedness: Definedness) -> Self {
        Self {
            start,
            size,
            address,
            definedness: Mutex::new(definedness),
            stains: OnceLock::new(),
            host_writes_directly: false,
            owned: None,
            original: None,
            dense: Once::new(),
        }
    }

    /// Memory that kernels see at the host's own address for it. It counts as defined.
    pub fn shared(size: usize) -> Result<Self, OutOfMemory> {
        let storage = Self::stand_in(size, 0)?;
        Ok(Self { address: storage.start as u64, ..storage })
    }

    /// Memory of our own that behaves as shared or borrowed memory does.
    pub fn stand_in(size: usize, address: u64) -> Result<Self, OutOfMemory> {
        Ok(Self { host_writes_directly: true, ..Self::new(size, address, false)? })
    }

    /// The program's own memory, which counts as defined.
    pub fn borrowed(Loan { start, size }: Loan, address: u64) -> Self {
        Self { host_writes_directly: true, ..Self::over(start, size, address, Definedness::defined(size)) }
    }

    /// A card's own copy, at the same device address. Only `range` is filled in, and the rest costs nothing.
    pub fn copy_of(original: &Self, range: Range<usize>) -> Result<Self, OutOfMemory> {
        let blank = Self::new(original.size, original.address, false)?;
        blank.copy_from(range.start, original, range)?;
        Ok(Self { original: Some(original.host_address()), ..blank })
    }

    pub fn is_copy(&self) -> bool {
        self.original.is_some()
    }

    /// The address by which the host knows the first byte. All copies of an allocation have the same.
    pub fn host_address(&self) -> usize {
        self.original.unwrap_or(self.start.addr())
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The device address of the first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    pub fn definedness(&self) -> MutexGuard<'_, Definedness> {
        self.definedness.lock()
    }

    /// `None` if it has never had any.
    pub fn stains(&self) -> Option<&Stains> {
        self.stains.get()
    }

    pub fn require_stains(&self) -> Result<&Stains, OutOfMemory> {
        match self.stains.get() {
            Some(stains) => Ok(stains),
            None => Stains::new(self.size).map(|new| self.stains.get_or_init(|| new)),
        }
    }

    /// Each stain that some bytes have, with its first byte.
    pub fn stains_among(&self, range: Range<usize>) -> Vec<(Stain, usize)> {
        self.stains().map_or_else(Vec::new, |stains| stains.among(range, &self.definedness()))
    }

    /// Makes a range count as never written.
    pub fn undefine(&self, range: Range<usize>) -> Result<(), OutOfMemory> {
        self.stains().inspect(|stains| stains.clear(range.clone()));
        self.definedness().undefine(range)
    }

    /// Says that this many bytes are about to be touched.
    pub fn expect_use(&self, bytes: usize) {
        if bytes >= DENSE_BYTES {
            self.dense.call_once(|| {
                self.owned.iter().for_each(Pages::expect_dense_use);
                self.definedness().expect_dense_use();
            });
        }
    }

    fn at(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset <= self.size && length <= self.size - offset, "{length} bytes at {offset} of {}", self.size);
        self.expect_use(length);
        self.start.wrapping_add(offset)
    }

    pub fn read(&self, offset: usize, into: &mut [u8]) {
        // SAFETY: `at` checked the range, and `copy` allows overlap with borrowed host memory.
        unsafe { std::ptr::copy(self.at(offset, into.len()), into.as_mut_ptr(), into.len()) }
    }

    pub fn to_vec(&self, range: Range<usize>) -> Vec<u8> {
        let mut bytes = vec![0; range.len()];
        self.read(range.start, &mut bytes);
        bytes
    }

    /// Writes bytes, which become defined.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.overwrite(offset, bytes);
        self.definedness().define(offset..offset + bytes.len());
    }

    /// Writes bytes as the host does through a pointer, which leaves their definedness as it is.
    pub fn overwrite(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: as in `read`.
        unsafe { std::ptr::copy(bytes.as_ptr(), self.at(offset, bytes.len()), bytes.len()) }
    }

    /// Repeats a pattern over a range, which becomes defined.
    pub fn fill(&self, range: Range<usize>, pattern: &[u8]) {
        let start = self.at(range.start, range.len());
        let length = range.len();
        let block = pattern.repeat((length.min(16 << 10) / pattern.len()).max(1));
        for done in (0..length).step_by(block.len()) {
            // SAFETY: `at` checked the whole range, and this piece ends within it.
            unsafe { std::ptr::copy_nonoverlapping(block.as_ptr(), start.add(done), block.len().min(length - done)) }
        }
        self.definedness().define(range);
    }

    /// Copies bytes together with their definedness. The source may be this storage.
    pub fn copy_from(&self, offset: usize, source: &Storage, range: Range<usize>) -> Result<(), OutOfMemory> {
        let length = range.len();
        // SAFETY: `at` checked both ranges, and `copy` allows overlap.
        unsafe { std::ptr::copy(source.at(range.start, length), self.at(offset, length), length) }
        if self.host_writes_directly() || source.definedness().first_undefined(range.clone()).is_none() {
            self.definedness().define(offset..offset + length);
            return Ok(());
        }
        self.copy_stains(offset, source, range.clone())?;
        if source.definedness().first_defined(range.clone()) == range.end {
            return self.definedness().set_undefined(offset..offset + length);
        }
        // In pieces, so that a large copy needs no large allocation.
        for done in (0..length).step_by(DENSE_BYTES) {
            let size = DENSE_BYTES.min(length - done);
            let undefined = source.definedness().undefined_bits(range.start + done..range.start + done + size);
            self.definedness().set_undefined_bits(offset + done, &undefined.unwrap_or_else(|| vec![0; size]))?;
        }
        Ok(())
    }

    fn copy_stains(&self, offset: usize, source: &Storage, range: Range<usize>) -> Result<(), OutOfMemory> {
        let runs = Vec::from_iter(source.stains().into_iter().flat_map(|stains| stains.runs(range.clone())));
        self.stains().inspect(|stains| stains.clear(offset..offset + range.len()));
        for (stain, run) in runs {
            let start = offset + (run.start - range.start);
            self.require_stains()?.add(stain, std::iter::once(start..start + run.len()));
        }
        Ok(())
    }

    /// Whether a range has the same bytes and the same undefined bits in both.
    pub fn agrees_with(&self, other: &Self, range: Range<usize>) -> bool {
        let contents = |storage: &Self, piece: Range<usize>| {
            let undefined = storage.definedness().undefined_bits(piece.clone());
            (storage.to_vec(piece), undefined)
        };
        let mut pieces = range.clone().step_by(DENSE_BYTES).map(|start| start..range.end.min(start + DENSE_BYTES));
        pieces.all(|piece| contents(self, piece.clone()) == contents(other, piece))
    }

    /// Whether the host can write it with no command, so that it always counts as defined.
    pub fn host_writes_directly(&self) -> bool {
        self.host_writes_directly
    }
}
