//! What is known of a kernel's accesses before it runs, and which of them need no check.
//!
//! The barriers that fence local memory cut a kernel into *intervals*. An access to local memory needs
//! no check if nothing in its interval can conflict with it. A load needs none if the work-item has
//! just stored there: whatever races with the load races with that store, or stores the same value.

use super::idioms::{Acquire, Conduct, Idioms, instructions};
use super::repetition::Differences;
use super::stamp::{Role, Roles};
use crate::allocation::{Description, watch};
use crate::kernel::{Kernel, Root, pointer_uses};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_codegen::Plan;
use wavegrind_ir::{Atomic, Block, Inst, MemoryOrder, MemoryScope, Op, Service, Space, Value, fence};

/// One pointer operand of a site that must be checked.
pub struct Use {
    pub site: u32,
    pub role: Role,
    pub pointer: Value,
    /// `None` for a service.
    pub bytes: Option<u32>,
    pub block: Block,
    pub interval: usize,
    /// Whether every group makes it alike.
    pub repeats: bool,
    space: Space,
    /// Empty if they are not known.
    pub roots: SmallVec<[Root; 1]>,
}

#[derive(Default)]
pub struct Survey {
    /// By site.
    conducts: Vec<Conduct>,
    uses: Vec<Use>,
    /// Indices into `uses`. `None` has those with unknown roots.
    by_root: FxHashMap<Option<Root>, Vec<usize>>,
    /// The instruction that defines each value.
    pub(super) definitions: SecondaryMap<Value, Option<(Block, u32)>>,
    /// Whether anything acquires, and whether anything also publishes.
    pub(super) acquires: bool,
    pub(super) synchronises: bool,
    pub(super) releases_to_device: bool,
}

impl Survey {
    pub fn new(kernel: &Kernel) -> Self {
        let (plan, mut survey) = (&kernel.plan, Self::default());
        let (idioms, intervals, mut own_stores) = (Idioms::new(plan), Intervals::new(plan), OwnStores::default());
        let differences = std::cell::LazyCell::new(|| Differences::new(plan));
        survey.conducts.resize(plan.sites.len(), Conduct::default());
        for (block, index, inst) in instructions(plan) {
            inst.results.iter().for_each(|&result| survey.definitions[result] = Some((block, index as u32)));
            survey.releases_to_device |= releases_to_device(plan, inst);
            let space = inst.op.accessed_space();
            let rereads = own_stores.see(plan, block, inst);
            if pointer_uses(inst).next().is_none() || space == Some(Space::Private) || rereads {
                continue;
            }
            let (site, conduct) = (plan.site_number(block, index), idioms.conduct(plan, block, index));
            survey.conducts[site] = conduct;
            for (pointer, usage) in pointer_uses(inst) {
                let role = if space.is_some() {
                    conduct.role
                } else {
                    Some([Role::Read, Role::Write][usize::from(usage.writes)])
                };
                let roots = plan.prepared.provenance.roots(pointer);
                survey.uses.extend(role.map(|role| Use {
                    site: site as u32,
                    role,
                    pointer,
                    bytes: space.map(|_| accessed_bytes(plan, inst)),
                    block,
                    interval: intervals.of(block, index),
                    repeats: space == Some(Space::Local) && differences.repeats(block, pointer),
                    space: space.unwrap_or(Space::Generic),
                    roots: roots.known.iter().filter(|_| !roots.unknown).map(|&root| kernel.root(root)).collect(),
                }));
            }
        }
        survey.acquires = survey.conducts.iter().any(|conduct| conduct.acquires != Acquire::Never);
        survey.synchronises = survey.acquires && survey.conducts.iter().any(|conduct| conduct.publishes);
        survey.drop_unrivalled_local_uses();
        for (index, used) in survey.uses.iter().enumerate() {
            used.keys().for_each(|key| survey.by_root.entry(key).or_default().push(index));
        }
        survey
    }

    fn drop_unrivalled_local_uses(&mut self) {
        let mut roles = FxHashMap::<(usize, Option<Root>), Roles>::default();
        for used in self.uses.iter().filter(|used| matches!(used.space, Space::Local | Space::Generic)) {
            used.keys().for_each(|key| roles.entry((used.interval, key)).or_default().extend([used.role]));
        }
        self.uses.retain(|used| {
            let has_rival = |key| roles.get(&(used.interval, key)).is_some_and(|roles| roles.has_rival_of(used.role));
            let needed =
                used.space != Space::Local || used.roots.is_empty() || used.keys().chain([None]).any(has_rival);
            self.conducts[used.site as usize].role.take_if(|_| !needed);
            needed
        });
    }

    pub(super) fn conduct(&self, site: u32) -> Conduct {
        self.conducts[site as usize]
    }

