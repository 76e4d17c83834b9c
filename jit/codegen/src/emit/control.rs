//! Masked control flow. Blocks run in order, each for the lanes that wait at it. An edge that no
//! other lanes can be waiting before is a plain jump.

use super::Emitter;
use super::lanes::LaneWork;
use crate::plan::{Move, Solo};
use crate::{Plan, abi};
use cranelift::codegen::ir::{self as cl, InstBuilder, types};
use cranelift::prelude::IntCC;
use rustc_hash::FxHashMap;
use wavegrind_ir::*;
use wavegrind_passes::is_end;

/// Cranelift's blocks for ours, by position.
struct Targets {
    bodies: Vec<cl::Block>,
    /// For blocks at which lanes may wait: runs the block if any do, and else looks further.
    checks: Vec<Option<cl::Block>>,
    /// The first position with a check, from each position on.
    next_check: Vec<usize>,
    finish: cl::Block,
    /// By the position of the loop's header.
    solos: FxHashMap<usize, Solo>,
}

impl Plan {
    fn position(&self, block: Block) -> usize {
        self.prepared.loops.position(block)
    }

    /// Whether lanes on this edge are always the next to run.
    fn is_direct(&self, from: Block, to: Block) -> bool {
        let uniformity = &self.prepared.uniformity;
        let is_first = || self.onward(from).all(|edge| self.position(to) <= self.position(edge.to));
        self.position(to) < uniformity.first_waiting(from) && (!uniformity.is_divergent(from) || is_first())
    }

    /// An edge's arguments: those in lane arrays, and the others.
    fn moves(&self, from: Block, edge: &Edge) -> (Vec<Move>, Vec<Move>) {
        let prepared = &self.prepared;
        let comes_first =
            prepared.cfg.predecessors(edge.to).iter().all(|&other| self.position(from) <= self.position(other));
        let blend = prepared.uniformity.leaves_divergent_loop(&prepared.loops, from, edge.to)
            || (!comes_first && prepared.uniformity.first_waiting(from) <= self.position(edge.to));
        let pairs = self.function().blocks[edge.to].params.iter().zip(&edge.args).filter(|(param, arg)| param != arg);
        let is_array = |(param, ..): &Move| self.is_varying(*param) && self.function().ty(*param) != Type::Bool;
        pairs.map(|(&param, &arg)| (param, arg, blend)).partition(is_array)
    }

    /// The same for all the edges that pass theirs at a block's end.
    fn moves_at_end(&self, block: Block) -> (Vec<Move>, Vec<Move>) {
        let mut all = (Vec::new(), Vec::new());
        for edge in self.onward(block).filter(|edge| !self.leaves_loop(block, edge)) {
            let (arrays, scalars) = self.moves(block, edge);
            all.0.extend(arrays);
            all.1.extend(scalars);
        }
        all
    }
}

impl Targets {
    /// The first check at or after a position that can find lanes, as seen from the block `here`.
    fn check_from(&self, plan: &Plan, here: Block, mut position: usize) -> cl::Block {
        let loops = &plan.prepared.loops;
        while let Some(&block) = self.next_check.get(position).and_then(|&found| loops.order.get(found)) {
            match (loops.left_by(block, here).last(), self.checks[loops.position(block)]) {
                (None, Some(check)) => return check,
                (unentered, _) => position = unentered.map_or(position + 1, |id| loops.all[id].span.end),
            }
        }
        self.finish
    }
}

impl Emitter<'_, '_> {
    /// Emits every block; returns the one that ends the wavefront.
    pub fn blocks(&mut self) -> cl::Block {
        let plan = self.plan;
        let order = &plan.prepared.loops.order;
        let mut checks = vec![None; order.len()];
        for &from in order {
            for edge in plan.onward(from).filter(|edge| !plan.is_direct(from, edge.to)) {
                checks[plan.position(edge.to)].get_or_insert_with(|| self.b.create_block());
            }
        }
        let mut next_check = vec![order.len(); order.len() + 1];
        for position in (0..order.len()).rev() {
            next_check[position] = if checks[position].is_some() { position } else { next_check[position + 1] };
        }
        let bodies = order.iter().map(|_| self.b.create_block()).collect();
        let loops = &plan.prepared.loops.all;
        let solo = |id| Some((loops[id].span.start, Solo::new(plan, self.taint, id)?));
        let solos = loops.keys().filter_map(solo).collect();
        let targets = Targets { bodies, checks, next_check, finish: self.b.create_block(), solos };
        self.resumes[abi::START_WITH_PROLOGUE as usize] = Some(targets.bodies[0]);
        self.resumes[abi::START as usize] = Some(targets.bodies[1]);

        for &block in order {
            self.check(&targets, block);
            self.body(&targets, block);
        }
        self.b.switch_to_block(targets.finish);
        let finished = self.b.ins().iconst(types::I32, i64::from(abi::FINISHED));
        self.refresh_frame();
        self.store(finished, abi::RESULT);
        self.b.ins().jump(self.exit, &[]);
        targets.finish
    }

