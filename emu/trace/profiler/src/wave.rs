//! One access of a wavefront, reduced to what its cost depends on.

use std::ops::{AddAssign, Range};
use wavegrind_engine::AccessKind;

pub struct WaveAccess<'a> {
    pub mode: AccessKind,
    /// For each lane.
    pub bytes: u64,
    /// The active lanes in rising order, each with its address. There is at least one.
    pub lanes: &'a [(usize, u64)],
}

/// The numbers of the blocks of this size that some bytes touch.
pub fn blocks(start: u64, bytes: u64, size: u64) -> Range<u64> {
    start / size..(start + bytes).div_ceil(size)
}

/// Transactions or cycles, and how few the same bytes could take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub actual: u64,
    pub ideal: u64,
}

impl Cost {
    pub fn excess(self) -> u64 {
        self.actual - self.ideal
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.actual += other.actual;
        self.ideal += other.ideal;
    }
}

#[cfg(test)]
pub fn lanes(count: usize, address: impl Fn(u64) -> u64) -> Vec<(usize, u64)> {
    (0..count).map(|lane| (lane, address(lane as u64))).collect()
}
