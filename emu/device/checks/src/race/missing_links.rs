//! Says which link is missing, where a kernel seems to hand data from one work-item to another through an atomic.
//!
//! It reads the kernel and not the run, so it only words a finding, and decides none.

use super::memory_kind::MemoryKind;
use crate::report::Remark;
use wavegrind_analysis::sharing::{AtomicSite, FenceSite, ReachableSites, Reading, Synchronisation};
use wavegrind_ir::{MemoryOrder, MemoryScope, Origin, Vocabulary, fence};
use wavegrind_passes::Prepared;

/// What is wrong at one place, and how to mend it.
pub struct MissingLink {
    pub remark: Remark,
    pub help: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Release,
    Acquire,
}

impl End {
    fn order(self, words: &Vocabulary) -> &'static str {
        if self == Self::Release { words.release_order } else { words.acquire_order }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Release => "release",
            Self::Acquire => "acquire",
        }
    }
}

/// The atomics and the fences on one side of a hand-over.
struct Side<'a> {
    end: End,
    atomics: Vec<&'a AtomicSite>,
    /// Those between the access and such an atomic.
    fences: Vec<&'a FenceSite>,
}

pub struct MessagePassing<'a> {
    kernel: &'a Prepared,
    words: &'static Vocabulary,
    memory: MemoryKind,
    /// The least that has both work-items.
    scope: MemoryScope,
    sides: [Side<'a>; 2],
}

impl<'a> MessagePassing<'a> {
    /// `None` if no atomic write can follow the earlier site, or no atomic read that is looked at can precede the later.
    pub fn new(
        kernel: &'a Prepared,
        synchronisation: &'a Synchronisation,
        [earlier, later]: [u32; 2],
        memory: MemoryKind,
        scope: MemoryScope,
        words: &'static Vocabulary,
    ) -> Option<Self> {
        let precedes = |first: u32, second: u32| ReachableSites::of(kernel, first).contain(second);
        let after_earlier = ReachableSites::of(kernel, earlier);
        let atomics = || synchronisation.atomics.iter();
        let writes = Vec::from_iter(atomics().filter(|site| site.writes() && after_earlier.contain(site.site)));
        let reads = Vec::from_iter(
            atomics().filter(|site| (site.is_used || site.has_acquire_order()) && precedes(site.site, later)),
        );
        if writes.is_empty() || reads.is_empty() || memory == MemoryKind::Image {
            return None;
        }
        let fences = || synchronisation.fences.iter();
        let before_write = fences().filter(|site| {
            after_earlier.contain(site.site) && writes.iter().any(|write| precedes(site.site, write.site))
        });
        let after_read = fences()
            .filter(|site| precedes(site.site, later) && reads.iter().any(|read| precedes(read.site, site.site)));
        let mut before_write = Vec::from_iter(before_write);
        // In a loop, even those above the access can follow it.
        before_write.sort_by_key(|site| site.site.wrapping_sub(earlier));
        let after_read = after_read.collect();
        let sides = [
            Side { end: End::Release, fences: before_write, atomics: writes },
            Side { end: End::Acquire, fences: after_read, atomics: reads },
        ];
        Some(Self { kernel, memory, scope, sides, words })
    }

    fn origin(&self, site: u32) -> Origin {
        self.kernel.sites[site as usize].origin
    }

    fn link(&self, site: u32, label: impl Into<String>, help: impl Into<String>) -> MissingLink {
        MissingLink { remark: Remark::new(self.origin(site), label), help: help.into() }
    }

    /// The fence of OpenCL 1.2 that stands for a release to other groups.
    pub fn legacy_release(&self) -> Option<Origin> {
        let is_it = |site: &&&FenceSite| {
            site.fence.is_legacy && site.fence.order.releases() && site.may_cover(self.memory.flag())
        };
        self.sides[0].fences.iter().find(is_it).map(|site| self.origin(site.site))
    }

