//! What a journal's branches have decided: that an instruction ran, or that a store did not.

use super::journal::Journal;
use super::plan::{Plan, Site};
use crate::probes::variable_at;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use wavegrind_ir::{Block, Edge, FuncId, Inst, Op, Service, Span, Terminator};

/// How the source names some memory.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    pub name: &'a str,
    /// Whether that is the name of a pointer to it.
    pub is_pointer: bool,
    /// For a private variable, the function that has it.
    pub function: Option<FuncId>,
}

/// A store that a branch has passed by.
pub struct Skip {
    /// The branch's entry.
    pub branch: u64,
    pub store: Span,
    /// How many blocks the branch has passed by.
    breadth: usize,
}

/// The blocks that can be reached from some, without passing through one.
fn flood<N: IntoIterator<Item = Block>>(
    from: impl IntoIterator<Item = Block>,
    barred: Block,
    next: impl Fn(Block) -> N,
) -> EntitySet<Block> {
    let mut reached = EntitySet::new();
    let mut pending = Vec::from_iter(from);
    while let Some(block) = pending.pop() {
        if block != barred && reached.insert(block) {
            pending.extend(next(block));
        }
    }
    reached
}

impl Plan {
    /// The blocks from which the function can return without coming to a site's.
    fn avoiding(&self, site: &Site) -> EntitySet<Block> {
        let cfg = &self.shapes[site.function].cfg;
        let returns = |&block: &Block| matches!(self.function(site).blocks[block].terminator, Terminator::Return(_));
        flood(cfg.order.iter().copied().filter(returns), site.block, |block| cfg.predecessors(block).iter().copied())
    }

    /// The blocks that only one edge of a site's branch leads to, before the branch comes round again.
    fn passed_by(&self, site: &Site, taken: &Edge, other: &Edge) -> Vec<Block> {
        let targets = |block| self.function(site).blocks[block].terminator.edges().iter().map(|edge: &Edge| edge.to);
        let after_taken = flood([taken.to], site.block, targets);
        flood([other.to], site.block, targets).iter().filter(|&block| !after_taken.contains(block)).collect()
    }

    fn may_write(&self, site: &Site, inst: &Inst, naming: Naming) -> bool {
        let function = self.function(site);
        let definitions = &self.shapes[site.function].definitions;
        let pointers = match inst.op {
            Op::Store(_) | Op::Atomic(_) | Op::Service(Service::ImageWrite(_)) => &inst.args[..1],
            Op::Call(_) if !naming.is_pointer => &inst.args[..],
            _ => &[],
        };
        pointers.iter().any(|&pointer| {
            let base = definitions.base(function, pointer);
            let load = definitions.inst(function, base).filter(|inst| matches!(inst.op, Op::Load(_)));
            let address = if naming.is_pointer { load.map(|load| load.args[0]) } else { Some(base) };
            let variable = address.and_then(|at| variable_at(&self.module, function, at));
            variable.map(|own| &*own.name).or(self.argument_name(site.function, base)) == Some(naming.name)
        })
    }
}

impl Journal {
    /// The earlier entries of the call that an entry is in, and then of its callers, the latest first.
    fn enclosing(&self, number: u64) -> impl Iterator<Item = u64> {
        let mut function = self.site(number).function;
        self.before(number).filter(move |&earlier| {
            let site = self.site(earlier);
            if self.plan.call_of(site, function).is_some() {
                function = site.function;
            }
            site.function == function
        })
    }

    /// The entry at which the statement begins that an entry is part of. A parameter belongs to the call's.
    pub fn statement_of(&self, number: u64) -> Option<u64> {
        self.enclosing(number).find(|&earlier| self.plan.is_statement(self.site(earlier)))
    }

    /// The edge that a terminator's entry takes, and the other one of a branch.
    pub fn edges_of(&self, number: u64) -> Option<(&Edge, Option<&Edge>)> {
        match self.plan.terminator(self.site(number))? {
            Terminator::Jump(edge) => Some((edge, None)),
            Terminator::Branch(_, [then, otherwise]) if self.entry(number).words[0].bits != 0 => {
                Some((then, Some(otherwise)))
            }
            Terminator::Branch(_, [then, otherwise]) => Some((otherwise, Some(then))),
            Terminator::Return(_) => None,
        }
    }

    /// The latest branch, from the entry `floor` on, that could have kept the work-item from coming to an entry.
    pub fn controller(&self, number: u64, floor: u64) -> Option<u64> {
        let mut inner = self.site(number);
        let mut avoiding = self.plan.avoiding(inner);
        self.enclosing(number).take_while(|&earlier| earlier >= floor).find(|&earlier| {
            let site = self.site(earlier);
            if site.function != inner.function {
                inner = site;
                avoiding = self.plan.avoiding(site);
            }
            self.edges_of(earlier).and_then(|(_, other)| other).is_some_and(|other| avoiding.contains(other.to))
        })
    }

    /// The stores to some memory that branches have passed by before an entry, and since its last writer if it has one.
    pub fn skips(&self, naming: Naming, writer: Option<u64>, before: u64) -> Vec<Skip> {
        let mut skips: Vec<Skip> = Vec::new();
        let mut judged = FxHashSet::default();
        for branch in self.before(before).take_while(|&earlier| Some(earlier) > writer) {
            let site = self.site(branch);
            let Some((taken, Some(other))) = self.edges_of(branch) else { continue };
            if naming.function.is_some_and(|own| own != site.function)
                || !judged.insert((self.entry(branch).site, taken.to))
            {
                continue;
            }
            let blocks = self.plan.passed_by(site, taken, other);
            // A loop that has ended has not skipped the store that it ran.
            let has_run = |writer| {
                let own = self.site(writer);
                own.function == site.function && blocks.contains(&own.block)
            };
            let mut insts = blocks.iter().flat_map(|&block| &self.plan.function(site).blocks[block].insts);
            let store = insts.find(|inst| self.plan.may_write(site, inst, naming));
            if let Some(store) = store.filter(|_| !writer.is_some_and(has_run)) {
                skips.push(Skip { branch, store: store.origin.span, breadth: blocks.len() });
            }
        }
        // Of the branches round one store, the innermost says most.
        skips.sort_by_key(|skip| (skip.store, skip.breadth));
        skips.dedup_by_key(|skip| skip.store);
        skips
    }
}
