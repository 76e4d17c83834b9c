//! Turns the kernels, and what they reach, into IR.

mod aggregate;
mod arithmetic;
mod expression;
mod function;
mod place;
mod statement;
mod suspects;

use crate::ast::{FunctionIndex, Program, StaticIndex};
use crate::link::Linker;
use rustc_hash::FxHashMap;
use wavegrind_ir::{CType, FuncId, Function, Global, GlobalId, Kernel, Module, Relocation, Span, Target, Type};
use wavegrind_source::Diagnostics;

/// The type of each component of a value. A record is handled by its address.
fn value_type(ty: &CType) -> Type {
    match *ty {
        CType::Scalar(scalar) | CType::Vector(scalar, _) | CType::Atomic(scalar) => scalar.value_type(),
        CType::Sampler | CType::Event => Type::I32,
        _ => Type::Ptr,
    }
}

fn value_types(ty: &CType) -> impl Iterator<Item = Type> + use<> {
    std::iter::repeat_n(value_type(ty), if *ty == CType::Void { 0 } else { crate::types::width(ty) })
}

/// A function that has an id in the module.
#[derive(Clone, Copy)]
struct Reached {
    index: FunctionIndex,
    id: FuncId,
    /// Whether this is the copy that a launch starts. A kernel that is also called has two.
    is_entry: bool,
}

struct Lowering<'a> {
    program: &'a Program,
    linker: Linker<'a>,
    diagnostics: &'a mut Diagnostics,
    module: Module,
    callees: FxHashMap<FunctionIndex, FuncId>,
    globals: FxHashMap<StaticIndex, GlobalId>,
    waiting_functions: Vec<Reached>,
    waiting_globals: Vec<(StaticIndex, GlobalId)>,
}

/// The module is valid only if no error was reported.
pub(crate) fn lower(program: &Program, target: Target, guards_suspects: bool, diagnostics: &mut Diagnostics) -> Module {
    let mut lowering = Lowering {
        program,
        linker: Linker::new(program, diagnostics),
        diagnostics,
        module: Module { target, guards_suspects, ..Module::default() },
        callees: FxHashMap::default(),
        globals: FxHashMap::default(),
        waiting_functions: Vec::new(),
        waiting_globals: Vec::new(),
    };
    (0..program.functions.len()).for_each(|index| lowering.add_if_kernel(index));
    while let Some(reached) = lowering.waiting_functions.pop() {
        lowering.module.functions[reached.id] = function::lower(&mut lowering, reached);
    }
    while let Some((index, id)) = lowering.waiting_globals.pop() {
        lowering.relocate(index, id);
    }
    if !lowering.diagnostics.has_errors() {
        wavegrind_ir::check_calls(&lowering.module, "OpenCL forbids", lowering.diagnostics);
    }
    lowering.module
}

impl Lowering<'_> {
    fn add_if_kernel(&mut self, index: FunctionIndex) {
        let function = &self.program.functions[index];
        let (Some(properties), Some(_)) = (&function.kernel, &function.body) else { return };
        let kernel = Kernel {
            name: function.name.clone(),
            symbol: function.name.clone(),
            function: self.reach(index, true),
            params: function.params.clone(),
            required_group_size: properties.required_group_size,
            max_group_size: properties.max_group_size,
            attributes: properties.attributes.join(" "),
            uniform_groups: properties.uniform_groups,
            has_memory_model: properties.has_memory_model,
            vocabulary: &wavegrind_ir::Vocabulary::OPENCL,
            implicit: Vec::new(),
        };
        self.module.kernels.push(kernel);
    }

    fn reach(&mut self, index: FunctionIndex, is_entry: bool) -> FuncId {
        let id = self.module.functions.push(Function::new(String::new(), Span::default(), &[], &[]));
        self.waiting_functions.push(Reached { index, id, is_entry });
        id
    }

    /// The function that a call at `span` leads to.
    fn callee(&mut self, caller: FuncId, index: FunctionIndex, span: Span) -> FuncId {
        let Ok(index) = self.linker.function(index).map_err(|message| self.diagnostics.error(span, message)) else {
            return caller;
        };
        let id = self.callees.get(&index).copied().unwrap_or_else(|| self.reach(index, false));
        self.callees.insert(index, id);
        id
    }

    /// The global that a use at `span` leads to.
    fn global(&mut self, index: StaticIndex, span: Span) -> GlobalId {
        let index =
            self.linker.variable(index).map_err(|message| self.diagnostics.error(span, message)).unwrap_or(index);
        *self.globals.entry(index).or_insert_with(|| {
            let object = &self.program.statics[index];
            let id = self.module.globals.push(Global {
                variable: object.variable.clone(),
                space: object.space,
                size: object.variable.ty.size(self.module.target).unwrap_or(0),
                align: object.align,
                initial: object.initial.as_ref().map(|initial| initial.bytes.clone()).unwrap_or_default(),
                relocations: Vec::new(),
                overflow: object.initial.as_ref().and_then(|initial| initial.overflow),
            });
            self.waiting_globals.push((index, id));
            id
        })
    }

    fn relocate(&mut self, index: StaticIndex, id: GlobalId) {
        let object = &self.program.statics[index];
        for &(at, target, addend) in object.initial.iter().flat_map(|initial| &initial.pointers) {
            let target = self.global(target, object.variable.span);
            self.module.globals[id].relocations.push(Relocation { at, target, addend });
        }
    }
}
