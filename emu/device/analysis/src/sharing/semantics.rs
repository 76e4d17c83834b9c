//! What each access means to the memory model, and the patterns that OpenCL 1.2 programs use in place of atomic loads
//! and stores. The race check's idioms decide which of their races to hide.

use super::Role;
use super::flow::{Flow, overlap};
use super::paths::dominating_conditions;
use crate::Analysis;
use cranelift_entity::EntitySet;
use wavegrind_ir::{Atomic, AtomicOp, Block, Inst, MemoryScope, Op, Service, Space, Terminator, Value};
use wavegrind_passes::{LoopId, Prepared, Roots};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Atomicity {
    #[default]
    Plain,
    Atomic {
        scope: MemoryScope,
        is_legacy: bool,
    },
    /// A volatile load that a loop spins on, or a global one that decides a branch in a kernel with a fence.
    Poll,
    /// A store to what the kernel polls or waits on, if it is volatile or comes straight after a fence.
    Flag,
    /// A load that feeds a compare-and-swap, or that decides whether an atomic on the same memory runs.
    Guess,
}

#[derive(Clone, Copy, Default)]
pub struct Semantics {
    /// For the proofs. `None` if its memory is not shared, or a proof has shown that it needs no check.
    pub role: Option<Role>,
    pub atomicity: Atomicity,
    pub is_copy: bool,
    /// Whether it loads what the work-item has just stored.
    pub is_reread: bool,
    /// A bit for each result that nothing uses.
    pub unused_results: u16,
    /// Whether what it reads decides a branch, and whether that can end a loop.
    pub decides: bool,
    pub ends_loop: bool,
    /// Whether it is a store that comes straight after a fence.
    pub follows_fence: bool,
    /// Whether it is a flag that stores a constant to memory on which an atomic spins.
    pub opens_lock: bool,
    /// Whether it only runs if the result of an atomic on the same memory says so.
    pub depends_on_atomic: bool,
}

/// An atomic that writes.
struct Update<'a> {
    inst: &'a Inst,
    /// The values that decide whether it runs.
    guards: EntitySet<Value>,
}

/// Where the values of a kernel go.
pub(super) struct Patterns<'a> {
    kernel: &'a Prepared,
    has_memory_model: bool,
    used: EntitySet<Value>,
    /// `None`, and the rest is empty, if the kernel has nothing atomic or volatile.
    flow: Option<Flow<'a>>,
    ends_loop: EntitySet<Value>,
    decides: EntitySet<Value>,
    feeds_swap: EntitySet<Value>,
    /// The memory that is polled, or that a loop waits on with an atomic.
    awaited: Vec<&'a Roots>,
    updates: Vec<Update<'a>>,
    has_fence: bool,
    has_only_legacy_atomics: bool,
}

