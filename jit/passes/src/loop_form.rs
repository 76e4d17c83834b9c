//! Brings loops into the form that masked execution needs.

use crate::flow::remove_trivial_params;
use crate::rewrite::Substitution;
use crate::{LoopId, Loops, Uniformity};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_ir::*;

/// Makes every loop reducible, and gives it one preheader and one latch that end in plain jumps.
pub fn normalize(function: &mut Function) -> (Cfg, Loops) {
    let mut cfg = Cfg::new(function);
    while let Some((from, to)) = irreducible_edge(function, &cfg) {
        add_dispatcher(function, &cfg, from, to);
        cfg = Cfg::new(function);
    }
    if split_twin_edges(function, &cfg) {
        cfg = Cfg::new(function);
    }
    let mut changed = false;
    for &header in &cfg.order {
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            cfg.predecessors(header).iter().partition(|&&from| cfg.dominates(header, from));
        if !latches.is_empty() {
            changed |= funnel(function, &entries, header) | funnel(function, &latches, header);
        }
    }
    let cfg = if changed { Cfg::new(function) } else { cfg };
    let loops = Loops::new(&cfg);
    (cfg, loops)
}

/// Gives a branch whose edges lead to one block two different targets.
fn split_twin_edges(function: &mut Function, cfg: &Cfg) -> bool {
    let before = function.blocks.len();
    for &block in &cfg.order {
        if matches!(function.blocks[block].terminator.edges(), [a, b] if a.to == b.to) {
            let detour = function.new_block();
            let edge = std::mem::replace(&mut function.blocks[block].terminator.edges_mut()[1], detour.into());
            function.blocks[detour].terminator = Terminator::Jump(edge);
        }
    }
    function.blocks.len() != before
}

/// Makes `sources` reach `target` through one block that ends in a jump. Returns whether it had to add that block.
fn funnel(function: &mut Function, sources: &[Block], target: Block) -> bool {
    if matches!(sources, [only] if matches!(function.blocks[*only].terminator, Terminator::Jump(_))) {
        return false;
    }
    let funnel = function.new_block();
    function.blocks[funnel].end = function.blocks[sources[0]].end;
    // A lone edge keeps its arguments, so that a counter's first value is still seen to be a constant.
    if let [only] = *sources
        && let Some(edge) = function.blocks[only].terminator.edges_mut().iter_mut().find(|edge| edge.to == target)
    {
        function.blocks[funnel].terminator = Terminator::Jump(std::mem::replace(edge, funnel.into()));
        return true;
    }
    let params = function.blocks[target].params.clone();
    let args = params.into_iter().map(|param| function.add_param(funnel, function.ty(param))).collect();
    function.blocks[funnel].terminator = Terminator::Jump(Edge { to: target, args });
    for &source in sources {
        let edges = function.blocks[source].terminator.edges_mut();
        edges.iter_mut().filter(|edge| edge.to == target).for_each(|edge| edge.to = funnel);
    }
    true
}

fn irreducible_edge(function: &Function, cfg: &Cfg) -> Option<(Block, Block)> {
    let edges = cfg
        .order
        .iter()
        .flat_map(|&from| function.blocks[from].terminator.edges().iter().map(move |edge| (from, edge.to)));
    edges.into_iter().find(|&(from, to)| cfg.rank(to) <= cfg.rank(from) && !cfg.dominates(to, from))
}

