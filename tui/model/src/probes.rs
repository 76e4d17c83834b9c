//! Adds probes to the front end's IR, and tells where its pointers start.

use cranelift_entity::SecondaryMap;
use wavegrind_ir::{Block, Builder, Constant, Function, Hazard, Inst, Module, Op, Target, Type, Value, Variable};

/// A place in a block of a function that is being rebuilt.
#[derive(Clone, Copy)]
pub enum Gap<'a> {
    /// Of the whole function.
    Start,
    /// With the instruction's index.
    Before(usize, &'a Inst),
    After(usize, &'a Inst),
    BeforeTerminator,
}

/// Copies a function, and lets `fill` emit instructions into each gap.
pub fn rebuilt(original: &Function, target: Target, mut fill: impl FnMut(&mut Builder, Block, Gap)) -> Function {
    let mut builder = Builder::new(original.clone(), target);
    for (block, data) in &original.blocks {
        builder.block = block;
        builder.function.blocks[block].insts.clear();
        if block == original.entry {
            fill(&mut builder, block, Gap::Start);
        }
        for (index, inst) in data.insts.iter().enumerate() {
            builder.span = inst.origin.span;
            fill(&mut builder, block, Gap::Before(index, inst));
            builder.function.blocks[block].insts.push(inst.clone());
            fill(&mut builder, block, Gap::After(index, inst));
        }
        builder.span = data.end.span;
        fill(&mut builder, block, Gap::BeforeTerminator);
    }
    builder.function
}

/// Emits a probe that every active lane sets off.
pub fn probe(builder: &mut Builder, number: u32, operands: &[Value]) {
    let always = builder.int(Type::Bool, 1);
    builder.guard(Hazard::Probe(number), always, operands);
}

/// The instruction that gives each of a function's values, by its block and its index there.
pub struct Definitions(SecondaryMap<Value, Option<(Block, usize)>>);

impl Definitions {
    pub fn new(function: &Function) -> Self {
        let mut places = SecondaryMap::new();
        for (block, data) in &function.blocks {
            for (index, inst) in data.insts.iter().enumerate() {
                inst.results.iter().for_each(|&result| places[result] = Some((block, index)));
            }
        }
        Self(places)
    }

    /// Constants and parameters have none.
    pub fn place(&self, value: Value) -> Option<(Block, usize)> {
        self.0[value]
    }

    pub fn inst<'f>(&self, function: &'f Function, value: Value) -> Option<&'f Inst> {
        self.place(value).map(|(block, index)| &function.blocks[block].insts[index])
    }

    /// What a pointer is, less all offsets.
    pub fn base(&self, function: &Function, mut pointer: Value) -> Value {
        while let Some(inst) = self.inst(function, pointer).filter(|inst| inst.op == Op::PtrAdd) {
            pointer = inst.args[0];
        }
        pointer
    }
}

/// The variable whose address a value is.
pub fn variable_at<'m>(module: &'m Module, function: &'m Function, address: Value) -> Option<&'m Variable> {
    match function.values[address].constant? {
        Constant::SlotAddress(slot) => Some(&function.slots[slot].variable),
        Constant::GlobalAddress(global) => Some(&module.globals[global].variable),
        Constant::Bits(_) | Constant::Undefined(_) => None,
    }
}
