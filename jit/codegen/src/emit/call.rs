//! Calls: to the engine's sites, to library functions and to the summariser.

use super::Emitter;
use super::arith::{Shadowed, scalar_type};
use crate::shadow_call::ShadowCall;
use crate::{Place, Summary, abi, compare, summary};
use cranelift::codegen::ir::{self as cl, InstBuilder, StackSlotData, StackSlotKind, types};
use cranelift::prelude::{AbiParam, IntCC};
use std::mem::offset_of;
use wavegrind_ir::*;

impl Emitter<'_, '_> {
    pub fn call(&mut self, function: usize, args: &[cl::Value], result: Option<cl::Type>) -> cl::Inst {
        let function = self.word(function as u64);
        self.call_at(function, args, result)
    }

    pub fn call_at(&mut self, function: cl::Value, args: &[cl::Value], result: Option<cl::Type>) -> cl::Inst {
        let params: Vec<cl::Type> = args.iter().map(|&arg| self.b.func.dfg.value_type(arg)).collect();
        let signature = *self.signatures.entry((params, result)).or_insert_with_key(|(params, _)| {
            let mut signature = cl::Signature::new(self.b.func.signature.call_conv);
            signature.params.extend(params.iter().copied().map(AbiParam::new));
            signature.returns.extend(result.map(AbiParam::new));
            self.b.import_signature(signature)
        });
        let call = self.b.ins().call_indirect(signature, function, args);
        self.refresh_frame();
        call
    }

    /// Calls a site's handler and leaves if it says so. `address` is an access's base and addend.
    pub fn call_site(&mut self, site: usize, mask: cl::Value, address: &[cl::Value]) {
        let binding = self.bindings[site];
        let mut args = vec![self.load(types::I64, abi::CONTEXT), self.word(binding.data as u64), self.frame, mask];
        args.extend(address);
        let call = self.call(binding.handler as usize, &args, Some(types::I32));
        if binding.stops {
            let status = self.b.inst_results(call)[0];
            let onward = self.b.create_block();
            self.store(status, abi::RESULT);
            self.b.ins().brif(status, self.exit, &[], onward, &[]);
            self.b.switch_to_block(onward);
        }
    }

    /// Calls a site with those of `lanes` that are active, if there are any.
    pub fn report(&mut self, site: usize, lanes: cl::Value) {
        let at_fault = self.b.ins().band(lanes, self.mask);
        self.when(at_fault, true, |this| this.call_site(site, at_fault, &[]));
    }

    /// Emits the call that ends a phase.
    pub fn call_inst(&mut self, block: Block, index: usize) {
        let inst = &self.plan.function().blocks[block].insts[index];
        match inst.op {
            Op::Library(function) if inst.results.iter().any(|&result| self.plan.is_varying(result)) => {
                let homes: Vec<u32> = inst.args.iter().chain(&inst.results).map(|&value| self.home(value)).collect();
                self.call_library(function, &homes, self.mask);
                self.spoil_results(inst);
            }
            Op::Library(function) => self.call_library_once(function, inst),
            Op::Summarize => {
                let [index, summary] = [inst.args[0], inst.results[0]].map(|value| self.address(self.home(value)));
                let summarizer = summary::summarizer(self.plan.function().ty(inst.args[0]).is_wide());
                self.call(summarizer as usize, &[index, summary, self.mask], None);
            }
            Op::LanesLess => self.compare_lanes(inst),
            Op::Reach(ref reach) => self.reach(inst, reach),
            Op::Guard(_) => {
                let condition = self.scalar(inst.args[0]).value.low;
                self.report(self.plan.site_number(block, index), condition);
            }
            _ => self.call_engine(self.plan.site_number(block, index), inst),
        }
        self.scalars.clear();
    }

    fn compare_lanes(&mut self, inst: &Inst) {
        match [0, 2].into_iter().find(|&side| self.plan.summarised_in(inst.args[side]).is_some()) {
            Some(side) if !self.plan.is_varying(inst.args[2 - side]) => self.compare_range(inst, side),
            _ => self.compare_each_lane(inst),
        }
        self.spoil_results(inst);
    }

    /// Most wavefronts lie wholly on one side of a bound, and their least and greatest lane show it.
    fn compare_range(&mut self, inst: &Inst, side: usize) {
        let ty = self.plan.function().ty(inst.args[1]);
        let [addend, bound] = [side + 1, 3 - side].map(|at| self.scalar(inst.args[at]).value.low);
        let [least, most] = [offset_of!(Summary, min), offset_of!(Summary, max)].map(|field| {
            let end = self.load(types::I32, self.home(inst.args[side]) + field as u32);
            let end = self.scalar_arith().extend(true, Type::I32, ty, end);
            self.b.ins().iadd(end.low, addend)
        });
        let [less, at_least] = [IntCC::SignedLessThan, IntCC::SignedGreaterThanOrEqual];
        let [all, none] = match side {
            0 => [(less, most, bound), (at_least, least, bound)],
            _ => [(less, bound, least), (at_least, bound, most)],
        };
        let [mixed, after] = [(); 2].map(|()| self.b.create_block());
        for ((test, a, b), mask, target) in [((less, most, least), 0, mixed), (all, u64::MAX, after), (none, 0, after)]
        {
            if target == after {
                let mask = self.word(mask);
                self.store(mask, self.home(inst.results[0]));
            }
            let holds = self.b.ins().icmp(test, a, b);
            let onward = self.b.create_block();
            self.b.ins().brif(holds, target, &[], onward, &[]);
            self.b.switch_to_block(onward);
        }
        self.b.ins().jump(mixed, &[]);
        self.b.switch_to_block(mixed);
        self.compare_each_lane(inst);
        self.b.ins().jump(after, &[]);
        self.b.switch_to_block(after);
        self.refresh_frame();
    }

