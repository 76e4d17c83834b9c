//! Tidies control flow: decided branches, empty blocks, straight lines and needless parameters.

use crate::marks;
use crate::rewrite::Substitution;
use wavegrind_ir::*;

/// Returns whether a value was replaced, so that more may fold.
pub fn tidy(function: &mut Function) -> bool {
    let mut replaced = false;
    loop {
        decide_branches(function);
        let cfg = Cfg::new(function);
        let mut substitution = Substitution::default();
        for &block in &cfg.order[1..] {
            remove_trivial_params(function, &cfg, block, &mut substitution);
        }
        let substituted = substitution.apply(function, &cfg.order);
        replaced |= substituted;
        marks::lift(function, &cfg);
        if !(merge_lines(function, &cfg) || bypass_empty_blocks(function, &cfg) || substituted) {
            return replaced;
        }
    }
}

fn decide_branches(function: &mut Function) {
    for block in function.blocks.keys() {
        let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else { continue };
        let taken = match function.known_bits(*condition) {
            Some(bits) => &edges[usize::from(bits == 0)],
            None if edges[0] == edges[1] => &edges[0],
            None => continue,
        };
        function.blocks[block].terminator = Terminator::Jump(taken.clone());
    }
}

/// Drops a block's parameters that fail the test, with their arguments.
pub fn retain_params(function: &mut Function, cfg: &Cfg, block: Block, mut keep: impl FnMut(Value) -> bool) {
    let kept: Vec<bool> = function.blocks[block].params.iter().map(|&param| keep(param)).collect();
    if kept.iter().all(|&kept| kept) {
        return;
    }
    let filter = |values: &[Value]| values.iter().zip(&kept).filter_map(|(&v, &kept)| kept.then_some(v)).collect();
    let params: Values = filter(&function.blocks[block].params);
    function.blocks[block].params = params.into_vec();
    for &from in cfg.predecessors(block) {
        for edge in function.blocks[from].terminator.edges_mut() {
            if edge.to == block && edge.args.len() == kept.len() {
                edge.args = filter(&edge.args);
            }
        }
    }
}

/// Replaces each parameter that only ever gets one value.
pub fn remove_trivial_params(function: &mut Function, cfg: &Cfg, block: Block, substitution: &mut Substitution) {
    for (index, &param) in function.blocks[block].params.iter().enumerate() {
        let args = cfg.incoming(function, block).map(|edge| substitution.get(edge.args[index]));
        let mut others = args.filter(|&arg| arg != param);
        if let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) {
            drop(others);
            substitution.set(param, only);
        }
    }
    retain_params(function, cfg, block, |param| substitution.get(param) == param);
}

fn merge_lines(function: &mut Function, cfg: &Cfg) -> bool {
    let mut merged = false;
    for &block in &cfg.order {
        while let Terminator::Jump(Edge { to, .. }) = function.blocks[block].terminator
            && cfg.predecessors(to).len() == 1
            && function.blocks[to].params.is_empty()
        {
            let next = std::mem::take(&mut function.blocks[to]);
            let data = &mut function.blocks[block];
            data.insts.extend(next.insts);
            data.terminator = next.terminator;
            data.end = next.end;
            merged = true;
        }
    }
    merged
}

/// An empty loop header stays: without it two loops would become one, and lanes that have left the
/// inner loop would no longer wait for the others.
fn bypass_empty_blocks(function: &mut Function, cfg: &Cfg) -> bool {
    let mut bypassed = false;
    for &block in cfg.order[1..].iter().rev() {
        let data = &function.blocks[block];
        let Terminator::Jump(onward) = &data.terminator else { continue };
        let is_header = cfg.predecessors(block).iter().any(|&from| cfg.rank(from) >= cfg.rank(block));
        if is_header || !data.insts.is_empty() || !data.params.is_empty() {
            continue;
        }
        let onward = onward.clone();
        for &from in cfg.predecessors(block) {
            let edges = function.blocks[from].terminator.edges_mut();
            edges.iter_mut().filter(|edge| edge.to == block).for_each(|edge| *edge = onward.clone());
        }
        bypassed = true;
    }
    bypassed
}
