//! What is known of an access before it runs.

use super::indirect::Followers;
use super::transfer::Transfer;
use super::{general_handler, packed};
use crate::kernel::Kernel;
use crate::reach::Reach;
use crate::site::Call;
use wavegrind_codegen::{Handler, Place, Taint, abi};
use wavegrind_ir::{AtomicOp, Inst, Op, Space, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Load,
    Store,
    Atomic(AtomicOp),
}

impl Mode {
    pub fn reads(self) -> bool {
        !matches!(self, Self::Store | Self::Atomic(AtomicOp::Store))
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::Atomic(AtomicOp::Load))
    }

    pub fn verb(self) -> &'static str {
        match (self.reads(), self.writes()) {
            (true, true) => "updates",
            (true, false) => "reads",
            _ => "writes",
        }
    }
}

/// What it takes to tell whether an access lies inside its allocation, and is aligned.
#[derive(Clone, Copy, Default)]
pub struct Geometry {
    pub(super) scale: u32,
    /// The least index that extends to the same 64-bit number.
    pub(super) floor: i32,
    /// Of all components together.
    pub bytes: u32,
    pub align: u32,
    /// How far past an aligned address it should lie.
    pub(super) skew: u32,
    pub(super) reach: Reach,
}

#[derive(Clone, Default)]
pub struct AccessSite {
    /// The frame offset of the index's summary; 0 if the pointer is uniform.
    pub(super) summary: u32,
    /// The first of `homes`.
    pub(super) home: u32,
    /// Where a packed handler passes what it cannot do: to its checked form, or to the general handler.
    pub(super) behind: [Option<Handler>; 2],
    pub geometry: Geometry,
    pub transfer: Transfer,
    /// Whether this variant follows undefined bits in its address, and in its components.
    pub(super) address_tainted: bool,
    pub(super) values_tainted: bool,
    /// Whether what it loads is uniform.
    pub(super) scalar: bool,
    /// The watchers that need to see it.
    pub watch: u8,
    pub mode: Mode,
    pub(super) private: bool,
    pub aggregate: bool,
    pub element_bytes: u32,
    /// The index with its shadow, and whether it extends as a signed number.
    pub(super) index: Option<(Place, Place, bool)>,
    uniform_parts_tainted: bool,
    /// The loads that take their index from what it loads.
    pub followers: Followers,
    /// The values that make up the address.
    pub parts: smallvec::SmallVec<[Value; 3]>,
}

impl AccessSite {
    pub fn new(kernel: &Kernel, inst: &Inst, taint: &Taint) -> Self {
        let plan = &kernel.plan;
        let values = if inst.results.is_empty() { &inst.args[1..] } else { &inst.results[..] };
        let element_bytes = plan.function().ty(values[0]).bits() / 8;
        let (mode, align, skew, aggregate) = match inst.op {
            Op::Load(access) => (Mode::Load, access.align, access.skew, access.aggregate),
            Op::Store(access) => (Mode::Store, access.align, access.skew, access.aggregate),
            Op::Atomic(atomic) => (Mode::Atomic(atomic.op), element_bytes, 0, false),
            _ => unreachable!("{:?} is no access", inst.op),
        };
        let home = |&value: &Value| plan.place(value).and_then(Place::offset).unwrap_or(0);
        let indexing = plan.indexing(inst.args[0]);
        let parts = indexing.map_or(inst.args[..1].into(), |parts| [parts.base, parts.addend, parts.index].into());
        let parts: smallvec::SmallVec<[Value; 3]> = parts;
        let site = Self {
            home: home(&values[0]),
            behind: [None; 2],
            followers: Followers::new(),
            summary: indexing.map_or(0, |parts| home(&parts.summary)),
            geometry: Geometry {
                scale: indexing.map_or(0, |parts| parts.scale),
                floor: if indexing.is_some_and(|parts| parts.signed) { i32::MIN } else { 0 },
                bytes: element_bytes * values.len() as u32,
                align: align.max(1),
                skew,
                reach: Reach::of_pointer(kernel, inst.args[0]),
            },
            transfer: Transfer::new(mode == Mode::Store, element_bytes, values.iter().map(home).collect()),
            address_tainted: parts.iter().any(|&part| taint.has(part)),
            values_tainted: inst.args[1..].iter().chain(&inst.results).any(|&value| taint.has(value)),
            scalar: !plan.is_varying(values[0]),
            watch: u8::MAX,
            mode,
            private: inst.op.accessed_space() == Some(Space::Private),
            aggregate,
            element_bytes,
            index: indexing.and_then(|parts| {
                Some((plan.place(parts.index)?, plan.shadow_place(parts.index, taint), parts.signed))
            }),
            uniform_parts_tainted: parts.iter().take(2).any(|&part| taint.has(part)),
            parts,
        };
        Self { behind: [packed::handlers(&site).map(|[_, checked]| checked), Some(general_handler(&site))], ..site }
    }

    #[inline(always)]
    pub(super) fn stores_undefined(&self, call: Call) -> bool {
        self.values_tainted && call.site.args.iter().any(|arg| call.frame.any(arg.shadow, call.mask))
    }

    /// The lanes whose address has undefined bits.
    pub(super) fn undefined_addresses(&self, call: Call) -> u64 {
        match self.index {
            _ if self.uniform_parts_tainted && call.frame.get(Place::Scalar(abi::ADDRESS_SHADOW), 0) != 0 => call.mask,
            Some((_, shadow, _)) if call.frame.any(shadow, call.mask) => call.frame.nonzero(shadow, call.mask),
            _ => 0,
        }
    }
}