    fn compare_each_lane(&mut self, inst: &Inst) {
        let mut args = Vec::new();
        for side in inst.args.chunks(2) {
            let is_lanes = self.plan.is_varying(side[0]);
            args.push(if is_lanes {
                self.address(self.home(side[0]))
            } else {
                self.word(compare::ZEROS.as_ptr() as u64)
            });
            args.push(self.scalar(side[1]).value.low);
        }
        let is_wide = self.plan.function().ty(inst.args[1]).is_wide();
        let function = if is_wide { compare::less_wide() as usize } else { compare::less() as usize };
        let call = self.call(function, &args, Some(types::I64));
        let mask = self.b.inst_results(call)[0];
        self.store(mask, self.home(inst.results[0]));
    }

    fn call_engine(&mut self, site: usize, inst: &Inst) {
        let address = if inst.op.accessed_space().is_some() { self.uniform_parts(inst.args[0]) } else { Vec::new() };
        self.call_site(site, self.mask, &address);
        if inst.op.is_pure() {
            self.spoil_results(inst);
        }
        if self.bindings[site].resumes {
            let after = self.b.create_block();
            self.resumes[abi::resume_point(site) as usize] = Some(after);
            self.b.ins().jump(after, &[]);
            self.enter(after);
        }
    }

    fn uniform_parts(&mut self, pointer: Value) -> Vec<cl::Value> {
        let parts = self.plan.indexing(pointer).map_or(vec![pointer], |indexing| vec![indexing.base, indexing.addend]);
        let parts: Vec<Shadowed> = parts.into_iter().map(|part| self.scalar(part)).collect();
        let shadows: Vec<cl::Value> = parts.iter().filter_map(|part| Some(self.as_word(part.shadow?.low))).collect();
        if let Some(shadow) = shadows.into_iter().reduce(|a, b| self.b.ins().bor(a, b)) {
            self.store(shadow, abi::ADDRESS_SHADOW);
        }
        parts.iter().map(|part| part.value.low).collect()
    }

    fn call_library(&mut self, function: &LaneFunction, arrays: &[u32], mask: cl::Value) {
        let list =
            self.b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * arrays.len() as u32, 3));
        let list = self.b.ins().stack_addr(types::I64, list, 0);
        for (&array, at) in arrays.iter().zip((0..).step_by(8)) {
            let address = self.address(array);
            self.b.ins().store(cl::MemFlagsData::trusted(), address, list, at);
        }
        self.call((function.entry)() as usize, &[list, mask], None);
    }

    /// Calls a library function on uniform values, in lane 0 of scratch arrays.
    fn call_library_once(&mut self, function: &LaneFunction, inst: &Inst) {
        let arrays: Vec<u32> =
            (0..inst.args.len() + inst.results.len()).map(|array| self.plan.frame.scratch(array)).collect();
        let mut undefined = self.word(0);
        for (&arg, &array) in inst.args.iter().zip(&arrays) {
            let scalar = self.scalar(arg);
            self.store(scalar.value.low, array);
            let shadow = self.shadow_word(scalar);
            undefined = self.b.ins().bor(undefined, shadow);
        }
        let first_lane = self.word(1);
        self.call_library(function, &arrays, first_lane);
        for (&result, &array) in inst.results.iter().zip(&arrays[inst.args.len()..]) {
            let ty = self.plan.function().ty(result);
            let all = self.word(ty.mask());
            let none = self.word(0);
            let shadow = Some(self.b.ins().select(undefined, all, none).into());
            let value = self.load(scalar_type(ty), array).into();
            self.save_scalar(result, Shadowed { value, shadow });
        }
    }

    /// Gives the results of a call with no effects their shadows.
    fn spoil_results(&mut self, inst: &Inst) {
        if !inst.results.iter().any(|&result| self.taint.has(result)) {
            return;
        }
        let place = |&value: &Value| self.plan.shadow_place(value, self.taint);
        let results = inst.results.iter().map(|result| (place(result), self.plan.function().ty(*result))).collect();
        let lanes = if let Op::Library(function) = inst.op { function.lanes } else { Lanes::Independent };
        let last_operand = inst.args.last().and_then(|&arg| self.plan.place(arg)).unwrap_or(Place::Constant(0));
        let call = Box::new(ShadowCall { lanes, args: inst.args.iter().map(place).collect(), last_operand, results });
        let data = self.word(&raw const *call as u64);
        self.call(ShadowCall::run as *const () as usize, &[data, self.frame, self.mask], None);
        self.shadow_calls.push(call);
    }
}
