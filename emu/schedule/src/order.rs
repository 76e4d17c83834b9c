//! A permutation that needs no table, as a launch may have billions of groups.

use crate::Schedule;

/// A random order is a Feistel network of this many rounds.
const ROUNDS: u64 = 8;

/// The numbers below some count, in a schedule's order. Positions and numbers must be below that count.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    schedule: Schedule,
    count: u64,
}

/// SplitMix64's output for a seed, after some steps.
pub(crate) fn mix(seed: u64, steps: u64) -> u64 {
    let mut bits = seed.wrapping_add(steps.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

impl Order {
    pub(crate) fn new(schedule: Schedule, count: u64) -> Self {
        Self { schedule, count }
    }

    /// The number that comes at a position.
    #[inline]
    pub fn at(self, position: u64) -> u64 {
        match self.schedule {
            Schedule::Reference => position,
            Schedule::Reverse => self.count - 1 - position,
            Schedule::Random(seed) => self.shuffle(seed, position, 0..ROUNDS),
        }
    }

    pub fn position_of(self, number: u64) -> u64 {
        match self.schedule {
            Schedule::Random(seed) => self.shuffle(seed, number, (0..ROUNDS).rev()),
            _ => self.at(number),
        }
    }

    /// Each round changes one half of the bits by the other, and undoes itself, so the rounds in reverse are the
    /// inverse. They permute a power of two; a result that is too large goes through them again.
    fn shuffle(self, seed: u64, mut value: u64, rounds: impl Iterator<Item = u64> + Clone) -> u64 {
        assert!(value < self.count);
        let half_bits = (self.count.ilog2() + 1).div_ceil(2);
        let half = (1 << half_bits) - 1;
        loop {
            for round in rounds.clone() {
                let key = mix(seed, round);
                value ^= match round % 2 {
                    0 => mix(key, value >> half_bits) & half,
                    _ => (mix(key, value & half) & half) << half_bits,
                };
            }
            if value < self.count {
                return value;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn listed(order: Order) -> Vec<u64> {
        (0..order.count).map(|position| order.at(position)).collect()
    }

    #[test]
    fn every_order_has_each_number_once_and_knows_its_position() {
        for schedule in [Schedule::Reference, Schedule::Reverse].into_iter().chain((0..5).map(Schedule::Random)) {
            for count in (1..70).chain([1000, 4096]) {
                let order = schedule.groups(count);
                assert!(listed(order).into_iter().map(|number| order.position_of(number)).eq(0..count));
            }
        }
    }

    #[test]
    fn seeds_give_every_order_of_a_few() {
        let orders = HashSet::<_>::from_iter((0..500).map(|seed| listed(Schedule::Random(seed).groups(4))));
        assert_eq!(orders.len(), 24);
    }

    #[test]
    fn stored_seeds_keep_their_orders() {
        let schedule = Schedule::Random(1);
        assert_eq!(listed(schedule.groups(8)), [1, 0, 4, 7, 6, 3, 5, 2]);
        assert_eq!(listed(schedule.wavefronts(4, 3, 2)), [3, 1, 0, 2]);
    }
}
