//! A kernel's phases, frame and sites: all that its variants share.

mod frame;
mod schedule;
mod solo;

pub use frame::Frame;
pub(crate) use schedule::{Phase, Schedule};
pub(crate) use solo::Solo;

use crate::abi::{self, Place};
use crate::{Taint, Variant, taint};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavegrind_ir::*;
use wavegrind_passes::{Prepared, is_end};

/// Something that a kernel's pointers can name without the engine's help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Slot(Slot),
    Global(GlobalId),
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

#[derive(Clone, Debug)]
pub enum Action {
    /// An instruction. A `Decide`, `DividesByZero` or `LeavesArray` is called only with the lanes at fault,
    /// and a branch on an undefined condition is a `Decide` too.
    Inst(Inst),
    /// A back-edge, called when the fuel has run out.
    Repeat,
}

/// A place where generated code calls the engine.
#[derive(Clone, Debug)]
pub struct Site {
    pub action: Action,
    pub origin: Origin,
    /// Continues just after the call.
    pub resume: u32,
}

impl Site {
    /// Whether it may meet undefined memory, and so move a wavefront to the precise variant.
    pub fn reads_memory(&self) -> bool {
        matches!(&self.action, Action::Inst(inst) if taint::reads_memory(&inst.op))
    }
}

pub struct Plan {
    pub prepared: Prepared,
    pub frame: Frame,
    pub sites: Vec<Site>,
    /// `objects[n]` is allocation `n + 1`. The engine numbers its own after them.
    pub objects: Vec<Object>,
    allocations: FxHashMap<Object, usize>,
    pub(crate) schedule: Schedule,
    /// By block and instruction; the terminator counts as the last instruction.
    site_numbers: FxHashMap<(Block, usize), usize>,
    indexings: SecondaryMap<Value, Option<Indexing>>,
    /// Where each [`Op::Summarize`] is.
    pub(crate) summaries: SecondaryMap<Value, Option<Block>>,
}

impl Plan {
    /// Fails if the frame would be too large.
    pub fn new(prepared: Prepared) -> Result<Self, String> {
        let mut plan = Self {
            prepared,
            frame: Frame::default(),
            sites: Vec::new(),
            objects: Vec::new(),
            allocations: FxHashMap::default(),
            schedule: Schedule::default(),
            site_numbers: FxHashMap::default(),
            indexings: SecondaryMap::new(),
            summaries: SecondaryMap::new(),
        };
        plan.survey();
        plan.schedule = Schedule::new(&plan);
        plan.frame = Frame::new(&plan)?;
        Ok(plan)
    }

    fn survey(&mut self) {
        let Prepared { function, loops, .. } = &self.prepared;
        let mut add_site = |at, action, origin| {
            self.site_numbers.insert(at, self.sites.len());
            self.sites.push(Site { action, origin, resume: abi::FIRST_SITE + self.sites.len() as u32 });
        };
        for &block in &loops.order {
            let data = &function.blocks[block];
            for (index, inst) in data.insts.iter().enumerate() {
                if let (&Op::Address { scale, signed }, &[base, summary, addend, index]) = (&inst.op, &inst.args[..]) {
                    self.indexings[inst.results[0]] = Some(Indexing { base, summary, addend, index, scale, signed });
                } else if inst.op == Op::Summarize {
                    self.summaries[inst.results[0]] = Some(block);
                } else if is_site(&inst.op) {
                    add_site((block, index), Action::Inst(inst.clone()), inst.origin);
                }
            }
            let at = (block, data.insts.len());
            match &data.terminator {
                &Terminator::Branch(condition, _) => {
                    let args = [condition][..].into();
                    add_site(
                        at,
                        Action::Inst(Inst { op: Op::Decide, args, results: Values::new(), origin: data.end }),
                        data.end,
                    )
                }
                Terminator::Jump(edge) if loops.position(edge.to) <= loops.position(block) => {
                    let header = &function.blocks[edge.to];
                    let tested = matches!(header.terminator, Terminator::Branch(..));
                    add_site(at, Action::Repeat, if tested { header.end } else { data.end })
                }
                _ => {}
            }

            for value in data.insts.iter().flat_map(|inst| inst.args.iter().copied()).chain(data.terminator.uses()) {
                let object = match function.values[value].constant {
                    Some(Constant::SlotAddress(slot)) => Object::Slot(slot),
                    Some(Constant::GlobalAddress(global)) => Object::Global(global),
                    _ => continue,
                };
                self.allocations.entry(object).or_insert_with(|| {
                    self.objects.push(object);
                    self.objects.len()
                });
            }
        }
    }

