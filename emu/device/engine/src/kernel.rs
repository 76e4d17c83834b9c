//! A planned kernel, what is known of it before it runs, and its compiled variants.

use crate::checks::race;
use crate::checks::uninitialized::Definitions;
use crate::site::{self, Site};
use crate::{Error, KernelInfo, Usage};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use wavegrind_codegen::{Code, Object, Plan, Taint, Variant};
use wavegrind_findings::Location;
use wavegrind_ir::{self as ir, AtomicOp, Constant, Inst, Module, Op, Service, Space, Type, Value};
use wavegrind_passes::Mode;

/// Where a kernel's pointers start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Object(Object),
    /// By the source's numbering.
    Param(usize),
    /// Memory that only pointers loaded from memory can reach.
    Indirect,
}

pub struct Compiled {
    pub variant: Variant,
    pub code: Code,
    pub taint: Taint,
    /// By site number. The code holds their addresses.
    pub sites: Box<[Site]>,
}

pub struct Kernel {
    pub module: Arc<Module>,
    index: usize,
    /// No other kernel of the process has the same.
    pub serial: u64,
    pub plan: Plan,
    pub info: KernelInfo,
    params: FxHashMap<Value, usize>,
    usage: FxHashMap<Root, Usage>,
    /// What it does through pointers of unknown origin, by their space.
    unknown_usage: FxHashMap<Space, Usage>,
    /// Whether a loop may be waiting for another work-item, and for another group.
    pub polls: bool,
    pub may_wait: bool,
    pub races: race::Survey,
    /// Set once a launch has met undefined memory.
    pub needs_precision: AtomicBool,
    /// From the last launch; 0 before the first.
    pub nanoseconds_per_group: AtomicU64,
    pub definitions: OnceLock<Definitions>,
    /// Where its sites lie, for observers.
    pub locations: OnceLock<Arc<[Option<Location>]>>,
    variants: [OnceLock<Result<Compiled, Error>>; 3],
}

/// An instruction's pointer operands, each with what is done through it.
pub fn pointer_uses(inst: &Inst) -> impl Iterator<Item = (Value, Usage)> {
    let usage = |reads, writes| Some(Usage { reads, writes });
    let uses = match &inst.op {
        Op::Load(_) | Op::Service(Service::ImageRead(_)) => [usage(true, false), None],
        Op::Store(_) | Op::Service(Service::ImageWrite(_)) => [usage(false, true), None],
        Op::Atomic(atomic) => [usage(atomic.op != AtomicOp::Store, atomic.op != AtomicOp::Load), None],
        Op::Service(Service::AsyncCopy { .. }) => [usage(false, true), usage(true, false)],
        _ => [None, None],
    };
    inst.args.iter().zip(uses).filter_map(|(&pointer, usage)| Some((pointer, usage?)))
}

/// Atomics on global memory hide their order only if they commute and nothing uses their results.
fn atomics_show_order(function: &ir::Function) -> bool {
    let insts = || function.blocks.values().flat_map(|block| &block.insts);
    let (mut results, mut first) = (FxHashSet::default(), None);
    for inst in insts().filter(|inst| matches!(inst.op.accessed_space(), Some(Space::Global | Space::Generic))) {
        let op = match inst.op {
            Op::Atomic(ir::Atomic { op: AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange, .. }) => {
                return true;
            }
            Op::Atomic(ir::Atomic { op: AtomicOp::Sub, .. }) => AtomicOp::Add,
            Op::Atomic(atomic) => atomic.op,
            Op::Load(ir::Access { volatile: true, .. }) => AtomicOp::Load,
            _ => continue,
        };
        if *first.get_or_insert(op) != op {
            return true;
        }
        results.extend(inst.results.iter().copied());
    }
    let by_terminators = function.blocks.values().flat_map(|block| block.terminator.uses());
    insts().flat_map(|inst| inst.args.iter().copied()).chain(by_terminators).any(|value| results.contains(&value))
}

impl Usage {
    pub(crate) fn or(self, other: Self) -> Self {
        Self { reads: self.reads || other.reads, writes: self.writes || other.writes }
    }
}

static SERIALS: AtomicU64 = AtomicU64::new(0);

