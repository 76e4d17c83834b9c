//! What a pointer's bits mean while a kernel runs: an allocation's number above an offset.
//!
//! Allocation 0 is the null pointer's. The kernel's [`Objects`] follow it, and then those of a launch.

use crate::Loops;
use rustc_hash::FxHashMap;
use std::ops::Deref;
use wavegrind_ir::*;

pub const OFFSET_BITS: u32 = 40;
/// Higher numbers are left to pointers into no allocation.
pub const MAX_ALLOCATIONS: usize = 1 << 22;
/// It is added to each offset, so that a pointer to before the start still names its allocation.
const BIAS: u64 = 1 << (OFFSET_BITS - 1);

#[inline(always)]
pub fn join(allocation: usize, offset: i64) -> u64 {
    ((allocation as u64) << OFFSET_BITS | BIAS).wrapping_add_signed(offset)
}

/// The allocation and the offset.
#[inline(always)]
pub fn split(pointer: u64) -> (usize, i64) {
    ((pointer >> OFFSET_BITS) as usize, (pointer & (2 * BIAS - 1)) as i64 - BIAS as i64)
}

/// A variable in memory, whose address is a constant of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Slot(Slot),
    Global(GlobalId),
}

impl Object {
    pub fn at(address: Constant) -> Option<Self> {
        match address {
            Constant::SlotAddress(slot) => Some(Self::Slot(slot)),
            Constant::GlobalAddress(global) => Some(Self::Global(global)),
            Constant::Bits(_) | Constant::Undefined(_) => None,
        }
    }
}

/// The objects that a kernel uses, in the order of their allocations.
#[derive(Default)]
pub struct Objects {
    all: Vec<Object>,
    allocations: FxHashMap<Object, usize>,
}

impl Objects {
    pub(crate) fn new(function: &Function, loops: &Loops) -> Self {
        let mut objects = Self::default();
        for data in loops.order.iter().map(|&block| &function.blocks[block]) {
            let used = data.insts.iter().flat_map(|inst| inst.args.iter().copied()).chain(data.terminator.uses());
            for object in used.filter_map(|value| Object::at(function.values[value].constant?)) {
                objects.allocations.entry(object).or_insert_with(|| {
                    objects.all.push(object);
                    objects.all.len()
                });
            }
        }
        objects
    }

    pub fn allocation(&self, object: Object) -> Option<usize> {
        self.allocations.get(&object).copied()
    }
}

impl Deref for Objects {
    type Target = [Object];

    fn deref(&self) -> &[Object] {
        &self.all
    }
}
