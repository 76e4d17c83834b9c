//! What a debugger needs: a kernel's statements and variables, and a group's state between two statements.
//!
//! Both speak of the kernel as it is planned for [`Detail::Debug`], where every variable is in memory.
#![allow(unsafe_code)]

use crate::access::private::Array;
use crate::allocation::Backing;
use crate::frame::Frame;
use crate::group::Group;
use crate::kernel::Kernel;
use crate::observer::Detail;
use crate::{Error, Program, site};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_codegen::{Object, Place, abi};
use wavegrind_findings::Kind;
use wavegrind_ir::{CType, Constant, InlinedCall, Op, Origin, Scope, Service, Space, Span};
use wavegrind_memory::Storage;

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
    /// Its number among the [`Inspector::objects`]. One that the kernel never touches has none.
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
        self.kernel(kernel, Detail::Debug).map(Symbols::new)
    }
}

fn statements(kernel: &Kernel) -> Vec<Option<Statement>> {
    let (mut statements, mut last) = (vec![None; kernel.plan.sites.len()], None);
    for (number, inst) in kernel.plan.sites.iter().enumerate().filter_map(|(at, site)| Some((at, site::inst(site)?))) {
        match inst.op {
            Op::Statement(scope) => {
                let point = Point { origin: inst.origin, scope: Some(scope) };
                (statements[number], last) = (Some(Statement { point, is_barrier: false }), Some(number));
            }
            Op::Service(
                Service::Barrier | Service::AsyncCopy { .. } | Service::WaitEvent | Service::Collective(..),
            ) => last.and_then(|last| statements[last].as_mut()).into_iter().for_each(|at| at.is_barrier = true),
            _ => {}
        }
    }
    statements
}

impl Symbols {
    fn new(kernel: &Kernel) -> Self {
        let (module, function) = (&kernel.module, kernel.plan.function());
        let numbers: FxHashMap<Object, usize> = kernel.plan.objects.iter().copied().zip(1..).collect();
        let variable = |object| {
            let (declared, space) = match object {
                Object::Slot(slot) => (&function.slots[slot].variable, Space::Private),
                Object::Global(id) => (&module.globals[id].variable, module.globals[id].space),
            };
            let (name, ty) = (declared.name.clone(), declared.ty.clone());
            (!name.is_empty()).then(|| Variable { name, ty, space, object: numbers.get(&object).copied() })
        };
        let declared = |address| match address {
            Constant::SlotAddress(slot) => variable(Object::Slot(slot)),
            Constant::GlobalAddress(id) => variable(Object::Global(id)),
            _ => None,
        };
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

        let used = kernel.plan.objects.iter().filter_map(|&object| variable(object));
        let ends = module.functions[kernel.source().function].blocks.values().map(|block| block.end.span);
        Self {
            end: ends.max_by_key(|&span| start(span)).unwrap_or_default(),
            groups_may_wait: kernel.may_wait,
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

    /// Those in global and constant memory that the kernel uses.
    pub fn program_variables(&self) -> &[Variable] {
        &self.program_variables
    }
}

/// Where an object's bytes are.
#[derive(Clone, Debug)]
pub enum Home {
    Nowhere,
    /// At an offset in each of these.
    Storage(Arc<Storage>, usize),
    Local(usize),
    Private(usize),
}

/// Memory that the kernel can reach.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Empty if the source gives it none.
    pub name: String,
    pub argument: Option<usize>,
    pub address: u64,
    pub size: u64,
    pub home: Home,
}

/// Where a lane's byte lies in [`Inspector::private`], for an object that is at `start` there.
pub fn private_byte(start: usize, offset: usize, lane: usize) -> usize {
    start + Array::new(Frame(std::ptr::null_mut()), 0).byte(offset, lane).addr()
}

/// A group whose running wavefront is about to begin a statement, or has just ended.
pub struct Inspector<'a, 'run> {
    pub(crate) group: &'a Group<'run>,
    pub wave: usize,
    /// The statement's site, or `None` at the end.
    pub site: Option<u32>,
    pub mask: u64,
}

impl Inspector<'_, '_> {
    /// The global id of each work-item, in the order of wavefronts and lanes.
    pub fn items(&self) -> Vec<[u64; 3]> {
        let Group { run, index, .. } = self.group;
        let count = run.group_size(run.group_id(*index)).iter().product::<u32>();
        (0..count as usize).map(|item| run.global_id(*index, item)).collect()
    }

    /// By the numbers that accesses give them.
    pub fn objects(&self) -> Vec<Placed> {
        let (run, private) = (self.group.run, self.private_start());
        let place = |(description, seen): (&crate::allocation::Description, crate::observer::Object)| Placed {
            name: seen.name,
            argument: seen.argument,
            address: description.address,
            size: description.size,
            home: match description.backing {
                Backing::None => Home::Nowhere,
                Backing::Storage(ref storage, offset) => Home::Storage(storage.clone(), offset),
                Backing::Local(offset) => Home::Local(offset),
                Backing::Private(offset) => Home::Private((offset - private) as usize),
            },
        };
        run.descriptions.iter().zip(run.layout().objects).map(place).collect()
    }

    /// Private memory comes last in a frame.
    fn private_start(&self) -> u32 {
        let frame = &self.group.run.kernel.plan.frame;
        frame.private.values().copied().min().unwrap_or(frame.shadow)
    }

    pub fn wave_count(&self) -> usize {
        self.group.waves.len()
    }

    /// Each wavefront's private bytes and their undefined bits, which are empty unless the launch checks them.
    pub fn private(&self) -> impl Iterator<Item = [&[u8]; 2]> {
        let (start, end) = (self.private_start(), self.group.run.kernel.plan.frame.shadow);
        let shadow = if self.group.run.tracks_undefined { end + start..2 * end } else { 0..0 };
        self.group.waves.iter().map(move |wave| [wave.frame.bytes(start..end), wave.frame.bytes(shadow.clone())])
    }

    /// The group's local bytes, and their *defined* bits.
    pub fn local(&self) -> [&[u8]; 2] {
        let size = self.group.run.local_bytes as usize;
        // SAFETY: a group has twice this many bytes, and does not run while it is inspected.
        let both = unsafe { std::slice::from_raw_parts(self.group.local.as_ptr(), 2 * size) };
        both.split_at(size).into()
    }

    /// What the checks have found so far. They judge races only when the launch ends.
    pub fn faults(&self) -> impl ExactSizeIterator<Item = (Span, Kind)> {
        self.group.faults.places()
    }

    /// Ends the launch, as soon as each wavefront has come to a back-edge.
    pub fn halt(&self) {
        self.group.run.abandoned.store(true, Relaxed);
        self.group.waves.iter().for_each(|wave| wave.frame.set(Place::Scalar(abi::FUEL), 0, 0));
    }
}