impl<'a> Patterns<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        let kernel = &*analysis.prepared;
        let insts = || kernel.instructions().map(|(.., inst)| inst);
        let mut patterns = Self {
            kernel,
            has_memory_model: analysis.source().has_memory_model,
            used: EntitySet::new(),
            flow: None,
            ends_loop: EntitySet::new(),
            decides: EntitySet::new(),
            feeds_swap: EntitySet::new(),
            awaited: Vec::new(),
            updates: Vec::new(),
            has_fence: insts().any(is_fence),
            has_only_legacy_atomics: insts().filter_map(atomic).all(|atomic| atomic.is_legacy),
        };
        patterns.used.extend(insts().flat_map(|inst| inst.args.iter().copied()));
        patterns
            .used
            .extend(kernel.loops.order.iter().flat_map(|&block| kernel.function.blocks[block].terminator.uses()));
        if insts().any(|inst| atomic(inst).is_some() || is_volatile(inst)) {
            patterns.follow_values();
            patterns.find_awaited_memory();
        }
        patterns
    }

    fn follow_values(&mut self) {
        let Prepared { function, loops, .. } = self.kernel;
        let flow = Flow::new(self.kernel);
        let branches = loops.order.iter().filter_map(|&block| match &function.blocks[block].terminator {
            Terminator::Branch(condition, edges) => {
                Some((*condition, edges.iter().any(|edge| loops.left_by(block, edge.to).next().is_some())))
            }
            _ => None,
        });
        let is_swap = |inst: &&Inst| atomic(inst).is_some_and(|atomic| atomic.op == AtomicOp::CompareExchange);
        let swaps = self.kernel.instructions().map(|(.., inst)| inst).filter(is_swap);
        self.ends_loop = flow.sources(branches.clone().filter(|&(_, exits)| exits).map(|(condition, _)| condition));
        self.decides = flow.sources(branches.map(|(condition, _)| condition));
        self.feeds_swap = flow.sources(swaps.flat_map(|swap| swap.args.iter().copied()));
        self.flow = Some(flow);
    }

    fn find_awaited_memory(&mut self) {
        for (block, _, inst) in self.kernel.instructions() {
            let Some(atomic) = atomic(inst) else {
                self.awaited.extend(self.is_poll(block, inst).then(|| self.roots(inst)));
                continue;
            };
            self.awaited.extend(self.waits(block, inst).then(|| self.roots(inst)));
            if atomic.op != AtomicOp::Load {
                self.updates.push(Update { inst, guards: self.guards(block) });
            }
        }
        self.awaited.dedup();
    }

    fn roots(&self, access: &Inst) -> &'a Roots {
        self.kernel.provenance.roots(access.args[0])
    }

    fn waits(&self, block: Block, inst: &Inst) -> bool {
        self.kernel.loops.innermost(block).is_some() && any_result(&self.ends_loop, inst)
    }

    fn is_poll(&self, block: Block, inst: &Inst) -> bool {
        let may_be_global = inst.op.accessed_space() != Some(Space::Local);
        let spins = || {
            let id = self.kernel.loops.innermost(block).filter(|_| self.waits(block, inst));
            // A barrier is what a group waits at, so a loop that has one does not spin on local memory.
            id.is_some_and(|id| !self.bounds_counter(id, inst) && (may_be_global || !self.has_barrier(id)))
        };
        is_volatile(inst) && (spins() || (self.has_fence && may_be_global && any_result(&self.decides, inst)))
    }

    fn insts_in(&self, id: LoopId) -> impl Iterator<Item = &'a Inst> {
        let Prepared { function, loops, .. } = self.kernel;
        loops.blocks(id).iter().flat_map(|&block| &function.blocks[block].insts)
    }

    fn has_barrier(&self, id: LoopId) -> bool {
        self.insts_in(id).any(|inst| matches!(inst.op, Op::Service(Service::Barrier(_))))
    }

    /// Whether a load is the `n` of a loop such as `for (i = 0; i < n; i++)`.
    fn bounds_counter(&self, id: LoopId, load: &Inst) -> bool {
        let Prepared { function, loops, cfg, .. } = self.kernel;
        let header = loops.all[id].header;
        let mut counters = Vec::new();
        for (index, &param) in function.blocks[header].params.iter().enumerate() {
            let steps = |next: &Value| {
                self.kernel
                    .definition(*next)
                    .is_some_and(|step| matches!(step.op, Op::Binary(_)) && step.args.contains(&param))
            };
            counters.extend(
                cfg.incoming(function, header)
                    .map(|edge| edge.args[index])
                    .filter(steps)
                    .flat_map(|next| [param, next]),
            );
        }
        let has_any =
            |compare: &Inst, values: &[Value]| compare.args.iter().any(|&arg| values.contains(&self.unconverted(arg)));
        let mut compares = self.insts_in(id).filter(|inst| matches!(inst.op, Op::Compare(_) | Op::LanesLess));
        compares.any(|compare| has_any(compare, &counters) && has_any(compare, &load.results))
    }

    fn is_guess(&self, load: &Inst) -> bool {
        let decides_update = || self.updates_of(load).any(|update| any_result(&update.guards, load));
        // A program that has atomic loads needs no guess.
        self.has_only_legacy_atomics && (any_result(&self.feeds_swap, load) || decides_update())
    }

    fn depends_on_atomic(&self, block: Block, access: &Inst) -> bool {
        let mut deciding = self.updates_of(access).filter(|update| any_result(&self.decides, update.inst)).peekable();
        deciding.peek().is_some() && {
            let guards = self.guards(block);
            deciding.any(|update| any_result(&guards, update.inst))
        }
    }

    fn opens_lock(&self, store: &Inst) -> bool {
        let is_constant = |&value: &Value| self.kernel.constant(self.unconverted(value)).is_some();
        store.args[1..].iter().all(is_constant)
            && self.updates_of(store).any(|update| any_result(&self.ends_loop, update.inst))
    }

    fn unconverted(&self, value: Value) -> Value {
        let converts = |inst: &&Inst| matches!(inst.op, Op::Convert(_) | Op::Spread | Op::Summarize);
        let operand = |&value: &Value| self.kernel.definition(value).filter(converts).map(|inst| inst.args[0]);
        std::iter::successors(Some(value), operand).last().unwrap_or(value)
    }

    /// Those that may be on an access's memory.
    fn updates_of(&self, access: &Inst) -> impl Iterator<Item = &Update<'a>> {
        let roots = self.roots(access);
        self.updates.iter().filter(move |update| overlap(self.roots(update.inst), roots))
    }

    /// The values that decide whether a block runs.
    fn guards(&self, block: Block) -> EntitySet<Value> {
        let conditions = dominating_conditions(self.kernel, block).map(|(condition, _)| condition);
        self.flow.as_ref().map_or_else(EntitySet::new, |flow| flow.sources(conditions))
    }

    /// For an instruction that has a pointer into shared memory.
    pub fn semantics(&self, block: Block, index: usize) -> Semantics {
        let (before, rest) = self.kernel.function.blocks[block].insts.split_at(index);
        let inst = &rest[0];
        let is_awaited = || self.awaited.iter().any(|awaited| overlap(awaited, self.roots(inst)));
        let follows_fence = matches!(inst.op, Op::Store(_))
            && self.has_fence
            && is_awaited()
            && follows_fence(self.kernel, block, before);
        let atomicity = match inst.op {
            Op::Atomic(Atomic { scope, is_legacy, .. }) => Atomicity::Atomic { scope, is_legacy },
            Op::Load(_) if self.is_poll(block, inst) => Atomicity::Poll,
            Op::Load(_) if self.is_guess(inst) => Atomicity::Guess,
            Op::Store(_) if follows_fence || (is_volatile(inst) && is_awaited()) => Atomicity::Flag,
            _ => Atomicity::Plain,
        };
        let unused = inst.results.iter().enumerate().filter(|&(_, &result)| !self.used.contains(result));
        Semantics {
            role: Some(self.role(inst, atomicity)),
            atomicity,
            is_copy: matches!(inst.op, Op::Service(Service::AsyncCopy { .. })),
            is_reread: false,
            unused_results: unused.fold(0, |bits, (component, _)| bits | 1 << component),
            decides: any_result(&self.decides, inst),
            ends_loop: self.waits(block, inst),
            follows_fence,
            opens_lock: atomicity == Atomicity::Flag && self.opens_lock(inst),
            depends_on_atomic: atomic(inst).is_none() && self.depends_on_atomic(block, inst),
        }
    }

    /// An access counts as atomic only if it can be in no finding with any other that does.
    fn role(&self, inst: &Inst, atomicity: Atomicity) -> Role {
        let is_atomic = match atomicity {
            Atomicity::Atomic { scope: MemoryScope::Device, .. } | Atomicity::Guess => true,
            Atomicity::Atomic { scope: MemoryScope::WorkGroup, .. } => inst.op.accessed_space() == Some(Space::Local),
            Atomicity::Poll => !self.has_memory_model,
            _ => false,
        };
        match (crate::pointer_uses(inst).any(|(_, usage)| usage.writes), is_atomic) {
            (true, true) => Role::AtomicWrite,
            (true, false) => Role::Write,
            (false, true) => Role::AtomicRead,
            (false, false) => Role::Read,
        }
    }
}

fn atomic(inst: &Inst) -> Option<Atomic> {
    if let Op::Atomic(atomic) = inst.op { Some(atomic) } else { None }
}

fn is_volatile(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(access) | Op::Store(access) if access.volatile && access.space != Space::Private)
}

fn is_fence(inst: &Inst) -> bool {
    matches!(inst.op, Op::Service(Service::Fence(..)))
}

fn any_result(set: &EntitySet<Value>, inst: &Inst) -> bool {
    inst.results.iter().any(|&result| set.contains(result))
}

/// Whether, up the dominators from some of a block's instructions, a fence comes before any store that others can see.
fn follows_fence(kernel: &Prepared, block: Block, insts: &[Inst]) -> bool {
    let dominators = std::iter::successors(Some(block), |&block| kernel.cfg.dominator(block)).skip(1);
    let mut earlier =
        insts.iter().rev().chain(dominators.flat_map(|above| kernel.function.blocks[above].insts.iter().rev()));
    let stores = |inst: &Inst| matches!(inst.op, Op::Store(access) if access.space != Space::Private);
    earlier.find(|inst| is_fence(inst) || stores(inst)).is_some_and(is_fence)
}
