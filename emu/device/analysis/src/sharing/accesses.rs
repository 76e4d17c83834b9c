//! A kernel's accesses to memory that work-items share.

use super::intervals::Intervals;
use super::recent::{RecentAccesses, accessed_bytes};
use super::repetition::Repetitions;
use super::semantics::Patterns;
use super::{Alias, LaunchFacts, Repetition, Role, Roles, Semantics, Synchronisation};
use crate::{Analysis, Root, Shortcut, Shortcuts, pointer_uses};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;
use wavegrind_ir::{Block, Inst, Op, Space, Value};
use wavegrind_passes::Prepared;

/// One pointer operand of a site that must be checked.
pub(super) struct Use {
    pub site: u32,
    pub role: Role,
    pub pointer: Value,
    /// `None` for a service.
    pub bytes: Option<u32>,
    pub block: Block,
    pub interval: usize,
    pub repetition: Repetition,
    /// For a store to an argument's element of one scalar that is the same for the whole launch: that value.
    pub fixed_value: Option<Value>,
    space: Space,
    /// Empty if they are not known.
    pub roots: SmallVec<[Root; 1]>,
    /// Its place among the kernel's uses.
    pub number: usize,
}

impl Use {
    /// Its entries in [`Accesses::by_root`].
    fn keys(&self) -> impl Iterator<Item = Option<Root>> {
        self.roots.iter().copied().map(Some).chain(self.roots.is_empty().then_some(None))
    }
}

pub struct Accesses {
    pub(super) kernel: Arc<Prepared>,
    pub(super) shortcuts: Shortcuts,
    /// By site.
    semantics: Vec<Semantics>,
    pub(super) uses: Vec<Use>,
    /// Indices into `uses`. `None` has those with unknown roots.
    by_root: FxHashMap<Option<Root>, Vec<usize>>,
    pub synchronisation: Synchronisation,
}

impl Accesses {
    pub fn new(analysis: &Analysis) -> Self {
        let kernel = &analysis.prepared;
        let mut accesses = Self {
            kernel: Arc::clone(kernel),
            shortcuts: analysis.shortcuts,
            semantics: vec![Semantics::default(); kernel.sites.len()],
            uses: Vec::new(),
            by_root: FxHashMap::default(),
            synchronisation: Synchronisation::default(),
        };
        accesses.find_uses(analysis);
        accesses.synchronisation = Synchronisation::new(kernel, &accesses.semantics);
        if analysis.shortcuts.allow(Shortcut::QuietInterval) {
            accesses.drop_uses_in_quiet_intervals();
        }
        for (index, used) in accesses.uses.iter_mut().enumerate() {
            used.number = index;
            used.keys().for_each(|key| accesses.by_root.entry(key).or_default().push(index));
        }
        accesses
    }

    fn find_uses(&mut self, analysis: &Analysis) {
        let kernel = &analysis.prepared;
        let patterns = Patterns::new(analysis);
        let intervals = Intervals::new(kernel);
        let mut own_stores = RecentAccesses::default();
        let mut repetitions = Repetitions::default();
        for (block, index, inst) in kernel.instructions() {
            own_stores.advance(kernel, block, inst);
            repetitions.advance(kernel, block, inst);
            let is_reread = matches!(inst.op, Op::Load(access) if !access.volatile) && own_stores.cover(kernel, inst);
            if matches!(inst.op, Op::Store(_)) {
                own_stores.add(kernel, inst);
            }
            let space = inst.op.accessed_space();
            if pointer_uses(inst).next().is_none() || space == Some(Space::Private) {
                continue;
            }
            let site = kernel.sites.number(block, index);
            let semantics = Semantics { is_reread, ..patterns.semantics(block, index) };
            self.semantics[site] = semantics;
            // An idiom hides all its races.
            if is_reread {
                continue;
            }
            let repetition = repetitions.of(kernel, block, inst, semantics.role);
            for (pointer, usage) in pointer_uses(inst) {
                let role_in_service = if usage.writes { Role::Write } else { Role::Read };
                let Some(role) = space.map_or(Some(role_in_service), |_| semantics.role) else { continue };
                let roots = kernel.provenance.roots(pointer);
                self.uses.push(Use {
                    site: site as u32,
                    role,
                    pointer,
                    bytes: space.map(|_| accessed_bytes(kernel, inst)),
                    block,
                    interval: intervals.of(block, index),
                    repetition,
                    fixed_value: fixed_value(kernel, inst),
                    number: self.uses.len(),
                    space: space.unwrap_or(Space::Generic),
                    roots: roots.known.iter().filter(|_| !roots.unknown).map(|&root| analysis.root(root)).collect(),
                });
            }
        }
    }

