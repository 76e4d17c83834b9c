//! Turns a launch's races into violations: one for each store and each access that it races with.

use super::idioms::{Idiom, Treatment};
use super::launch_info::LaunchInfo;
use super::memory_kind::MemoryKind;
use super::missing_links::MessagePassing;
use super::races::{Proximity, Race, Races};
use super::stamp::Accessor;
use crate::report::{Explanation, MemoryAccess, Names, Remark, Subject, Verdict, Violation, WorkItem};
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_analysis::sharing::Atomicity;
use wavegrind_findings::{Action, Cause, Kind, Severity};
use wavegrind_ir::{MemoryScope, Origin, Vocabulary};

/// The races that make one violation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ViolationKey {
    store: Origin,
    other: Origin,
    kind: Kind,
    idiom: Option<Idiom>,
}

pub fn report(launch: &LaunchInfo, races: &Races, verdict: &mut Verdict) {
    let mut by_key = FxHashMap::<ViolationKey, (StoreRace, u64)>::default();
    for (race, count) in races.examples() {
        verdict.groups_raced |= race.earlier.group != race.later.group && race.idiom != Some(Idiom::UnusedBytes);
        if let (Proximity::Lanes { breaks_at }, None) = (race.proximity, race.idiom) {
            verdict.breaks_at_width = verdict.breaks_at_width.max(Some(breaks_at));
        }
        for example in StoreRace::for_each_store(launch, race) {
            let (best, total) = by_key.entry(example.key()).or_insert((example, 0));
            *total += count;
            if example.rank() < best.rank() {
                *best = example;
            }
        }
    }
    by_key.retain(|key, _| launch.enabled.has(key.kind));
    // A store that is in a data race is not also reported for its dependence on lockstep, nor a pair for an idiom beside an error.
    let data_races = by_key.keys().filter(|key| key.kind == Kind::DataRace);
    let racing_stores = FxHashSet::from_iter(data_races.map(|key| (key.store.span, key.idiom)));
    let racing_pairs =
        FxHashSet::from_iter(by_key.keys().filter(|key| key.idiom.is_none()).map(|key| (key.store, key.other)));
    let is_reported = |key: &ViolationKey| {
        let has_data_race = [None, key.idiom].into_iter().any(|idiom| racing_stores.contains(&(key.store.span, idiom)));
        (key.kind == Kind::DataRace || !has_data_race)
            && (key.idiom.is_none() || !racing_pairs.contains(&(key.store, key.other)))
    };
    let mut examples = Vec::from_iter(by_key.iter().filter(|(key, _)| is_reported(key)).map(|(_, &counted)| counted));
    examples.sort_by_key(|(example, _)| (example.rank(), example.race.idiom));
    for (example, count) in examples {
        let (violation, explanation) = example.explain();
        verdict.report(Violation { count, ..violation }, explanation);
    }
}

/// A race, seen from one of its stores.
#[derive(Clone, Copy)]
struct StoreRace<'a> {
    launch: &'a LaunchInfo<'a>,
    race: Race,
    store: Accessor,
    other: Accessor,
}

impl<'a> StoreRace<'a> {
    fn for_each_store(launch: &'a LaunchInfo<'a>, race: Race) -> impl Iterator<Item = Self> {
        let sides = [(race.later, race.earlier), (race.earlier, race.later)];
        let count = if race.earlier.site_key == race.later.site_key { 1 } else { 2 };
        sides.into_iter().take(count).filter(|(store, _)| store.site_key.writes()).map(move |(store, other)| Self {
            launch,
            race,
            store,
            other,
        })
    }

    fn key(&self) -> ViolationKey {
        ViolationKey {
            store: self.origin(self.store),
            other: self.origin(self.other),
            kind: self.race.kind(),
            idiom: self.race.idiom,
        }
    }

    fn rank(&self) -> impl Ord + use<> {
        (self.race.rank(), self.store)
    }

