//! Which values are the same in all active lanes, and where lanes part and meet.

use crate::{LoopId, Loops};
use cranelift_entity::SecondaryMap;
use std::collections::BTreeMap;
use wavegrind_ir::*;

#[derive(Default)]
pub struct Uniformity {
    varying: SecondaryMap<Value, bool>,
    divergent_branches: SecondaryMap<Block, bool>,
    divergent_loops: SecondaryMap<LoopId, bool>,
    joins: SecondaryMap<Block, bool>,
    waiting: SecondaryMap<Block, Option<usize>>,
}

/// Whether a block only returns. Lanes that branch there are done, so they never join the others again.
pub fn is_end(data: &BlockData) -> bool {
    data.insts.is_empty() && matches!(data.terminator, Terminator::Return(_))
}

impl Uniformity {
    /// Loops must be normalised and closed.
    pub fn new(function: &Function, loops: &Loops) -> Self {
        let mut this = Self::default();
        while this.sweep(function, loops) {}
        this
    }

    /// Goes through the blocks once. Returns whether it must be repeated, because a back-edge made a parameter varying.
    fn sweep(&mut self, function: &Function, loops: &Loops) -> bool {
        let mut again = false;
        for &block in &loops.order {
            let data = &function.blocks[block];
            if self.joins[block] {
                data.params.iter().for_each(|&param| self.varying[param] = true);
            }
            data.insts.iter().for_each(|inst| self.classify(inst));
            if let Terminator::Branch(condition, edges) = &data.terminator
                && self.varying[*condition]
                && !std::mem::replace(&mut self.divergent_branches[block], true)
            {
                self.follow_parted_lanes(function, loops, block, edges);
            }
            for edge in data.terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
                    if self.varying[arg] && !std::mem::replace(&mut self.varying[param], true) {
                        again |= loops.position(edge.to) <= loops.position(block);
                    }
                }
            }
        }
        again
    }

    /// Classifies an instruction's results by its operands.
    pub fn classify(&mut self, inst: &Inst) {
        let varies = match &inst.op {
            Op::Query(query) => matches!(query, Query::Lane | Query::LocalId(_)),
            Op::Load(access) if matches!(access.space, Space::Private | Space::Generic) => true,
            Op::Library(function) if function.lanes != Lanes::Independent => true,
            Op::Atomic(_) | Op::Service(_) | Op::Spread => true,
            _ => inst.args.iter().any(|&arg| self.varying[arg]),
        };
        inst.results.iter().for_each(|&result| self.varying[result] = varies);
    }

    /// Follows both sides of a divergent branch through the block order until they have met. Each
    /// pending position carries a label for the lanes there; where two labels meet is a join.
    fn follow_parted_lanes(&mut self, function: &Function, loops: &Loops, branch: Block, edges: &[Edge]) {
        let mut pending = BTreeMap::new();
        for edge in edges {
            self.arrive(function, loops, &mut pending, edge.to, edge.to);
        }
        while pending.len() > 1 {
            let Some((position, label)) = pending.pop_first() else { break };
            let block = loops.order[position];
            let others = pending.iter().find(|&(_, &other)| other != label).map(|(&position, _)| position);
            self.wait(block, others);
            for edge in function.blocks[block].terminator.edges() {
                match loops.headed_by(edge.to).filter(|&id| loops.contains(id, block)) {
                    None => self.arrive(function, loops, &mut pending, edge.to, label),
                    // These lanes go round again, while others have left.
                    Some(id) if loops.contains(id, branch) && others.is_some() => {
                        self.part_at_exits(function, loops, &mut pending, id)
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn arrive(
        &mut self,
        function: &Function,
        loops: &Loops,
        pending: &mut BTreeMap<usize, Block>,
        to: Block,
        label: Block,
    ) {
        if !is_end(&function.blocks[to])
            && pending.insert(loops.position(to), label).is_some_and(|other| other != label)
        {
            self.joins[to] = true;
            pending.insert(loops.position(to), to);
        }
    }

    fn part_at_exits(&mut self, function: &Function, loops: &Loops, pending: &mut BTreeMap<usize, Block>, id: LoopId) {
        self.divergent_loops[id] = true;
        for edge in loops.blocks(id).iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
            if !loops.contains(id, edge.to) && !is_end(&function.blocks[edge.to]) {
                self.joins[edge.to] = true;
                pending.insert(loops.position(edge.to), edge.to);
            }
        }
        let first_exit = pending.keys().next().copied();
        loops.blocks(id).iter().for_each(|&block| self.wait(block, first_exit));
    }

    fn wait(&mut self, block: Block, position: Option<usize>) {
        self.waiting[block] = [self.waiting[block], position].into_iter().flatten().min();
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.varying[value]
    }

    /// Whether a block's branch may send lanes both ways.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent_branches[block]
    }

    /// Whether lanes leave a loop at different times.
    pub fn is_divergent_loop(&self, id: LoopId) -> bool {
        self.divergent_loops[id]
    }

    /// Whether an edge leaves a loop that lanes leave at different times.
    pub fn leaves_divergent_loop(&self, loops: &Loops, from: Block, to: Block) -> bool {
        loops.left_by(from, to).any(|id| self.divergent_loops[id])
    }

    /// The first position at which other lanes may be waiting while this block runs.
    pub fn first_waiting(&self, block: Block) -> usize {
        self.waiting[block].unwrap_or(usize::MAX)
    }
}
