//! What a check is given each time that it hears of something.

use crate::multiplex::CheckId;
use crate::report::{Explanation, MemoryAccess, Names, Tally, Violation, WorkItem};
use wavegrind_execution::{AccessKind, Group, PointerTarget, Watchers};
use wavegrind_findings::Kind;
use wavegrind_ir::{Origin, Span, Vocabulary};

pub struct Context<'c, 'g> {
    pub group: &'c Group<'g>,
    pub(crate) tally: &'c mut Tally,
    pub(crate) group_followers: &'c mut Watchers,
    pub(crate) id: CheckId,
}

impl Context<'_, '_> {
    /// From now on the check hears of the accesses to an allocation, at the sites in which it has an interest.
    pub fn watch(&self, allocation: usize) {
        self.group.watch(allocation, self.id.where_watched());
    }

    pub fn unwatch(&self, allocation: usize) {
        self.group.unwatch(allocation, self.id.where_watched());
    }

    /// From now on the check hears of every access at the sites in which its interest is `Everywhere`. For those of
    /// `sites`, the threads take turns, so that it hears of them in the order in which they take effect.
    pub(crate) fn watch_in_order(&self, sites: impl Iterator<Item = u32>) {
        let allocations = 0..self.group.dispatch().allocations().len();
        allocations.for_each(|allocation| self.group.watch(allocation, self.id.everywhere()));
        sites.for_each(|site| self.group.serialise(site));
    }

    /// From now on the check hears as a group begins or ends, and as a wavefront ends.
    pub fn follow_groups(&mut self) {
        *self.group_followers = *self.group_followers | self.id.where_watched();
        self.group.announce_boundaries();
    }

    /// What has been reported so far. Races are only reported when the launch ends.
    pub fn reported(&self) -> impl ExactSizeIterator<Item = (Span, Kind)> {
        self.tally.places()
    }

    pub(crate) fn words(&self) -> &'static Vocabulary {
        Names(self.group.dispatch()).words()
    }

    pub(crate) fn looks_for(&self, kind: Kind) -> bool {
        self.tally.enabled.has(kind)
    }

    /// By its number in the group.
    pub(crate) fn work_item(&self, item: usize) -> WorkItem {
        WorkItem { group: self.group.number(), item }
    }

    /// The work-item in the first of some lanes of the running wavefront.
    pub(crate) fn first_of(&self, lanes: u64) -> WorkItem {
        self.work_item(self.group.item(lanes.trailing_zeros() as usize))
    }

    pub(crate) fn access_by(&self, lane: usize, kind: AccessKind, target: PointerTarget, bytes: usize) -> MemoryAccess {
        MemoryAccess::new(Some(self.first_of(1 << lane)), kind, target, bytes)
    }

    /// An error of each of some lanes of the running wavefront.
    pub(crate) fn violation(&self, kind: Kind, origin: Origin, lanes: u64) -> Violation {
        Violation { count: lanes.count_ones().into(), ..Violation::new(kind, origin, self.first_of(lanes)) }
    }

    /// Counts a violation. It is only explained if it is the one to be shown.
    pub(crate) fn report(&mut self, violation: Violation, explain: impl FnOnce(Names) -> Explanation) {
        let names = Names(self.group.dispatch());
        self.tally.add(self.group.position(), violation, || explain(names));
    }
}
