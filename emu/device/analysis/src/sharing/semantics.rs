//! What each access means to the memory model, and the patterns that OpenCL 1.2 programs use in place of atomic loads
//! and stores. What follows from those is for the race check's idioms.

use super::Role;
use super::flow::{Flow, overlap};
use super::paths::Followers;
use crate::Analysis;
use cranelift_entity::EntitySet;
use wavegrind_ir::{Atomic, AtomicOp, Block, Inst, MemoryScope, Op, Service, Space, Terminator, Value};
use wavegrind_passes::{Prepared, Roots};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Atomicity {
    #[default]
    Plain,
    Atomic {
        scope: MemoryScope,
        is_legacy: bool,
    },
    /// A volatile load that ends a loop, or a global one that decides a branch in a kernel with a fence.
    Poll,
    /// A store to what the kernel polls or waits on, if it is volatile or comes straight after a fence.
    Flag,
    /// A load that feeds a compare-and-swap, or that decides a branch and is volatile or has an atomic after it.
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
    /// Whether it only runs if the result of an atomic on the same memory says so.
    pub depends_on_atomic: bool,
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
    /// The atomics that write, with their sites.
    updates: Vec<(u32, &'a Inst)>,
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
        for (block, index, inst) in self.kernel.instructions() {
            let Some(atomic) = atomic(inst) else {
                self.awaited.extend(self.is_poll(block, inst).then(|| self.roots(inst)));
                continue;
            };
            self.awaited.extend(self.waits(block, inst).then(|| self.roots(inst)));
            if atomic.op != AtomicOp::Load {
                self.updates.push((self.kernel.sites.number(block, index) as u32, inst));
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
        is_volatile(inst)
            && (self.waits(block, inst) || (self.has_fence && may_be_global && any_result(&self.decides, inst)))
    }

    fn is_guess(&self, site: u32, load: &Inst) -> bool {
        let precedes_atomic = || {
            let mut updates =
                self.updates.iter().filter(|(_, update)| overlap(self.roots(update), self.roots(load))).peekable();
            updates.peek().is_some() && {
                let followers = Followers::of(self.kernel, site);
                updates.any(|&(update, _)| followers.contain(update))
            }
        };
        // A program that has atomic loads needs no guess.
        self.has_only_legacy_atomics
            && (any_result(&self.feeds_swap, load)
                || (any_result(&self.decides, load) && (is_volatile(load) || precedes_atomic())))
    }

    fn depends_on_atomic(&self, block: Block, access: &Inst) -> bool {
        let Prepared { function, cfg, .. } = self.kernel;
        let on_same_memory = self.updates.iter().filter(|(_, update)| overlap(self.roots(update), self.roots(access)));
        let mut deciding = on_same_memory.filter(|(_, update)| any_result(&self.decides, update)).peekable();
        let (Some(flow), Some(_)) = (&self.flow, deciding.peek()) else { return false };
        let dominators = std::iter::successors(Some(block), |&block| cfg.dominator(block));
        let conditions = dominators.filter_map(|block| match cfg.predecessors(block) {
            &[from] if let Terminator::Branch(condition, _) = function.blocks[from].terminator => Some(condition),
            _ => None,
        });
        let sources = flow.sources(conditions);
        deciding.any(|(_, update)| any_result(&sources, update))
    }

    /// For an instruction that has a pointer into shared memory.
    pub fn semantics(&self, block: Block, index: usize) -> Semantics {
        let (before, rest) = self.kernel.function.blocks[block].insts.split_at(index);
        let inst = &rest[0];
        let site = self.kernel.sites.number(block, index) as u32;
        let is_awaited = || self.awaited.iter().any(|awaited| overlap(awaited, self.roots(inst)));
        let follows_fence = matches!(inst.op, Op::Store(_))
            && self.has_fence
            && is_awaited()
            && follows_fence(self.kernel, block, before);
        let atomicity = match inst.op {
            Op::Atomic(Atomic { scope, is_legacy, .. }) => Atomicity::Atomic { scope, is_legacy },
            Op::Load(_) if self.is_poll(block, inst) => Atomicity::Poll,
            Op::Load(_) if self.is_guess(site, inst) => Atomicity::Guess,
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
