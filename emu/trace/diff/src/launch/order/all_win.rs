//! Rewrites a kernel to show what each work-item would write if it won every atomic.

use crate::launch::rewrite::{instructions, one, reached, rewrite};
use rustc_hash::FxHashSet;
use wavegrind_ir::{Atomic, AtomicOp, Block, Builder, Compare, Function, Inst, Module, Op};

/// Undoes each atomic at once, so that every work-item finds memory as if it came first. Returns whether there was any.
pub fn let_all_win(module: &mut Module, kernel: usize) -> bool {
    use AtomicOp::*;
    // A loop that takes its work from a counter would never end if that stood still.
    let keeps_counting = may_count_in_a_loop(module, kernel);
    rewrite(module, kernel, |_, _| {
        |b: &mut Builder, inst: &Inst| {
            let Op::Atomic(atomic) = inst.op else { return None };
            if atomic.op == Load || keeps_counting && matches!(atomic.op, Add | Sub) {
                return None;
            }
            let address = inst.args[0];
            let ty = b.ty(inst.args[1]);
            let with = |op| Op::Atomic(Atomic { op, ..atomic });
            let old = b.value(with(Load), &[address], ty);
            let offer = match atomic.op {
                Store | Exchange => inst.args[1],
                CompareExchange => {
                    let succeeds = b.compare(Compare::Eq, old, inst.args[1]);
                    b.select(succeeds, inst.args[2], old)
                }
                _ => return one(old),
            };
            b.value(with(Exchange), &[address, offer], ty);
            b.emit(with(Store), &[address, old], &[]);
            one(old)
        }
    })
}

/// Whether a loop has an atomic sum, or a call while some function has one.
fn may_count_in_a_loop(module: &Module, kernel: usize) -> bool {
    let counts = |inst: &Inst| matches!(inst.op, Op::Atomic(Atomic { op: AtomicOp::Add | AtomicOp::Sub, .. }));
    let functions = Vec::from_iter(reached(module, kernel).into_iter().map(|id| &module.functions[id]));
    let callees_count = functions[1..].iter().any(|function| instructions(function).any(counts));
    let may_count = |inst: &Inst| counts(inst) || callees_count && matches!(inst.op, Op::Call(_));
    functions.into_iter().any(|function| {
        function.blocks.iter().any(|(block, data)| data.insts.iter().any(may_count) && is_in_loop(function, block))
    })
}

fn is_in_loop(function: &Function, block: Block) -> bool {
    let mut seen = FxHashSet::default();
    let mut pending = vec![block];
    while let Some(from) = pending.pop() {
        let targets = function.blocks[from].terminator.edges().iter().map(|edge| edge.to);
        pending.extend(targets.filter(|&to| seen.insert(to)));
    }
    seen.contains(&block)
}
