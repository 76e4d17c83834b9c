//! Finds which values need a home in the frame, and for how long.

use super::Plan;
use super::frame::{SCALAR_BYTES, WIDE_BYTES};
use crate::Summary;
use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;

/// The furthest code that reads a value from its home.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reader {
    /// It needs no home.
    #[default]
    None,
    /// Only its undefined bits are read, to report a decision.
    Decision,
    /// Code of its own burst, when that runs phase by phase.
    Phase,
    /// The loop with which its burst passes the block's arguments, if that is a second one.
    Move,
    /// Code that runs in any case.
    Later,
}

/// The phases, numbered through the function, in which a value must keep its slot.
#[derive(Clone, Copy, Default)]
pub struct Life {
    pub first: usize,
    pub last: usize,
    pub bytes: u32,
    pub reader: Reader,
    /// The position of its block.
    position: usize,
    /// Where it is defined.
    step: Step,
}

/// A part of a phase.
#[derive(Clone, Copy, Default, PartialEq)]
struct Step {
    phase: usize,
    is_lane_loop: bool,
    /// The first and the last phase of the burst that it belongs to.
    burst: Option<(usize, usize)>,
}

pub struct Lives<'a> {
    plan: &'a Plan,
    pub lives: SecondaryMap<Value, Life>,
    /// The first phase of the block at each position, and one more for the end.
    starts: Vec<usize>,
}

