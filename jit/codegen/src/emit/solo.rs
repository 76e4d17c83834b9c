//! Finishes a [`Solo`] loop for each of its lanes in turn. Until the last has left the loop, this writes
//! only what running them together would write again, so it can give up at any point.

mod loads;

use super::Emitter;
use super::arith::{Reg, scalar_type};
use crate::abi::{self, Place, Window};
use crate::arithmetic::Arithmetic;
use crate::plan::Solo;
use cranelift::codegen::ir::{self as cl, BlockArg, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types};
use cranelift::prelude::IntCC;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::offset_of;
use wavegrind_ir::*;
use wavegrind_passes::{is_end, replaced_operation};

/// Offsets in an attempt's stack slot: the lanes that have yet to finish, the least fuel that any had left,
/// and then a mask for each exit and a [`Window`] for each load.
const UNFINISHED: usize = 0;
const LEAST_FUEL: usize = 8;
const EXITS: usize = 16;

fn window_at(solo: &Solo, number: usize) -> usize {
    EXITS + 8 * solo.exits.len() + size_of::<Window>() * number
}

struct Attempt<'e, 'a, 'f> {
    e: &'e mut Emitter<'a, 'f>,
    solo: &'e Solo,
    slot: cl::StackSlot,
    /// How many loads have been emitted.
    loads: usize,
    /// Starts the first unfinished lane.
    start_lane: cl::Block,
    lane_has_left: cl::Block,
    give_up: cl::Block,
    blocks: FxHashMap<Block, cl::Block>,
    values: FxHashMap<Value, cl::Value>,
    /// The block that is being emitted, and the sums so far with their blocks.
    block: Block,
    sums: FxHashMap<(Value, Value), (cl::Value, Block)>,
    /// Each window's `count` and `start`, as they were when the lane started.
    windows: Vec<[cl::Value; 2]>,
    /// As a variable, for the running lane.
    fuel: cranelift::prelude::Variable,
}

impl Emitter<'_, '_> {
    /// Before a loop: allows one attempt.
    pub fn allow_solo(&mut self, solo: &Solo) {
        let most = self.word(solo.most_lanes.into());
        self.store(most, abi::SOLO_LANES);
    }

    /// At the top of a loop: if few lanes are left, tries to finish them and go on to `after`.
    pub fn try_solo(&mut self, solo: &Solo, after: cl::Block) {
        let [begin, together, start_lane, lane_has_left] = [(); 4].map(|()| self.b.create_block());
        let count = self.b.ins().popcnt(self.mask);
        let most = self.load(types::I64, abi::SOLO_LANES);
        let is_few = self.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, count, most);
        self.b.ins().brif(is_few, begin, &[], together, &[]);

        let bytes = window_at(solo, solo.loads);
        let mut attempt = Attempt {
            slot: self.b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 3)),
            fuel: self.b.declare_var(types::I64),
            block: self.plan.prepared.loops.all[solo.id].header,
            sums: FxHashMap::default(),
            windows: Vec::new(),
            e: self,
            solo,
            loads: 0,
            start_lane,
            lane_has_left,
            give_up: together,
            blocks: FxHashMap::default(),
            values: FxHashMap::default(),
        };
        attempt.begin(begin, bytes);
        attempt.run_lane();
        attempt.end(after);
        self.enter(together);
    }
}

