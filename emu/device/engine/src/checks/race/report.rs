//! Collects races, one for each pair of a store and another access, and tells their story.

use super::stamp::{Mark, Role};
use crate::faults::{Blame, Cause, Faults, Story};
use crate::run::Run;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use wavegrind_findings::Kind;
use wavegrind_ir::{Origin, Space};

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

#[derive(Clone, Copy)]
pub struct Party {
    pub mark: Mark,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    pub relation: Relation,
    pub store: Party,
    pub other: Party,
    pub store_is_first: bool,
    /// Of the later access.
    pub allocation: usize,
    pub offset: usize,
    pub bytes: usize,
    /// One that lies between the two but does not fence their space.
    pub barrier: Option<Origin>,
}

/// A store, the access that it conflicts with, and the kind of their conflict.
type Pair = (Origin, Origin, Kind);

/// For each pair, the best example and a count.
#[derive(Default)]
pub struct Sightings {
    by_pair: FxHashMap<Pair, (Sighting, u64)>,
    pub between_groups: bool,
    /// The widest wavefront in which lockstep would not order two conflicting accesses.
    pub breaks_at_width: Option<usize>,
}

impl Sightings {
    pub(super) fn add(&mut self, run: &Run, count: u64, sighting: Sighting) {
        self.between_groups |= sighting.relation == Relation::Groups;
        if let Relation::Lanes { breaks_at } = sighting.relation {
            self.breaks_at_width = self.breaks_at_width.max(Some(breaks_at));
        }
        let kind =
            if matches!(sighting.relation, Relation::Lanes { .. }) { Kind::WaveDependence } else { Kind::DataRace };
        if run.checks(kind) {
            self.count((origin(run, sighting.store), origin(run, sighting.other), kind), sighting, count);
        }
    }

    fn count(&mut self, key: Pair, sighting: Sighting, count: u64) {
        let (best, total) = self.by_pair.entry(key).or_insert((sighting, 0));
        *total += count;
        if sighting.rank() < best.rank() {
            *best = sighting;
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.between_groups |= other.between_groups;
        self.breaks_at_width = self.breaks_at_width.max(other.breaks_at_width);
        other.by_pair.into_iter().for_each(|(key, (sighting, count))| self.count(key, sighting, count));
    }

    /// A store that is in a data race is not also reported for its dependence on the wavefront.
    pub fn report(&self, run: &Run, faults: &mut Faults) {
        let races = self.by_pair.keys().filter(|(_, _, kind)| *kind == Kind::DataRace);
        let racing = FxHashSet::from_iter(races.map(|(store, _, _)| store.span));
        let mut pairs = Vec::from_iter(&self.by_pair);
        pairs.retain(|((store, _, kind), _)| *kind == Kind::DataRace || !racing.contains(&store.span));
        pairs.sort_by(|(_, (one, _)), (_, (other, _))| one.rank().cmp(&other.rank()));
        for (rank, (&(store, other, kind), &(sighting, count))) in pairs.into_iter().enumerate() {
            let Mark { group, item, .. } = sighting.store.mark;
            let blame = Blame { cause: Cause::Conflict(other), count, ..Blame::new(kind, store, item) };
            faults.insert(run, group, (0, rank), blame, sighting.story(run));
        }
    }
}

fn origin(run: &Run, party: Party) -> Origin {
    run.kernel.plan.sites[party.mark.site as usize].origin
}

impl Party {
    fn name(self, run: &Run) -> String {
        match run.kernel.races.conduct(self.mark.site).copies {
            true => format!("a copy by {}", run.work_group(self.mark.group)),
            false => run.work_item(self.mark.group, self.mark.item),
        }
    }

    fn verb(self) -> &'static str {
        match self.role {
            Role::Write => "writes",
            Role::Update => "updates",
            Role::Read | Role::Peek => "reads",
        }
    }
}

impl Sighting {
    /// The least is shown.
    fn rank(&self) -> impl Ord {
        let (a, b) = (self.store.mark, self.other.mark);
        (Reverse(self.relation), a.group.max(b.group), a.group, a.item, b.item, self.offset, a.site, b.site)
    }