    /// At least one. `lacks_acquire` says that an acquire at the atomic would have been enough.
    pub fn missing_links(&self, lacks_acquire: bool) -> Vec<MissingLink> {
        let broken = Vec::from_iter(self.sides.iter().filter_map(|side| self.broken_end(side)));
        if !broken.is_empty() {
            return broken;
        }
        if lacks_acquire {
            return vec![self.absent_end(&self.sides[1])];
        }
        let lacks_flag =
            |site: &&&FenceSite| site.gathers == Some(MemoryScope::WorkGroup) && !site.may_cover(self.memory.flag());
        let &Vocabulary { work_item, group, .. } = self.words;
        let flag = self.memory.choose(self.words.fence_flags);
        vec![match self.sides.iter().flat_map(|side| &side.fences).find(lacks_flag) {
            Some(barrier) => self.link(
                barrier.site,
                format!("this barrier has no {flag}, so the atomic covers only the accesses of its own {work_item}"),
                format!("add {flag} to the barrier"),
            ),
            None => self.link(
                self.sides[1].atomics[self.sides[1].atomics.len() - 1].site,
                "the value that this reads was not released after the earlier access",
                format!(
                    "make the access before the release, wait for that very release, and put a barrier between them if \
                 another {work_item} of the {group} makes it"
                ),
            ),
        }]
    }

    /// Of the candidates for a release or an acquire, the fault of the one that comes nearest to working.
    fn broken_end(&self, side: &Side) -> Option<MissingLink> {
        let noun = side.end.noun();
        let has_order = |order: MemoryOrder| if side.end == End::Release { order.releases() } else { order.acquires() };
        let words = self.words;
        let flag = self.memory.choose(words.fence_flags);
        let atomics = || side.atomics.iter().filter(|site| has_order(site.atomic.order));
        let fences = || side.fences.iter().filter(|site| has_order(site.fence.order));
        let covering_atomics =
            atomics().filter(|site| site.covers(self.memory.flag())).map(|site| (site.site, site.atomic.scope));
        let covering_fences = fences()
            .filter(|site| site.may_cover(self.memory.flag()))
            .map(|site| (site.site, site.scope(Reading::WideFences)));
        if let Some((site, scope)) = covering_atomics.chain(covering_fences).max_by_key(|&(_, scope)| scope) {
            let (other, wanted) = if self.scope == MemoryScope::Device {
                (words.group, words.device_scope)
            } else {
                (words.sub_group, words.group_scope)
            };
            let label = format!(
                "this {noun} has {} scope, and the other {} is in another {other}",
                words.scope(scope),
                words.work_item
            );
            return (scope < self.scope).then(|| self.link(site, label, format!("give the {noun} {wanted}")));
        }
        if let Some(site) = fences().find(|site| site.gathers.is_none()) {
            let covered = match site.flags.unwrap_or(0) & (fence::LOCAL | fence::GLOBAL) {
                0 => "neither local nor global memory",
                fence::LOCAL => "local memory only",
                _ => "global memory only",
            };
            return Some(self.link(
                site.site,
                format!("this fence covers {covered}"),
                format!("add {flag} to the fence"),
            ));
        }
        if let Some(site) = atomics().next() {
            let own = words.space(site.atomic.space);
            let help = words.advice.order_across_spaces;
            return Some(self.link(site.site, format!("this {noun} is on {own} memory, and orders only that"), help));
        }
        if let Some(site) = side.fences.iter().find(|site| site.gathers.is_none()) {
            let help = if site.fence.is_legacy {
                "use mem_fence".into()
            } else {
                format!("give the fence {}", side.end.order(words))
            };
            return Some(self.link(site.site, format!("this fence does not {noun}"), help));
        }
        Some(self.absent_end(side))
    }

    /// For a side that has no release or acquire at all.
    fn absent_end(&self, side: &Side) -> MissingLink {
        let noun = side.end.noun();
        let (atomic, place) = match side.end {
            End::Release => (side.atomics[0], "before"),
            End::Acquire => (side.atomics[side.atomics.len() - 1], "after"),
        };
        let help = match atomic.atomic.is_legacy {
            true => format!("put {} {place} the atomic", self.memory.choose(self.words.fences)),
            false => {
                format!("give the atomic {}, or put a fence with that order {place} it", side.end.order(self.words))
            }
        };
        self.link(atomic.site, format!("this does not {noun}, and no fence {place} it does"), help)
    }
}
