//! What an access tries to do, wherever its lanes point.

use crate::Call;
use crate::access::atomic;
use wavegrind_ir::{AtomicOp, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AccessKind {
    #[default]
    Load,
    Store,
    Atomic(AtomicOp),
}

impl AccessKind {
    pub fn reads(self) -> bool {
        !matches!(self, Self::Store | Self::Atomic(AtomicOp::Store))
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::Atomic(AtomicOp::Load))
    }
}

/// Where the values of a store or an atomic are.
#[derive(Clone, Copy)]
pub enum Payload<'a> {
    /// In the call's operands. Only a load, a store or an atomic has them there.
    Operands,
    /// Lane `n`'s start at `n * stride`.
    Bytes { bytes: &'a [u8], stride: usize },
}

impl Payload<'_> {
    pub const NONE: Self = Self::Bytes { bytes: &[], stride: 0 };

    #[inline]
    pub fn byte(self, call: Call, lane: usize, index: usize) -> u8 {
        match self {
            Self::Operands => {
                let each = call.element_bytes() as usize;
                (call.arg(index / each).get(lane) >> (index % each * 8)) as u8
            }
            Self::Bytes { bytes, stride } => bytes[lane * stride + index],
        }
    }

    /// Changes some bytes as one lane of an access would.
    pub fn apply(self, call: Call, kind: AccessKind, lane: usize, bytes: &mut [u8]) {
        match kind {
            AccessKind::Load => {}
            AccessKind::Store => bytes.iter_mut().zip(0..).for_each(|(byte, at)| *byte = self.byte(call, lane, at)),
            AccessKind::Atomic(op) => {
                let old = wavegrind_ir::little_endian(bytes);
                let new = atomic::apply(op, Type::integer(bytes.len() as u64), old, atomic::operands(call, lane));
                bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
            }
        }
    }
}

/// What each lane of an access tries to do.
#[derive(Clone, Copy)]
pub struct AccessRequest<'a> {
    pub kind: AccessKind,
    pub bytes: u32,
    /// The address, less `skew`, must be a multiple of this.
    pub align: u32,
    pub skew: u32,
    pub payload: Payload<'a>,
}

impl<'a> AccessRequest<'a> {
    /// That of a load, a store or an atomic.
    #[inline(always)]
    pub fn of_site(call: Call) -> Self {
        let site = &call.site().access;
        let geometry = &site.geometry;
        Self {
            kind: site.kind,
            bytes: geometry.bytes,
            align: geometry.align,
            skew: geometry.skew,
            payload: Payload::Operands,
        }
    }

    /// That of a service, which needs no alignment.
    pub fn of_service(kind: AccessKind, bytes: usize, payload: Payload<'a>) -> Self {
        Self { kind, bytes: bytes as u32, align: 1, skew: 0, payload }
    }
}
