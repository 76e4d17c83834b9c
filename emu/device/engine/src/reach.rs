//! Keeps a pointer from reaching an allocation that it was not derived from.
//!
//! A pointer is an allocation's number above 40 bits of offset, so a large enough step carries into another number.
//! Each site knows where its pointer can have started, and takes any other allocation for an overrun.

use crate::allocation::{Description, address_of, is_stray, pointer_to, stray};
use crate::kernel::{Kernel, Root};
use crate::run::Run;
use cranelift_entity::EntityRef;
use wavegrind_codegen::{Object, abi};
use wavegrind_ir::Value;

/// A set of [`Root`]s. Roots may share a bit in a kernel that has very many.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach(u64);

impl Reach {
    const ANYWHERE: Self = Self(u64::MAX);

    pub fn of_root(root: Root) -> Self {
        let bit = match root {
            Root::Param(number) => number % 31,
            Root::Indirect => 31,
            Root::Object(Object::Slot(slot)) => 32 + slot.index() % 16,
            Root::Object(Object::Global(global)) => 48 + global.index() % 16,
        };
        Self(1 << bit)
    }

    /// Where a pointer can have started.
    pub fn of_pointer(kernel: &Kernel, pointer: Value) -> Self {
        let roots = kernel.plan.prepared.provenance.roots(pointer);
        let known = roots.known.iter().fold(0, |bits, &root| bits | Self::of_root(kernel.root(root)).0);
        if roots.unknown { Self::ANYWHERE } else { Self(known) }
    }

    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// What a pointer with this reach stands for, after all the arithmetic on it.
    pub fn resolve(self, run: &Run, pointer: u64) -> u64 {
        let descriptions = &run.descriptions;
        let target = run.kernel.module.target;
        let is_own = |description: &Description| self.meets(Self::of_root(description.root));
        let (number, offset) = abi::split_pointer(pointer);
        match descriptions.get(number) {
            _ if number == 0 => pointer,
            // With 32-bit addresses an index counts as signed, yet a buffer may be larger than 2 GiB.
            Some(own) if is_own(own) && target.address_bits == 32 && is_in_upper_half(own, offset) => {
                abi::pointer(number, offset + (1 << 32))
            }
            Some(own) if is_own(own) => pointer,
            // It was far from every allocation when it was loaded, and may have come back to one.
            _ if self == Self::ANYWHERE && is_stray(pointer) => {
                pointer_to(descriptions, target, address_of(descriptions, pointer))
            }
            _ if self == Self::ANYWHERE => pointer,
            _ => {
                let distance = |root: usize| pointer.wrapping_sub(abi::pointer(root, 0)) as i64;
                let roots = (1..descriptions.len()).filter(|&root| is_own(&descriptions[root]));
                let nearest = roots.min_by_key(|&root| distance(root).unsigned_abs());
                stray(nearest.map_or(pointer, |root| descriptions[root].address.wrapping_add_signed(distance(root))))
            }
        }
    }
}

fn is_in_upper_half(description: &Description, offset: i64) -> bool {
    offset >= i32::MIN.into() && offset + (1 << 32) < description.size as i64
}
