//! Collects races, one for each pair of a store and another access, and explains them.

use super::stamp::Accessor;
use crate::report::{Explanation, MemoryAccess, Names, Remark, Subject, Verdict, Violation, WorkItem};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use wavegrind_analysis::sharing::{Accesses, Role};
use wavegrind_execution::Target;
use wavegrind_findings::{Action, Cause, Checks, Kind};
use wavegrind_ir::{Origin, Space};
use wavegrind_passes::Sites;

/// How two conflicting accesses lie to each other. A finding shows the last kind that it has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// Different instructions of one wavefront. At this width the two lanes are in different ones.
    Lanes {
        breaks_at: usize,
    },
    Groups,
    Wavefronts,
    /// Lanes of one wavefront all read a place and then all write it.
    LostUpdate,
    OneInstruction,
}

impl Relation {
    fn kind(self) -> Kind {
        if let Self::Lanes { .. } = self { Kind::WaveDependence } else { Kind::DataRace }
    }

    fn cause(self) -> Option<Cause> {
        match self {
            Self::Lanes { .. } => None,
            Self::Groups => Some(Cause::BetweenGroups),
            Self::Wavefronts => Some(Cause::BetweenWavefronts),
            Self::LostUpdate => Some(Cause::LostUpdate),
            Self::OneInstruction => Some(Cause::OneInstruction),
        }
    }
}

/// One of a race's two accesses.
#[derive(Clone, Copy)]
pub struct Side {
    pub accessor: Accessor,
    pub role: Role,
}

impl Side {
    fn work_item(self) -> WorkItem {
        WorkItem { group: self.accessor.group, item: self.accessor.item }
    }
}

#[derive(Clone, Copy)]
pub struct Race {
    pub relation: Relation,
    pub store: Side,
    pub other: Side,
    pub store_is_first: bool,
    /// This and the next are of the later access.
    pub target: Target,
    pub bytes: usize,
    /// One that lies between the two but does not fence their space.
    pub barrier: Option<Origin>,
}

impl Race {
    /// The least is shown.
    fn rank(&self) -> impl Ord + use<> {
        let store = self.store.accessor;
        let other = self.other.accessor;
        let groups = (store.group.max(other.group), store.group);
        (Reverse(self.relation), groups, store.item, other.item, self.target.offset, store.site, other.site)
    }
}

/// The places of a race's two accesses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    store: Origin,
    other: Origin,
    kind: Kind,
}

/// For each pair, the best example and a count.
#[derive(Default)]
pub struct Races {
    by_pair: FxHashMap<Pair, (Race, u64)>,
    between_groups: bool,
    /// The widest wavefront in which lockstep would not order two conflicting accesses.
    breaks_at_width: Option<usize>,
}

impl Races {
    pub fn add(&mut self, sites: &Sites, race: Race, count: u64) {
        self.between_groups |= race.relation == Relation::Groups;
        if let Relation::Lanes { breaks_at } = race.relation {
            self.breaks_at_width = self.breaks_at_width.max(Some(breaks_at));
        }
        let [store, other] = [race.store, race.other].map(|side| sites[side.accessor.site as usize].origin);
        self.count(Pair { store, other, kind: race.relation.kind() }, race, count);
    }

    fn count(&mut self, pair: Pair, race: Race, count: u64) {
        let (best, total) = self.by_pair.entry(pair).or_insert((race, 0));
        *total += count;
        if race.rank() < best.rank() {
            *best = race;
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.between_groups |= other.between_groups;
        self.breaks_at_width = self.breaks_at_width.max(other.breaks_at_width);
        other.by_pair.into_iter().for_each(|(pair, (race, count))| self.count(pair, race, count));
    }

    /// A store that is in a data race is not also reported for its dependence on the wavefront.
    pub fn report(&self, names: Names, accesses: &Accesses, enabled: Checks, verdict: &mut Verdict) {
        verdict.groups_raced = self.between_groups;
        verdict.breaks_at_width = self.breaks_at_width;
        let mut pairs = Vec::from_iter(self.by_pair.iter().filter(|(pair, _)| enabled.has(pair.kind)));
        let data_races = pairs.iter().filter(|(pair, _)| pair.kind == Kind::DataRace);
        let racing_stores = FxHashSet::from_iter(data_races.map(|(pair, _)| pair.store.span));
        pairs.retain(|(pair, _)| pair.kind == Kind::DataRace || !racing_stores.contains(&pair.store.span));
        pairs.sort_by_key(|(_, (race, _))| race.rank());
        for (pair, &(race, count)) in pairs {
            let violation = Violation {
                cause: race.relation.cause(),
                subject: Subject::Conflict(pair.other),
                count,
                ..Violation::new(pair.kind, pair.store, race.store.work_item())
            };
            verdict.report(violation, Example { race, names, accesses }.explain(pair.other));
        }
    }
}

/// A race, with what it takes to speak of it.
struct Example<'a> {
    race: Race,
    names: Names<'a>,
    accesses: &'a Accesses,
}

