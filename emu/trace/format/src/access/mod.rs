//! Access records: one for each wavefront-wide access, holding only what differs from the last record
//! of the same site. A regular access takes three or four bytes before compression.

mod decode;
mod encode;

pub(crate) use decode::decode;
pub use encode::{Encoder, Indexed};

pub const LANES: usize = 64;

/// The bits of a record's first byte, which say what follows it.
mod has {
    pub const GROUP: u8 = 1;
    pub const WAVE: u8 = 2;
    pub const TARGET: u8 = 4;
    pub const MASK: u8 = 8;
    /// A mask of one lane, whose offset is the base.
    pub const LANE: u8 = 16;
    pub const STRIDE: u8 = 32;
    pub const TABLE: u8 = 64;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Op {
    #[default]
    Load,
    Store,
    Atomic,
}

impl Op {
    pub const ALL: [Self; 3] = [Self::Load, Self::Store, Self::Atomic];

    pub fn name(self) -> &'static str {
        ["load", "store", "atomic"][self as usize]
    }
}

/// What an access does, and to which object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub object: u32,
    /// For each lane.
    pub bytes: u32,
    pub op: Op,
    /// Whether the bytes lie outside the object.
    pub faulty: bool,
}

/// All of an access but its offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// Counted with x running fastest.
    pub group: u64,
    pub wave: u32,
    pub site: u32,
    pub target: Target,
    pub mask: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub head: Head,
    base: i64,
    /// Each lane's distance from the base.
    shape: [i64; LANES],
}

impl Record {
    /// Each active lane, with its offset in the object.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, i64)> {
        wavegrind_ir::lanes_of(self.head.mask).map(|lane| (lane, self.base.wrapping_add(self.shape[lane])))
    }
}
