//! The paths that one work-item can take: which sites can follow which, and which conditions lead to a block.

use cranelift_entity::EntitySet;
use wavegrind_ir::{Block, Terminator, Value};
use wavegrind_passes::Prepared;

/// The sites that can come after one site.
pub struct ReachableSites<'a> {
    kernel: &'a Prepared,
    site: u32,
    blocks: EntitySet<Block>,
}

impl<'a> ReachableSites<'a> {
    pub fn of(kernel: &'a Prepared, site: u32) -> Self {
        let mut blocks = EntitySet::new();
        let mut stack = vec![kernel.sites[site as usize].block];
        while let Some(block) = stack.pop() {
            let successors = kernel.function.blocks[block].terminator.edges().iter().map(|edge| edge.to);
            stack.extend(successors.filter(|&successor| blocks.insert(successor)));
        }
        Self { kernel, site, blocks }
    }

    pub fn contain(&self, other: u32) -> bool {
        let [own_block, block] = [self.site, other].map(|site| self.kernel.sites[site as usize].block);
        // The sites of a block are numbered in order.
        self.blocks.contains(block) || (block == own_block && other > self.site)
    }
}

/// The branch conditions that every path to a block has tested, innermost first, each with the outcome that leads there.
pub fn dominating_conditions(kernel: &Prepared, block: Block) -> impl Iterator<Item = (Value, bool)> {
    let dominators = std::iter::successors(Some(block), |&block| kernel.cfg.dominator(block));
    dominators.filter_map(|block| {
        let &[from] = kernel.cfg.predecessors(block) else { return None };
        let Terminator::Branch(condition, [taken, _]) = &kernel.function.blocks[from].terminator else { return None };
        Some((*condition, taken.to == block))
    })
}
