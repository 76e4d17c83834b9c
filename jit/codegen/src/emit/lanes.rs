//! One loop over a wavefront's lanes, skipping those parts in which none is active. It is in 128-bit vectors, unless the
//! wide emitter takes it.

use super::Emitter;
use super::arith::{Arith, Reg, STEP, Shadowed, vector_type};
use crate::arithmetic::Arithmetic;
use crate::plan::Move;
use crate::wide::Work;
use cranelift::codegen::ir::{self as cl, BlockArg, InstBuilder, MemFlagsData, types};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavegrind_ir::*;

/// With more uniform operands than registers, constants are cheaper to load where they are used.
const MAX_HOISTED: usize = 12;

#[repr(align(16))]
struct LaneMasks([[i32; STEP]; 1 << STEP]);

/// Four bits of a mask as four lanes.
static LANE_MASKS: LaneMasks = {
    let mut table = [[0; STEP]; 1 << STEP];
    let mut entry = 0;
    while entry < STEP << STEP {
        table[entry / STEP][entry % STEP] = -((entry / STEP) as i32 >> (entry % STEP) & 1);
        entry += 1;
    }
    LaneMasks(table)
};

/// What a loop is to do.
pub struct LaneWork<'a> {
    pub block: Block,
    pub insts: &'a [usize],
    /// Lane arrays to write last.
    pub moves: &'a [Move],
    /// Conditions that are needed as masks right after the loop.
    pub wanted: &'a [Value],
    pub mask: cl::Value,
}

/// A condition, or its shadow, that the loop gathers into a mask.
#[derive(Clone, Copy, PartialEq)]
struct Gathered {
    value: Value,
    shadow: bool,
}

/// Four lanes of one iteration.
struct Step {
    /// The iteration's first lane, and this step's distance from it.
    lane: cl::Value,
    ahead: usize,
    values: FxHashMap<Value, Shadowed>,
}