impl Kernel {
    pub fn new(module: &Arc<Module>, index: usize, mode: Mode) -> Result<Self, Error> {
        let source = &module.kernels[index];
        let plan = wavegrind_passes::prepare(module, source, mode).and_then(Plan::new).map_err(Error::Refused)?;
        let params = source.param_values(plan.function()).enumerate();
        let mut kernel = Self {
            module: Arc::clone(module),
            index,
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            params: params.map(|(number, (_, values))| (values[0], number)).collect(),
            info: KernelInfo { private_bytes: plan.frame.private_bytes, ..KernelInfo::default() },
            plan,
            usage: FxHashMap::default(),
            unknown_usage: FxHashMap::default(),
            polls: false,
            may_wait: false,
            races: race::Survey::default(),
            needs_precision: AtomicBool::new(false),
            nanoseconds_per_group: AtomicU64::new(0),
            definitions: OnceLock::new(),
            locations: OnceLock::new(),
            variants: Default::default(),
        };
        kernel.survey();
        kernel.races = race::Survey::new(&kernel);
        let usage = |(number, param): (usize, &ir::KernelParam)| kernel.usage(Root::Param(number), param.space());
        kernel.info.usage = source.params.iter().enumerate().map(usage).collect();
        kernel.info.indirect_usage = kernel.usage(Root::Indirect, Space::Global);
        kernel.info.makes_pointers = kernel.makes_pointers();
        kernel.info.depends_on_order = atomics_show_order(kernel.plan.function());
        for object in &kernel.plan.objects {
            if let &Object::Global(id) = object
                && let global @ ir::Global { space: Space::Local, .. } = &module.globals[id]
            {
                kernel.info.local_bytes = kernel.info.local_bytes.next_multiple_of(global.align) + global.size;
            }
        }
        Ok(kernel)
    }

    fn survey(&mut self) {
        let prepared = &self.plan.prepared;
        for &block in &prepared.loops.order {
            for inst in &prepared.function.blocks[block].insts {
                let polls = matches!(inst.op, Op::Atomic(_) | Op::Load(ir::Access { volatile: true, .. }))
                    && prepared.loops.innermost(block).is_some();
                let shared = matches!(inst.op.accessed_space(), Some(Space::Global | Space::Generic));
                self.polls |= polls;
                self.may_wait |= polls && shared;
                for (pointer, usage) in pointer_uses(inst) {
                    let roots = prepared.provenance.roots(pointer);
                    for &root in &roots.known {
                        let known = self.usage.entry(self.root(root)).or_default();
                        *known = known.or(usage);
                    }
                    if roots.unknown {
                        let known =
                            self.unknown_usage.entry(inst.op.accessed_space().unwrap_or(Space::Generic)).or_default();
                        *known = known.or(usage);
                    }
                }
            }
        }
    }

    pub fn source(&self) -> &ir::Kernel {
        &self.module.kernels[self.index]
    }

    /// What one of provenance's roots stands for.
    pub fn root(&self, value: Value) -> Root {
        match self.plan.function().values[value].constant {
            Some(Constant::SlotAddress(slot)) => Root::Object(Object::Slot(slot)),
            Some(Constant::GlobalAddress(global)) => Root::Object(Object::Global(global)),
            _ => Root::Param(self.params[&value]),
        }
    }

    pub fn usage(&self, root: Root, space: Space) -> Usage {
        let unknown = [space, Space::Generic].map(|space| self.unknown_usage.get(&space));
        unknown.into_iter().chain([self.usage.get(&root)]).flatten().fold(Usage::default(), |all, &usage| all.or(usage))
    }

    /// Whether it may make pointers that no parameter or variable of its own leads to.
    pub fn makes_pointers(&self) -> bool {
        !self.unknown_usage.is_empty()
            || self
                .plan
                .sites
                .iter()
                .filter_map(site::inst)
                .any(|inst| inst.results.iter().any(|&result| self.plan.function().ty(result) == Type::Ptr))
    }

    #[inline]
    pub fn compiled(&self, variant: Variant) -> Result<&Compiled, Error> {
        let compile = || {
            let taint = self.plan.taint(variant);
            let sites = site::describe(self, &taint);
            let bindings: Vec<_> =
                sites.iter().zip(&self.plan.sites).map(|(site, planned)| site.binding(planned, variant)).collect();
            let code = Code::compile(&self.plan, &taint, &bindings).map_err(Error::Internal)?;
            Ok(Compiled { variant, code, taint, sites })
        };
        if self.variants[variant as usize].get().is_none() {
            wavegrind_threads::check_headroom(self.plan.function().values.len())
                .map_err(wavegrind_memory::OutOfMemory)?;
        }
        self.variants[variant as usize].get_or_init(compile).as_ref().map_err(Error::clone)
    }
}
