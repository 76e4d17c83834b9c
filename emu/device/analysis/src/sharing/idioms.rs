//! The part that each access plays in synchronisation. Besides atomics, programs use these idioms:
//!
//! - A *poll*: a volatile load that ends a loop, or a global one that decides a branch in a kernel
//!   with a fence. It acquires, and races with nothing.
//! - A *flag*: a store to what a loop waits on, if it is volatile or comes straight after a fence; or
//!   a global volatile one straight after a fence. It counts as an atomic store.
//! - A *guess*: a load that feeds a compare-and-swap, or that decides a branch and is volatile or has
//!   an atomic after it. It counts as an atomic load.
//! - A *reread*: a load of what the work-item has just stored. It is not checked, as whatever races with it races with
//!   that store, or stores the same value.

use super::Role;
use crate::pointer_uses;
use cranelift_entity::{EntitySet, SecondaryMap};
use wavegrind_ir::{Atomic, AtomicOp, Block, Inst, MemoryOrder, Op, Service, Space, Terminator, Value};
use wavegrind_passes::{Prepared, Roots};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Acquire {
    #[default]
    Never,
    /// At the wavefront's next fence or barrier.
    Later,
    Now,
}

/// What a site means to the memory model.
#[derive(Clone, Copy, Default)]
pub struct Semantics {
    /// `None` if it needs no check.
    pub role: Option<Role>,
    pub acquires: Acquire,
    /// Whether it is a fence as well.
    pub is_fence: bool,
    /// Whether it passes on what has been fenced or acquired.
    pub publishes: bool,
    /// Whether it is an async copy.
    pub is_copy: bool,
}

fn overlap(a: &Roots, b: &Roots) -> bool {
    a.unknown || b.unknown || a.known.iter().any(|root| b.known.contains(root))
}

fn is_volatile(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(access) | Op::Store(access) if access.volatile && access.space != Space::Private)
}

fn is_atomic(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(_))
}

fn is_fence(inst: &Inst) -> bool {
    matches!(inst.op, Op::Service(Service::Fence(..)))
}

/// Where the values of a kernel go.
#[derive(Default)]
pub(super) struct Idioms<'a> {
    used: EntitySet<Value>,
    ends_loop: EntitySet<Value>,
    decides: EntitySet<Value>,
    feeds_swap: EntitySet<Value>,
    /// The memory that loops wait on.
    awaited: Vec<&'a Roots>,
    /// The memory that atomics write, with the last position in the layout from which one can follow.
    updated: Vec<(&'a Roots, usize)>,
    has_fence: bool,
}

impl<'a> Idioms<'a> {
    pub fn new(kernel: &'a Prepared) -> Self {
        let insts = kernel.instructions();
        if !insts.clone().any(|(.., inst)| is_atomic(inst) || is_volatile(inst)) {
            return Self::default();
        }
        let (loops, blocks, flow) = (&kernel.loops, &kernel.function.blocks, Flow::new(kernel));
        let branches = loops.order.iter().filter_map(|&block| match &blocks[block].terminator {
            Terminator::Branch(condition, edges) => {
                Some((*condition, edges.iter().any(|edge| loops.left_by(block, edge.to).next().is_some())))
            }
            _ => None,
        });
        let swaps = insts
            .clone()
            .filter(|(.., inst)| matches!(inst.op, Op::Atomic(Atomic { op: AtomicOp::CompareExchange, .. })));
        let mut idioms = Self {
            ends_loop: flow.sources(branches.clone().filter(|&(_, exits)| exits).map(|(condition, _)| condition)),
            decides: flow.sources(branches.map(|(condition, _)| condition)),
            feeds_swap: flow.sources(swaps.flat_map(|(.., inst)| inst.args.iter().copied())),
            has_fence: insts.clone().any(|(.., inst)| is_fence(inst)),
            ..Self::default()
        };
        idioms.used.extend(loops.order.iter().flat_map(|&block| blocks[block].terminator.uses()));
        for (block, _, inst) in insts {
            idioms.used.extend(inst.args.iter().copied());
            let (roots, outermost) = (|| kernel.provenance.roots(inst.args[0]), loops.around(block).last());
            if (is_atomic(inst) || is_volatile(inst)) && outermost.is_some() && any_result(&idioms.ends_loop, inst) {
                idioms.awaited.push(roots());
            }
            if matches!(inst.op, Op::Atomic(atomic) if atomic.op != AtomicOp::Load) {
                idioms.updated.push((roots(), loops.position(outermost.map_or(block, |id| loops.latch(id)))));
            }
        }
        idioms.awaited.dedup();
        idioms
    }