    /// The race detector's watchers that need not see a site.
    pub fn needless_watchers(&self, site: usize) -> u8 {
        let Conduct { role, acquires, publishes, .. } = self.conducts[site];
        let race = if role.is_some() { 0 } else { watch::RACE };
        race | if publishes || acquires != Acquire::Never { 0 } else { watch::SYNC }
    }

    /// The uses that may reach an allocation.
    pub(super) fn uses_of(&self, allocation: &Description) -> impl Iterator<Item = &Use> + Clone {
        let listed = |key| self.by_root.get(&key).into_iter().flatten().map(|&index| &self.uses[index]);
        let space = allocation.space;
        listed(Some(allocation.root))
            .chain(listed(None).filter(move |used| [space, Space::Generic].contains(&used.space)))
    }

    pub(super) fn only_root(&self, site: u32) -> Option<Root> {
        match self.uses.iter().find(|used| used.site == site && used.bytes.is_some())?.roots[..] {
            [root] => Some(root),
            _ => None,
        }
    }
}

impl Use {
    fn keys(&self) -> impl Iterator<Item = Option<Root>> {
        self.roots.iter().copied().map(Some).chain(self.roots.is_empty().then_some(None))
    }
}

fn accessed_bytes(plan: &Plan, inst: &Inst) -> u32 {
    let values = if inst.results.is_empty() { &inst.args[1..] } else { &inst.results[..] };
    plan.function().ty(values[0]).bits() / 8 * values.len() as u32
}

fn releases_to_device(plan: &Plan, inst: &Inst) -> bool {
    match inst.op {
        Op::Service(Service::Fence(order, scope)) | Op::Atomic(Atomic { order, scope, .. }) => {
            order != MemoryOrder::Relaxed && scope == MemoryScope::Device
        }
        Op::Service(Service::Barrier | Service::SubGroupBarrier) => {
            plan.constant(inst.args[0]).is_none_or(|flags| flags as u32 & !fence::LOCAL != 0)
        }
        Op::Service(Service::WaitEvent) => true,
        _ => false,
    }
}

/// The stores since the last instruction that could order anything, by their pointers.
#[derive(Default)]
struct OwnStores {
    stores: FxHashMap<Value, (Block, u32)>,
    block: Option<Block>,
}

impl OwnStores {
    /// Takes the instructions in the order of the layout. Returns whether this one loads what one of them stored.
    fn see(&mut self, plan: &Plan, block: Block, inst: &Inst) -> bool {
        let (cfg, loops) = (&plan.prepared.cfg, &plan.prepared.loops);
        // A loop may have a barrier further on.
        let previous = self.block.replace(block).unwrap_or(block);
        if previous != block && !loops.encloses(loops.innermost(block), previous) {
            self.stores.clear();
        }
        match inst.op {
            Op::Store(_) => _ = self.stores.insert(inst.args[0], (block, accessed_bytes(plan, inst))),
            Op::Load(access) if !access.volatile => {
                let covers =
                    |&(from, bytes): &(Block, u32)| cfg.dominates(from, block) && bytes >= accessed_bytes(plan, inst);
                return self.stores.get(&inst.args[0]).is_some_and(covers);
            }
            Op::Service(_) | Op::Atomic(_) => self.stores.clear(),
            _ => {}
        }
        false
    }
}

/// The pieces of blocks between barriers, joined where control flows from one to another.
struct Intervals {
    /// A block's first piece, and the indices of its barriers.
    blocks: SecondaryMap<Block, (usize, Vec<usize>)>,
    /// A forest whose trees are the intervals.
    parents: Vec<usize>,
}

impl Intervals {
    fn new(plan: &Plan) -> Self {
        let (order, blocks) = (&plan.prepared.loops.order, &plan.function().blocks);
        let mut intervals = Self { blocks: SecondaryMap::new(), parents: Vec::new() };
        let cuts = |inst: &Inst| {
            inst.op == Op::Service(Service::Barrier)
                && plan.constant(inst.args[0]).is_some_and(|flags| flags as u32 & fence::LOCAL != 0)
        };
        for &block in order {
            let insts = &blocks[block].insts;
            let (first, barriers) =
                (intervals.parents.len(), Vec::from_iter((0..insts.len()).filter(|&at| cuts(&insts[at]))));
            intervals.parents.extend(first..=first + barriers.len());
            intervals.blocks[block] = (first, barriers);
        }
        for &block in order {
            for edge in blocks[block].terminator.edges() {
                let (a, b) = (intervals.of(block, usize::MAX), intervals.of(edge.to, 0));
                intervals.parents[a.max(b)] = a.min(b);
            }
        }
        intervals
    }

    fn of(&self, block: Block, index: usize) -> usize {
        let (first, barriers) = &self.blocks[block];
        let mut piece = first + barriers.partition_point(|&barrier| barrier < index);
        while self.parents[piece] != piece {
            piece = self.parents[piece];
        }
        piece
    }
}
