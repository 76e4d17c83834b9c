//! Lays out a wavefront's frame. Slots are reused along the block order, as lanes only move forwards
//! between back-edges.

use super::Plan;
use crate::{Summary, Variant, abi};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use wavegrind_ir::*;
use wavegrind_passes::pointer::Object;

/// The most private memory that a work-item may have.
pub const MAX_PRIVATE_BYTES: u64 = 4 << 20;
const LINE: u32 = 64;
const SCALAR_BYTES: u32 = 8;
pub(crate) const WIDE_BYTES: u32 = 8 * MAX_LANES as u32;

/// A frame is `2 * shadow` bytes, aligned to 64, and starts zeroed.
#[derive(Default)]
pub struct FrameLayout {
    /// From a value or a private byte to its undefined bits.
    pub shadow: u32,
    /// What the engine must fill in, besides the parameters.
    pub queries: Vec<(Query, crate::Place)>,
    /// Slots whose shadows only the precise variant keeps. Clear them on moving to it.
    pub unshadowed: Vec<Range<u32>>,
    /// A work-item's private memory.
    pub private_bytes: u64,
    /// Where each private array starts. Its words are interleaved: word `w` of lane `l` lies
    /// `4 * (64 * w + l)` bytes in.
    pub private: FxHashMap<Slot, u32>,
    homes: SecondaryMap<Value, Option<u32>>,
    /// A mask for each block, by position, of the lanes that wait there.
    pending: u32,
    /// Lane arrays for calling library functions on uniform values.
    scratch: u32,
}

/// The phases, numbered through the function, in which a value must keep its slot.
#[derive(Clone, Copy, Default)]
struct Life {
    first: usize,
    last: usize,
    /// The position of its block.
    position: usize,
    bytes: u32,
    needs_home: bool,
}

impl FrameLayout {
    pub(super) fn new(plan: &Plan) -> Result<Self, String> {
        let function = plan.function();
        let mut frame = Self::default();
        let mut slots = Slots { end: abi::HEADER_BYTES, free: FxHashMap::default() };
        frame.pending = slots.reserve(SCALAR_BYTES * plan.prepared.loops.order.len() as u32);

        let mut lives = Lives::new(plan).lives;
        let mut scratch_arrays = 0;
        for inst in plan.prepared.loops.order.iter().flat_map(|&block| &function.blocks[block].insts) {
            match inst.op {
                Op::Query(query) => {
                    let value = inst.results[0];
                    let offset = slots.take(std::mem::take(&mut lives[value]).bytes, false);
                    frame.homes[value] = Some(offset);
                    frame
                        .queries
                        .push((query, crate::Place::in_frame(offset, function.ty(value), plan.is_varying(value))));
                }
                Op::Library(_) if !inst.results.iter().any(|&result| plan.is_varying(result)) => {
                    scratch_arrays = scratch_arrays.max(inst.args.len() + inst.results.len())
                }
                _ => {}
            }
        }
        frame.assign_homes(plan, &lives, &mut slots);
        frame.scratch = slots.reserve(WIDE_BYTES * scratch_arrays as u32);

        for &object in plan.prepared.objects.iter() {
            let Object::Slot(slot) = object else { continue };
            let bytes = function.slots[slot].size.next_multiple_of(4);
            frame.private_bytes = frame.private_bytes.saturating_add(bytes);
            if frame.private_bytes > MAX_PRIVATE_BYTES {
                return Err(format!("`{}` needs more than {MAX_PRIVATE_BYTES} bytes of private memory", function.name));
            }
            frame.private.insert(slot, slots.reserve(bytes as u32 * MAX_LANES as u32));
        }
        frame.shadow = slots.end;
        Ok(frame)
    }

    fn assign_homes(&mut self, plan: &Plan, lives: &SecondaryMap<Value, Life>, slots: &mut Slots) {
        let taint = plan.taint(Variant::Optimistic);
        let mut values: Vec<Value> = lives.iter().filter(|(_, life)| life.needs_home).map(|(value, _)| value).collect();
        values.sort_by_key(|&value| lives[value].first);
        let mut held = BinaryHeap::<Reverse<(usize, u32, (u32, bool))>>::new();
        for value in values {
            let life = lives[value];
            while let Some(&Reverse((_, offset, kind))) = held.peek().filter(|Reverse((last, ..))| *last < life.first) {
                slots.free.entry(kind).or_default().push(offset);
                held.pop();
            }
            let shadowed = taint.has(value);
            let offset = slots.take(life.bytes, shadowed);
            held.push(Reverse((life.last, offset, (life.bytes, shadowed))));
            self.homes[value] = Some(offset);
            if !shadowed {
                self.unshadowed.push(offset..offset + life.bytes);
            }
        }
        self.unshadowed.sort_by_key(|range| range.start);
        self.unshadowed.dedup();
    }

    pub(crate) fn home(&self, value: Value) -> Option<u32> {
        self.homes[value]
    }

    /// Where the mask lies of the lanes that wait at the block with this position.
    pub fn pending(&self, position: usize) -> u32 {
        self.pending + SCALAR_BYTES * position as u32
    }

    pub(crate) fn scratch(&self, array: usize) -> u32 {
        self.scratch + WIDE_BYTES * array as u32
    }
}

