//! Uniform values and masks: in registers within a phase, and in the frame between phases.

use super::Emitter;
use super::arith::{Arith, Shadowed, scalar_type};
use crate::arithmetic::Arithmetic;
use crate::plan::Move;
use cranelift::codegen::ir::{self as cl, InstBuilder, types};
use smallvec::SmallVec;
use wavegrind_ir::*;

impl<'f> Emitter<'_, 'f> {
    pub fn scalar_arith(&mut self) -> Arith<'_, 'f> {
        Arith { b: &mut self.b, vector: false }
    }

    pub fn home(&self, value: Value) -> u32 {
        self.plan.frame.home(value).expect("a value that outlives its phase has a home")
    }

    pub fn scalar(&mut self, value: Value) -> Shadowed {
        let ty = self.plan.function().ty(value);
        let tainted = self.taint.has(value);
        if let Some(bits) = self.plan.constant(value) {
            return self.scalar_arith().shadowed_constant(ty, bits, tainted);
        }
        if let Some(&known) = self.scalars.get(&value) {
            return known;
        }
        let home = self.home(value);
        let shadow = tainted.then(|| self.load(scalar_type(ty.as_integer()), home + self.plan.frame.shadow).into());
        let loaded = Shadowed { value: self.load(scalar_type(ty), home).into(), shadow };
        self.scalars.insert(value, loaded);
        loaded
    }

    /// A scalar's bits, zero-extended.
    pub fn as_word(&mut self, scalar: cl::Value) -> cl::Value {
        let integer = self.b.func.dfg.value_type(scalar).as_int();
        let bits = self.scalar_arith().cast(scalar, integer);
        if integer == types::I64 { bits } else { self.b.ins().uextend(types::I64, bits) }
    }

    /// Writes a value's home, if it has one.
    pub fn save_scalar(&mut self, value: Value, scalar: Shadowed) {
        let Some(home) = self.plan.frame.home(value) else { return };
        let bits = self.as_word(scalar.value.low);
        self.store(bits, home);
        if self.taint.has(value) {
            let shadow = self.shadow_word(scalar);
            self.store(shadow, home + self.plan.frame.shadow);
        }
    }

    pub fn shadow_word(&mut self, scalar: Shadowed) -> cl::Value {
        match scalar.shadow {
            Some(shadow) => self.as_word(shadow.low),
            None => self.word(0),
        }
    }

    pub fn scalar_inst(&mut self, block: Block, index: usize) {
        let function = self.plan.function();
        let inst = &function.blocks[block].insts[index];
        if let Op::Reach(reach) = &inst.op {
            return self.reach(inst, reach);
        }
        let args: SmallVec<[Shadowed; 3]> = inst.args.iter().map(|&arg| self.scalar(arg)).collect();
        let Some(&result) = inst.results.first() else { return self.decide(block, index, args[0]) };
        let tainted = self.taint.has(result);
        let scalar = self.scalar_arith().inst(function, inst, &args, tainted);
        self.save_scalar(result, scalar);
        self.scalars.insert(result, scalar);
    }

    /// Calls a site with the active lanes whose condition is undefined, if there are any.
    pub fn decide(&mut self, block: Block, index: usize, condition: Shadowed) {
        if let Some(shadow) = condition.shadow {
            self.report(self.plan.site_number(block, index), shadow.low);
        }
    }

    /// Passes an edge's uniform and `Bool` arguments. With `blend`, other lanes keep their bits.
    pub fn pass_scalars(&mut self, moves: &[Move], mask: cl::Value) {
        let mut passed = SmallVec::<[(Value, Shadowed); 8]>::new();
        for &(param, arg, blend) in moves {
            let mut new = self.scalar(arg);
            if blend && self.plan.is_varying(param) {
                let old = self.scalar(param);
                let shadows = self.taint.has(param).then(|| [new, old].map(|side| self.shadow_word(side)));
                new.value = self.b.ins().bitselect(mask, new.value.low, old.value.low).into();
                new.shadow = shadows.map(|[new, old]| self.b.ins().bitselect(mask, new, old).into());
            }
            passed.push((param, new));
        }
        passed.into_iter().for_each(|(param, new)| self.save_scalar(param, new));
    }
}
