//! What is known of a kernel's accesses before it runs, and which of them need no check.
//!
//! The barriers that fence local memory cut a kernel into *intervals*. An access to local memory needs
//! no check if nothing in its interval can conflict with it. A load needs none if the work-item has
//! just stored there: whatever races with the load races with that store, or stores the same value.

use super::idioms::{Acquire, Conduct, Idioms, instructions};
use super::precedent::Precedents;
use super::repetition::{Between, Differences, Repetition};
use super::stamp::{Role, Roles};
use crate::allocation::{Description, watch};
use crate::kernel::{Kernel, Root, pointer_uses};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::OnceCell;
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
    /// Between groups for local memory, and between launches for a buffer.
    pub repetition: Repetition,
    /// For a store to an argument's element of one scalar that is the same for the whole launch: that value.
    pub fixed_value: Option<Value>,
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
    definitions: SecondaryMap<Value, Option<(Block, u32)>>,
    /// Whether anything acquires, and whether anything also publishes.
    pub(super) acquires: bool,
    pub(super) synchronises: bool,
    pub(super) releases_to_device: bool,
    pub(super) precedents: Precedents,
}

impl Survey {
    pub fn new(kernel: &Kernel) -> Self {
        let (plan, mut survey) = (&kernel.plan, Self::default());
        let (idioms, intervals) = (Idioms::new(plan), Intervals::new(plan));
        let (mut own_stores, mut repetitions) = (Recent::default(), Repetitions::default());
        survey.conducts.resize(plan.sites.len(), Conduct::default());
        for (block, index, inst) in instructions(plan) {
            inst.results.iter().for_each(|&result| survey.definitions[result] = Some((block, index as u32)));
            survey.releases_to_device |= releases_to_device(plan, inst);
            let space = inst.op.accessed_space();
            own_stores.advance(plan, block, inst);
            repetitions.made_alike.advance(plan, block, inst);
            let rereads = matches!(inst.op, Op::Load(access) if !access.volatile) && own_stores.cover(plan, inst);
            if matches!(inst.op, Op::Store(_)) {
                own_stores.add(plan, inst);
            }
            if pointer_uses(inst).next().is_none() || space == Some(Space::Private) || rereads {
                continue;
            }
            let (site, conduct) = (plan.site_number(block, index), idioms.conduct(plan, block, index));
            survey.conducts[site] = conduct;
            let repetition = repetitions.of(plan, block, inst, conduct.role);
            let fixed_value = survey.fixed_value(plan, inst);
            for (pointer, usage) in pointer_uses(inst) {
                let by_service = if usage.writes { Role::Write } else { Role::Read };
                let role = space.map_or(Some(by_service), |_| conduct.role);
                let roots = plan.prepared.provenance.roots(pointer);
                survey.uses.extend(role.map(|role| Use {
                    site: site as u32,
                    role,
                    pointer,
                    bytes: space.map(|_| accessed_bytes(plan, inst)),
                    block,
                    interval: intervals.of(block, index),
                    repetition,
                    fixed_value,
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

    pub(super) fn definition<'a>(&self, plan: &'a Plan, value: Value) -> Option<&'a Inst> {
        let (block, index) = self.definitions[value]?;
        Some(&plan.function().blocks[block].insts[index as usize])
    }

    fn fixed_value(&self, plan: &Plan, inst: &Inst) -> Option<Value> {
        const MAX_DEPTH: u32 = 4;
        let (Op::Store(_), &[pointer, stored]) = (&inst.op, &inst.args[..]) else { return None };
        let value = self.definition(plan, stored).filter(|spread| spread.op == Op::Spread)?.args[0];
        // A declared alignment may be broken, and stores that overlap in part would differ.
        let (base, scale) = plan.indexing(pointer).map_or((pointer, 0), |parts| (parts.base, parts.scale));
        let bytes = accessed_bytes(plan, inst);
        let is_element = bytes == 1 || (plan.function().params().contains(&base) && scale % bytes == 0);
        (is_element && self.is_fixed(plan, value, MAX_DEPTH)).then_some(value)
    }

    /// Whether constants and the kernel's arguments alone give a value.
    fn is_fixed(&self, plan: &Plan, value: Value, depth: u32) -> bool {
        match self.definition(plan, value) {
            Some(Inst { op: Op::CanonicalNan, args, .. }) => self.is_fixed(plan, args[0], depth),
            Some(Inst { op: Op::Binary(_) | Op::Convert(_), args, .. }) => {
                depth > 0 && args.iter().all(|&arg| self.is_fixed(plan, arg, depth - 1))
            }
            _ => plan.function().known_bits(value).is_some() || plan.function().params().contains(&value),
        }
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

#[derive(Default)]
struct Repetitions {
    in_groups: OnceCell<Differences>,
    in_launches: OnceCell<Differences>,
    made_alike: Recent,
}

impl Repetitions {
    fn of(&mut self, plan: &Plan, block: Block, access: &Inst, role: Option<Role>) -> Repetition {
        let differences = match access.op.accessed_space() {
            Some(Space::Local) => self.in_groups.get_or_init(|| Differences::new(plan, Between::Groups)),
            Some(Space::Global) => self.in_launches.get_or_init(|| Differences::new(plan, Between::Launches)),
            _ => return Repetition::None,
        };
        if !differences.repeats(block, access.args[0]) {
            return if self.made_alike.cover(plan, access) { Repetition::Covered } else { Repetition::None };
        }
        if matches!(role, Some(Role::Read | Role::Write)) {
            self.made_alike.add(plan, access);
        }
        Repetition::Alike
    }
}

/// Some of the accesses since the last instruction that could order anything, by their pointers.
#[derive(Default)]
struct Recent {
    accesses: FxHashMap<Value, (Block, u32)>,
    block: Option<Block>,
}

impl Recent {
    /// Takes every instruction, in the order of the layout.
    fn advance(&mut self, plan: &Plan, block: Block, inst: &Inst) {
        let (loops, previous) = (&plan.prepared.loops, self.block.replace(block).unwrap_or(block));
        // A loop may have a barrier further on.
        let enters_loop = previous != block && !loops.encloses(loops.innermost(block), previous);
        if enters_loop || matches!(inst.op, Op::Service(_) | Op::Atomic(_)) {
            self.accesses.clear();
        }
    }

    fn add(&mut self, plan: &Plan, access: &Inst) {
        self.accesses.extend(self.block.map(|block| (access.args[0], (block, accessed_bytes(plan, access)))));
    }

    /// Whether each work-item that makes this access has touched all its bytes in one of them.
    fn cover(&self, plan: &Plan, access: &Inst) -> bool {
        self.accesses.get(&access.args[0]).zip(self.block).is_some_and(|(&(from, bytes), block)| {
            plan.prepared.cfg.dominates(from, block) && bytes >= accessed_bytes(plan, access)
        })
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