impl<'f> Emitter<'_, 'f> {
    fn vector_arith(&mut self) -> Arith<'_, 'f> {
        Arith { b: &mut self.b, vector: true }
    }

    pub fn lane_loop(&mut self, work: &LaneWork) {
        let function = self.plan.function();
        let insts: Vec<&Inst> = work.insts.iter().map(|&index| &function.blocks[work.block].insts[index]).collect();
        let defined: FxHashSet<Value> = insts.iter().flat_map(|inst| inst.results.iter().copied()).collect();
        let gathered = self.gathered(work, &insts, &defined);
        let stores_lanes = |value: &Value| function.ty(*value) != Type::Bool && self.plan.frame.home(*value).is_some();
        if gathered.is_empty() && work.moves.is_empty() && !defined.iter().any(stores_lanes) {
            return;
        }
        if self.wide_lane_loop(Work { block: work.block, insts: work.insts, moves: work.moves }, work.mask) {
            return;
        }
        let operands = insts.iter().flat_map(|inst| &inst.args).chain(work.moves.iter().map(|(_, arg, _)| arg));
        let hoisted = self.hoist(operands.copied().filter(|value| !defined.contains(value)).collect());

        let steps = match insts.len() + work.moves.len() {
            _ if self.plan.is_huge() => 1,
            0..=6 => 4,
            7..=24 => 2,
            _ => 1,
        };
        let body = self.b.create_block();
        let after = self.b.create_block();
        let initial: Vec<BlockArg> =
            [work.mask].into_iter().chain(gathered.iter().map(|_| self.word(0))).map(Into::into).collect();
        self.b.ins().jump(body, &initial);
        let mut carried: Vec<cl::Value> = initial.iter().map(|_| self.b.append_block_param(body, types::I64)).collect();
        self.b.switch_to_block(body);

        let first = self.b.ins().ctz(carried[0]);
        let rounding = self.word(((steps * STEP) as u64).wrapping_neg());
        let lane = self.b.ins().band(first, rounding);
        let mut bits: Vec<Option<cl::Value>> = vec![None; gathered.len()];
        for ahead in (0..steps * STEP).step_by(STEP) {
            let mut step = Step { lane, ahead, values: hoisted.clone() };
            self.step(&mut step, work, &insts);
            for (so_far, gathered) in bits.iter_mut().zip(&gathered) {
                let new = self.gather(&step, *gathered);
                *so_far = Some(so_far.map_or(new, |so_far| self.b.ins().bor(so_far, new)));
            }
        }
        for (mask, bits) in carried[1..].iter_mut().zip(bits.into_iter().flatten()) {
            let placed = self.b.ins().ishl(bits, lane);
            *mask = self.b.ins().bor(*mask, placed);
        }
        let later = self.word(u64::MAX << (steps * STEP));
        let later = self.b.ins().ishl(later, lane);
        carried[0] = self.b.ins().band(carried[0], later);
        let again: Vec<BlockArg> = carried.iter().map(|&value| value.into()).collect();
        self.b.ins().brif(carried[0], body, &again, after, &[]);
        self.b.switch_to_block(after);
        self.finish_masks(work, &insts, &gathered, &carried[1..]);
    }

    fn gathered(&self, work: &LaneWork, insts: &[&Inst], defined: &FxHashSet<Value>) -> Vec<Gathered> {
        let mut gathered = Vec::new();
        let mut add = |value, shadow: bool| {
            if (!shadow || self.taint.has(value)) && !gathered.contains(&Gathered { value, shadow }) {
                gathered.push(Gathered { value, shadow });
            }
        };
        for inst in insts {
            match inst.results.first() {
                None if defined.contains(&inst.args[0]) => add(inst.args[0], true),
                Some(&result)
                    if self.plan.function().ty(result) == Type::Bool
                        && (self.plan.frame.home(result).is_some() || work.wanted.contains(&result)) =>
                {
                    add(result, false);
                    add(result, true);
                }
                _ => {}
            }
        }
        gathered
    }

    fn finish_masks(&mut self, work: &LaneWork, insts: &[&Inst], gathered: &[Gathered], masks: &[cl::Value]) {
        let find =
            |value, shadow| gathered.iter().position(|&other| other == Gathered { value, shadow }).map(|at| masks[at]);
        for (inst, &index) in insts.iter().zip(work.insts) {
            match inst.results.first() {
                None => find(inst.args[0], true)
                    .into_iter()
                    .for_each(|lanes| self.report(self.plan.site_number(work.block, index), lanes)),
                Some(&result) => {
                    let Some(mask) = find(result, false) else { continue };
                    let scalar = Shadowed { value: mask.into(), shadow: find(result, true).map(Reg::from) };
                    self.save_scalar(result, scalar);
                    self.scalars.insert(result, scalar);
                }
            }
        }
    }

    /// Spreads uniform operands over vectors, and brings masks into registers, ahead of the loop.
    fn hoist(&mut self, mut operands: Vec<Value>) -> FxHashMap<Value, Shadowed> {
        let function = self.plan.function();
        operands.retain(|&value| !self.plan.is_varying(value) || function.ty(value) == Type::Bool);
        operands.sort_unstable();
        operands.dedup();
        let few = operands.len() <= MAX_HOISTED;
        let mut hoisted = FxHashMap::default();
        for value in operands {
            let ty = function.ty(value);
            if let Some(constant) = few.then(|| self.vector_constant(value)).flatten() {
                hoisted.insert(value, constant);
            } else if self.plan.constant(value).is_none() {
                let scalar = self.scalar(value);
                if !self.plan.is_varying(value) {
                    let shadow = scalar.shadow.map(|shadow| self.vector_arith().splat(ty.as_integer(), shadow.low));
                    hoisted.insert(value, Shadowed { value: self.vector_arith().splat(ty, scalar.value.low), shadow });
                }
            }
        }
        hoisted
    }

    fn vector_constant(&mut self, value: Value) -> Option<Shadowed> {
        let bits = self.plan.constant(value)?;
        let ty = self.plan.function().ty(value);
        let tainted = self.taint.has(value);
        Some(self.vector_arith().shadowed_constant(ty, bits, tainted))
    }

    fn step(&mut self, step: &mut Step, work: &LaneWork, insts: &[&Inst]) {
        let function = self.plan.function();
        for inst in insts {
            let Some(&result) = inst.results.first() else { continue };
            let args: SmallVec<[Shadowed; 3]> = inst.args.iter().map(|&arg| self.lanes_of(step, arg)).collect();
            let tainted = self.taint.has(result);
            let lanes = self.vector_arith().inst(function, inst, &args, tainted);
            step.values.insert(result, lanes);
            if function.ty(result) != Type::Bool && self.plan.frame.home(result).is_some() {
                self.store_lanes(step, result, lanes);
            }
        }

        // An argument that is itself about to be overwritten is read first.
        let overwritten = |arg: &Value| work.moves.iter().any(|(param, ..)| param == arg);
        work.moves.iter().map(|(_, arg, _)| *arg).filter(overwritten).for_each(|arg| _ = self.lanes_of(step, arg));
        let mut active = None;
        for &(param, arg, blend) in work.moves {
            let mut new = self.lanes_of(step, arg);
            if blend {
                let active = *active.get_or_insert_with(|| self.expand(step, work.mask));
                let old = self.lanes_of(step, param);
                new = self.vector_arith().blend(function.ty(param), active, new, old);
            }
            self.store_lanes(step, param, new);
        }
    }

    fn lanes_of(&mut self, step: &mut Step, value: Value) -> Shadowed {
        if let Some(known) = step.values.get(&value).copied().or_else(|| self.vector_constant(value)) {
            return known;
        }
        let ty = self.plan.function().ty(value);
        let lanes = if ty == Type::Bool {
            let mask = self.scalars[&value];
            Shadowed {
                value: self.expand(step, mask.value.low),
                shadow: mask.shadow.map(|shadow| self.expand(step, shadow.low)),
            }
        } else {
            let home = self.home(value);
            let shadow =
                self.taint.has(value).then(|| self.load_lanes(step, ty.as_integer(), home + self.plan.frame.shadow));
            Shadowed { value: self.load_lanes(step, ty, home), shadow }
        };
        step.values.insert(value, lanes);
        lanes
    }

    /// The step's part of the lane array at `home`, as an address and a displacement.
    fn locate(&mut self, step: &Step, ty: Type, home: u32) -> (cl::Value, i32) {
        let log_bytes = if ty.is_wide() { 3 } else { 2 };
        let shift = self.word(log_bytes);
        let offset = self.b.ins().ishl(step.lane, shift);
        (self.b.ins().iadd(self.frame, offset), home as i32 + ((step.ahead as i32) << log_bytes))
    }

    fn load_lanes(&mut self, step: &Step, ty: Type, home: u32) -> Reg {
        let (address, displacement) = self.locate(step, ty, home);
        let mut load =
            |further| self.b.ins().load(vector_type(ty), MemFlagsData::trusted(), address, displacement + further);
        Reg { low: load(0), high: ty.is_wide().then(|| load(16)), uniform: None }
    }

    fn store_lanes(&mut self, step: &Step, value: Value, lanes: Shadowed) {
        let ty = self.plan.function().ty(value);
        let (address, displacement) = self.locate(step, ty, self.home(value));
        let shadow = self
            .taint
            .has(value)
            .then(|| lanes.shadow.unwrap_or_else(|| self.vector_arith().constant(ty.as_integer(), 0)));
        for (reg, further) in
            [(lanes.value, 0)].into_iter().chain(shadow.map(|shadow| (shadow, self.plan.frame.shadow as i32)))
        {
            for (vector, half) in [reg.low].into_iter().chain(reg.high).zip([0, 16]) {
                self.b.ins().store(MemFlagsData::trusted(), vector, address, displacement + further + half);
            }
        }
    }

    /// The step's four bits of a mask, as lanes.
    fn expand(&mut self, step: &Step, mask: cl::Value) -> Reg {
        const ENTRY_BYTES: usize = size_of::<[i32; STEP]>();
        let from_here = self.b.ins().ushr(mask, step.lane);
        let turn = self.word(step.ahead.wrapping_sub(ENTRY_BYTES.ilog2() as usize) as u64 % 64);
        let scaled = self.b.ins().rotr(from_here, turn);
        let entries = self.word((((1 << STEP) - 1) * ENTRY_BYTES) as u64);
        let table = self.word(LANE_MASKS.0.as_ptr() as u64);
        let offset = self.b.ins().band(scaled, entries);
        let entry = self.b.ins().iadd(table, offset);
        self.b.ins().load(types::I32X4, MemFlagsData::trusted(), entry, 0).into()
    }

    /// The step's four bits of a condition, at their place in the iteration.
    fn gather(&mut self, step: &Step, gathered: Gathered) -> cl::Value {
        let lanes = step.values[&gathered.value];
        let lanes = lanes.shadow.filter(|_| gathered.shadow).unwrap_or(lanes.value);
        let lanes = self.vector_arith().cast(lanes.low, types::I32X4);
        let bits = self.b.ins().vhigh_bits(types::I64, lanes);
        if step.ahead == 0 {
            return bits;
        }
        let ahead = self.word(step.ahead as u64);
        self.b.ins().ishl(bits, ahead)
    }
}
