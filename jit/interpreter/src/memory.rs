//! Objects in a range of device addresses, with their undefined bits.

use crate::{Error, Word};
use std::ops::Range;
use wavegrind_ir::{Space, little_endian};

/// Unused bytes before each object, so that a small overrun is an error and does not reach a neighbour.
const GAP: u64 = 64;

pub struct Memory {
    addresses: Range<u64>,
    /// In the order of their addresses.
    objects: Vec<Object>,
    /// The bytes from the first address on, gaps included.
    data: Vec<u8>,
    undefined: Vec<u8>,
}

struct Object {
    addresses: Range<u64>,
    space: Space,
}

impl Memory {
    /// An empty memory that may use these addresses. It grows as objects are added.
    pub fn new(addresses: Range<u64>) -> Self {
        Self { addresses, objects: Vec::new(), data: Vec::new(), undefined: Vec::new() }
    }

    /// Whether an address is in its range, even if no object lies there.
    pub fn covers(&self, address: u64) -> bool {
        self.addresses.contains(&address)
    }

    /// Adds an undefined object, and gives its address.
    pub fn allocate(&mut self, space: Space, size: u64, align: u64) -> Result<u64, Error> {
        let first_free = self.objects.last().map_or(self.addresses.start, |last| last.addresses.end);
        let start = first_free.checked_add(GAP).and_then(|start| start.checked_next_multiple_of(align));
        let start = start.ok_or(Error::OutOfMemory)?;
        let end = start.checked_add(size).filter(|&end| end <= self.addresses.end).ok_or(Error::OutOfMemory)?;
        self.data.resize(self.index(end), 0);
        self.undefined.resize(self.index(end), u8::MAX);
        self.objects.push(Object { addresses: start..end, space });
        self.make_undefined(start);
        Ok(start)
    }

    /// Adds a defined object that starts with `initial` and ends with zeros, and gives its address.
    pub fn allocate_with(&mut self, space: Space, size: u64, align: u64, initial: &[u8]) -> Result<u64, Error> {
        let address = self.allocate(space, size, align)?;
        let object = self.indices(address, size as usize)?;
        self.data[object.clone()].iter_mut().zip(initial).for_each(|(byte, &given)| *byte = given);
        self.undefined[object].fill(0);
        Ok(address)
    }

    /// Removes the object at an address, and all that were added after it.
    pub(crate) fn free_from(&mut self, address: u64) {
        self.objects.truncate(self.objects.partition_point(|object| object.addresses.start < address));
    }

    /// Makes the object at an address as it was when it was allocated.
    pub fn make_undefined(&mut self, address: u64) {
        if let Some(Object { addresses, .. }) = self.object_at(address) {
            let object = self.index(addresses.start)..self.index(addresses.end);
            self.data[object.clone()].fill(0);
            self.undefined[object].fill(u8::MAX);
        }
    }

    pub fn space_of(&self, address: u64) -> Option<Space> {
        self.object_at(address).map(|object| object.space)
    }

    /// Some bytes of one object, and their undefined bits.
    pub fn read(&self, address: u64, size: usize) -> Result<(&[u8], &[u8]), Error> {
        let indices = self.indices(address, size)?;
        Ok((&self.data[indices.clone()], &self.undefined[indices]))
    }

    /// `size` is at most 8 bytes, here and in `store`.
    pub fn load(&self, address: u64, size: usize) -> Result<Word, Error> {
        let (data, undefined) = self.read(address, size)?;
        Ok(Word { bits: little_endian(data), undefined: little_endian(undefined) })
    }

    pub fn store(&mut self, address: u64, size: usize, word: Word) -> Result<(), Error> {
        let indices = self.indices(address, size)?;
        self.data[indices.clone()].copy_from_slice(&word.bits.to_le_bytes()[..size]);
        self.undefined[indices].copy_from_slice(&word.undefined.to_le_bytes()[..size]);
        Ok(())
    }

    /// As in C, the address just past an object still points into it.
    fn object_at(&self, address: u64) -> Option<&Object> {
        let starting_before = self.objects.partition_point(|object| object.addresses.start <= address);
        self.objects[..starting_before].last().filter(|object| address <= object.addresses.end)
    }

    fn index(&self, address: u64) -> usize {
        (address - self.addresses.start) as usize
    }

    fn indices(&self, address: u64, size: usize) -> Result<Range<usize>, Error> {
        match self.object_at(address) {
            Some(object) if size as u64 <= object.addresses.end - address => {
                Ok(self.index(address)..self.index(address) + size)
            }
            _ => Err(Error::OutOfBounds { address, size }),
        }
    }
}
