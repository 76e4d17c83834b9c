//! One wavefront-wide access, as an observer sees it.

use crate::AccessKind;
use std::ops::Range;
use wavegrind_ir::{MAX_LANES, Origin, lanes_of};

/// Where each lane's bytes start in the object. Inactive lanes hold anything.
#[derive(Clone, Copy, Debug)]
pub enum Lanes<'a> {
    /// At `origin + scale * index[lane]`.
    Indexed {
        origin: i64,
        scale: i64,
        index: &'a [i32; MAX_LANES],
        /// The index's step, if it has the same one within each row of 16 lanes that has an active one.
        step: Option<i32>,
    },
    Listed(&'a [i64; MAX_LANES]),
}

impl Lanes<'_> {
    #[inline]
    pub fn offset(&self, lane: usize) -> i64 {
        match *self {
            Self::Indexed { origin, scale, index, .. } => origin + scale * i64::from(index[lane]),
            Self::Listed(offsets) => offsets[lane],
        }
    }
}

/// An access whose lanes reach different objects, or of whose lanes some are faulty, comes in several
/// parts. Images and async copies come a texel or an element at a time.
pub struct Access<'a> {
    pub site: u32,
    pub origin: Origin,
    pub mode: AccessKind,
    pub object: usize,
    /// For each lane.
    pub bytes: u32,
    /// The wavefront's number in its group.
    pub wave: usize,
    pub mask: u64,
    pub lanes: Lanes<'a>,
    /// Whether the bytes lie outside the object.
    pub faulty: bool,
    pub(super) is_piece: bool,
    /// Gives the byte at an offset in the object, if there is any memory there.
    pub(super) peek: &'a dyn Fn(i64) -> Option<u8>,
    /// Changes some bytes as a lane does.
    pub(super) apply: &'a dyn Fn(usize, &mut [u8]),
}

/// The bytes that one lane touches. Those in no memory at all are zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Values {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

impl Access<'_> {
    /// Whether it is one texel or one element of an async copy, and not what a wavefront does at once.
    pub fn is_piece(&self) -> bool {
        self.is_piece
    }

    /// From the first byte that any lane touches to the last.
    pub fn span(&self) -> Range<i64> {
        let offsets = lanes_of(self.mask).map(|lane| self.lanes.offset(lane));
        let (least, most) = offsets.fold((i64::MAX, i64::MIN), |(least, most), at| (least.min(at), most.max(at)));
        least..most.saturating_add(self.bytes.into())
    }

    /// The lanes that touch some bytes of the object.
    pub fn lanes_in(&self, range: Range<i64>) -> impl Iterator<Item = usize> {
        let touches = move |offset: i64| offset < range.end && range.start < offset + i64::from(self.bytes);
        lanes_of(self.mask).filter(move |&lane| touches(self.lanes.offset(lane)))
    }

    /// Works out what the lane finds and leaves, once the lanes before it have had their turn at an atomic.
    pub fn values(&self, lane: usize) -> Values {
        let offset = self.lanes.offset(lane);
        let mut before = Vec::from_iter((offset..).take(self.bytes as usize).map(|at| (self.peek)(at).unwrap_or(0)));
        if matches!(self.mode, AccessKind::Atomic(_)) {
            let earlier = lanes_of(self.mask).filter(|&other| other < lane && self.lanes.offset(other) == offset);
            earlier.for_each(|other| (self.apply)(other, &mut before));
        }
        let mut after = before.clone();
        (self.apply)(lane, &mut after);
        Values { before, after }
    }
}