    fn drop_uses_in_quiet_intervals(&mut self) {
        let mut roles = FxHashMap::<(usize, Option<Root>), Roles>::default();
        for used in self.uses.iter().filter(|used| matches!(used.space, Space::Local | Space::Generic)) {
            used.keys().for_each(|key| roles.entry((used.interval, key)).or_default().extend([used.role]));
        }
        self.uses.retain(|used| {
            let conflicts = |key| roles.get(&(used.interval, key)).is_some_and(|roles| roles.conflict_with(used.role));
            let is_needed =
                used.space != Space::Local || used.roots.is_empty() || used.keys().chain([None]).any(conflicts);
            if !is_needed {
                self.semantics[used.site as usize].role = None;
            }
            is_needed
        });
    }

    #[inline]
    pub fn semantics(&self, site: u32) -> &Semantics {
        &self.semantics[site as usize]
    }

    /// The uses that may reach any of these.
    pub(super) fn uses_of<'a>(
        &'a self,
        launch: LaunchFacts<'a>,
        aliases: &'a [Alias],
    ) -> impl Iterator<Item = &'a Use> {
        let listed = move |key| self.by_root.get(&key).into_iter().flatten().map(move |&index| &self.uses[index]);
        aliases.iter().flat_map(move |alias| {
            let unknown = listed(None).filter(|used| [alias.space, Space::Generic].contains(&used.space));
            let may_reach = move |used: &&Use| launch.target_of(used).is_none_or(|own| own == alias.allocation);
            listed(Some(alias.root)).chain(unknown.filter(may_reach))
        })
    }

    /// The most bytes that all accesses to some memory are made of, if they are aligned as declared. `None` if a service
    /// touches it.
    pub fn granule(&self, launch: LaunchFacts, aliases: &[Alias]) -> Option<u32> {
        let boundaries = self.uses_of(launch, aliases).try_fold(0, |others, used| {
            let declared = match self.kernel.sites[used.site as usize].inst.as_ref()?.op {
                Op::Load(access) | Op::Store(access) => access.align.max(1) | access.skew,
                _ => 0,
            };
            Some(others | declared | used.bytes?)
        })?;
        1u32.checked_shl(boundaries.trailing_zeros())
    }

    /// The sites that may write what a site reads, if that is one local array.
    pub fn local_writers(&self, site: u32) -> Option<impl Iterator<Item = u32>> {
        let root = self.only_root(site)?;
        let is_local = self.kernel.sites[site as usize].inst.as_ref()?.op.accessed_space() == Some(Space::Local);
        let listed = [Some(root), None].into_iter().filter_map(|key| self.by_root.get(&key)).flatten();
        let writes = listed.map(|&index| &self.uses[index]).filter(|used| used.role.writes());
        is_local.then(|| writes.map(|used| used.site))
    }

    /// The root of a load's, a store's or an atomic's pointer, if it can have only one.
    pub fn only_root(&self, site: u32) -> Option<Root> {
        match self.uses.iter().find(|used| used.site == site && used.bytes.is_some())?.roots[..] {
            [root] => Some(root),
            _ => None,
        }
    }
}

fn fixed_value(kernel: &Prepared, inst: &Inst) -> Option<Value> {
    const MAX_DEPTH: u32 = 4;
    let (Op::Store(_), &[pointer, stored]) = (&inst.op, &inst.args[..]) else { return None };
    let value = kernel.definition(stored).filter(|spread| spread.op == Op::Spread)?.args[0];
    // A declared alignment may be broken, and stores that overlap in part would differ.
    let (base, scale) = kernel.indexing(pointer).map_or((pointer, 0), |parts| (parts.base, parts.scale));
    let bytes = accessed_bytes(kernel, inst);
    let is_element = bytes == 1 || (kernel.function.params().contains(&base) && scale % bytes == 0);
    (is_element && is_fixed(kernel, value, MAX_DEPTH)).then_some(value)
}

/// Whether constants and the kernel's arguments alone give a value.
fn is_fixed(kernel: &Prepared, value: Value, depth: u32) -> bool {
    match kernel.definition(value) {
        Some(Inst { op: Op::CanonicalNan, args, .. }) => is_fixed(kernel, args[0], depth),
        Some(Inst { op: Op::Binary(_) | Op::Convert(_), args, .. }) => {
            depth > 0 && args.iter().all(|&arg| is_fixed(kernel, arg, depth - 1))
        }
        _ => kernel.function.known_bits(value).is_some() || kernel.function.params().contains(&value),
    }
}