    fn names(&self) -> Names<'a> {
        Names(self.launch.dispatch)
    }

    fn words(&self) -> &'static Vocabulary {
        self.names().words()
    }

    fn origin(&self, side: Accessor) -> Origin {
        self.launch.dispatch.analysis().prepared.sites[side.site_key.site() as usize].origin
    }

    fn memory(&self) -> MemoryKind {
        MemoryKind::of(&self.launch.dispatch.allocations()[self.race.target.allocation])
    }

    fn scope(&self, side: Accessor) -> Option<MemoryScope> {
        match self.launch.accesses.semantics(side.site_key.site()).atomicity {
            Atomicity::Atomic { scope, .. } => Some(scope),
            _ => None,
        }
    }

    /// The narrower scope, if both are atomics.
    fn narrow_scope(&self) -> Option<MemoryScope> {
        Some(self.scope(self.store)?.min(self.scope(self.other)?))
    }

    fn access(&self, side: Accessor) -> MemoryAccess {
        let action = match (side.site_key.writes(), self.scope(side)) {
            (false, _) => Action::Read,
            (true, None) => Action::Write,
            (true, Some(_)) => Action::Update,
        };
        let is_copy = self.launch.accesses.semantics(side.site_key.site()).is_copy;
        MemoryAccess {
            by: (!is_copy).then(|| self.work_item(side)),
            action,
            target: self.race.target,
            bytes: self.race.bytes as u64,
        }
    }

    /// The group's first stands for a copy.
    fn work_item(&self, side: Accessor) -> WorkItem {
        let is_copy = self.launch.accesses.semantics(side.site_key.site()).is_copy;
        WorkItem { group: side.group, item: if is_copy { 0 } else { side.item } }
    }

    fn name(&self, side: Accessor) -> String {
        match self.access(side).by {
            Some(item) => self.names().work_item(item),
            None => format!("a copy by {}", self.names().work_group(side.group)),
        }
    }

    fn remark(&self, side: Accessor) -> Remark {
        let access = self.access(side);
        Remark {
            origin: self.origin(side),
            label: format!("{} {}", self.name(side), self.names().action(access)),
            access: Some(access),
        }
    }

    fn message_passing(&self) -> Option<MessagePassing<'a>> {
        let scope = match self.race.proximity {
            _ if self.narrow_scope().is_some() => return None,
            Proximity::Groups => MemoryScope::Device,
            Proximity::Wavefronts => MemoryScope::WorkGroup,
            Proximity::Lanes { .. } if self.race.idiom == Some(Idiom::MissingAcquire) => MemoryScope::SubGroup,
            _ => return None,
        };
        let sites = [self.race.earlier, self.race.later].map(|side| side.site_key.site());
        let kernel = &self.launch.dispatch.analysis().prepared;
        MessagePassing::new(kernel, &self.launch.accesses.synchronisation, sites, self.memory(), scope, self.words())
    }

    fn explain(&self) -> (Violation, Explanation) {
        let mut violation = Violation {
            cause: self.cause(),
            subject: Subject::Conflict(self.origin(self.other)),
            ..Violation::new(self.race.kind(), self.origin(self.store), self.work_item(self.store))
        };
        let mut explanation = self.explain_race();
        if let Some((name, Treatment::Warn(kind, note))) = self.race.idiom.map(Idiom::entry) {
            violation.severity = Severity::Warning;
            explanation.notes.insert(0, format!("{note} (the idiom `{name}`)"));
            if let Some(kind) = kind {
                return self.explain_group_fence(kind, explanation.notes.swap_remove(0));
            }
        }
        (violation, explanation)
    }

    /// One finding stands for all that a fence hands over.
    fn explain_group_fence(&self, kind: Kind, note: String) -> (Violation, Explanation) {
        let Race { earlier, later, target, .. } = self.race;
        let fence = self
            .message_passing()
            .and_then(|message_passing| message_passing.legacy_release())
            .unwrap_or(self.origin(earlier));
        let explanation = Explanation {
            message: format!("only a fence of OpenCL 1.2 orders the accesses of two work-groups to {}", self.names().object(target.allocation)),
            label: "this reaches only its own work-group".into(),
            access: None,
            elsewhere: vec![self.remark(earlier), self.remark(later)],
            notes: vec![note],
            help: Some(
                "build with -cl-std=CL2.0, and use atomic_work_item_fence with memory_scope_device before and after the atomics".into(),
            ),
        };
        (Violation { severity: Severity::Warning, ..Violation::new(kind, fence, self.work_item(earlier)) }, explanation)
    }

    fn cause(&self) -> Option<Cause> {
        match self.race.proximity {
            Proximity::Lanes { .. } => None,
            _ if self.narrow_scope().is_some() => Some(Cause::NarrowScope),
            Proximity::OwnImageWrite => Some(Cause::OwnImageWrite),
            Proximity::Groups => Some(Cause::BetweenGroups),
            Proximity::Wavefronts => Some(Cause::BetweenWavefronts),
            Proximity::LostUpdate => Some(Cause::LostUpdate),
            Proximity::OneInstruction => Some(Cause::OneInstruction),
        }
    }

    fn explain_race(&self) -> Explanation {
        let own = self.remark(self.store);
        let both = format!("{} and {} {} it", own.label, self.name(self.other), self.access(self.other).action.verb());
        let ending = match (self.race.proximity, self.narrow_scope()) {
            (_, Some(scope)) => format!("with atomics whose scope is only the {}", self.words().scope(scope)),
            (Proximity::Lanes { .. }, _) => {
                format!("and only the lockstep of their {} orders them", self.words().wavefront)
            }
            (Proximity::OneInstruction, _) => "with different values in one instruction".into(),
            (Proximity::OwnImageWrite, _) => "with no image fence between".into(),
            _ => "with nothing to order them".into(),
        };
        let missing_links = self
            .message_passing()
            .map(|message_passing| message_passing.missing_links(self.race.idiom == Some(Idiom::MissingAcquire)))
            .unwrap_or_default();
        let help = if missing_links.is_empty() {
            self.help()
        } else {
            Vec::from_iter(missing_links.iter().map(|link| link.help.as_str())).join("; ")
        };
        let barrier = self
            .race
            .barrier
            .filter(|_| missing_links.is_empty())
            .map(|barrier| Remark::new(barrier, self.barrier_fault(barrier).0));
        let aliasing = self.alias().map(|alias| {
            let [one, other] = [alias, self.race.target.allocation].map(|allocation| self.names().object(allocation));
            format!("{one} and {other} are the same memory in this launch")
        });
        Explanation {
            message: format!("{both}, {ending}"),
            label: own.label,
            access: own.access,
            elsewhere: [self.remark(self.other)]
                .into_iter()
                .chain(missing_links.into_iter().map(|link| link.remark))
                .chain(barrier)
                .collect(),
            notes: [self.note()].into_iter().chain(aliasing).collect(),
            help: Some(help),
        }
    }

    /// Why a barrier between the two does not order them, and what to do.
    fn barrier_fault(&self, barrier: Origin) -> (String, String) {
        let flag = self.memory().choose(self.words().fence_flags);
        let sites = &self.launch.dispatch.analysis().prepared.sites;
        let mut fences = self.launch.accesses.synchronisation.fences.iter();
        match fences.find(|fence| sites[fence.site as usize].origin == barrier) {
            Some(site) if site.may_cover(self.memory().flag()) && site.fence.scope < MemoryScope::WorkGroup => (
                format!("this has only {} scope", self.words().scope(site.fence.scope)),
                format!("give the barrier {}", self.words().group_scope),
            ),
            _ => (
                format!("this has no {flag}"),
                format!("a barrier orders only the memory that its flags name: add {flag}"),
            ),
        }
    }

    /// The allocation of the earlier access, if that is known to be another.
    fn alias(&self) -> Option<usize> {
        let root = self.launch.accesses.only_root(self.race.earlier.site_key.site())?;
        let allocation = self.launch.dispatch.allocations().iter().position(|allocation| allocation.root == root)?;
        (allocation != self.race.target.allocation).then_some(allocation)
    }

    fn note(&self) -> String {
        let [one, other] = [self.store, self.other].map(|side| self.names().work_group(side.group));
        let &Vocabulary { group, wavefront, .. } = self.words();
        let width = self.launch.dispatch.width();
        match self.race.proximity {
            Proximity::Lanes { breaks_at } => {
                let risk =
                    if breaks_at >= 32 { ", as on RDNA cards" } else { " or if the compiler reorders the accesses" };
                format!(
                    "this works with {wavefront}s of {width} lanes, and breaks with {breaks_at}{risk}; if that is meant, say so with --lockstep {}",
                    2 * breaks_at
                )
            }
            Proximity::OwnImageWrite => {
                "images go through a cache of their own, which may still hold the old texel".into()
            }
            Proximity::Groups => {
                format!("{one} and {other} may run in any order, and no barrier reaches across {group}s")
            }
            Proximity::Wavefronts => format!("the {wavefront}s of {one}, of {width} lanes each, may run in any order"),
            Proximity::LostUpdate => "several lanes read the old value before any stores, so updates are lost".into(),
            Proximity::OneInstruction => "it is not defined which of the values stays".into(),
        }
    }

    fn help(&self) -> String {
        let Race { earlier, later, proximity, barrier, .. } = self.race;
        let &Vocabulary { work_item, group, group_scope, device_scope, barriers, .. } = self.words();
        match proximity {
            Proximity::Groups if self.narrow_scope().is_some() => format!("give both atomics {device_scope}"),
            _ if self.narrow_scope().is_some() => format!("give both atomics {group_scope}"),
            Proximity::OwnImageWrite => {
                "put atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item) between them".into()
            }
            Proximity::OneInstruction | Proximity::LostUpdate => {
                format!("give each {work_item} an element of its own, let only one of them store, or use an atomic")
            }
            _ if self.memory() == MemoryKind::Image && earlier.site_key.writes() != later.site_key.writes() && barrier.is_none() => {
                "read one image and write another".into()
            }
            Proximity::Groups => format!("give each {group} its own elements, use atomics on both sides, or split the kernel into two launches"),
            _ if let Some(barrier) = barrier => self.barrier_fault(barrier).1,
            _ => {
                let noun = |side: Accessor| if side.site_key.writes() { "write" } else { "read" };
                let next = if earlier.site_key.site() >= later.site_key.site() { "next " } else { "" };
                let both = match (noun(earlier), next, noun(later)) {
                    ("write", "", "write") => "two writes".into(),
                    (earlier, next, later) => format!("{earlier} and the {next}{later}"),
                };
                format!("put {} between the {both}", self.memory().choose(barriers))
            }
        }
    }
}