impl<'a> Lives<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let order = &plan.prepared.loops.order;
        let mut starts = vec![0];
        order.iter().for_each(|&block| starts.push(starts[starts.len() - 1] + plan.schedule.phases[block].len()));
        let mut this = Self { plan, lives: SecondaryMap::with_capacity(plan.function().values.len()), starts };
        order.iter().for_each(|&block| this.define_params(block));
        order.iter().for_each(|&block| this.visit(block));
        this
    }

    fn define(&mut self, value: Value, block: Block, step: Step, reader: Reader) {
        let ty = self.plan.function().ty(value);
        let bytes = match self.is_array(value) {
            true if ty.is_wide() => WIDE_BYTES,
            true => WIDE_BYTES / 2,
            false => SCALAR_BYTES,
        };
        let position = self.position(block);
        self.lives[value] = Life { first: step.phase, last: step.phase, bytes, reader, position, step };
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
            let start = self.starts[self.position(from)];
            let written = self.starts[self.position(from) + 1] - 1;
            // A burst that reaches the block's end writes it while its first phase still reads.
            let burst = self.plan.schedule.bursts[from].last().filter(|burst| start + burst.phases.end() == written);
            let earliest = burst.map_or(written, |burst| start + burst.phases.start());
            let since = loops.left_by(from, block).last().map_or(earliest, |id| self.starts[loops.all[id].span.start]);
            first = first.min(since);
            last = last.max(written);
        }
        for &param in &self.plan.function().blocks[block].params {
            self.define(param, block, Step { phase: first, ..Step::default() }, Reader::Later);
            self.lives[param].last = last;
        }
    }

    fn visit(&mut self, block: Block) {
        let plan = self.plan;
        let start = self.starts[self.position(block)];
        let data = &plan.function().blocks[block];
        for inst in data.insts.iter().filter(|inst| matches!(inst.op, Op::Query(_))) {
            self.define(inst.results[0], block, Step { phase: start, ..Step::default() }, Reader::Later);
        }
        let mut bursts = plan.schedule.bursts[block].iter().map(|burst| burst.phases.clone().into_inner()).peekable();
        let mut burst = None;
        let mut lane_loop = Step::default();
        for (phase, steps) in (start..).zip(&plan.schedule.phases[block]) {
            let scalars = Step { phase, is_lane_loop: false, burst };
            steps.scalars.iter().for_each(|&index| self.visit_arithmetic(&data.insts[index], block, scalars));
            let beginning = bursts.next_if(|&(first, _)| start + first == phase);
            burst = burst.or(beginning.map(|(first, last)| (start + first, start + last)));
            lane_loop = Step { phase, is_lane_loop: true, burst };
            steps.lanes.iter().for_each(|&index| self.visit_arithmetic(&data.insts[index], block, lane_loop));
            burst.take_if(|&mut (_, last)| last == phase);
            let call = Step { phase, is_lane_loop: false, burst };
            steps.call.into_iter().for_each(|index| self.visit_call(&data.insts[index], block, call));
        }

        let end = Step { phase: lane_loop.phase, ..Step::default() };
        if let Terminator::Branch(condition, _) = data.terminator {
            self.use_value(condition, block, end, false);
        }
        for edge in plan.onward(block) {
            for (&param, &arg) in plan.function().blocks[edge.to].params.iter().zip(&edge.args) {
                match (self.is_array(param), plan.leaves_loop(block, edge)) {
                    (false, _) => self.use_value(arg, block, end, false),
                    (true, true) => self.use_value(arg, block, end, self.is_array(arg) || plan.width.is_some()),
                    (true, false) => self.move_value(arg, block, lane_loop),
                }
            }
        }
    }

    fn visit_arithmetic(&mut self, inst: &Inst, block: Block, step: Step) {
        self.plan.uses(inst).for_each(|value| self.use_value(value, block, step, false));
        inst.results.iter().for_each(|&result| self.define(result, block, step, Reader::None));
        if inst.op == Op::Decide && step.is_lane_loop && self.plan.width.is_some() {
            let reader = &mut self.lives[inst.args[0]].reader;
            *reader = Reader::Decision.max(*reader);
        }
    }

    fn visit_call(&mut self, call: &Inst, block: Block, step: Step) {
        // Accesses and library functions take uniform operands from registers.
        let in_registers = call.op.accessed_space().is_some()
            || matches!(call.op, Op::Library(_) | Op::Reach(_) | Op::Guard(Hazard::DivisionByZero));
        self.plan
            .uses(call)
            .for_each(|value| self.use_value(value, block, step, !in_registers || self.is_array(value)));
        let reader = if step.burst.is_some() { Reader::Phase } else { Reader::Later };
        call.results.iter().for_each(|&result| self.define(result, block, step, reader));
        if call.op == Op::Summarize {
            self.lives[call.results[0]].bytes = size_of::<Summary>() as u32;
        }
    }

    fn move_value(&mut self, value: Value, block: Block, lane_loop: Step) {
        self.use_value(value, block, lane_loop, false);
        if lane_loop.burst.is_some() && self.lives[value].step.burst == lane_loop.burst {
            self.outlive_burst(value, Reader::Move);
        }
    }

    /// Its burst writes it, at a time when all its phases' inputs are still needed.
    fn outlive_burst(&mut self, value: Value, reader: Reader) {
        let life = &mut self.lives[value];
        life.reader = life.reader.max(reader);
        life.first = life.step.burst.map_or(life.first, |(first, _)| first);
    }

    fn use_value(&mut self, value: Value, block: Block, step: Step, from_frame: bool) {
        if self.plan.function().values[value].constant.is_some() {
            return;
        }
        let loops = &self.plan.prepared.loops;
        let life = &mut self.lives[value];
        let crosses_burst = life.step.burst != step.burst;
        let entered = loops.around(block).take_while(|&id| life.position < loops.all[id].span.start).last();
        let last = match (entered, step.burst) {
            _ if life.position == 0 && loops.position(block) != 0 => usize::MAX,
            (Some(id), _) => self.starts[loops.all[id].span.end] - 1,
            (None, Some((_, last))) if crosses_burst => last,
            _ => step.phase,
        };
        life.last = life.last.max(last);
        // Values pass in and out of a wide loop through the frame.
        let crosses_loop = self.plan.width.is_some() && life.step.is_lane_loop != step.is_lane_loop;
        if from_frame || crosses_loop || crosses_burst || step.phase != life.step.phase {
            match step.burst {
                Some(_) if !crosses_burst => life.reader = life.reader.max(Reader::Phase),
                _ => self.outlive_burst(value, Reader::Later),
            }
        }
    }
}
