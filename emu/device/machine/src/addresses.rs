//! Virtual device addresses. They depend only on the order of allocations, and lie far apart.

use std::collections::BTreeMap;
use std::ops::Range;

/// Hands out ranges in rising order, and comes back to freed ones only after reaching the end.
#[derive(Debug)]
pub struct AddressSpace {
    bounds: Range<u64>,
    /// The alignments to try, each also the least gap after an allocation.
    spacings: &'static [u64],
    next: u64,
    /// The end of each range, by its start.
    taken: BTreeMap<u64, u64>,
}

impl AddressSpace {
    /// Above every host address, so apart from SVM.
    pub fn wide() -> Self {
        Self::new(1 << 48..1 << 60, &[1 << 32])
    }

    pub fn narrow() -> Self {
        Self::new(0x1000_0000..0xE000_0000, &[1 << 16, 256])
    }

    fn new(bounds: Range<u64>, spacings: &'static [u64]) -> Self {
        Self { next: bounds.start, bounds, spacings, taken: BTreeMap::new() }
    }

    pub fn take(&mut self, size: u64) -> Option<u64> {
        let (start, end) = self.spacings.iter().find_map(|&spacing| {
            let length = size.checked_add(spacing)?;
            let gap_from = |from| self.gap(from, length, spacing);
            gap_from(self.next).or_else(|| gap_from(self.bounds.start)).map(|start| (start, start + length))
        })?;
        self.taken.insert(start, end);
        self.next = end;
        Some(start)
    }

    /// `from` must not lie inside a range.
    fn gap(&self, from: u64, length: u64, alignment: u64) -> Option<u64> {
        let mut start = from.next_multiple_of(alignment);
        for (&next, &end) in self.taken.range(from..) {
            if start.checked_add(length)? <= next {
                break;
            }
            start = end.next_multiple_of(alignment);
        }
        (start.checked_add(length)? <= self.bounds.end).then_some(start)
    }

    /// Does nothing for an address from elsewhere.
    pub fn give_back(&mut self, start: u64) {
        self.taken.remove(&start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_ranges_are_used_again_only_when_the_space_runs_out() {
        let mut space = AddressSpace::narrow();
        let first = space.take(1 << 30).unwrap();
        space.give_back(first);
        let [second, third] = [(); 2].map(|()| space.take(1 << 30).unwrap());
        assert!(first == 0x1000_0000 && second > first + (1 << 30) && third > second + (1 << 30));
        assert_eq!(space.take(1 << 30), Some(first));
        assert_eq!(space.take(1 << 30), None);
    }
}
