//! What is known of an access before it runs.

use super::indirect::IndirectLoads;
use super::transfer::Transfer;
use super::{general_handler, packed};
use crate::{AccessKind, Call, Kernel};
use rustc_hash::FxHashMap;
use wavegrind_analysis::{RootSet, accessed_values};
use wavegrind_codegen::{Handler, Place, Taint};
use wavegrind_ir::{Inst, Op, Space, Value};

/// What it takes to tell whether an access lies inside its allocation, and is aligned.
#[derive(Clone, Copy, Default)]
pub struct Geometry {
    /// The bytes for each step of the index.
    pub scale: u32,
    /// The least index that extends to the same 64-bit number. It is 0 if the index is unsigned.
    pub least_index: i32,
    /// Of all components together.
    pub bytes: u32,
    pub align: u32,
    /// How far past an aligned address it should lie.
    pub skew: u32,
    /// Where its pointer can have started.
    pub roots: RootSet,
}

#[derive(Clone, Default)]
pub struct AccessSite {
    /// The frame offset of the index's summary; 0 if the pointer is uniform.
    pub(super) summary: u32,
    /// The frame offset of its first component.
    pub(super) home: u32,
    /// Where a packed handler passes what it cannot do: to its watched form, or to the general handler.
    pub(super) fallbacks: [Option<Handler>; 2],
    pub geometry: Geometry,
    pub transfer: Transfer,
    /// Whether this variant follows undefined bits in its address, in that address's uniform parts, and in its components.
    pub(super) address_tainted: bool,
    uniform_parts_tainted: bool,
    pub(super) values_tainted: bool,
    /// Whether what it loads is the same for all lanes.
    pub(super) is_uniform: bool,
    pub(super) is_private: bool,
    pub(super) has_wide_index: bool,
    pub kind: AccessKind,
    pub element_bytes: u32,
    /// The loads that take their index from what it loads.
    pub(super) indirect_loads: IndirectLoads,
}

impl AccessSite {
    pub fn new(kernel: &Kernel, inst: &Inst, taint: &Taint, indirect_loads: &FxHashMap<Value, IndirectLoads>) -> Self {
        let plan = kernel.plan();
        let pointer = inst.args[0];
        let values = accessed_values(inst);
        let element_bytes = plan.function().ty(values[0]).bits() / 8;
        let (kind, align, skew) = match inst.op {
            Op::Load(access) => (AccessKind::Load, access.align, access.skew),
            Op::Store(access) => (AccessKind::Store, access.align, access.skew),
            Op::Atomic(atomic) => (AccessKind::Atomic(atomic.op), element_bytes, 0),
            _ => unreachable!("{:?} is no access", inst.op),
        };
        let home = |&value: &Value| plan.place(value).and_then(Place::offset).unwrap_or(0);
        let indexing = plan.prepared.indexing(pointer);
        let uniform_parts = indexing.map_or([pointer; 2], |parts| [parts.base, parts.addend]);
        let uniform_parts_tainted = uniform_parts.iter().any(|&part| taint.has(part));
        let mut site = Self {
            summary: indexing.map_or(0, |parts| home(&parts.summary)),
            home: home(&values[0]),
            fallbacks: [None; 2],
            geometry: Geometry {
                scale: indexing.map_or(0, |parts| parts.scale),
                least_index: if indexing.is_some_and(|parts| parts.signed) { i32::MIN } else { 0 },
                bytes: element_bytes * values.len() as u32,
                align: align.max(1),
                skew,
                roots: kernel.analysis().roots_of(pointer),
            },
            transfer: Transfer::new(kind == AccessKind::Store, element_bytes, values.iter().map(home).collect()),
            address_tainted: uniform_parts_tainted || indexing.is_some_and(|parts| taint.has(parts.index)),
            uniform_parts_tainted,
            values_tainted: inst.args[1..].iter().chain(&inst.results).any(|&value| taint.has(value)),
            is_uniform: !plan.is_varying(values[0]),
            is_private: inst.op.accessed_space() == Some(Space::Private),
            has_wide_index: indexing.is_some_and(|parts| matches!(plan.place(parts.index), Some(Place::Wide(_)))),
            kind,
            element_bytes,
            indirect_loads: inst
                .results
                .first()
                .and_then(|loaded| indirect_loads.get(loaded))
                .cloned()
                .unwrap_or_default(),
        };
        site.fallbacks = [packed::handlers(&site).map(|[_, watched]| watched), Some(general_handler(&site))];
        site
    }

    /// The one that can deal with anything.
    pub fn general_handler(&self) -> Handler {
        self.fallbacks[1].unwrap_or_else(|| general_handler(self))
    }

    #[inline(always)]
    pub(super) fn stores_undefined(&self, call: Call) -> bool {
        self.values_tainted && call.args().any(|arg| arg.undefined_lanes() != 0)
    }

    /// The lanes whose address has undefined bits.
    pub(super) fn undefined_addresses(&self, call: Call) -> u64 {
        if self.uniform_parts_tainted && call.undefined_address_bits() != 0 {
            return call.mask();
        }
        call.index().map_or(0, |index| index.undefined_lanes())
    }
}