    fn check(&mut self, targets: &Targets, block: Block) {
        let plan = self.plan;
        let position = self.plan.position(block);
        let Some(check) = targets.checks[position] else { return };
        self.b.switch_to_block(check);
        self.refresh_frame();
        let waiting = self.load(types::I64, plan.frame.pending(position));
        let none = self.word(0);
        self.store(none, plan.frame.pending(position));
        // With no lanes here, there are none at the blocks that lie behind this one.
        let cfg = &plan.prepared.cfg;
        let loops = &plan.prepared.loops;
        let behind = |&&other: &&Block| cfg.dominates(block, other) && loops.encloses(loops.innermost(block), other);
        let skipped = loops.order[position..].iter().take_while(behind).count();
        let further = targets.check_from(plan, block, position + skipped);
        self.pass_mask(waiting);
        self.b.ins().brif(waiting, targets.bodies[position], &[], further, &[]);
    }

    fn body(&mut self, targets: &Targets, block: Block) {
        let plan = self.plan;
        let position = plan.position(block);
        self.enter(targets.bodies[position]);
        if let Some(solo) = targets.solos.get(&position) {
            self.try_solo(solo, targets.check_from(plan, block, plan.prepared.loops.all[solo.id].span.end));
        } else if let Some(solo) = targets.solos.get(&(position + 1)) {
            self.allow_solo(solo);
        }
        let (arrays, scalars) = plan.moves_at_end(block);
        self.phases(block, &arrays);
        self.pass_scalars(&scalars, self.mask);
        self.terminate(targets, block);
    }

    /// `arrays` are what the last lane loop passes on.
    fn phases(&mut self, block: Block, arrays: &[Move]) {
        let plan = self.plan;
        let data = &plan.function().blocks[block];
        let phases = &plan.schedule.phases[block];
        let moves_in = |number: usize| if number + 1 == phases.len() { arrays } else { &[] };
        let conditions =
            Vec::from_iter(data.terminator.uses().filter(|&value| plan.function().ty(value) == Type::Bool));
        let mut bursts = plan.schedule.bursts[block].iter().peekable();
        let mut tried = None;
        for (number, phase) in phases.iter().enumerate() {
            phase.scalars.iter().for_each(|&index| self.scalar_inst(block, index));
            if let Some(burst) = bursts.next_if(|burst| *burst.phases.start() == number) {
                let last = *burst.phases.end();
                tried = self.try_burst(block, burst, moves_in(last)).map(|joined| (last, joined));
            }
            let wanted = phase.call.map_or(&conditions[..], |call| &data.insts[call].args);
            self.lane_loop(&LaneWork { block, insts: &phase.lanes, moves: moves_in(number), wanted, mask: self.mask });
            if let Some((_, joined)) = tried.take_if(|&mut (last, _)| last == number) {
                self.join_after_burst(joined);
            }
            match phase.call {
                Some(call) => self.call_inst(block, call),
                // What the next phase wants has a home.
                None if number + 1 < phases.len() => self.scalars.clear(),
                None => {}
            }
        }
    }

    fn terminate(&mut self, targets: &Targets, block: Block) {
        let plan = self.plan;
        let data = &plan.function().blocks[block];
        match &data.terminator {
            Terminator::Return(_) => self.go_on(targets, block, None),
            Terminator::Jump(edge) if plan.position(edge.to) <= plan.position(block) => {
                self.repeat(targets, block, edge.to)
            }
            Terminator::Jump(edge) => self.take(targets, block, edge),
            Terminator::Branch(condition, edges) => {
                let condition = self.scalar(*condition);
                self.decide(block, data.insts.len(), condition);
                if plan.prepared.uniformity.is_divergent(block) {
                    return self.diverge(targets, block, condition.value.low, edges);
                }
                let sides = [self.b.create_block(), self.b.create_block()];
                self.b.ins().brif(condition.value.low, sides[0], &[], sides[1], &[]);
                let known = (self.scalars.clone(), self.frame);
                for (side, edge) in sides.into_iter().zip(edges) {
                    self.b.switch_to_block(side);
                    (self.scalars, self.frame) = known.clone();
                    self.take(targets, block, edge);
                }
            }
        }
    }

