//! Numbers a kernel's *sites*: the places where its code needs the device for more than arithmetic.

use crate::Loops;
use rustc_hash::FxHashMap;
use std::ops::Deref;
use wavegrind_ir::*;

#[derive(Clone, Debug)]
pub struct Site {
    /// `None` for a loop's back-edge, which is called when the wavefront's fuel has run out.
    ///
    /// A `Decide` or a `Guard` is called only with the lanes at fault. A branch is a `Decide` too.
    pub inst: Option<Inst>,
    pub origin: Origin,
    pub block: Block,
}

/// By number, in the order of the layout.
pub struct Sites {
    all: Vec<Site>,
    numbers: FxHashMap<(Block, usize), usize>,
}

impl Sites {
    pub(crate) fn new(function: &Function, loops: &Loops) -> Self {
        let mut sites = Self { all: Vec::new(), numbers: FxHashMap::default() };
        for &block in &loops.order {
            let insts = &function.blocks[block].insts;
            for (index, inst) in insts.iter().enumerate().filter(|(_, inst)| is_site(&inst.op)) {
                sites.add(block, index, Site { inst: Some(inst.clone()), origin: inst.origin, block });
            }
            if let Some(site) = terminator_site(function, loops, block) {
                sites.add(block, insts.len(), site);
            }
        }
        sites
    }

    fn add(&mut self, block: Block, index: usize, site: Site) {
        self.numbers.insert((block, index), self.all.len());
        self.all.push(site);
    }

    /// The number of a block's instruction. Its terminator counts as the instruction after the last.
    pub fn number(&self, block: Block, index: usize) -> usize {
        self.numbers[&(block, index)]
    }
}

impl Deref for Sites {
    type Target = [Site];

    fn deref(&self) -> &[Site] {
        &self.all
    }
}

pub fn is_site(op: &Op) -> bool {
    match op {
        Op::Library(_) | Op::Reach(_) => false,
        Op::PtrIn(_) | Op::Convert(Convert::PtrToInt | Convert::IntToPtr) => true,
        op => !op.is_pure(),
    }
}

fn terminator_site(function: &Function, loops: &Loops, block: Block) -> Option<Site> {
    let data = &function.blocks[block];
    match &data.terminator {
        &Terminator::Branch(condition, _) => {
            let inst = Inst::new(Op::Decide, &[condition], &[], data.end);
            Some(Site { inst: Some(inst), origin: data.end, block })
        }
        Terminator::Jump(edge) if loops.position(edge.to) <= loops.position(block) => {
            // A loop is best known by its condition.
            let header = &function.blocks[edge.to];
            let is_tested = matches!(header.terminator, Terminator::Branch(..));
            Some(Site { inst: None, origin: if is_tested { header.end } else { data.end }, block })
        }
        _ => None,
    }
}
