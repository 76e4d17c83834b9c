//! Some bytes as a command should have left them, and as it did.

use crate::elements::{Elements, Leaf};

/// Equal bytes are passed over in pieces of this size.
const STRIDE: usize = 256;

pub struct Window {
    /// What the user calls the object.
    pub name: String,
    /// Where the object starts in its allocation.
    pub base: usize,
    /// Where in the object these bytes start. Leaves' offsets are the object's.
    pub start: usize,
    pub elements: Elements,
    /// The bytes in a row, if it has rows.
    pub pitch: Option<usize>,
    pub expected: Vec<u8>,
    /// The bits of each expected byte that may be anything.
    pub undefined: Vec<u8>,
    pub actual: Vec<u8>,
}

/// The positions at which two runs of bytes differ in a bit that is not ignored.
pub fn mismatches<'a>(
    a: &'a [u8],
    b: &'a [u8],
    ignored: impl Fn(usize) -> u8 + 'a,
) -> impl Iterator<Item = usize> + 'a {
    let pieces = a.chunks(STRIDE).zip(b.chunks(STRIDE)).enumerate().filter(|(_, (a, b))| a != b);
    let positions = pieces.flat_map(|(index, (a, b))| index * STRIDE..index * STRIDE + a.len().min(b.len()));
    positions.filter(move |&at| (a[at] ^ b[at]) & !ignored(at) != 0)
}

impl Window {
    /// The positions at which some version of these bytes is not the expected one.
    pub fn departures<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        mismatches(&self.expected, bytes, |at| self.undefined[at])
    }

    /// The scalars of some version of these bytes that are not the expected ones.
    pub fn leaves_unlike(&self, bytes: &[u8]) -> Vec<Leaf> {
        self.leaves_between(&self.expected, bytes)
    }

    /// The scalars in which two versions of these bytes differ.
    pub fn leaves_between(&self, a: &[u8], b: &[u8]) -> Vec<Leaf> {
        let differing = mismatches(a, b, |at| self.undefined[at]);
        let mut leaves = Vec::from_iter(differing.filter_map(|at| self.elements.leaf(self.start + at)));
        leaves.dedup();
        leaves
    }

    /// A scalar in some version of these bytes. What lies outside them is zero.
    pub fn bits(&self, bytes: &[u8], leaf: Leaf) -> u64 {
        let byte = |offset: usize| offset.checked_sub(self.start).and_then(|at| bytes.get(at)).map_or(0, |&byte| byte);
        (leaf.offset..leaf.offset + leaf.size()).rev().fold(0, |bits, offset| bits << 8 | u64::from(byte(offset)))
    }

    /// A scalar with its undefined bits cleared.
    pub fn defined_bits(&self, bytes: &[u8], leaf: Leaf) -> u64 {
        self.bits(bytes, leaf) & !self.bits(&self.undefined, leaf)
    }

    pub fn show(&self, bytes: &[u8], leaf: Leaf) -> String {
        self.elements.show(leaf, self.bits(bytes, leaf))
    }
}