impl Example<'_> {
    fn explain(&self, other_origin: Origin) -> Explanation {
        let Race { store, other, target, .. } = self.race;
        let label = |side| format!("{} {}", self.name(side), self.names.action(self.access(side)));
        let both = format!("{} and {} {} it", label(store), self.name(other), self.access(other).action.verb());
        let ending = match self.race.relation {
            Relation::Lanes { .. } => "and only the lockstep of their wavefront orders them",
            Relation::OneInstruction => "with different values in one instruction",
            _ => "with nothing to order them",
        };
        let other_side = Remark { origin: other_origin, label: label(other), access: Some(self.access(other)) };
        let barrier = self.race.barrier.map(|barrier| Remark::new(barrier, format!("this has no {}", self.flag())));
        let aliasing = self.alias().map(|alias| {
            format!(
                "{} and {} are the same memory in this launch",
                self.names.object(alias),
                self.names.object(target.allocation)
            )
        });
        Explanation {
            message: format!("{both}, {ending}"),
            label: label(store),
            access: Some(self.access(store)),
            elsewhere: [other_side].into_iter().chain(barrier).collect(),
            notes: [self.note()].into_iter().chain(aliasing).collect(),
            help: Some(self.help()),
        }
    }

    fn access(&self, side: Side) -> MemoryAccess {
        let action = match side.role {
            Role::Write => Action::Write,
            Role::AtomicWrite => Action::Update,
            Role::Read | Role::AtomicRead => Action::Read,
        };
        let is_copy = self.accesses.semantics(side.accessor.site).is_copy;
        MemoryAccess {
            by: (!is_copy).then(|| side.work_item()),
            action,
            target: self.race.target,
            bytes: self.race.bytes as u64,
        }
    }

    fn name(&self, side: Side) -> String {
        match self.access(side).by {
            Some(item) => self.names.work_item(item),
            None => format!("a copy by {}", self.names.work_group(side.accessor.group)),
        }
    }

    /// The allocation of the earlier access, if that is known to be another.
    fn alias(&self) -> Option<usize> {
        let earlier = if self.race.store_is_first { self.race.store } else { self.race.other };
        let root = self.accesses.only_root(earlier.accessor.site)?;
        let allocation = self.names.0.allocations().iter().position(|allocation| allocation.root == root)?;
        (allocation != self.race.target.allocation).then_some(allocation)
    }

    fn flag(&self) -> &'static str {
        match self.names.0.allocations()[self.race.target.allocation].space {
            Space::Local => "CLK_LOCAL_MEM_FENCE",
            _ => "CLK_GLOBAL_MEM_FENCE",
        }
    }

    fn note(&self) -> String {
        let [a, b] = [self.race.store, self.race.other].map(|side| self.names.work_group(side.accessor.group));
        match self.race.relation {
            Relation::Lanes { breaks_at: breaks_at @ 32.. } => format!(
                "this works with wavefronts of {} lanes, and breaks with {breaks_at}, as on RDNA cards",
                self.names.0.width()
            ),
            Relation::Lanes { breaks_at } => format!(
                "this works with wavefronts of {} lanes, and breaks with {breaks_at} or if the compiler reorders the accesses",
                self.names.0.width()
            ),
            Relation::Groups => format!("{a} and {b} may run in any order, and no barrier reaches across groups"),
            Relation::Wavefronts => {
                format!("the wavefronts of {a}, of {} lanes each, may run in any order", self.names.0.width())
            }
            Relation::LostUpdate => "several lanes read the old value before any stores, so updates are lost".into(),
            Relation::OneInstruction => "it is not defined which of the values stays".into(),
        }
    }

    fn help(&self) -> String {
        let flag = self.flag();
        match self.race.relation {
            Relation::OneInstruction | Relation::LostUpdate => {
                "give each work-item an element of its own, let only one of them store, or use an atomic".into()
            }
            Relation::Groups if self.accesses.acquires => format!(
                "if an atomic hands the data over, put mem_fence({flag}) between the first access and that atomic; \
                 if not, give each group its own elements or split the kernel into two launches"
            ),
            Relation::Groups => {
                "give each group its own elements, use atomics on both sides, or split the kernel into two launches"
                    .into()
            }
            _ if self.race.barrier.is_some() => {
                format!("a barrier orders only the memory that its flags name: add {flag}")
            }
            _ => {
                let [first, second] = if self.race.store_is_first {
                    [self.race.store, self.race.other]
                } else {
                    [self.race.other, self.race.store]
                };
                let noun = |side: Side| if side.role.writes() { "write" } else { "read" };
                let next = if first.accessor.site >= second.accessor.site { "next " } else { "" };
                format!("put barrier({flag}) between the {} and the {next}{}", noun(first), noun(second))
            }
        }
    }
}