/// Gives the cycle through an edge one header, which passes each lane on to the entry that it wanted.
fn add_dispatcher(function: &mut Function, cfg: &Cfg, from: Block, to: Block) {
    let mut above = std::iter::successors(Some(to), |&block| cfg.dominator(block));
    let outside = above.find(|&block| cfg.dominates(block, from)).unwrap_or(function.entry);
    let forward =
        reach(to, outside, |block| function.blocks[block].terminator.edges().iter().map(|edge| edge.to).collect());
    let backward = reach(to, outside, |block| cfg.predecessors(block).to_vec());
    let inside = |block: &Block| forward.contains(block) && backward.contains(block);
    let is_entry = |block: &Block| inside(block) && !cfg.predecessors(*block).iter().all(inside);
    let entries: Vec<Block> = cfg.order.iter().copied().filter(is_entry).collect();

    let header = function.new_block();
    let selector = function.add_param(header, Type::I32);
    let mut onward = Vec::new();
    for &to in &entries {
        let params = function.blocks[to].params.clone();
        onward.push(Edge {
            to,
            args: params.into_iter().map(|param| function.add_param(header, function.ty(param))).collect(),
        });
    }

    for &block in &cfg.order {
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            let Some(wanted) = entries.iter().position(|&entry| entry == edge.to) else { continue };
            let mut args = Values::from_elem(function.bits(Type::I32, wanted as u64), 1);
            for (index, other) in onward.iter().enumerate() {
                match index == wanted {
                    true => args.extend(edge.args.iter().copied()),
                    false => args.extend(other.args.iter().map(|&param| function.bits(function.ty(param), 0))),
                }
            }
            *edge = Edge { to: header, args };
        }
        function.blocks[block].terminator = terminator;
    }

    let mut test = header;
    let origin = function.blocks[from].end;
    for (index, edge) in onward.into_iter().enumerate() {
        function.blocks[test].end = origin;
        if index + 1 == entries.len() {
            function.blocks[test].terminator = Terminator::Jump(edge);
            break;
        }
        let number = function.bits(Type::I32, index as u64);
        let chosen = function.append(test, Op::Compare(Compare::Eq), &[selector, number], Type::Bool, origin);
        let next = function.new_block();
        function.blocks[test].terminator = Terminator::Branch(chosen, [edge, next.into()]);
        test = next;
    }
}

fn reach(start: Block, avoiding: Block, neighbours: impl Fn(Block) -> Vec<Block>) -> FxHashSet<Block> {
    let mut seen = FxHashSet::default();
    let mut stack = vec![start];
    while let Some(block) = stack.pop() {
        if block != avoiding && seen.insert(block) {
            stack.extend(neighbours(block));
        }
    }
    seen
}

/// Makes every value that outlives its loop leave it as a block argument, so that each lane keeps
/// the value that it had when it left.
pub fn close(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    if loops.all.is_empty() {
        return;
    }
    let mut closer =
        Closer { cfg, loops, home: SecondaryMap::new(), copies: FxHashMap::default(), unfilled: Vec::new() };
    for &block in &loops.order {
        let data = &function.blocks[block];
        let defined = data.params.iter().chain(data.insts.iter().flat_map(|inst| &inst.results));
        defined.for_each(|&value| closer.home[value] = loops.innermost(block));
    }
    for &block in &loops.order {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts
            .iter_mut()
            .flat_map(|inst| &mut inst.args)
            .for_each(|arg| *arg = closer.as_seen_from(function, *arg, block));
        let mut terminator = function.blocks[block].terminator.clone();
        terminator.map_uses(|value| closer.as_seen_from(function, value, block));
        let data = &mut function.blocks[block];
        data.insts = insts;
        data.terminator = terminator;
    }
    // New parameters get their arguments in the order in which they were added.
    let mut next = 0;
    while let Some(&(block, value)) = closer.unfilled.get(next) {
        for &from in cfg.predecessors(block) {
            let arg = closer.as_seen_from(function, value, from);
            let edges = function.blocks[from].terminator.edges_mut();
            edges.iter_mut().filter(|edge| edge.to == block).for_each(|edge| edge.args.push(arg));
        }
        next += 1;
    }
}

struct Closer<'a> {
    cfg: &'a Cfg,
    loops: &'a Loops,
    home: SecondaryMap<Value, Option<LoopId>>,
    copies: FxHashMap<(Block, Value), Value>,
    unfilled: Vec<(Block, Value)>,
}

impl Closer<'_> {
    /// What a block must use in place of a value: a block parameter for each loop that the value leaves on its way.
    fn as_seen_from(&mut self, function: &mut Function, mut value: Value, user: Block) -> Value {
        while let Some(id) = self.home[value].filter(|&id| !self.loops.contains(id, user)) {
            let mut block = user;
            while let Some(above) = self.cfg.dominator(block).filter(|&above| !self.loops.contains(id, above)) {
                block = above;
            }
            value = *self.copies.entry((block, value)).or_insert_with(|| {
                let copy = function.add_param(block, function.ty(value));
                self.home[copy] = self.loops.innermost(block);
                self.unfilled.push((block, value));
                copy
            });
        }
        value
    }
}

/// Undoes `close` for loops that all lanes leave together.
pub fn reopen_uniform(function: &mut Function, cfg: &Cfg, loops: &Loops, uniformity: &Uniformity) {
    let mut substitution = Substitution::default();
    for &block in &loops.order[1..] {
        if !cfg.predecessors(block).iter().any(|&from| uniformity.leaves_divergent_loop(loops, from, block)) {
            remove_trivial_params(function, cfg, block, &mut substitution);
        }
    }
    substitution.apply(function, &loops.order);
}
