//! What all the orders that were tried have in common, and whether the device has it too.

use super::log::Log;
use crate::elements::Leaf;
use crate::window::Window;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use wavegrind_ir::Scalar;

/// One window, as each of those orders left it.
pub struct Outcomes<'a> {
    window: &'a Window,
    samples: Vec<&'a [u8]>,
    /// The offsets of the elements that some order changes.
    moved: FxHashSet<usize>,
    /// Those elements, and the ones that only the device has otherwise.
    leaves: Vec<Leaf>,
}

/// Whether the device has the emulator's values, in any places.
pub enum Match {
    /// For each leaf, the emulator's value that the device has there but for its rounding.
    Values(Vec<u64>),
    Doubtful,
    None,
}

impl<'a> Outcomes<'a> {
    /// The emulator's own outcome is added.
    pub fn new(window: &'a Window, samples: impl Iterator<Item = &'a [u8]>) -> Self {
        let samples = Vec::from_iter([&window.expected[..]].into_iter().chain(samples));
        let mut leaves = BTreeMap::new();
        for bytes in &samples {
            leaves.extend(window.leaves_unlike(bytes).into_iter().map(|leaf| (leaf.offset, leaf)));
        }
        let moved = leaves.keys().copied().collect();
        leaves.extend(window.leaves_unlike(&window.actual).into_iter().map(|leaf| (leaf.offset, leaf)));
        Self { window, samples, moved, leaves: leaves.into_values().collect() }
    }

    pub fn any_moves(&self) -> bool {
        !self.moved.is_empty()
    }

    pub fn moves(&self, leaf: Leaf) -> bool {
        self.moved.contains(&leaf.offset)
    }

    /// An element's value in each order.
    pub fn values(&self, leaf: Leaf) -> impl Iterator<Item = u64> {
        self.samples.iter().map(move |bytes| self.window.defined_bits(bytes, leaf))
    }

    /// The elements' types and values in rising order, each with its index among the leaves.
    fn ranked(&self, bytes: &[u8]) -> Vec<(Scalar, u64, usize)> {
        let entry = |(index, &leaf): (usize, &Leaf)| (leaf.scalar, self.window.defined_bits(bytes, leaf), index);
        let mut values = Vec::from_iter(self.leaves.iter().enumerate().map(entry));
        values.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.0.to_f64(a.1).total_cmp(&b.0.to_f64(b.1))).then(a.cmp(b)));
        values
    }

    /// The elements' values, whatever their places.
    fn sorted(&self, bytes: &[u8]) -> Vec<u64> {
        self.ranked(bytes).into_iter().map(|(_, bits, _)| bits).collect()
    }

    /// Whether the orders only move the same values about.
    pub fn only_permute(&self) -> bool {
        let own = self.sorted(&self.window.expected);
        self.samples.iter().all(|bytes| self.sorted(bytes) == own)
    }

    /// Pairs the device's values with the emulator's by their rank. A pair may differ as much as other roundings,
    /// which gave the `rounded` bytes, move the value of that rank or of its neighbours.
    pub fn match_values<'b>(&self, rounded: impl Iterator<Item = &'b [u8]>) -> Match {
        let own = self.sorted(&self.window.expected);
        let theirs = self.ranked(&self.window.actual);
        let leaf_at = |rank: usize| self.leaves[theirs[rank].2];
        let mut reach = vec![0.0; own.len()];
        for values in rounded.map(|bytes| self.sorted(bytes)) {
            (0..own.len())
                .for_each(|rank| reach[rank] = leaf_at(rank).distance(own[rank], values[rank]).max(reach[rank]));
        }
        let furthest = reach.iter().copied().fold(0.0, f64::max);
        let mut matched = vec![0; own.len()];
        let mut is_doubtful = false;
        for (rank, &(_, bits, index)) in theirs.iter().enumerate() {
            let leaf = leaf_at(rank);
            let distance = leaf.distance(own[rank], bits);
            if distance > 8.0 * furthest {
                return Match::None;
            }
            let nearby = reach[rank.saturating_sub(1)..].iter().take(3).copied().fold(0.0, f64::max);
            // A larger move is a jump, as when an element is appended in one rounding and not in another.
            let is_rounded = distance <= nearby && leaf.is_near(own[rank], bits) && nearby > 0.0;
            is_doubtful |= own[rank] != bits && !is_rounded;
            matched[index] = own[rank];
        }
        if is_doubtful { Match::Doubtful } else { Match::Values(matched) }
    }

    /// Whether all orders give as many distinct values, and the device far fewer.
    pub fn device_repeats_values(&self) -> bool {
        let distinct = |bytes: &[u8]| {
            FxHashSet::from_iter(self.leaves.iter().map(|&leaf| self.window.defined_bits(bytes, leaf))).len()
        };
        let own = distinct(&self.window.expected);
        distinct(&self.window.actual) + 2 < own * 7 / 8 && self.samples.iter().all(|bytes| distinct(bytes) == own)
    }

    /// Places that trade values make up a pool, such as one bin of a sort. Whether each of these values, one for each
    /// leaf, lies in its own pool.
    pub fn keep_pools(&self, values: &[u64]) -> bool {
        let mut pools = Pools((0..self.leaves.len()).collect());
        let mut holders = FxHashMap::default();
        for (index, &leaf) in self.leaves.iter().enumerate() {
            for bits in self.values(leaf) {
                pools.join(index, *holders.entry(bits).or_insert(index));
            }
        }
        let mut is_in_pool = |index, bits| holders.get(bits).is_some_and(|&own| pools.find(own) == pools.find(index));
        values.iter().enumerate().all(|(index, bits)| is_in_pool(index, bits))
    }
}

/// A union-find forest: each entry is its parent's index.
struct Pools(Vec<usize>);

impl Pools {
    fn find(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, a: usize, b: usize) {
        let root = self.find(a);
        self.0[root] = self.find(b);
    }
}

/// A record is what a work-item stores after one atomic, such as a key and its value. Whether the device has the
/// same records as every order, if those agree with each other.
pub fn device_keeps_records(outcomes: &[Outcomes], log: &Log) -> bool {
    let mut records = FxHashMap::<_, Vec<(&Outcomes, Leaf)>>::default();
    for write in &log.writes {
        let own = &outcomes[usize::from(write.window)];
        if own.moves(write.leaf) {
            records.entry((write.item, write.turn)).or_default().push((own, write.leaf));
        }
    }
    // Rounding may change the order of records by their floats, so those come last.
    records.values_mut().for_each(|fields| fields.sort_by_key(|(_, leaf)| leaf.scalar.is_float()));
    // `None` stands for the device.
    let sorted = |sample: Option<usize>| {
        let field = |&(own, leaf): &(&Outcomes, Leaf)| {
            let bytes = sample.map_or(&own.window.actual[..], |index| own.samples[index]);
            (leaf.scalar, own.window.defined_bits(bytes, leaf))
        };
        let mut all = Vec::from_iter(records.values().map(|fields| Vec::from_iter(fields.iter().map(field))));
        all.sort_unstable();
        all.concat()
    };
    let own = sorted(Some(0));
    // The values themselves are checked apart, and more closely.
    let is_alike = |(&(scalar, a), (_, b))| Leaf { offset: 0, scalar, is_pointer: false }.is_near(a, b);
    own.iter().zip(sorted(None)).all(is_alike) || (1..outcomes[0].samples.len()).any(|index| sorted(Some(index)) != own)
}
