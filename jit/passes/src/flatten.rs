//! Turns short branches into selects, which cost less than a change of mask.

use crate::marks;
use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;

/// All lanes run a flattened arm, so it may have only this many instructions, and need only this many selects.
const MAX_SPECULATED: usize = 12;
/// About how many instructions a guard has, with its condition. They should not decide whether an arm is flattened.
const GUARD_SIZE: usize = 4;

/// Returns whether anything changed.
pub fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut touched = SecondaryMap::<Block, bool>::new();
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        let Terminator::Branch(condition, edges) = function.blocks[block].terminator.clone() else { continue };
        let arms = [0, 1].map(|side| {
            let to = edges[side].to;
            (!touched[to] && cfg.predecessors(to).len() == 1 && is_cheap(&function.blocks[to])).then_some(to)
        });
        let mut branch = Flattener { function, block, condition };
        if branch.diamond(&edges, arms) || (0..2).any(|side| branch.chain(&edges, arms, side)) {
            touched[block] = true;
            changed = true;
        }
    }
    changed
}

fn is_cheap(data: &BlockData) -> bool {
    let cheap = |inst: &Inst| match inst.op {
        Op::Library(_) | Op::PtrIn(_) | Op::Convert(Convert::PtrToInt | Convert::IntToPtr) => false,
        Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem) => false,
        ref op => op.is_pure() || matches!(op, Op::Decide | Op::Guard(_) | Op::Reach(_)),
    };
    let guards = data.insts.iter().filter(|inst| matches!(inst.op, Op::Guard(_))).count();
    let most = MAX_SPECULATED + guards.min(MAX_SPECULATED) * GUARD_SIZE;
    data.params.is_empty() && data.size() <= most && data.insts.iter().all(cheap)
}

struct Flattener<'a> {
    function: &'a mut Function,
    block: Block,
    condition: Value,
}

impl Flattener<'_> {
    /// Both sides reach one block, each directly or through a cheap arm.
    fn diamond(&mut self, edges: &[Edge; 2], arms: [Option<Block>; 2]) -> bool {
        let through = |side: usize| match &self.function.blocks[arms[side]?].terminator {
            Terminator::Jump(edge) => Some((arms[side], edge.clone())),
            _ => None,
        };
        let [then, otherwise] = [0, 1].map(|side| through(side).unwrap_or((None, edges[side].clone())));
        if then.1.to != otherwise.1.to || !self.few_selects(&then.1, &otherwise.1) {
            return false;
        }
        self.note_decision();
        for (side, arm) in [then.0, otherwise.0].into_iter().enumerate() {
            arm.into_iter().for_each(|arm| self.speculate(arm, side));
        }
        let edge = self.merge(self.condition, &then.1, &otherwise.1);
        self.function.blocks[self.block].terminator = Terminator::Jump(edge);
        true
    }

    /// One side is a cheap test that shares a target with the other side, as in `a && b`.
    fn chain(&mut self, edges: &[Edge; 2], arms: [Option<Block>; 2], side: usize) -> bool {
        let Some(arm) = arms[side] else { return false };
        let Terminator::Branch(second, next) = self.function.blocks[arm].terminator.clone() else { return false };
        let direct = &edges[1 - side];
        let shares = |edge: &Edge| edge.to == direct.to && self.few_selects(edge, direct);
        let Some(shared) = next.iter().position(shares) else { return false };

        let end = self.function.blocks[arm].end;
        self.note_decision();
        self.speculate(arm, side);
        let entered = self.taking(self.condition, side);
        let onward = self.taking(second, 1 - shared);
        let both = self.emit(Op::Binary(Binary::And), &[entered, onward], Type::Bool);
        let edges = [next[1 - shared].clone(), self.merge(entered, &next[shared], direct)];
        let data = &mut self.function.blocks[self.block];
        data.terminator = Terminator::Branch(both, edges);
        data.end = end;
        true
    }

    fn few_selects(&self, a: &Edge, b: &Edge) -> bool {
        let mut differing = a.args.iter().zip(&b.args).filter(|(a, b)| a != b);
        differing.nth(MAX_SPECULATED).is_none()
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.function.append(self.block, op, args, ty, self.function.blocks[self.block].end)
    }

    /// Keeps the fact that the source branches here, so that an undefined condition is still reported.
    fn note_decision(&mut self) {
        let data = &mut self.function.blocks[self.block];
        data.insts.push(Inst::new(Op::Decide, &[self.condition], &[], data.end));
    }

    /// Whether a branch on this condition takes that side.
    fn taking(&mut self, condition: Value, side: usize) -> Value {
        if side == 0 { condition } else { self.emit(Op::Unary(Unary::Not), &[condition], Type::Bool) }
    }

    fn speculate(&mut self, arm: Block, side: usize) {
        for mut inst in std::mem::take(&mut self.function.blocks[arm]).insts {
            if matches!(inst.op, Op::Decide | Op::Guard(_)) {
                let entered = self.taking(self.condition, side);
                inst.args[0] = self.emit(Op::Binary(Binary::And), &[entered, inst.args[0]], Type::Bool);
            }
            marks::restrict(&mut inst, self.condition, side);
            self.function.blocks[self.block].insts.push(inst);
        }
    }

    fn merge(&mut self, condition: Value, then: &Edge, otherwise: &Edge) -> Edge {
        let pick = |(&a, &b)| if a == b { a } else { self.emit(Op::Select, &[condition, a, b], self.function.ty(a)) };
        Edge { to: then.to, args: then.args.iter().zip(&otherwise.args).map(pick).collect() }
    }
}
