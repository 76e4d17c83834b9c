//! Unrolls counted loops that are tiny, so that their lane loops merge, or that index a private array,
//! so that the array can be promoted.

use crate::evaluate::evaluate;
use crate::{LoopId, Loops, loop_form};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavegrind_ir::*;

const MAX_TRIPS: usize = 128;
/// In instructions, once unrolled.
const MAX_TINY_SIZE: usize = 300;
const MAX_INDEXING_SIZE: usize = 12_000;

/// Returns whether a loop was unrolled. The loop itself stays after its copies, unreachable once they are folded.
pub fn run(function: &mut Function) -> bool {
    let indexing = indexing_blocks(function);
    let cfg = Cfg::new(function);
    if cfg.order.iter().all(|&block| cfg.predecessors(block).iter().all(|&from| cfg.rank(from) < cfg.rank(block))) {
        return false;
    }
    let (cfg, loops) = loop_form::normalize(function);
    let mut chosen: Vec<(LoopId, usize)> = Vec::new();
    for id in loops.all.keys() {
        let size: usize = loops.blocks(id).iter().map(|&block| function.blocks[block].size() + 1).sum();
        let indexes = indexing.iter().any(|&block| loops.contains(id, block));
        let limit = if indexes { MAX_INDEXING_SIZE } else { MAX_TINY_SIZE };
        if size <= limit
            && !chosen.iter().any(|&(inner, _)| loops.contains(id, loops.all[inner].header))
            && let Some(trips) = trip_count(function, &loops, id).filter(|trips| trips * size <= limit)
        {
            chosen.push((id, trips));
        }
    }
    if !chosen.is_empty() {
        loop_form::close(function, &cfg, &loops);
    }
    for &(id, trips) in &chosen {
        (0..=trips).fold(loops.preheader(id), |entering, _| peel(function, &loops, id, entering));
    }
    !chosen.is_empty()
}

/// The blocks that add a variable offset to a slot's address.
fn indexing_blocks(function: &Function) -> Vec<Block> {
    let mut in_slot = SecondaryMap::<Value, bool>::new();
    let mut blocks = Vec::new();
    for block in Cfg::new(function).order {
        for inst in function.blocks[block].insts.iter().filter(|inst| inst.op == Op::PtrAdd) {
            if in_slot[inst.args[0]] || matches!(function.values[inst.args[0]].constant, Some(Constant::SlotAddress(_)))
            {
                in_slot[inst.results[0]] = true;
                if function.known_bits(inst.args[1]).is_none() && blocks.last() != Some(&block) {
                    blocks.push(block);
                }
            }
        }
    }
    blocks
}

fn jump_args(function: &Function, block: Block) -> &[Value] {
    &function.blocks[block].terminator.edges()[0].args
}

/// Counts the iterations by evaluating the loop's constants. `None` if its exit depends on anything else.
fn trip_count(function: &Function, loops: &Loops, id: LoopId) -> Option<usize> {
    let header = &function.blocks[loops.all[id].header];
    let Terminator::Branch(condition, edges) = &header.terminator else { return None };
    let mut carried: Vec<Option<u64>> =
        jump_args(function, loops.preheader(id)).iter().map(|&arg| function.known_bits(arg)).collect();
    for trips in 0..=MAX_TRIPS {
        let mut known: FxHashMap<Value, u64> =
            header.params.iter().zip(&carried).filter_map(|(&param, &bits)| Some((param, bits?))).collect();
        let bits = |known: &FxHashMap<_, _>, value| function.known_bits(value).or(known.get(&value).copied());
        for inst in loops.blocks(id).iter().flat_map(|&block| &function.blocks[block].insts) {
            if let (&[first, ..], &[result]) = (&inst.args[..], &inst.results[..])
                && !function.ty(result).is_float()
                && let Some(args) =
                    inst.args.iter().map(|&arg| bits(&known, arg)).collect::<Option<smallvec::SmallVec<[u64; 3]>>>()
            {
                known.extend(
                    evaluate(&inst.op, function.ty(first), function.ty(result), &args).map(|bits| (result, bits)),
                );
            }
        }
        if !loops.contains(id, edges[usize::from(bits(&known, *condition)? == 0)].to) {
            return Some(trips);
        }
        carried = jump_args(function, loops.latch(id)).iter().map(|&arg| bits(&known, arg)).collect();
    }
    None
}

/// Puts a copy of one iteration between `entering` and the loop, and returns the copy's latch.
fn peel(function: &mut Function, loops: &Loops, id: LoopId, entering: Block) -> Block {
    let blocks: FxHashMap<Block, Block> = loops.blocks(id).iter().map(|&block| (block, function.new_block())).collect();
    let header = loops.all[id].header;
    let mut values = FxHashMap::default();
    for block in loops.blocks(id) {
        let mut data = function.blocks[*block].clone();
        for value in data.params.iter_mut().chain(data.insts.iter_mut().flat_map(|inst| &mut inst.results)) {
            let copy = function.new_value(function.ty(*value));
            values.insert(std::mem::replace(value, copy), copy);
        }
        let copied = |value| values.get(&value).copied().unwrap_or(value);
        data.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = copied(*arg));
        data.terminator.map_uses(copied);
        for edge in data.terminator.edges_mut().iter_mut().filter(|edge| edge.to != header) {
            edge.to = blocks.get(&edge.to).copied().unwrap_or(edge.to);
        }
        function.blocks[blocks[block]] = data;
    }
    function.blocks[entering].terminator.edges_mut()[0].to = blocks[&header];
    blocks[&loops.latch(id)]
}
