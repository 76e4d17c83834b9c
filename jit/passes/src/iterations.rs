//! Tells each barrier that a loop can skip which iteration it is in, as the whole group must reach it in the same one.
//!
//! It runs before a function's control flow is tidied. That can merge a loop with one that starts its body, such as a
//! spin on a flag, whose iterations do differ between work-items.

use crate::Loops;
use cranelift_entity::EntityRef;
use wavegrind_ir::*;

/// Mixes the counts of nested loops into one number.
const MIXER: u64 = 0x9e37_79b1;

/// The blocks from `own_blocks` on are inlined, and their loops have been dealt with.
pub fn number_barriers(function: &mut Function, own_blocks: usize) {
    if !function.blocks.values().flat_map(|data| &data.insts).any(is_barrier) {
        return;
    }
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg);
    let with_barriers = cfg.order.iter().copied().filter(|&block| function.blocks[block].insts.iter().any(is_barrier));
    let with_barriers = Vec::from_iter(with_barriers);
    let mut counters = vec![None; loops.all.len()];
    for block in with_barriers {
        for id in loops.around(block) {
            let header = loops.all[id].header;
            let latches = Vec::from_iter(cfg.predecessors(header).iter().filter(|&&from| cfg.dominates(header, from)));
            // Only `goto` makes several, and those are loops of their own.
            let [&latch] = latches[..] else { continue };
            if header.index() < own_blocks && !cfg.dominates(block, latch) {
                let counter = *counters[id.index()].get_or_insert_with(|| add_counter(function, &cfg, header, latch));
                pass_to_barriers(function, block, counter);
            }
        }
    }
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Service(Service::Barrier(_)))
}

fn add_counter(function: &mut Function, cfg: &Cfg, header: Block, latch: Block) -> Value {
    let counter = function.add_param(header, Type::I32);
    let zero = function.bits(Type::I32, 0);
    let one = function.bits(Type::I32, 1);
    let next = function.append(latch, Op::Binary(Binary::Add), &[counter, one], Type::I32, function.blocks[latch].end);
    let count = function.blocks[header].params.len();
    for &from in cfg.predecessors(header) {
        let edges = function.blocks[from].terminator.edges_mut().iter_mut();
        for edge in edges.filter(|edge| edge.to == header && edge.args.len() < count) {
            edge.args.push(if from == latch { next } else { zero });
        }
    }
    counter
}

fn pass_to_barriers(function: &mut Function, block: Block, counter: Value) {
    for mut inst in std::mem::take(&mut function.blocks[block].insts) {
        match inst.args[..] {
            [_] if is_barrier(&inst) => inst.args.push(counter),
            [_, inner] if is_barrier(&inst) => {
                let mixer = function.bits(Type::I32, MIXER);
                let mixed = function.append(block, Op::Binary(Binary::Mul), &[inner, mixer], Type::I32, inst.origin);
                inst.args[1] =
                    function.append(block, Op::Binary(Binary::Add), &[mixed, counter], Type::I32, inst.origin);
            }
            _ => {}
        }
        function.blocks[block].insts.push(inst);
    }
}
