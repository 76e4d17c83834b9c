//! A kernel's statements, scopes and variables.

use crate::observer::{Detail, Instrumented};
use crate::{Error, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_analysis::{Analysis, Root, RootSet};
use wavegrind_execution::is_rendezvous;
use wavegrind_ir::{CType, Convert, InlinedCall, Inst, Op, Origin, Scope, Space, Span};
use wavegrind_passes::pointer::Object;

/// A place in one function, as part of a call stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub origin: Origin,
    pub scope: Option<Scope>,
}

#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub point: Point,
    /// Whether the whole group gathers in it.
    pub is_barrier: bool,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: CType,
    pub space: Space,
    /// Its number among the [objects](super::Inspector::objects). One that the kernel never touches has none.
    pub object: Option<usize>,
}

/// A kernel's statements, scopes and calls.
pub struct Symbols {
    /// By site number.
    pub statements: Vec<Option<Statement>>,
    /// The kernel's closing brace.
    pub end: Span,
    /// Whether a group may wait for another, and so not run alone.
    pub groups_may_wait: bool,
    name: String,
    scopes: FxHashMap<Scope, (Option<Scope>, Option<Variable>)>,
    calls: FxHashMap<InlinedCall, (String, Point)>,
    program_variables: Vec<Variable>,
}

impl Program {
    pub fn symbols(&self, kernel: usize) -> Result<Symbols, Error> {
        self.kernel(kernel, Detail::Debug).map(|loaded| Symbols::new(loaded.kernel.analysis()))
    }

    /// Whether a kernel may cast an address in private or local memory to a number. Those depend on how it is compiled.
    pub fn exposes_addresses(&self, kernel: usize) -> Result<bool, Error> {
        self.kernel(kernel, Detail::Optimize).map(|loaded| exposes_addresses(loaded.kernel.analysis()))
    }
}

impl Instrumented {
    pub fn symbols(&self) -> Symbols {
        Symbols::new(self.0.kernel.analysis())
    }
}

fn exposes_addresses(kernel: &Analysis) -> bool {
    let is_unsettled = |object: &Object| match *object {
        Object::Slot(_) => true,
        Object::Global(id) => kernel.module.globals[id].space == Space::Local,
    };
    let objects = kernel.prepared.objects.iter().copied().filter(is_unsettled).map(Root::Object);
    let params = kernel.source().params.iter().enumerate().filter(|(_, param)| param.space() == Space::Local);
    let unsettled = RootSet::from_iter(objects.chain(params.map(|(number, _)| Root::Param(number))));
    // The passes add casts of their own, where a pointer is stored.
    let is_cast = |inst: &&Inst| inst.op == Op::Convert(Convert::PtrToInt);
    let blocks = kernel.module.functions.values().flat_map(|function| function.blocks.values());
    let written =
        FxHashSet::from_iter(blocks.flat_map(|block| &block.insts).filter(is_cast).map(|cast| cast.origin.span));
    let mut casts = kernel.prepared.instructions().map(|(.., inst)| inst).filter(is_cast);
    casts.any(|cast| written.contains(&cast.origin.span) && kernel.roots_of(cast.args[0]).intersects(unsettled))
}

fn statements(kernel: &Analysis) -> Vec<Option<Statement>> {
    let sites = &kernel.prepared.sites;
    let mut statements = vec![None; sites.len()];
    let mut latest = None;
    for (number, inst) in sites.iter().enumerate().filter_map(|(number, site)| Some((number, site.inst.as_ref()?))) {
        if let Op::Statement(scope) = inst.op {
            statements[number] =
                Some(Statement { point: Point { origin: inst.origin, scope: Some(scope) }, is_barrier: false });
            latest = Some(number);
        } else if is_rendezvous(&inst.op)
            && let Some(statement) = latest.and_then(|latest| statements[latest].as_mut())
        {
            statement.is_barrier = true;
        }
    }
    statements
}

impl Symbols {
    fn new(kernel: &Analysis) -> Self {
        let module = &kernel.module;
        let function = &kernel.prepared.function;
        let variable = |object| {
            let (declared, space) = match object {
                Object::Slot(slot) => (&function.slots[slot].variable, Space::Private),
                Object::Global(id) => (&module.globals[id].variable, module.globals[id].space),
            };
            let name = declared.name.clone();
            let ty = declared.ty.clone();
            (!name.is_empty()).then(|| Variable { name, ty, space, object: kernel.prepared.objects.allocation(object) })
        };
        let declared = |address| variable(Object::at(address)?);
        let scopes =
            function.scopes.iter().map(|(scope, data)| (scope, (data.parent, data.declares.and_then(declared))));

        let statements = statements(kernel);
        let start = |span| module.sources.outermost(span).start;
        let mut by_start = Vec::from_iter(statements.iter().flatten().map(|statement| statement.point));
        let key = |origin: Origin| (origin.inlined, start(origin.span));
        by_start.sort_by_key(|point| key(point.origin));
        // A call sees the variables of the last statement that starts before it.
        let caller = |origin: Origin| {
            let before = by_start[..by_start.partition_point(|point| key(point.origin) <= key(origin))].last();
            Point { origin, scope: before.filter(|at| at.origin.inlined == origin.inlined).and_then(|at| at.scope) }
        };
        let calls = function.inlined.iter().map(|(call, data)| (call, (data.callee.clone(), caller(data.call))));

        let used = kernel.prepared.objects.iter().filter_map(|&object| variable(object));
        let ends = module.functions[kernel.source().function].blocks.values().map(|block| block.end.span);
        Self {
            end: ends.max_by_key(|&span| start(span)).unwrap_or_default(),
            groups_may_wait: kernel.polls_global_memory,
            name: kernel.source().name.clone(),
            scopes: scopes.collect(),
            calls: calls.collect(),
            program_variables: used.filter(|used| matches!(used.space, Space::Global | Space::Constant)).collect(),
            statements,
        }
    }

    /// The point itself, and then each call that leads to it.
    pub fn stack(&self, point: Point) -> impl Iterator<Item = Point> {
        std::iter::successors(Some(point), |point| Some(self.calls[&point.origin.inlined?].1))
    }

    pub fn function(&self, point: Point) -> &str {
        point.origin.inlined.map_or(&self.name, |call| &self.calls[&call].0)
    }

    /// The function's variables that are in scope, the latest first. Hidden ones are listed too.
    pub fn variables(&self, point: Point) -> impl Iterator<Item = &Variable> {
        let scopes = std::iter::successors(point.scope, |scope| self.scopes[scope].0);
        scopes.filter_map(|scope| self.scopes[&scope].1.as_ref())
    }

    /// The number that a variable's object has in another build of the kernel, such as an [`Instrumented`] one.
    pub fn object_in(&self, other: &Self, object: usize) -> Option<usize> {
        let object_of = |(_, variable): &(_, Option<Variable>)| variable.as_ref()?.object;
        let (scope, _) = self.scopes.iter().find(|(_, declared)| object_of(declared) == Some(object))?;
        object_of(other.scopes.get(scope)?)
    }

    /// Those in global and constant memory that the kernel uses.
    pub fn program_variables(&self) -> &[Variable] {
        &self.program_variables
    }
}
