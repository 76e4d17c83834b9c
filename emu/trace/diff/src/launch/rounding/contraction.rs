//! Finds the values that may end up in a sum. Only such a product can be fused; any other is correctly rounded.
//!
//! Compilers fuse across statements, calls and memory. So values are followed through all three, with no regard to
//! the order of statements, and with all memory but the variables whose address is never taken as one place.

use crate::launch::rewrite::{instructions, reached};
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_ir::{Binary, Constant, FuncId, Function, Module, Op, Slot, Terminator, Unary, Value};
use wavegrind_maths::half::{FLOAT_TO_HALF, HALF_TO_FLOAT};

/// Something that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(FuncId, Value),
    Variable(FuncId, Slot),
    Returned(FuncId),
    Memory,
    /// Stands for the operands of every sum.
    Sum,
}

pub struct Addends(FxHashSet<Node>);

impl Addends {
    pub fn of(module: &Module, kernel: usize) -> Self {
        let mut flow = Flow::default();
        reached(module, kernel).into_iter().for_each(|function| flow.add_function(module, function));
        let mut found = FxHashSet::default();
        let mut pending = vec![Node::Sum];
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(flow.sources.remove(&node).unwrap_or_default());
            }
        }
        Self(found)
    }

    pub fn contains(&self, function: FuncId, value: Value) -> bool {
        self.0.contains(&Node::Value(function, value))
    }
}

/// For each node, those that are copied to it.
#[derive(Default)]
struct Flow {
    sources: FxHashMap<Node, Vec<Node>>,
}

impl Flow {
    fn copy(&mut self, from: Node, to: Node) {
        self.sources.entry(to).or_default().push(from);
    }

    fn add_function(&mut self, module: &Module, id: FuncId) {
        let function = &module.functions[id];
        let node = |value: &Value| Node::Value(id, *value);
        let variables = Variables::of(function);
        let behind = |address: Value| variables.at(address).map_or(Node::Memory, |slot| Node::Variable(id, slot));
        for inst in instructions(function) {
            let result = inst.results.first().map(node);
            match (&inst.op, result) {
                (Op::Binary(Binary::FAdd | Binary::FSub), _) => {
                    inst.args.iter().for_each(|arg| self.copy(node(arg), Node::Sum))
                }
                (Op::Fma, _) => self.copy(node(&inst.args[2]), Node::Sum),
                (Op::Select | Op::Unary(Unary::FNeg), Some(result)) => {
                    inst.args.iter().for_each(|arg| self.copy(node(arg), result))
                }
                // Arithmetic on `half` passes through these.
                (Op::Library(conversion), Some(result)) if [&FLOAT_TO_HALF, &HALF_TO_FLOAT].contains(conversion) => {
                    self.copy(node(&inst.args[0]), result)
                }
                (Op::Load(_), _) => inst.results.iter().for_each(|own| self.copy(behind(inst.args[0]), node(own))),
                (Op::Store(_), _) => inst.args[1..].iter().for_each(|arg| self.copy(node(arg), behind(inst.args[0]))),
                (&Op::Call(callee), _) => {
                    for (arg, &param) in inst.args.iter().zip(module.functions[callee].params()) {
                        self.copy(node(arg), Node::Value(callee, param));
                    }
                    inst.results.iter().for_each(|own| self.copy(Node::Returned(callee), node(own)));
                }
                _ => {}
            }
        }
        for block in function.blocks.values() {
            if let Terminator::Return(values) = &block.terminator {
                values.iter().for_each(|value| self.copy(node(value), Node::Returned(id)));
            }
            for edge in block.terminator.edges() {
                let params = &function.blocks[edge.to].params;
                edge.args.iter().zip(params).for_each(|(arg, param)| self.copy(node(arg), node(param)));
            }
        }
    }
}

/// Tells which of a function's variables an address lies in.
struct Variables<'a> {
    function: &'a Function,
    /// The pointer that each offset pointer was made from.
    bases: FxHashMap<Value, Value>,
    /// Those whose address is used for more than loading and storing.
    escaped: FxHashSet<Slot>,
}

impl<'a> Variables<'a> {
    fn of(function: &'a Function) -> Self {
        let offsets = instructions(function).filter(|inst| inst.op == Op::PtrAdd);
        let bases = offsets.map(|inst| (inst.results[0], inst.args[0])).collect();
        let mut variables = Self { function, bases, escaped: FxHashSet::default() };
        let by_instructions = instructions(function).flat_map(|inst| {
            let addresses = matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::PtrAdd | Op::Declare);
            inst.args.iter().copied().skip(addresses.into())
        });
        let by_terminators = function.blocks.values().flat_map(|block| block.terminator.uses());
        variables.escaped = by_instructions.chain(by_terminators).filter_map(|value| variables.at(value)).collect();
        variables
    }

    fn at(&self, address: Value) -> Option<Slot> {
        let root = std::iter::successors(Some(address), |own| self.bases.get(own).copied()).last()?;
        match self.function.values[root].constant? {
            Constant::SlotAddress(slot) if !self.escaped.contains(&slot) => Some(slot),
            _ => None,
        }
    }
}