    pub fn semantics(&self, kernel: &Prepared, block: Block, index: usize) -> Semantics {
        let (before, rest) = kernel.function.blocks[block].insts.split_at(index);
        let (inst, plain) = (&rest[0], |role| Semantics { role: Some(role), ..Semantics::default() });
        let roots = || kernel.provenance.roots(inst.args[0]);
        let is_awaited = || self.awaited.iter().any(|awaited| overlap(awaited, roots()));
        let fenced_volatile = self.has_fence && is_volatile(inst) && inst.op.accessed_space() != Some(Space::Local);
        match inst.op {
            Op::Atomic(atomic) => self.atomic(atomic, inst),
            Op::Load(_)
                if (fenced_volatile && any_result(&self.decides, inst))
                    || (is_volatile(inst) && any_result(&self.ends_loop, inst) && is_awaited()) =>
            {
                Semantics { acquires: Acquire::Now, ..Semantics::default() }
            }
            Op::Load(_) => {
                let position = kernel.loops.position(block);
                let precedes_atomic = || self.updated.iter().any(|&(to, last)| position < last && overlap(to, roots()));
                let guesses = any_result(&self.feeds_swap, inst)
                    || (any_result(&self.decides, inst) && (is_volatile(inst) || precedes_atomic()));
                plain(if guesses { Role::AtomicRead } else { Role::Read })
            }
            Op::Store(_) => {
                let after_fence = || follows_fence(kernel, block, before);
                match (is_awaited(), fenced_volatile) {
                    (true, _) if is_volatile(inst) => Semantics { publishes: true, ..plain(Role::AtomicWrite) },
                    (true, _) | (_, true) if after_fence() => Semantics { publishes: true, ..plain(Role::AtomicWrite) },
                    _ => Semantics { publishes: fenced_volatile, ..plain(Role::Write) },
                }
            }
            _ => {
                Semantics { is_copy: matches!(inst.op, Op::Service(Service::AsyncCopy { .. })), ..Semantics::default() }
            }
        }
    }

    fn atomic(&self, Atomic { op, order, .. }: Atomic, inst: &Inst) -> Semantics {
        let writes = op != AtomicOp::Load;
        let acquires = match order {
            _ if op == AtomicOp::Store => Acquire::Never,
            MemoryOrder::Acquire | MemoryOrder::AcquireRelease => Acquire::Now,
            _ if !writes => Acquire::Later,
            _ if any_result(&self.used, inst) => Acquire::Now,
            _ => Acquire::Never,
        };
        Semantics {
            role: Some(if writes { Role::AtomicWrite } else { Role::AtomicRead }),
            acquires,
            is_fence: writes && matches!(order, MemoryOrder::Release | MemoryOrder::AcquireRelease),
            publishes: writes,
            is_copy: false,
        }
    }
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

/// The values that each value is made from.
struct Flow<'a> {
    inputs: SecondaryMap<Value, Vec<Value>>,
    /// Where the values that are loaded from private or local memory come from, and what is stored there.
    loaded: SecondaryMap<Value, Option<&'a Roots>>,
    stored: Vec<(&'a Roots, &'a [Value])>,
}

impl<'a> Flow<'a> {
    fn new(kernel: &'a Prepared) -> Self {
        let blocks = &kernel.function.blocks;
        let mut flow = Self { inputs: SecondaryMap::new(), loaded: SecondaryMap::new(), stored: Vec::new() };
        for (.., inst) in kernel.instructions() {
            inst.results.iter().for_each(|&result| flow.inputs[result] = inst.args.to_vec());
            let passes_through = matches!(inst.op.accessed_space(), Some(Space::Private | Space::Local));
            for (pointer, usage) in pointer_uses(inst).filter(|_| passes_through) {
                let roots = kernel.provenance.roots(pointer);
                inst.results.iter().for_each(|&result| flow.loaded[result] = Some(roots));
                flow.stored.extend(usage.writes.then_some((roots, &inst.args[1..])));
            }
        }
        for &block in &kernel.loops.order {
            // A block's parameters also depend on the branch that chose the way to it.
            let choice = kernel.cfg.dominator(block).and_then(|above| match blocks[above].terminator {
                Terminator::Branch(condition, _) => Some(condition),
                _ => None,
            });
            for (index, &param) in blocks[block].params.iter().enumerate() {
                let passed = kernel.cfg.incoming(&kernel.function, block).map(|edge| edge.args[index]);
                flow.inputs[param] = passed.chain(choice).collect();
            }
        }
        flow
    }

    /// Some values, and all that they are made from.
    fn sources(&self, values: impl Iterator<Item = Value>) -> EntitySet<Value> {
        let (mut found, mut stack, mut stored) = (EntitySet::new(), Vec::from_iter(values), self.stored.clone());
        while let Some(value) = stack.pop() {
            if found.insert(value) {
                stack.extend(&self.inputs[value]);
                if let Some(from) = self.loaded[value] {
                    stack.extend(stored.extract_if(.., |(to, _)| overlap(from, to)).flat_map(|(_, values)| values));
                }
            }
        }
        found
    }
}
