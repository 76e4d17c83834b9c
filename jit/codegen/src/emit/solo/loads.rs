//! A lone lane's loads, through [`Window`]s.

use super::{Attempt, window_at};
use crate::abi::{self, Places, Window};
use crate::arithmetic::Arithmetic;
use crate::emit::arith::scalar_type;
use cranelift::codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use cranelift::prelude::IntCC;
use std::mem::offset_of;
use wavegrind_ir::*;
use wavegrind_passes::Indexing;

impl Attempt<'_, '_, '_> {
    /// Loads through one index, and the test of a loop, often share a sum.
    pub(super) fn sum(&mut self, lanes: Value, addend: Value) -> cl::Value {
        let own = self.value(lanes);
        let ty = self.e.plan.function().ty(addend);
        let own = if ty.is_wide() { self.e.scalar_arith().extend(true, Type::I32, ty, own).low } else { own };
        if self.e.plan.constant(addend) == Some(0) {
            return own;
        }
        let cfg = &self.e.plan.prepared.cfg;
        if let Some(&(sum, _)) = self.sums.get(&(lanes, addend)).filter(|(_, block)| cfg.dominates(*block, self.block))
        {
            return sum;
        }
        let uniform = self.value(addend);
        let sum = self.e.b.ins().iadd(own, uniform);
        self.sums.insert((lanes, addend), (sum, self.block));
        sum
    }

    fn scaled(&mut self, index: cl::Value, scale: u32) -> cl::Value {
        let (op, operand) = if scale.is_power_of_two() { (Binary::Shl, scale.ilog2()) } else { (Binary::Mul, scale) };
        self.e.scalar_arith().binary_with(op, Type::I64, index.into(), operand.into()).low
    }

    fn pointer(&mut self, pointer: Value) -> cl::Value {
        let Some(parts) = self.e.plan.indexing(pointer) else { return self.value(pointer) };
        let base = self.value(parts.base);
        let mut index = self.sum(parts.index, parts.addend);
        if !self.e.plan.function().ty(parts.index).is_wide() {
            index = self.e.scalar_arith().extend(parts.signed, Type::I32, Type::I64, index).low;
        }
        let offset = self.scaled(index, parts.scale);
        self.e.b.ins().iadd(base, offset)
    }

    /// The address behind the next load's pointer, which must lie in its window.
    fn find_in_window(&mut self, site: usize, pointer: Value, align: u32) -> cl::Value {
        let (window, [count, start]) = (window_at(self.solo, self.loads), self.windows[self.loads]);
        self.loads += 1;
        let by_index =
            |parts: &Indexing| self.is_fixed(parts.base) && !self.e.plan.function().ty(parts.index).is_wide();
        let (kind, anchor, place, offset) = match self.e.plan.indexing(pointer).filter(by_index) {
            Some(parts) => {
                let place = self.sum(parts.index, parts.addend);
                let place = self.e.b.ins().uextend(types::I64, place);
                (Places::Indices, self.value(parts.base), place, self.scaled(place, parts.scale))
            }
            None => {
                let pointer = self.pointer(pointer);
                let first = self.get(window + offset_of!(Window, first));
                let offset = self.e.b.ins().isub(pointer, first);
                let turn = self.e.word(align.max(1).ilog2().into());
                // A misaligned offset turns into a huge one.
                (Places::Pointers, pointer, self.e.b.ins().rotr(offset, turn), offset)
            }
        };
        let is_inside = self.e.b.ins().icmp(IntCC::UnsignedLessThan, place, count);
        let [inside, outside, open] = [(); 3].map(|()| self.e.b.create_block());
        self.e.b.ins().brif(is_inside, inside, &[], outside, &[]);

        // Each window is opened once, and the lane starts again, which keeps calls out of the loop.
        [outside, open].into_iter().for_each(|block| self.e.b.set_cold_block(block));
        self.e.b.switch_to_block(outside);
        self.e.b.ins().brif(start, self.give_up, &[], open, &[]);
        self.switch_to(open);
        let binding = self.e.bindings[site];
        let context = self.e.load(types::I64, abi::CONTEXT);
        let args = [context, self.e.word(binding.data as u64), anchor, self.e.word(kind as u64), self.address(window)];
        self.e.call(binding.opener as usize, &args, None);
        self.e.b.ins().jump(self.start_lane, &[]);
        self.e.b.switch_to_block(inside);
        self.e.b.ins().iadd(start, offset)
    }

    pub(super) fn load(&mut self, site: usize, inst: &Inst, access: Access) {
        let address = self.find_in_window(site, inst.args[0], access.align);
        let flags = MemFlagsData::new().with_notrap();
        for (component, &result) in (0..).zip(&inst.results) {
            let ty = self.e.plan.function().ty(result);
            let ins = self.e.b.ins();
            let displacement = component * ty.bits() as i32 / 8;
            let value = match ty {
                Type::I8 => ins.uload8(types::I32, flags, address, displacement),
                Type::I16 => ins.uload16(types::I32, flags, address, displacement),
                _ => ins.load(scalar_type(ty), flags, address, displacement),
            };
            self.values.insert(result, value);
        }
    }
}