impl Attempt<'_, '_, '_> {
    fn address(&mut self, offset: usize) -> cl::Value {
        self.e.b.ins().stack_addr(types::I64, self.slot, offset as i32)
    }

    fn get(&mut self, offset: usize) -> cl::Value {
        let address = self.address(offset);
        self.e.b.ins().load(types::I64, MemFlagsData::trusted(), address, 0)
    }

    fn set(&mut self, offset: usize, value: cl::Value) {
        let address = self.address(offset);
        self.e.b.ins().store(MemFlagsData::trusted(), value, address, 0);
    }

    fn switch_to(&mut self, block: cl::Block) {
        self.e.b.switch_to_block(block);
        self.e.refresh_frame();
    }

    fn begin(&mut self, block: cl::Block, bytes: usize) {
        self.switch_to(block);
        let zero = self.e.word(0);
        let fuel = self.e.load(types::I64, abi::FUEL);
        self.e.store(zero, abi::SOLO_LANES);
        self.set(UNFINISHED, self.e.mask);
        self.set(LEAST_FUEL, fuel);
        (EXITS..bytes).step_by(8).for_each(|offset| self.set(offset, zero));
        self.e.b.ins().jump(self.start_lane, &[]);
    }

    /// Goes on to the next lane. After the last, leaves all as if they had run together.
    fn end(&mut self, after: cl::Block) {
        self.switch_to(self.lane_has_left);
        let least = self.get(LEAST_FUEL);
        let fuel = self.e.b.use_var(self.fuel);
        let least = self.e.b.ins().smin(least, fuel);
        self.set(LEAST_FUEL, least);
        let unfinished = self.get(UNFINISHED);
        let one = self.e.word(1);
        let below = self.e.b.ins().isub(unfinished, one);
        let rest = self.e.b.ins().band(unfinished, below);
        self.set(UNFINISHED, rest);
        let commit = self.e.b.create_block();
        [self.lane_has_left, commit].into_iter().for_each(|block| self.e.b.set_cold_block(block));
        self.e.b.ins().brif(rest, self.start_lane, &[], commit, &[]);
        self.switch_to(commit);
        self.e.store(least, abi::FUEL);
        for (number, &exit) in self.solo.exits.iter().enumerate() {
            let lanes = self.get(EXITS + 8 * number);
            self.e.leave_waiting(exit, lanes);
        }
        self.e.b.ins().jump(after, &[]);
    }

    fn lane(&mut self) -> cl::Value {
        let unfinished = self.get(UNFINISHED);
        self.e.b.ins().ctz(unfinished)
    }

    fn run_lane(&mut self) {
        let function = self.e.plan.function();
        let blocks = self.e.plan.prepared.loops.blocks(self.solo.id);
        for &block in blocks {
            let own = self.e.b.create_block();
            self.blocks.insert(block, own);
            for &param in &function.blocks[block].params {
                self.values.insert(param, self.e.b.append_block_param(own, scalar_type(function.ty(param))));
            }
        }

        self.switch_to(self.start_lane);
        let lane = self.lane();
        let fuel = self.e.load(types::I64, abi::FUEL);
        self.e.b.def_var(self.fuel, fuel);
        for &input in &self.solo.inputs {
            let value = self.read(input, lane);
            self.values.insert(input, value);
        }
        for window in (0..self.solo.loads).map(|number| window_at(self.solo, number)) {
            let fields = [offset_of!(Window, count), offset_of!(Window, start)].map(|field| self.get(window + field));
            self.windows.push(fields);
        }
        let header = &function.blocks[blocks[0]];
        let args: Vec<BlockArg> = header.params.iter().map(|&param| self.read(param, lane).into()).collect();
        // As nothing is stored meanwhile, a bound that the loop's test loads need only be loaded once.
        let is_bound =
            |inst: &Inst| matches!(inst.op, Op::Load(_)) && self.e.plan.uses(inst).all(|part| self.is_fixed(part));
        let bounds: Vec<usize> = (0..header.insts.len()).filter(|&index| is_bound(&header.insts[index])).collect();
        bounds.iter().for_each(|&index| self.inst(blocks[0], index, &header.insts[index]));
        self.e.b.ins().jump(self.blocks[&blocks[0]], &args);

        for &block in blocks {
            self.e.b.switch_to_block(self.blocks[&block]);
            self.block = block;
            let insts = function.blocks[block].insts.iter().enumerate();
            let rest = insts.filter(|(index, _)| block != blocks[0] || !bounds.contains(index));
            rest.for_each(|(index, inst)| self.inst(block, index, inst));
            self.terminate(block);
        }
    }

    /// Whether a value stays the same throughout the loop.
    fn is_fixed(&self, value: Value) -> bool {
        self.e.plan.constant(value).is_some() || self.solo.inputs.binary_search(&value).is_ok()
    }

    /// Where a lane's part of a value lies, as an address and a displacement.
    fn locate(&mut self, value: Value, lane: cl::Value) -> (cl::Value, i32) {
        let log_bytes = match self.e.plan.place(value) {
            Some(Place::Narrow(_)) => 2,
            Some(Place::Wide(_)) => 3,
            _ => return (self.e.frame, self.e.home(value) as i32),
        };
        let shift = self.e.word(log_bytes);
        let offset = self.e.b.ins().ishl(lane, shift);
        (self.e.b.ins().iadd(self.e.frame, offset), self.e.home(value) as i32)
    }

    fn read(&mut self, value: Value, lane: cl::Value) -> cl::Value {
        let (ty, (address, displacement)) = (self.e.plan.function().ty(value), self.locate(value, lane));
        let bits = self.e.b.ins().load(scalar_type(ty), MemFlagsData::trusted(), address, displacement);
        if ty != Type::Bool {
            return bits;
        }
        let own = self.e.b.ins().ushr(bits, lane);
        let one = self.e.word(1);
        let bit = self.e.b.ins().band(own, one);
        self.e.b.ins().ineg(bit)
    }

    /// `bit` is the lane's own in a mask.
    fn write(&mut self, param: Value, mut value: cl::Value, lane: cl::Value, bit: cl::Value) {
        let (address, displacement) = self.locate(param, lane);
        if self.e.plan.function().ty(param) == Type::Bool {
            let others = self.e.b.ins().load(types::I64, MemFlagsData::trusted(), address, displacement);
            value = self.e.b.ins().bitselect(bit, value, others);
        }
        self.e.b.ins().store(MemFlagsData::trusted(), value, address, displacement);
    }

    fn value(&mut self, value: Value) -> cl::Value {
        let ty = self.e.plan.function().ty(value);
        match self.e.plan.constant(value) {
            Some(bits) => self.e.scalar_arith().constant(ty, bits).low,
            None => self.values[&value],
        }
    }

    /// A `Bool`, as the comparison that it was spread from if there is one.
    fn condition(&mut self, value: Value) -> cl::Value {
        let mask = self.value(value);
        let dfg = &self.e.b.func.dfg;
        match dfg.value_def(mask).inst().map(|inst| dfg.insts[inst]) {
            Some(cl::InstructionData::Unary { opcode: cl::Opcode::Bmask, arg }) => arg,
            _ => mask,
        }
    }

    fn divert_if(&mut self, condition: cl::Value, to: cl::Block) {
        let onward = self.e.b.create_block();
        self.e.b.ins().brif(condition, to, &[], onward, &[]);
        self.e.b.switch_to_block(onward);
    }

    fn inst(&mut self, block: Block, index: usize, inst: &Inst) {
        let op = match inst.op {
            Op::Decide | Op::Address { .. } => return,
            Op::Load(access) => return self.load(self.e.plan.site_number(block, index), inst, access),
            Op::Guard(_) => {
                let at_fault = self.condition(inst.args[0]);
                return self.divert_if(at_fault, self.give_up);
            }
            // If the attempt gives up, the lanes go the same way again together.
            Op::Reach(ref reach) => {
                let conditions = Vec::from_iter(inst.args.iter().map(|&arg| self.value(arg)));
                let lane = self.e.word(1);
                self.e.refresh_frame();
                return self.e.reach_with(lane, &conditions, reach);
            }
            Op::Summarize => Op::Spread,
            Op::Library(function) => Op::Binary(replaced_operation(function).expect("the loop was chosen")),
            ref op => op.clone(),
        };
        let [from, to] =
            [inst.args[inst.args.len() - 1], inst.results[0]].map(|value| self.e.plan.function().ty(value));
        let result = if op == Op::LanesLess {
            let [a, b] = [0, 2].map(|side| self.sum(inst.args[side], inst.args[side + 1]).into());
            self.e.scalar_arith().compare(Compare::SLt, from, a, b)
        } else {
            let args: SmallVec<[Reg; 3]> = inst.args.iter().map(|&arg| self.value(arg).into()).collect();
            self.e.scalar_arith().op(&op, &args, from, to)
        };
        self.values.insert(inst.results[0], result.low);
    }

    fn terminate(&mut self, block: Block) {
        match &self.e.plan.function().blocks[block].terminator {
            Terminator::Jump(edge) => self.take(edge),
            Terminator::Branch(condition, edges) => {
                let condition = self.condition(*condition);
                let sides = [(); 2].map(|()| self.e.b.create_block());
                self.e.b.ins().brif(condition, sides[0], &[], sides[1], &[]);
                for (side, edge) in sides.into_iter().zip(edges) {
                    self.e.b.switch_to_block(side);
                    self.take(edge);
                }
            }
            Terminator::Return(_) => unreachable!("every block of a loop leads to its latch"),
        }
    }

    fn take(&mut self, edge: &Edge) {
        let Some(&to) = self.blocks.get(&edge.to) else { return self.leave(edge) };
        if self.e.plan.prepared.loops.headed_by(edge.to).is_some() {
            let fuel = self.e.b.use_var(self.fuel);
            let one = self.e.word(1);
            let zero = self.e.word(0);
            let is_spent = self.e.b.ins().icmp(IntCC::SignedLessThanOrEqual, fuel, zero);
            self.divert_if(is_spent, self.give_up);
            let left = self.e.b.ins().isub(fuel, one);
            self.e.b.def_var(self.fuel, left);
        }
        let args: Vec<BlockArg> = edge.args.iter().map(|&arg| self.value(arg).into()).collect();
        self.e.b.ins().jump(to, &args);
    }

    fn leave(&mut self, edge: &Edge) {
        let data = &self.e.plan.function().blocks[edge.to];
        // Laid out last, so that the loop runs straight on.
        self.e.b.current_block().into_iter().for_each(|block| self.e.b.set_cold_block(block));
        if !is_end(data) {
            self.e.refresh_frame();
            let lane = self.lane();
            let one = self.e.word(1);
            let bit = self.e.b.ins().ishl(one, lane);
            for (&param, &arg) in data.params.iter().zip(&edge.args) {
                let value = self.value(arg);
                self.write(param, value, lane, bit);
            }
            let mask = EXITS + 8 * self.solo.exits.partition_point(|&exit| exit < edge.to);
            let others = self.get(mask);
            let all = self.e.b.ins().bor(others, bit);
            self.set(mask, all);
        }
        self.e.b.ins().jump(self.lane_has_left, &[]);
    }
}
