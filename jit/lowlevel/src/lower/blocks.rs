//! Emits blocks and the edges between them. Phis become the parameters of blocks.

use super::function::Emitter;
use super::statements::Line;
use crate::{Function, Id, Label, Op, Terminator, types};
use anyhow::{Context, Result, ensure};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use wavegrind_ir::{self as ir, Edge, SwitchCase, Values};

pub(super) struct Blocks {
    states: SecondaryMap<Label, State>,
    /// Each has a predecessor that has been emitted, so all that dominate it have been too.
    waiting: BTreeSet<Label>,
    /// By target and predecessor.
    phi_operands: FxHashMap<(Label, Label), Vec<Id>>,
}

#[derive(Clone, Default)]
struct State {
    block: Option<ir::Block>,
    phis: usize,
    edges_to_come: usize,
    /// The line that all its predecessors so far end on.
    line: Option<Line>,
}

impl Blocks {
    pub fn new(function: &Function) -> Self {
        let mut states = SecondaryMap::<Label, State>::new();
        let terminators = function.blocks.values().filter_map(|block| block.terminator.as_ref());
        terminators.flat_map(Terminator::targets).for_each(|target| states[target].edges_to_come += 1);
        Self { states, waiting: BTreeSet::new(), phi_operands: FxHashMap::default() }
    }
}

impl Emitter<'_, '_> {
    pub fn emit_blocks(&mut self) -> Result<()> {
        ensure!(!self.source.blocks.is_empty(), "it is declared but never defined");
        let first = self.reach(Label::new(0))?;
        self.builder.jump(first, &[]);
        while let Some(label) = self.blocks.waiting.pop_first() {
            self.emit_block(label)?;
        }
        Ok(())
    }

    fn emit_block(&mut self, label: Label) -> Result<()> {
        let source = &self.source.blocks[label];
        self.builder.block = self.reach(label)?;
        let state = &self.blocks.states[label];
        // A statement that has branches is still one statement, but each turn of a loop starts a new one.
        self.statements.line = state.line.filter(|_| state.edges_to_come == 0);
        self.constants.clear();
        self.narrowing.forget();
        for instruction in source.instructions.iter().filter(|instruction| !matches!(instruction.op, Op::Phi(_))) {
            let is_work =
                !matches!(instruction.op, Op::Declare(_) | Op::Allocate { .. } | Op::StartLifetime | Op::Reinterpret);
            self.arrive_at(instruction.at, is_work);
            let values = self.perform(&instruction.op, &instruction.args, instruction.result)?;
            self.define(instruction.result, values)?;
        }
        let terminator = source.terminator.as_ref().context("a block has no end")?;
        // Other jumps carry the lines of braces and of loops, where nothing happens.
        let word = source.end.map(|at| self.program.files.word_at(at)).unwrap_or_default();
        let is_spelt = matches!(word, b"break" | b"continue" | b"goto" | b"return");
        let decides = matches!(terminator, Terminator::Branch(..) | Terminator::Switch { .. });
        // A branch has the place of its `if` or its `for`, and that of its condition tells more.
        let last = source.instructions.last().filter(|last| decides && terminator.operand() == Some(last.result));
        self.arrive_at(last.and_then(|last| last.at).or(source.end), is_spelt || decides);
        self.terminate(label, terminator)
    }

    fn reach(&mut self, label: Label) -> Result<ir::Block> {
        if let Some(block) = self.blocks.states[label].block {
            return Ok(block);
        }
        let block = self.builder.function.new_block();
        for instruction in &self.source.blocks[label].instructions {
            let Op::Phi(predecessors) = &instruction.op else { continue };
            let leaves = types::leaves(self.ty(instruction.result))?;
            let params = leaves.into_iter().map(|ty| self.builder.function.add_param(block, ty)).collect();
            self.define(instruction.result, params)?;
            let earlier_phis = self.blocks.states[label].phis;
            for (&predecessor, &operand) in predecessors.iter().zip(&instruction.args) {
                let operands = self.blocks.phi_operands.entry((label, predecessor)).or_default();
                // A switch may be listed once for each of its cases.
                operands.extend((operands.len() == earlier_phis).then_some(operand));
            }
            self.blocks.states[label].phis += 1;
        }
        self.blocks.states[label].block = Some(block);
        self.blocks.waiting.insert(label);
        Ok(block)
    }

    fn edge(&mut self, from: Label, to: Label) -> Result<Edge> {
        let is_first = self.blocks.states[to].block.is_none();
        let block = self.reach(to)?;
        let state = &mut self.blocks.states[to];
        state.edges_to_come -= 1;
        state.line = self.statements.line.filter(|&line| is_first || state.line == Some(line));
        let operands = self.blocks.phi_operands.get(&(to, from)).cloned().unwrap_or_default();
        ensure!(operands.len() == state.phis, "a phi has no value for one of its block's predecessors");
        self.note_uses(&operands)?;
        let mut args = Values::new();
        for operand in operands {
            args.extend(self.values(operand)?);
        }
        Ok(Edge { to: block, args })
    }

    fn terminate(&mut self, from: Label, terminator: &Terminator) -> Result<()> {
        let terminator = match *terminator {
            Terminator::Jump(to) => ir::Terminator::Jump(self.edge(from, to)?),
            Terminator::Branch(condition, [then, otherwise]) => {
                ir::Terminator::Branch(self.scalar(condition)?, [self.edge(from, then)?, self.edge(from, otherwise)?])
            }
            Terminator::Switch { value, ref cases, default } => {
                return self.switch(from, value, cases, default);
            }
            Terminator::Return(None) => ir::Terminator::Return(Values::new()),
            Terminator::Return(Some(value)) => ir::Terminator::Return(self.values(value)?),
            Terminator::Unreachable => {
                self.trap("reaches code that the compiler took to be unreachable", &[])?;
                let results = self.builder.function.results.clone();
                ir::Terminator::Return(results.into_iter().map(|ty| self.builder.int(ty, 0)).collect())
            }
        };
        self.builder.terminate(terminator);
        Ok(())
    }

    fn switch(&mut self, from: Label, value: Id, cases: &[(u64, Label)], default: Label) -> Result<()> {
        let value = self.scalar(value)?;
        let mask = self.builder.ty(value).mask();
        let mut lowered = Vec::new();
        for &(bits, to) in cases {
            let number = (bits & mask).cast_signed();
            lowered.push(SwitchCase { low: number, high: number, edge: self.edge(from, to)? });
        }
        lowered.sort_by_key(|case| case.low.cast_unsigned());
        let default = self.edge(from, default)?;
        self.builder.switch(value, false, &lowered, &default);
        Ok(())
    }
}