    pub fn function(&self) -> &Function {
        &self.prepared.function
    }

    /// Whether its code must not be unrolled or repeated, to keep its build short.
    pub(crate) fn is_huge(&self) -> bool {
        self.function().values.len() > 20_000
    }

    pub fn taint(&self, variant: Variant) -> Taint {
        Taint::new(&self.prepared, variant)
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.prepared.uniformity.is_varying(value)
    }

    /// The parts of an access's pointer, unless it is uniform.
    pub fn indexing(&self, pointer: Value) -> Option<Indexing> {
        self.indexings[pointer]
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        let address = |object| self.allocations.get(&object).map(|&allocation| abi::pointer(allocation, 0));
        match self.function().values[value].constant? {
            Constant::Bits(bits) => Some(bits),
            Constant::Undefined(_) => Some(0),
            Constant::SlotAddress(slot) => address(Object::Slot(slot)),
            Constant::GlobalAddress(global) => address(Object::Global(global)),
        }
    }

    /// Where a site's operand or result is, or a parameter. Other values may have no place.
    pub fn place(&self, value: Value) -> Option<Place> {
        let in_frame = |offset| Place::in_frame(offset, self.function().ty(value), self.is_varying(value));
        self.constant(value).map(Place::Constant).or(self.frame.home(value).map(in_frame))
    }

    /// Where its undefined bits are.
    pub fn shadow_place(&self, value: Value, taint: &Taint) -> Place {
        match self.place(value).filter(|_| taint.has(value)) {
            None => Place::Constant(0),
            Some(Place::Constant(_)) => Place::Constant(self.function().ty(value).mask()),
            Some(place) => place.displaced(self.frame.shadow),
        }
    }

    pub fn site_number(&self, block: Block, index: usize) -> usize {
        self.site_numbers[&(block, index)]
    }

    /// An instruction's operands, with an address replaced by its parts.
    pub(crate) fn uses<'a>(&self, inst: &'a Inst) -> impl Iterator<Item = Value> + use<'a> {
        let indexing = inst.args.first().and_then(|&pointer| self.indexings[pointer]);
        let parts = indexing.into_iter().flat_map(|parts| [parts.base, parts.summary, parts.addend, parts.index]);
        parts.chain(inst.args[usize::from(indexing.is_some())..].iter().copied())
    }

    /// The edges of a block on which lanes live on.
    pub(crate) fn onward(&self, block: Block) -> impl Iterator<Item = &Edge> {
        let blocks = &self.function().blocks;
        blocks[block].terminator.edges().iter().filter(|edge| !is_end(&blocks[edge.to]))
    }

    /// An edge out of a loop passes its arguments only when it is taken. Others pass theirs at the
    /// end of the block, to all its lanes: those that go another way will not use them.
    pub(crate) fn leaves_loop(&self, from: Block, edge: &Edge) -> bool {
        self.prepared.loops.left_by(from, edge.to).next().is_some()
    }
}

fn is_site(op: &Op) -> bool {
    match op {
        Op::Library(_) => false,
        Op::PtrIn(_) | Op::Convert(Convert::PtrToInt | Convert::IntToPtr) => true,
        op => !op.is_pure(),
    }
}
