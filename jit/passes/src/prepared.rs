//! What the passes make of a kernel.

use crate::pointer::{self, Object, Objects};
use crate::{Loops, Provenance, ReadOnly, Sites, Uniformity};
use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;

/// A kernel as one function without calls, in the form that the code generator needs:
///
/// - The entry block is a *prologue*: it holds values that are the same in every group of a launch.
/// - Loops are reducible, with one preheader and one latch. A value leaves a loop that lanes leave
///   at different times only as a block argument.
/// - An access takes a uniform pointer or an [`Op::Address`]. All other operands of accesses,
///   and those of varying library calls, are varying.
/// - A branch has two different targets.
pub struct Prepared {
    pub function: Function,
    pub cfg: Cfg,
    pub loops: Loops,
    pub uniformity: Uniformity,
    pub provenance: Provenance,
    pub sites: Sites,
    pub objects: Objects,
    pub read_only: ReadOnly,
    /// The block and the index of the instruction that gives each value.
    definitions: SecondaryMap<Value, Option<(Block, u32)>>,
}

/// The parts of an [`Op::Address`].
#[derive(Clone, Copy, Debug)]
pub struct Indexing {
    pub base: Value,
    pub summary: Value,
    pub addend: Value,
    pub index: Value,
    pub scale: u32,
    pub signed: bool,
}

impl Prepared {
    pub(crate) fn new(function: Function, cfg: Cfg, loops: Loops, uniformity: Uniformity, read_only: ReadOnly) -> Self {
        let mut definitions = SecondaryMap::with_capacity(function.values.len());
        for &block in &loops.order {
            for (inst, index) in function.blocks[block].insts.iter().zip(0..) {
                inst.results.iter().for_each(|&result| definitions[result] = Some((block, index)));
            }
        }
        Self {
            provenance: Provenance::new(&function, &cfg),
            sites: Sites::new(&function, &loops),
            objects: Objects::new(&function, &loops),
            read_only,
            definitions,
            function,
            cfg,
            loops,
            uniformity,
        }
    }

    /// Each instruction with its block and its index there, in the order of the layout.
    pub fn instructions(&self) -> impl Iterator<Item = (Block, usize, &Inst)> + Clone {
        self.loops.order.iter().flat_map(|&block| {
            self.function.blocks[block].insts.iter().enumerate().map(move |(index, inst)| (block, index, inst))
        })
    }

    /// The instruction that gives a value. Constants and parameters have none.
    pub fn definition(&self, value: Value) -> Option<&Inst> {
        let (block, index) = self.definitions[value]?;
        Some(&self.function.blocks[block].insts[index as usize])
    }

    /// The block of its [`Self::definition`].
    pub fn defining_block(&self, value: Value) -> Option<Block> {
        self.definitions[value].map(|(block, _)| block)
    }

    /// The parts of an access's pointer, unless it is uniform.
    pub fn indexing(&self, pointer: Value) -> Option<Indexing> {
        let inst = self.definition(pointer)?;
        match (&inst.op, &inst.args[..]) {
            (&Op::Address { scale, signed }, &[base, summary, addend, index]) => {
                Some(Indexing { base, summary, addend, index, scale, signed })
            }
            _ => None,
        }
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.function.values[value].constant? {
            Constant::Bits(bits) => Some(bits),
            Constant::Undefined(_) => Some(0),
            address => Some(pointer::join(self.objects.allocation(Object::at(address)?)?, 0)),
        }
    }
}
