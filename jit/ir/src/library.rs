//! Built-in functions that are written in Rust and called once for a whole wavefront.

use crate::Type;
use std::fmt;

/// The most lanes that a wavefront has.
pub const MAX_LANES: usize = 64;

/// The most work-items that a group has: far above what any card allows.
pub const MAX_GROUP_SIZE: u64 = 4096;

/// The lanes of a mask, in rising order.
#[inline]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// How generated code calls a [`LaneFunction`]: `(operands, mask)`.
///
/// `operands` lists the arguments' lane arrays and then the results'. Each array is 64-byte aligned
/// and has [`MAX_LANES`] lanes: of 8 bytes for a wide type, else of 4, with `I8` and `I16` zero-extended
/// and `Bool` as 0 or all ones. No result overlaps an argument. `mask` has a bit for each active lane
/// and is not 0. Inactive lanes hold arbitrary bits and may be overwritten. The function must not panic.
pub type LaneEntry = unsafe extern "C" fn(operands: *const *mut u8, mask: u64);

/// How a function's lanes depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Each result depends on its own lane's arguments alone, so the call may be moved or folded.
    Independent,
    // The rest are sub-group functions, which see the mask and every active lane.
    /// `predicate -> a bit for each lane`
    Ballot,
    /// `value, lane -> that lane's value`
    Shuffle,
    /// `value, operation, cluster size -> one from the values of the lane's cluster`
    Reduce,
    /// `value, ... -> one from the values up to the lane's own`
    InclusiveScan,
    /// `value, ... -> one from the values before the lane's own`
    ExclusiveScan,
}

/// A function without side effects. Its name is its identity.
pub struct LaneFunction {
    pub name: &'static str,
    pub params: &'static [Type],
    pub results: &'static [Type],
    pub lanes: Lanes,
    /// Picks the entry point for this CPU. All of them give the same bits.
    pub entry: fn() -> LaneEntry,
}

impl PartialEq for LaneFunction {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for LaneFunction {}

impl std::hash::Hash for LaneFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for LaneFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
