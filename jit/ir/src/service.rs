//! Operations that the device carries out for a kernel.

use crate::{CType, MemoryOrder, MemoryScope, Scalar};
use std::sync::Arc;

/// The bits of a `cl_mem_fence_flags` operand.
pub mod fence {
    pub const LOCAL: u32 = 1;
    pub const GLOBAL: u32 = 2;
    pub const IMAGE: u32 = 4;
    /// No memory: it says that only some lanes need reach a sub-group's barrier, as in HIP.
    pub const SOME_LANES: u32 = 1 << 16;
}

/// The values of OpenCL C's `memory_order`, in which all front ends give an order to the built-ins.
pub mod memory_order {
    pub const RELAXED: u32 = 0;
    pub const ACQUIRE: u32 = 2;
    pub const RELEASE: u32 = 3;
    pub const ACQUIRE_RELEASE: u32 = 4;
    pub const SEQUENTIALLY_CONSISTENT: u32 = 5;
}

/// Likewise for `memory_scope`.
pub mod memory_scope {
    pub const WORK_ITEM: u32 = 0;
    pub const WORK_GROUP: u32 = 1;
    pub const DEVICE: u32 = 2;
    pub const ALL_DEVICES: u32 = 3;
    pub const SUB_GROUP: u32 = 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    pub order: MemoryOrder,
    pub scope: MemoryScope,
    /// Whether it is `mem_fence` or one of its kin. Those have work-group scope.
    pub is_legacy: bool,
}

/// The type of the four channels that an image function takes or returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Texel {
    Float,
    Signed,
    Unsigned,
    /// Signed or unsigned, as the image's format says.
    Integer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageQuery {
    Width,
    Height,
    Depth,
    ArraySize,
    ChannelDataType,
    ChannelOrder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    Add,
    Min,
    Max,
}

/// A `work_group_*` function, on one of the 32- and 64-bit scalars. A broadcast also takes a `half`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// Takes a second operand: the source's linear local id, as an `I32`.
    Broadcast,
    Reduce(Combine),
    InclusiveScan(Combine),
    ExclusiveScan(Combine),
}

/// One call of `printf`.
#[derive(Debug)]
pub struct Printf {
    pub format: Vec<u8>,
    /// Each argument's type after promotion. A vector takes one operand per component.
    pub arguments: Vec<CType>,
}

impl PartialEq for Printf {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Printf {}

impl std::hash::Hash for Printf {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.format.hash(state);
    }
}

/// Each comment gives `operands -> results`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// `I32 fence flags ->`: a work-group barrier. If a loop can skip it, the passes add an `I32` for the iteration.
    Barrier(MemoryScope),
    /// `I32 fence flags ->`
    SubGroupBarrier(MemoryScope),
    /// `I32 fence flags ->`
    Fence(Fence),
    /// `destination, source, I64 count, I64 destination stride, I64 source stride, I32 event -> I32 event`.
    /// Count and strides are in elements of this many bytes.
    AsyncCopy { element_bytes: u32 },
    /// `I32 event ->`
    WaitEvent,
    /// `value -> value`
    Collective(Collective, Scalar),
    /// `arguments -> I32`
    Printf(Arc<Printf>),
    /// `image, I32 sampler, x, y, z -> four channels`. The coordinates are all `F32` or all `I32`, in
    /// the source's order and padded with zeros. A read with no sampler passes 0.
    ImageRead(Texel),
    /// `image, I32 x, y, z, four channels ->`
    ImageWrite(Texel),
    /// `image -> I32`
    ImageQuery(ImageQuery),
}
