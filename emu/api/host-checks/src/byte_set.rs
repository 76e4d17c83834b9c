//! Sets of addresses, with a bit for each byte of the blocks that have any.

use rustc_hash::FxHashMap;
use std::ops::Range;

const WORD: usize = u64::BITS as usize;
const BLOCK: usize = 16 * WORD;

type Bits = [u64; BLOCK / WORD];

/// The words of a block that some of its bytes lie in, each with the bits of those.
fn words(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (bytes.start / WORD..bytes.end.div_ceil(WORD)).map(move |word| {
        let first = bytes.start.saturating_sub(word * WORD);
        let end = (bytes.end - word * WORD).min(WORD);
        (word, u64::MAX << first & u64::MAX >> (WORD - end))
    })
}

/// The part of some bytes that lies in a block, counted from its start.
fn within(block: usize, bytes: &Range<usize>) -> Range<usize> {
    bytes.start.saturating_sub(block * BLOCK)..(bytes.end - block * BLOCK).min(BLOCK)
}

#[derive(Default)]
pub struct ByteSetBuilder {
    blocks: Vec<(usize, Bits)>,
    positions: FxHashMap<usize, usize>,
    /// The position of the block that was used last.
    latest: usize,
    /// The latest bytes, which have no bits yet since the next often adjoin them.
    open: Range<usize>,
}

impl ByteSetBuilder {
    #[inline]
    pub fn insert(&mut self, bytes: Range<usize>) {
        if self.open.start <= bytes.start && bytes.start <= self.open.end {
            self.open.end = self.open.end.max(bytes.end);
        } else {
            self.close();
            self.open = bytes;
        }
    }

    #[inline]
    fn close(&mut self) {
        let bytes = std::mem::take(&mut self.open);
        if bytes.is_empty() {
            return;
        }
        if bytes.start % WORD + bytes.len() <= WORD {
            let mask = u64::MAX >> (WORD - bytes.len()) << (bytes.start % WORD);
            self.block(bytes.start / BLOCK)[bytes.start % BLOCK / WORD] |= mask;
            return;
        }
        for block in bytes.start / BLOCK..bytes.end.div_ceil(BLOCK) {
            let bits = self.block(block);
            words(within(block, &bytes)).for_each(|(word, mask)| bits[word] |= mask);
        }
    }

    #[inline]
    fn block(&mut self, block: usize) -> &mut Bits {
        if self.blocks.get(self.latest).is_none_or(|&(latest, _)| latest != block) {
            self.latest = *self.positions.entry(block).or_insert(self.blocks.len());
            if self.latest == self.blocks.len() {
                self.blocks.push((block, Bits::default()));
            }
        }
        &mut self.blocks[self.latest].1
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.close();
        other.close();
        if self.blocks.is_empty() {
            *self = other;
            return;
        }
        for (block, bits) in other.blocks {
            self.block(block).iter_mut().zip(bits).for_each(|(ours, theirs)| *ours |= theirs);
        }
    }

    /// `None` if it is empty.
    pub fn finish(mut self) -> Option<ByteSet> {
        self.close();
        self.blocks.sort_unstable_by_key(|&(block, _)| block);
        (!self.blocks.is_empty()).then(|| ByteSet(self.blocks.into()))
    }
}

/// Its blocks are in rising order. Neither it nor any of them is empty.
#[derive(PartialEq, Eq)]
pub struct ByteSet(Box<[(usize, Bits)]>);

impl ByteSet {
    pub fn span(&self) -> Range<usize> {
        let runs = |block: Option<_>| block.into_iter().flat_map(runs_of);
        let start = runs(self.0.first()).next().map_or(0, |run| run.start);
        start..runs(self.0.last()).last().map_or(0, |run| run.end)
    }

    /// In rising order. Neighbours may adjoin.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().flat_map(runs_of)
    }

    pub fn first_in(&self, bytes: &Range<usize>) -> Option<usize> {
        let later = &self.0[self.0.partition_point(|&(block, _)| block < bytes.start / BLOCK)..];
        later.iter().take_while(|&(block, _)| block * BLOCK < bytes.end).find_map(|(block, bits)| {
            words(within(*block, bytes)).find_map(|(word, mask)| first_address(*block, word, bits[word] & mask))
        })
    }

    pub fn first_shared(&self, other: &Self) -> Option<usize> {
        let (small, large) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        small.0.iter().find_map(|(block, bits)| {
            let (_, others) = &large.0[large.0.binary_search_by_key(block, |&(block, _)| block).ok()?];
            (0..bits.len()).find_map(|word| first_address(*block, word, bits[word] & others[word]))
        })
    }

    /// The memory that it takes.
    pub fn weight(&self) -> usize {
        size_of_val(&*self.0)
    }
}

/// All bytes of some sets.
#[derive(Default)]
pub struct ByteUnion(FxHashMap<usize, Bits>);

impl ByteUnion {
    pub fn add(&mut self, set: &ByteSet) {
        for (block, bits) in &set.0 {
            self.0.entry(*block).or_default().iter_mut().zip(bits).for_each(|(ours, theirs)| *ours |= theirs);
        }
    }

    pub fn meets(&self, bytes: &Range<usize>) -> bool {
        let meets = |block, bits: &Bits| words(within(block, bytes)).any(|(word, mask)| bits[word] & mask != 0);
        let mut blocks = bytes.start / BLOCK..bytes.end.div_ceil(BLOCK);
        !self.0.is_empty() && blocks.any(|block| self.0.get(&block).is_some_and(|bits| meets(block, bits)))
    }
}

fn first_address(block: usize, word: usize, bits: u64) -> Option<usize> {
    (bits != 0).then(|| block * BLOCK + word * WORD + bits.trailing_zeros() as usize)
}

fn runs_of((block, bits): &(usize, Bits)) -> impl Iterator<Item = Range<usize>> {
    bits.iter().enumerate().flat_map(move |(word, &bits)| {
        let mut rest = bits;
        std::iter::from_fn(move || {
            let start = first_address(*block, word, rest)?;
            let length = (rest >> rest.trailing_zeros()).trailing_ones() as usize;
            // The carry clears the lowest run of ones.
            rest &= rest.wrapping_add(1 << rest.trailing_zeros());
            Some(start..start + length)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn agrees_with_a_set_of_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut range = |longest: usize| {
            let start = random.usize(..5000);
            start..start + random.usize(1..longest)
        };
        for longest in [4, 70, 1500].repeat(50) {
            let [(a, plain_a), (b, plain_b)] = [(); 2].map(|()| {
                let runs = [(); 6].map(|()| range(longest));
                let mut all = ByteSetBuilder::default();
                for some in runs.chunks(3) {
                    let mut part = ByteSetBuilder::default();
                    some.iter().for_each(|run| part.insert(run.clone()));
                    all.absorb(part);
                }
                (all.finish().unwrap(), BTreeSet::from_iter(runs.into_iter().flatten()))
            });
            assert!(a.runs().flatten().eq(plain_a.iter().copied()));
            assert_eq!(a.span(), *plain_a.first().unwrap()..plain_a.last().unwrap() + 1);
            assert_eq!(a.first_shared(&b), plain_a.intersection(&plain_b).next().copied());
            let asked = range(900);
            let mut union = ByteUnion::default();
            union.add(&a);
            union.add(&b);
            assert_eq!(union.meets(&asked), asked.clone().any(|at| plain_a.contains(&at) || plain_b.contains(&at)));
            assert_eq!(a.first_in(&asked), plain_a.range(asked).next().copied());
        }
    }
}