struct Slots {
    end: u32,
    /// By size, and by whether the optimistic variant keeps their shadows.
    free: FxHashMap<(u32, bool), Vec<u32>>,
}

impl Slots {
    fn reserve(&mut self, bytes: u32) -> u32 {
        let start = self.end;
        self.end += bytes.next_multiple_of(LINE);
        start
    }

    fn take(&mut self, bytes: u32, shadowed: bool) -> u32 {
        if let Some(offset) = self.free.get_mut(&(bytes, shadowed)).and_then(Vec::pop) {
            return offset;
        }
        let start = self.reserve(bytes);
        self.free.entry((bytes, shadowed)).or_default().extend((start + bytes..self.end).step_by(bytes as usize));
        start
    }
}

struct Lives<'a> {
    plan: &'a Plan,
    lives: SecondaryMap<Value, Life>,
    /// The first phase of the block at each position, and one more for the end.
    starts: Vec<usize>,
}

impl<'a> Lives<'a> {
    fn new(plan: &'a Plan) -> Self {
        let order = &plan.prepared.loops.order;
        let mut starts = vec![0];
        order.iter().for_each(|&block| starts.push(starts[starts.len() - 1] + plan.schedule.phases[block].len()));
        let mut this = Self { plan, lives: SecondaryMap::with_capacity(plan.function().values.len()), starts };
        order.iter().for_each(|&block| this.define_params(block));
        order.iter().for_each(|&block| this.visit(block));
        this
    }

    fn define(&mut self, value: Value, block: Block, phase: usize, needs_home: bool) {
        let ty = self.plan.function().ty(value);
        let bytes = match self.is_array(value) {
            true if ty.is_wide() => WIDE_BYTES,
            true => WIDE_BYTES / 2,
            false => SCALAR_BYTES,
        };
        self.lives[value] = Life { first: phase, last: phase, position: self.position(block), bytes, needs_home };
    }

    fn is_array(&self, value: Value) -> bool {
        self.plan.is_varying(value) && self.plan.function().ty(value) != Type::Bool
    }

    fn position(&self, block: Block) -> usize {
        self.plan.prepared.loops.position(block)
    }

    /// A parameter lives from the first write to the last, and throughout a loop that lanes leave one by one.
    fn define_params(&mut self, block: Block) {
        let loops = &self.plan.prepared.loops;
        let own = self.starts[self.position(block)];
        let mut first = own;
        let mut last = if block == self.plan.function().entry { usize::MAX } else { own };
        for &from in self.plan.prepared.cfg.predecessors(block) {
            let written = self.starts[self.position(from) + 1] - 1;
            let since = loops.left_by(from, block).last().map_or(written, |id| self.starts[loops.all[id].span.start]);
            (first, last) = (first.min(since), last.max(written));
        }
        for &param in &self.plan.function().blocks[block].params {
            self.define(param, block, first, true);
            self.lives[param].last = last;
        }
    }

    fn visit(&mut self, block: Block) {
        let plan = self.plan;
        let start = self.starts[self.position(block)];
        let data = &plan.function().blocks[block];
        let queries = data.insts.iter().filter(|inst| matches!(inst.op, Op::Query(_)));
        queries.for_each(|inst| self.define(inst.results[0], block, start, true));
        for (phase, steps) in (start..).zip(&plan.schedule.phases[block]) {
            for inst in steps.scalars.iter().chain(&steps.lanes).map(|&index| &data.insts[index]) {
                plan.uses(inst).for_each(|value| self.use_value(value, block, phase, false));
                inst.results.iter().for_each(|&result| self.define(result, block, phase, false));
            }
            let Some(call) = steps.call.map(|index| &data.insts[index]) else { continue };
            // Accesses and library functions take uniform operands from registers.
            let in_registers = call.op.accessed_space().is_some()
                || matches!(call.op, Op::Library(_) | Op::Reach(_) | Op::Guard(Hazard::DivisionByZero));
            plan.uses(call)
                .for_each(|value| self.use_value(value, block, phase, !in_registers || self.is_array(value)));
            call.results.iter().for_each(|&result| self.define(result, block, phase, true));
            if call.op == Op::Summarize {
                self.lives[call.results[0]].bytes = size_of::<Summary>() as u32;
            }
        }

        let end = self.starts[self.position(block) + 1] - 1;
        if let Terminator::Branch(condition, _) = data.terminator {
            self.use_value(condition, block, end, false);
        }
        for edge in plan.onward(block) {
            let own_loop = plan.leaves_loop(block, edge);
            edge.args.iter().for_each(|&arg| self.use_value(arg, block, end, own_loop && self.is_array(arg)));
        }
    }

    fn use_value(&mut self, value: Value, block: Block, phase: usize, from_frame: bool) {
        if self.plan.function().values[value].constant.is_some() {
            return;
        }
        let loops = &self.plan.prepared.loops;
        let life = &mut self.lives[value];
        let entered = loops.around(block).take_while(|&id| life.position < loops.all[id].span.start).last();
        let last = match entered {
            _ if life.position == 0 && loops.position(block) != 0 => usize::MAX,
            Some(id) => self.starts[loops.all[id].span.end] - 1,
            None => phase,
        };
        life.last = life.last.max(last);
        life.needs_home |= from_frame || phase != life.first;
    }
}
