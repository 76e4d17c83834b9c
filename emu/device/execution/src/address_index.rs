//! Finds the allocations near a device address.

use std::ops::Range;

/// A launch's allocations in the order of their addresses, as it may have thousands.
pub struct AddressIndex(Vec<Indexed>);

struct Indexed {
    number: usize,
    address: u64,
    /// The furthest end of this one and all before it.
    reach: u64,
}

impl AddressIndex {
    /// `spans` are their addresses, by number. The first is the null pointer's, and is left out.
    pub fn new(spans: impl Iterator<Item = Range<u64>>) -> Self {
        let mut numbered = Vec::from_iter(spans.enumerate().skip(1));
        numbered.sort_unstable_by_key(|(_, span)| span.start);
        let indexed = numbered.into_iter().scan(0, |reach, (number, span)| {
            *reach = span.end.max(*reach);
            Some(Indexed { number, address: span.start, reach: *reach })
        });
        Self(indexed.collect())
    }

    /// Some allocations, among which are all that hold an address, and the nearest on each side of it.
    pub fn around(&self, address: u64) -> impl Iterator<Item = usize> {
        let (before, after) = self.0.split_at(self.0.partition_point(|own| own.address <= address));
        let least_reach = before.last().map_or(0, |last| last.reach.min(address));
        let behind = before.iter().rev().take_while(move |own| own.reach >= least_reach);
        behind.chain(after.iter().take_while(|own| own.address == after[0].address)).map(|own| own.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_all_the_nearest_that_a_search_of_all_finds() {
        for seed in 0..300u64 {
            let random = |number: u64| (seed * 16 + number).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
            let spans = Vec::from_iter((0..7).map(|number| {
                let start = random(number) % 40;
                start..start + 1 + random(number + 8) % 12
            }));
            let index = AddressIndex::new(spans.iter().cloned());
            for address in 0..60u64 {
                let distance = |number: usize| {
                    spans[number].start.saturating_sub(address).max((address + 1).saturating_sub(spans[number].end))
                };
                let least = (1..spans.len()).map(distance).min();
                let found = Vec::from_iter(index.around(address));
                let mut nearest = (1..spans.len()).filter(|&number| Some(distance(number)) == least);
                assert!(nearest.all(|number| found.contains(&number)), "{address} among {spans:?}");
            }
        }
    }
}
