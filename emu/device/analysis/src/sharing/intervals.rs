//! The barriers that fence local memory cut a kernel into *intervals*.

use cranelift_entity::SecondaryMap;
use wavegrind_ir::{Block, Inst, Op, Service, fence};
use wavegrind_passes::Prepared;

/// The pieces of blocks between barriers, joined where control flows from one to another.
pub struct Intervals {
    /// A block's first piece, and the indices of its barriers.
    blocks: SecondaryMap<Block, (usize, Vec<usize>)>,
    /// A forest whose trees are the intervals.
    parents: Vec<usize>,
}

impl Intervals {
    pub fn new(kernel: &Prepared) -> Self {
        let order = &kernel.loops.order;
        let blocks = &kernel.function.blocks;
        let mut intervals = Self { blocks: SecondaryMap::new(), parents: Vec::new() };
        let cuts = |inst: &Inst| {
            matches!(inst.op, Op::Service(Service::Barrier(_)))
                && kernel.constant(inst.args[0]).is_some_and(|flags| flags as u32 & fence::LOCAL != 0)
        };
        for &block in order {
            let insts = &blocks[block].insts;
            let first = intervals.parents.len();
            let barriers = Vec::from_iter((0..insts.len()).filter(|&at| cuts(&insts[at])));
            intervals.parents.extend(first..=first + barriers.len());
            intervals.blocks[block] = (first, barriers);
        }
        for &block in order {
            for edge in blocks[block].terminator.edges() {
                let a = intervals.of(block, usize::MAX);
                let b = intervals.of(edge.to, 0);
                intervals.parents[a.max(b)] = a.min(b);
            }
        }
        intervals
    }

    /// The interval of a block's instruction.
    pub fn of(&self, block: Block, index: usize) -> usize {
        let (first, barriers) = &self.blocks[block];
        let mut piece = first + barriers.partition_point(|&barrier| barrier < index);
        while self.parents[piece] != piece {
            piece = self.parents[piece];
        }
        piece
    }
}
