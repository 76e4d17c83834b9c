//! The control-flow graph of a function, with its dominators.

use crate::{Block, Edge, Function};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

#[derive(Clone, Default)]
struct Node {
    /// One more than the index in `order`; 0 if unreachable.
    rank: u32,
    predecessors: SmallVec<[Block; 2]>,
    dominator: Option<Block>,
    /// The node's subtree in a preorder numbering of the dominator tree.
    first: u32,
    size: u32,
}

/// A snapshot: it is stale once an edge changes.
pub struct Cfg {
    /// The reachable blocks in reverse postorder, a branch's first target before its second.
    pub order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut cfg = Self { order: reverse_postorder(function), nodes: SecondaryMap::new() };
        cfg.nodes.resize(function.blocks.len());
        for (index, &block) in cfg.order.iter().enumerate() {
            cfg.nodes[block].rank = index as u32 + 1;
            for edge in function.blocks[block].terminator.edges() {
                cfg.nodes[edge.to].predecessors.push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        let entry = self.order[0];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 1..self.order.len() {
                let block = self.order[index];
                let known = self.predecessors(block).iter().rev().copied();
                let known = known.filter(|&from| from == entry || self.nodes[from].dominator.is_some());
                let dominator = known.reduce(|a, b| self.common_dominator(a, b));
                changed |= std::mem::replace(&mut self.nodes[block].dominator, dominator) != dominator;
            }
        }
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.rank(a) > self.rank(b) { &mut a } else { &mut b };
            *later = self.nodes[*later].dominator.expect("only the entry has no dominator");
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.nodes[block].size += 1;
            if let Some(parent) = self.nodes[block].dominator {
                self.nodes[parent].size += self.nodes[block].size;
            }
        }
        let mut used = SecondaryMap::<Block, u32>::new();
        for &block in &self.order {
            if let Some(parent) = self.nodes[block].dominator {
                self.nodes[block].first = self.nodes[parent].first + 1 + used[parent];
                used[parent] += self.nodes[block].size;
            }
        }
    }

    /// Grows along `order`.
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[block].rank
    }

    /// One entry for each edge, in `order`.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    /// The edges that lead to a block. An edge may be listed twice.
    pub fn incoming<'a>(&'a self, function: &'a Function, block: Block) -> impl Iterator<Item = &'a Edge> {
        let edges = self.predecessors(block).iter().flat_map(|&from| function.blocks[from].terminator.edges());
        edges.filter(move |edge| edge.to == block)
    }

    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].dominator
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.nodes[below].first.wrapping_sub(self.nodes[above].first) < self.nodes[above].size
    }

    /// The blocks in a preorder of the dominator tree.
    pub fn dominator_preorder(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        self.order.iter().for_each(|&block| blocks[self.nodes[block].first as usize] = block);
        blocks
    }
}

fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
    let mut order = Vec::new();
    let mut stack = vec![(function.entry, 0)];
    seen[function.entry] = true;
    while let Some((block, visited)) = stack.pop() {
        let Some(edge) = function.blocks[block].terminator.edges().iter().rev().nth(visited) else {
            order.push(block);
            continue;
        };
        stack.push((block, visited + 1));
        if !std::mem::replace(&mut seen[edge.to], true) {
            stack.push((edge.to, 0));
        }
    }
    order.reverse();
    order
}
