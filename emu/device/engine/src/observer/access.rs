//! One wavefront-wide access, as an observer sees it.

use crate::access::{Mode, atomic};
use crate::group::Group;
use crate::site::Call;
use wavegrind_ir::{MAX_LANES, Origin, Type, lanes_of};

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
    pub mode: Mode,
    pub object: usize,
    /// For each lane.
    pub bytes: u32,
    /// The wavefront's number in its group.
    pub wave: usize,
    pub mask: u64,
    pub lanes: Lanes<'a>,
    /// Whether the bytes lie outside the object.
    pub faulty: bool,
    pub(super) memory: &'a dyn Peek,
    pub(super) call: Call<'a>,
    /// What an image write or a copy stores, which is not in the site's operands.
    pub(super) stored: Option<&'a [u8]>,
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
        self.stored.is_some()
    }

    /// Works out what the lane finds and leaves, once the lanes before it have had their turn at an atomic.
    pub fn values(&self, lane: usize) -> Values {
        let offset = self.lanes.offset(lane);
        let mut before = self.memory.peek(self.object, offset, self.bytes as usize);
        if matches!(self.mode, Mode::Atomic(_)) {
            let earlier = lanes_of(self.mask).filter(|&other| other < lane && self.lanes.offset(other) == offset);
            before = earlier.fold(before, |bytes, other| self.left_by(other, &bytes));
        }
        Values { after: self.left_by(lane, &before), before }
    }

    fn left_by(&self, lane: usize, before: &[u8]) -> Vec<u8> {
        let (call, args) = (self.call, &self.call.site.args);
        match (self.mode, self.stored) {
            (Mode::Load, _) => before.into(),
            (_, Some(stored)) => stored.into(),
            (Mode::Store, None) => {
                let component = |arg| call.arg(arg, lane).to_le_bytes().into_iter().take(before.len() / args.len());
                (0..args.len()).flat_map(component).collect()
            }
            (Mode::Atomic(op), None) => {
                let old = wavegrind_ir::little_endian(before);
                let [a, b] =
                    [args.first(), args.last()].map(|arg| arg.map_or(0, |arg| call.frame.get(arg.place, lane)));
                atomic::apply(op, Type::integer(before.len() as u64), old, a, b).to_le_bytes()[..before.len()].into()
            }
        }
    }
}

/// A group's view of memory.
pub(crate) trait Peek {
    fn peek(&self, allocation: usize, offset: i64, bytes: usize) -> Vec<u8>;
}

impl Peek for Group<'_> {
    fn peek(&self, allocation: usize, offset: i64, bytes: usize) -> Vec<u8> {
        let byte = |at| self.cell(allocation, at, 1, 0, Mode::Load).map_or(0, |cell| self.read(cell) as u8);
        (offset..).take(bytes).map(byte).collect()
    }
}
