//! Moves pure instructions out of loops, and those that no group changes into the prologue.

use crate::{Loops, Uniformity};
use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;

/// A hoisted varying value stays in every wavefront's frame, so too many would fill the cache.
const MAX_LANE_ARRAYS_IN_PROLOGUE: usize = 96;

/// Moves the entry block's code to a new block, so that the entry is free for what is hoisted.
pub fn add_prologue(function: &mut Function) {
    let entry = function.entry;
    let body = function.new_block();
    function.blocks[body] = std::mem::take(&mut function.blocks[entry]);
    function.blocks[entry].params = std::mem::take(&mut function.blocks[body].params);
    function.blocks[entry].terminator = Terminator::Jump(body.into());
}

pub fn run(function: &mut Function, loops: &Loops, uniformity: &Uniformity) {
    let in_prologue = choose_prologue(function, loops, uniformity);
    let mut positions = SecondaryMap::<Value, usize>::with_capacity(function.values.len());
    for &block in &loops.order {
        function.blocks[block].params.iter().for_each(|&param| positions[param] = loops.position(block));
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let mut target = block;
            if inst.results.iter().any(|&result| in_prologue[result]) {
                target = function.entry;
            } else if inst.op.is_pure() {
                let ready = inst.args.iter().map(|&arg| positions[arg]).max().unwrap_or(0);
                let outermost = loops.around(block).take_while(|&id| ready < loops.all[id].span.start).last();
                target = outermost.map_or(block, |id| loops.preheader(id));
            }
            inst.results.iter().for_each(|&result| positions[result] = loops.position(target));
            function.blocks[target].insts.push(inst);
        }
    }
}

/// Picks the invariant values that are worth keeping from group to group, with all that they need.
fn choose_prologue(function: &Function, loops: &Loops, uniformity: &Uniformity) -> SecondaryMap<Value, bool> {
    let mut invariant = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    function.params().iter().for_each(|&param| invariant[param] = true);
    let mut candidates = Vec::new();
    for inst in loops.order.iter().flat_map(|&block| &function.blocks[block].insts) {
        let is_invariant = |&arg: &Value| match function.values[arg].constant {
            Some(constant) => !matches!(constant, Constant::Undefined(_)),
            None => invariant[arg],
        };
        let by_group = matches!(inst.op, Op::Query(Query::GroupId(_) | Query::GroupStart(_)));
        if inst.op.is_pure() && !by_group && inst.args.iter().all(is_invariant) {
            inst.results.iter().for_each(|&result| invariant[result] = true);
            candidates.push(inst);
        }
    }

    let mut chosen = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    let mut arrays = 0;
    for inst in &candidates {
        let result = inst.results[0];
        let is_lanes = uniformity.is_varying(result) && function.ty(result) != Type::Bool;
        let costly = matches!(inst.op, Op::Summarize | Op::Spread | Op::Library(_));
        arrays += usize::from(is_lanes && costly);
        chosen[result] = !is_lanes || (costly && arrays <= MAX_LANE_ARRAYS_IN_PROLOGUE);
    }
    for inst in candidates.iter().rev() {
        if inst.results.iter().any(|&result| chosen[result]) {
            inst.args.iter().for_each(|&arg| chosen[arg] = true);
        }
    }
    chosen
}
