//! The tools for rewriting a kernel into one that another correct device might have run in its place.

use rustc_hash::FxHashSet;
use wavegrind_ir::{
    Binary, Builder, CType, Compare, Constant, FuncId, Function, Global, GlobalId, Inst, Module, Op, Scalar, Space,
    Type, Value, Values, Variable,
};

/// A kernel's function, and all that it calls.
pub fn reached(module: &Module, kernel: usize) -> Vec<FuncId> {
    let mut found = vec![module.kernels[kernel].function];
    let mut seen = FxHashSet::default();
    let mut next = 0;
    while let Some(&function) = found.get(next) {
        for inst in instructions(&module.functions[function]) {
            if let Op::Call(callee) = inst.op
                && seen.insert(callee)
            {
                found.push(callee);
            }
        }
        next += 1;
    }
    found
}

/// Whether a kernel, or a function that it calls, has such an operation.
pub fn has_operation(module: &Module, kernel: usize, wanted: impl Fn(&Op) -> bool) -> bool {
    reached(module, kernel).into_iter().any(|id| instructions(&module.functions[id]).any(|inst| wanted(&inst.op)))
}

pub fn instructions(function: &Function) -> impl Iterator<Item = &Inst> {
    function.blocks.values().flat_map(|block| &block.insts)
}

/// Rewrites the functions that a kernel reaches. Returns whether anything was replaced.
///
/// `begin` is called at the start of each function, and gives the closure that sees its instructions. Where that
/// returns values, they take the place of the instruction's results.
pub fn rewrite<F>(module: &mut Module, kernel: usize, mut begin: impl FnMut(FuncId, &mut Builder) -> F) -> bool
where
    F: FnMut(&mut Builder, &Inst) -> Option<Values>,
{
    let mut has_changed = false;
    for id in reached(module, kernel) {
        let original = &module.functions[id];
        let mut b = Builder::new(original.clone(), module.target);
        b.function.blocks.values_mut().for_each(|block| block.insts.clear());
        let mut replace = begin(id, &mut b);
        for (block, data) in &original.blocks {
            b.block = block;
            for inst in &data.insts {
                b.span = inst.origin.span;
                let Some(values) = replace(&mut b, inst) else {
                    b.function.blocks[block].insts.push(inst.clone());
                    continue;
                };
                has_changed = true;
                // The IR has no copy, and this select folds to one.
                let always = b.int(Type::Bool, 1);
                for (&result, value) in inst.results.iter().zip(values) {
                    let args = [always, value, value][..].into();
                    let copy = Inst { op: Op::Select, args, results: [result][..].into(), origin: inst.origin };
                    b.function.blocks[block].insts.push(copy);
                }
            }
        }
        module.functions[id] = b.function;
    }
    has_changed
}

/// Emits an instruction again, with new results.
pub fn repeat(b: &mut Builder, inst: &Inst) -> Values {
    let types = Vec::from_iter(inst.results.iter().map(|&result| b.ty(result)));
    b.emit(inst.op.clone(), &inst.args, &types)
}

pub fn one(value: Value) -> Option<Values> {
    Some([value][..].into())
}

/// Adds a program-scope array of 32-bit words. It is filled before each run, so one compilation serves many runs.
pub fn add_table(module: &mut Module, words: usize) -> GlobalId {
    let variable = Variable { name: String::new(), ty: CType::Scalar(Scalar::UInt), span: Default::default() };
    let size = 4 * words as u64;
    let table = Global {
        variable,
        space: Space::Global,
        size,
        align: 4,
        initial: Vec::new(),
        relocations: Vec::new(),
        overflow: None,
    };
    module.globals.push(table)
}

/// Loads the word of a table at an `I64` index.
pub fn table_word(b: &mut Builder, table: GlobalId, index: Value, ty: Type) -> Value {
    let start = b.function.constant(Type::Ptr, Constant::GlobalAddress(table));
    let offset = with_int(b, Binary::Mul, index, 4);
    let address = b.ptr_add(start, offset);
    b.load(wavegrind_ir::Access::new(Space::Global, 4), address, ty, 1)[0]
}

/// An operation whose second operand is an integer constant.
pub fn with_int(b: &mut Builder, op: Binary, value: Value, constant: i64) -> Value {
    let constant = b.int(b.ty(value), constant);
    b.binary(op, value, constant)
}

/// An operation whose second operand is a floating-point constant.
pub fn with_float(b: &mut Builder, op: Binary, value: Value, constant: f64) -> Value {
    let constant = b.float(b.ty(value), constant);
    b.binary(op, value, constant)
}

/// A comparison with a constant of the value's own type.
pub fn compare_with(b: &mut Builder, op: Compare, value: Value, constant: f64) -> Value {
    let ty = b.ty(value);
    let constant = if ty.is_float() { b.float(ty, constant) } else { b.int(ty, constant as i64) };
    b.compare(op, value, constant)
}