    fn story(&self, run: &Run) -> Story {
        let (store, other) = (self.store, self.other);
        let element = self.element(run);
        let label = |party: Party| format!("{} {} {element}", party.name(run), party.verb());
        let both = format!("{} and {} {} it", label(store), other.name(run), other.verb());
        let ending = match self.relation {
            Relation::Lanes { .. } => "and only the lockstep of their wavefront orders them",
            Relation::OneInstruction => "with different values in one instruction",
            _ => "with nothing to order them",
        };
        let mut story = Story {
            message: format!("{both}, {ending}"),
            label: label(store),
            elsewhere: vec![(origin(run, other), label(other))],
            notes: vec![self.note(run)],
            help: Some(self.help(run)),
        };
        story.elsewhere.extend(self.barrier.map(|barrier| (barrier, format!("this has no {}", self.flag(run)))));
        story.notes.extend(self.alias(run).map(|alias| {
            format!("{} and {} are the same memory in this launch", run.name(alias), run.name(self.allocation))
        }));
        story
    }

    fn element(&self, run: &Run) -> String {
        let Some(image) = run.descriptions[self.allocation].image else {
            return run.element(self.allocation, self.offset as i64, self.bytes as u64);
        };
        let axes = 0..image.axes();
        let (mut rest, mut at) = (self.offset, Vec::new());
        for stride in axes.rev().map(|axis| image.strides()[axis].max(1)) {
            at.insert(0, (rest / stride).to_string());
            rest %= stride;
        }
        format!("texel ({}) of {}", at.join(", "), run.name(self.allocation))
    }

    /// The allocation of the earlier access, if that is known to be another.
    fn alias(&self, run: &Run) -> Option<usize> {
        let earlier = if self.store_is_first { self.store } else { self.other };
        let root = run.kernel.races.only_root(earlier.mark.site)?;
        run.descriptions.iter().position(|description| description.root == root).filter(|&at| at != self.allocation)
    }

    fn flag(&self, run: &Run) -> &'static str {
        match run.descriptions[self.allocation].space {
            Space::Local => "CLK_LOCAL_MEM_FENCE",
            _ => "CLK_GLOBAL_MEM_FENCE",
        }
    }

    fn note(&self, run: &Run) -> String {
        let [a, b] = [self.store, self.other].map(|party| run.work_group(party.mark.group));
        match self.relation {
            Relation::Lanes { breaks_at: breaks_at @ 32.. } => format!(
                "this works with wavefronts of {} lanes, and breaks with {breaks_at}, as on RDNA cards",
                run.width()
            ),
            Relation::Lanes { breaks_at } => format!(
                "this works with wavefronts of {} lanes, and breaks with {breaks_at} or if the compiler reorders the accesses",
                run.width()
            ),
            Relation::Groups => format!("{a} and {b} may run in any order, and no barrier reaches across groups"),
            Relation::Wavefronts => {
                format!("the wavefronts of {a}, of {} lanes each, may run in any order", run.width())
            }
            Relation::LostUpdate => "several lanes read the old value before any stores, so updates are lost".into(),
            Relation::OneInstruction => "it is not defined which of the values stays".into(),
        }
    }

    fn help(&self, run: &Run) -> String {
        let flag = self.flag(run);
        match self.relation {
            Relation::OneInstruction | Relation::LostUpdate => {
                "give each work-item an element of its own, let only one of them store, or use an atomic".into()
            }
            Relation::Groups if run.kernel.races.acquires => format!(
                "if an atomic hands the data over, put mem_fence({flag}) between the first access and that atomic; \
                 if not, give each group its own elements or split the kernel into two launches"
            ),
            Relation::Groups => {
                "give each group its own elements, use atomics on both sides, or split the kernel into two launches"
                    .into()
            }
            _ if self.barrier.is_some() => format!("a barrier orders only the memory that its flags name: add {flag}"),
            _ => {
                let [first, second] =
                    if self.store_is_first { [self.store, self.other] } else { [self.other, self.store] };
                let noun = |party: Party| if party.role.writes() { "write" } else { "read" };
                let next = if first.mark.site >= second.mark.site { "next " } else { "" };
                format!("put barrier({flag}) between the {} and the {next}{}", noun(first), noun(second))
            }
        }
    }
}
