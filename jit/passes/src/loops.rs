//! The loops of a reducible function, and the order in which a wavefront runs its blocks.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use std::ops::Range;
use wavegrind_ir::{Block, Cfg};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// Its blocks' positions. The header comes first.
    pub span: Range<usize>,
}

pub struct Loops {
    /// Every edge but a back-edge leads forwards, and each loop's blocks lie together.
    pub order: Vec<Block>,
    /// Inner loops come before the loops around them.
    pub all: PrimaryMap<LoopId, Loop>,
    positions: SecondaryMap<Block, usize>,
    innermost: SecondaryMap<Block, Option<LoopId>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let mut loops = Self {
            order: Vec::new(),
            all: PrimaryMap::new(),
            positions: SecondaryMap::new(),
            innermost: SecondaryMap::new(),
        };
        cfg.order.iter().rev().for_each(|&block| loops.discover(cfg, block));
        loops.lay_out(cfg);
        loops
    }

    /// Walks back from the latches of `header`, if it has any.
    fn discover(&mut self, cfg: &Cfg, header: Block) {
        let mut stack: Vec<Block> =
            cfg.predecessors(header).iter().copied().filter(|&from| cfg.dominates(header, from)).collect();
        if stack.is_empty() {
            return;
        }
        let id = self.all.push(Loop { header, parent: None, span: 0..0 });
        self.innermost[header] = Some(id);
        while let Some(block) = stack.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    stack.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.all[inner].parent = Some(id);
                    stack.extend(cfg.predecessors(self.all[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    fn lay_out(&mut self, cfg: &Cfg) {
        // A loop stands among its parent's members as its header.
        let mut members = SecondaryMap::<LoopId, Vec<Block>>::new();
        let mut stack = Vec::new();
        for &block in cfg.order.iter().rev() {
            let owner = self.headed_by(block).map_or(self.innermost[block], |id| self.all[id].parent);
            owner.map_or(&mut stack, |id| &mut members[id]).push(block);
        }
        while let Some(block) = stack.pop() {
            let position = self.order.len();
            self.order.push(block);
            self.positions[block] = position;
            if let Some(id) = self.headed_by(block) {
                self.all[id].span.start = position;
                stack.append(&mut members[id]);
            }
            let mut around = self.innermost[block];
            while let Some(id) = around {
                self.all[id].span.end = position + 1;
                around = self.all[id].parent;
            }
        }
    }

    pub fn position(&self, block: Block) -> usize {
        self.positions[block]
    }

    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost[block]
    }

    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.all[id].header == block)
    }

    /// The loops around a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.all[id].parent)
    }

    /// The loops that an edge leaves, innermost first.
    pub fn left_by(&self, from: Block, to: Block) -> impl Iterator<Item = LoopId> + '_ {
        self.around(from).take_while(move |&id| !self.contains(id, to))
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.all[id].span.contains(&self.positions[block])
    }

    /// As `contains`, where `None` is the whole function.
    pub fn encloses(&self, id: Option<LoopId>, block: Block) -> bool {
        id.is_none_or(|id| self.contains(id, block))
    }

    pub fn blocks(&self, id: LoopId) -> &[Block] {
        &self.order[self.all[id].span.clone()]
    }

    /// Once loops are normalised, the only block that enters the loop.
    pub fn preheader(&self, id: LoopId) -> Block {
        self.order[self.all[id].span.start - 1]
    }

    /// Once loops are normalised, the only block that jumps back.
    pub fn latch(&self, id: LoopId) -> Block {
        self.order[self.all[id].span.end - 1]
    }
}
