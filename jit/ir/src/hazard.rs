//! What an [`Op::Guard`](crate::Op::Guard) watches for.

use crate::{Binary, Scalar, Type};
use std::sync::Arc;

/// Each comment gives the guard's operands after its condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hazard {
    DivisionByZero,
    /// The program gives up, as by a failed `assert`. The text completes "work-item 5 ...".
    Trap(Arc<str>),
    /// `I32 index`: it is outside this array, which is only a part of its variable or buffer.
    LeavesArray {
        length: u32,
        is_member: bool,
    },
    /// `result, float`: the float does not fit this integer type.
    Conversion(Scalar),
    /// `result, a, b`: a factor of `mul24` or `mad24`, of this type, has more than 24 bits.
    WideFactor(Scalar),
    /// `result, I64 mask`: a mask of lanes is taken to have 32 bits, and has higher ones.
    NarrowMask,
    /// `I64 mask`: a function is told which lanes take part, and is called by another.
    OutsideMask,

    // These hold wherever they are reached, as only the whole wavefront shows whether anything is wrong.
    /// The whole sub-group must come here together.
    WholeSubGroup,
    /// `value`: the argument with this description must be the same in all active lanes.
    UniformArgument(&'static str),
    /// `I32 size`: it must be a power of two, and no more than a wavefront's width.
    ClusterSize,
    /// `result, I32 lane`: the result is undefined unless that lane is active.
    Shuffle,

    // These are only suspect. See [`Module::guards_suspects`](crate::Module::guards_suspects).
    /// `a, b`: this operation on signed integers wraps round.
    SignedOverflow(Binary),
    /// `result, count`: the count is not less than the width.
    WideShift,
    /// `result, operands`: this operator or function makes a NaN, and no operand is one.
    NewNan(Arc<str>),
    /// An object is accessed as a type that it was not declared with, and as another too.
    TypePun {
        object: Arc<str>,
        accessed_as: Type,
    },

    /// `any values`: no fault, but a tool's own, by number. It keeps its place among the accesses and other probes.
    Probe(u32),
}

impl Hazard {
    /// Whether its first operand is a result, and it does no harm unless that is used.
    pub fn spoils_only_its_result(&self) -> bool {
        matches!(self, Self::Conversion(_) | Self::WideFactor(_) | Self::NarrowMask | Self::WideShift | Self::NewNan(_))
    }
}