    fn repeat(&mut self, targets: &Targets, latch: Block, header: Block) {
        let site = self.plan.site_number(latch, self.plan.function().blocks[latch].insts.len());
        let header = targets.bodies[self.plan.position(header)];
        self.resumes[abi::resume_point(site) as usize] = Some(header);
        let fuel = self.load(types::I64, abi::FUEL);
        let one = self.word(1);
        let zero = self.word(0);
        let left = self.b.ins().isub(fuel, one);
        self.store(left, abi::FUEL);
        let spent = self.b.ins().icmp(IntCC::SignedLessThan, left, zero);
        let empty = self.b.create_block();
        self.b.set_cold_block(empty);
        self.b.ins().brif(spent, empty, &[], header, &[]);
        self.b.switch_to_block(empty);
        self.call_site(site, self.mask, &[]);
        self.b.ins().jump(header, &[]);
    }

    /// All running lanes take one edge.
    fn take(&mut self, targets: &Targets, from: Block, edge: &Edge) {
        if is_end(&self.plan.function().blocks[edge.to]) {
            return self.go_on(targets, from, None);
        }
        self.pass_on_exit(from, edge, self.mask);
        if self.plan.is_direct(from, edge.to) {
            self.b.ins().jump(targets.bodies[self.plan.position(edge.to)], &[]);
        } else {
            self.leave_waiting(edge.to, self.mask);
            self.go_on(targets, from, Some(self.plan.position(edge.to)));
        }
    }

    fn diverge(&mut self, targets: &Targets, from: Block, condition: cl::Value, edges: &[Edge; 2]) {
        let plan = self.plan;
        let taken = self.b.ins().band(self.mask, condition);
        let masks = [taken, self.b.ins().bxor(self.mask, taken)];
        let mut direct = None;
        let mut first_left = None;
        for (edge, mask) in edges.iter().zip(masks).filter(|(edge, _)| !is_end(&plan.function().blocks[edge.to])) {
            if plan.leaves_loop(from, edge) && !edge.args.is_empty() {
                self.when(mask, false, |this| this.pass_on_exit(from, edge, mask));
            }
            if plan.is_direct(from, edge.to) {
                direct = Some((targets.bodies[plan.position(edge.to)], mask));
            } else {
                self.leave_waiting(edge.to, mask);
                first_left = Some(plan.position(edge.to).min(first_left.unwrap_or(usize::MAX)));
            }
        }
        let further = self.further(targets, from, first_left);
        match direct {
            Some((body, mask)) => {
                self.pass_mask(mask);
                self.b.ins().brif(mask, body, &[], further, &[])
            }
            None => self.b.ins().jump(further, &[]),
        };
    }

    fn pass_on_exit(&mut self, from: Block, edge: &Edge, mask: cl::Value) {
        if self.plan.leaves_loop(from, edge) {
            let (arrays, scalars) = self.plan.moves(from, edge);
            self.lane_loop(&LaneWork { block: from, insts: &[], moves: &arrays, wanted: &[], mask });
            self.pass_scalars(&scalars, mask);
        }
    }

    pub fn leave_waiting(&mut self, at: Block, mask: cl::Value) {
        let pending = self.plan.frame.pending(self.plan.position(at));
        let before = self.load(types::I64, pending);
        let all = self.b.ins().bor(before, mask);
        self.store(all, pending);
    }

    /// Where to look for lanes once those of `from` have ended, or been left waiting at a position.
    fn further(&self, targets: &Targets, from: Block, left_at: Option<usize>) -> cl::Block {
        let position = self.plan.prepared.uniformity.first_waiting(from).min(left_at.unwrap_or(usize::MAX));
        targets.check_from(self.plan, from, position)
    }

    fn go_on(&mut self, targets: &Targets, from: Block, left_at: Option<usize>) {
        let further = self.further(targets, from, left_at);
        self.b.ins().jump(further, &[]);
    }
}
