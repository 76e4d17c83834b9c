//! A kernel's atomics, fences and barriers, and the happens-before relations that they can add to.
//!
//! Most kernels are ordered by barriers alone, and need none.

use super::flow::overlap;
use super::{Atomicity, Semantics};
use wavegrind_ir::{Atomic, AtomicOp, Fence, Inst, MemoryOrder, MemoryScope, Op, Service, Space, fence};
use wavegrind_passes::Prepared;

/// How generously a kernel's synchronisation is read. Each reading orders all that the one before does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// As the specification has it.
    Specified,
    /// OpenCL 1.2's fences and barriers reach the whole device, as programs that have no others must assume.
    WideFences,
    /// One of OpenCL 1.2's atomics also acquires, if its result decides a branch.
    ImpliedAcquire,
}

/// Happens-before for one kind of memory, in one reading.
#[derive(Clone, Copy)]
pub struct Relation {
    /// [`fence::LOCAL`] or [`fence::GLOBAL`].
    pub memory: u32,
    pub reading: Reading,
}

/// An atomic, or a poll or a flag that stands for one.
#[derive(Clone, Copy)]
pub struct AtomicSite {
    pub site: u32,
    pub atomic: Atomic,
    pub is_used: bool,
    pub decides: bool,
    /// Whether its work-item can acquire through it.
    pub can_acquire: bool,
    /// Whether it writes what such a site reads, even if no two of a launch's arguments are the same memory.
    pub writes_acquired_memory: bool,
}

impl AtomicSite {
    pub fn reads(&self) -> bool {
        self.atomic.op != AtomicOp::Store
    }

    pub fn writes(&self) -> bool {
        self.atomic.op != AtomicOp::Load
    }

    pub fn has_acquire_order(&self) -> bool {
        self.reads() && (self.atomic.order.acquires() || self.atomic.failure_order.acquires())
    }

    pub fn has_release_order(&self) -> bool {
        self.writes() && self.atomic.order.releases()
    }

    /// Whether its own order can cover a kind of memory.
    pub fn covers(&self, memory: u32) -> bool {
        let own = if memory == fence::LOCAL { Space::Local } else { Space::Global };
        [own, Space::Generic].contains(&self.atomic.space) || self.atomic.order == MemoryOrder::SequentiallyConsistent
    }

    pub fn implies_acquire(&self) -> bool {
        self.reads() && self.atomic.is_legacy && self.decides
    }
}

/// A fence, or a barrier, which is one too.
#[derive(Clone, Copy)]
pub struct FenceSite {
    pub site: u32,
    pub fence: Fence,
    /// `None` if they are only known at run time.
    pub flags: Option<u32>,
    /// The work-items that meet here, if it is a barrier.
    pub gathers: Option<MemoryScope>,
}

impl FenceSite {
    pub fn may_cover(&self, memory: u32) -> bool {
        self.flags.is_none_or(|flags| flags & memory != 0)
    }

    /// Whether it can order more than the work-items that meet at it.
    fn reaches_others(&self, memory: u32, reading: Reading) -> bool {
        let widest = if memory == fence::LOCAL { MemoryScope::WorkGroup } else { MemoryScope::Device };
        self.may_cover(memory) && self.scope(reading).min(widest) > self.gathers.unwrap_or(MemoryScope::WorkItem)
    }

    pub fn scope(&self, reading: Reading) -> MemoryScope {
        if self.fence.is_legacy && reading >= Reading::WideFences { MemoryScope::Device } else { self.fence.scope }
    }
}

#[derive(Default)]
pub struct Synchronisation {
    /// This and the next are in the order of their sites.
    pub atomics: Vec<AtomicSite>,
    pub fences: Vec<FenceSite>,
    /// For each kind of memory, in the order of their readings.
    pub relations: Vec<Relation>,
    /// By site: its index in one of those lists, if it is in either.
    indices: Vec<u32>,
}

impl Synchronisation {
    pub(super) fn new(kernel: &Prepared, semantics: &[Semantics]) -> Self {
        let mut this = Self::default();
        let insts = || kernel.sites.iter().zip(0..).filter_map(|(site, number)| Some((number, site.inst.as_ref()?)));
        this.atomics = insts().filter_map(|(site, inst)| atomic_site(site, inst, &semantics[site as usize])).collect();
        let is_legacy_kernel = this.atomics.iter().all(|site| site.atomic.is_legacy);
        this.fences = insts().filter_map(|(site, inst)| fence_site(kernel, site, inst, is_legacy_kernel)).collect();
        this.indices = vec![u32::MAX; kernel.sites.len()];
        let atomics = this.atomics.iter().map(|atomic| atomic.site).zip(0..);
        let fences = this.fences.iter().map(|fence| fence.site).zip(0..);
        atomics.chain(fences).for_each(|(site, index)| this.indices[site as usize] = index);
        this.find_participants(kernel);
        for memory in [fence::LOCAL, fence::GLOBAL] {
            for reading in [Reading::Specified, Reading::WideFences, Reading::ImpliedAcquire] {
                if this.is_needed(Relation { memory, reading }) {
                    this.relations.push(Relation { memory, reading });
                }
            }
        }
        this
    }

    /// A relaxed read whose result is not used acquires nothing: what it happened to read, the program cannot rely on.
    fn find_participants(&mut self, kernel: &Prepared) {
        let acquires_later = [fence::LOCAL, fence::GLOBAL].into_iter().any(|memory| {
            self.fences
                .iter()
                .any(|site| site.fence.order.acquires() && site.reaches_others(memory, Reading::WideFences))
        });
        for site in &mut self.atomics {
            site.can_acquire = site.has_acquire_order() || site.implies_acquire() || (site.is_used && acquires_later);
        }
        let roots = |site: &AtomicSite| {
            kernel.sites[site.site as usize].inst.as_ref().map(|inst| kernel.provenance.roots(inst.args[0]))
        };
        let mut acquired = Vec::from_iter(self.atomics.iter().filter(|site| site.can_acquire).filter_map(roots));
        acquired.dedup();
        for site in &mut self.atomics {
            site.writes_acquired_memory =
                site.writes() && roots(site).is_some_and(|own| acquired.iter().any(|read| overlap(own, read)));
        }
    }

    /// Whether a relation can order anything that barriers and the readings before it do not.
    fn is_needed(&self, Relation { memory, reading }: Relation) -> bool {
        let fences = || self.fences.iter().filter(|site| site.reaches_others(memory, reading));
        let atomics = || self.atomics.iter().filter(|site| site.covers(memory));
        let can_release = atomics().any(AtomicSite::has_release_order)
            || (self.atomics.iter().any(AtomicSite::writes) && fences().any(|site| site.fence.order.releases()));
        let can_acquire = atomics().any(AtomicSite::has_acquire_order)
            || (self.atomics.iter().any(|site| site.can_acquire) && fences().any(|site| site.fence.order.acquires()));
        match reading {
            Reading::Specified => (can_release && can_acquire) || self.has_fence_for_barrier(memory),
            Reading::WideFences => {
                memory == fence::GLOBAL && can_release && can_acquire && fences().any(|site| site.fence.is_legacy)
            }
            Reading::ImpliedAcquire => can_release && self.atomics.iter().any(AtomicSite::implies_acquire),
        }
    }

    /// Whether a fence may make up for the flag that a barrier lacks.
    fn has_fence_for_barrier(&self, memory: u32) -> bool {
        let is_group_barrier = |site: &FenceSite| site.gathers == Some(MemoryScope::WorkGroup);
        let releases = |site: &FenceSite| {
            site.may_cover(memory) && site.fence.order.releases() && site.fence.scope >= MemoryScope::WorkGroup
        };
        let surely_orders = |site: &FenceSite| site.flags.is_some() && releases(site);
        self.fences.iter().any(|site| !is_group_barrier(site) && releases(site))
            && self.fences.iter().any(|site| is_group_barrier(site) && !surely_orders(site))
    }

    #[inline]
    pub fn atomic(&self, site: u32) -> Option<&AtomicSite> {
        self.atomics.get(self.indices[site as usize] as usize).filter(|atomic| atomic.site == site)
    }

    #[inline]
    pub fn fence(&self, site: u32) -> Option<&FenceSite> {
        self.fences.get(self.indices[site as usize] as usize).filter(|fence| fence.site == site)
    }
}

fn atomic_site(site: u32, inst: &Inst, semantics: &Semantics) -> Option<AtomicSite> {
    let stand_in = |op, space| {
        let order = MemoryOrder::Relaxed;
        Atomic { op, space, order, failure_order: order, scope: MemoryScope::Device, is_legacy: true }
    };
    let atomic = match (&inst.op, semantics.atomicity) {
        (&Op::Atomic(atomic), Atomicity::Atomic { .. }) => atomic,
        (Op::Load(access), Atomicity::Poll) => stand_in(AtomicOp::Load, access.space),
        (Op::Store(access), Atomicity::Flag) => stand_in(AtomicOp::Store, access.space),
        _ => return None,
    };
    let is_used = semantics.unused_results.count_ones() < inst.results.len() as u32;
    Some(AtomicSite {
        site,
        atomic,
        is_used,
        decides: semantics.decides,
        can_acquire: false,
        writes_acquired_memory: false,
    })
}

fn fence_site(kernel: &Prepared, site: u32, inst: &Inst, is_legacy_kernel: bool) -> Option<FenceSite> {
    let of_barrier = |scope, is_legacy| Fence { order: MemoryOrder::AcquireRelease, scope, is_legacy };
    let (fence, gathers) = match inst.op {
        Op::Service(Service::Fence(fence)) => (fence, None),
        Op::Service(Service::Barrier(scope)) => {
            (of_barrier(scope, is_legacy_kernel && scope == MemoryScope::WorkGroup), Some(MemoryScope::WorkGroup))
        }
        Op::Service(Service::SubGroupBarrier(scope)) => (of_barrier(scope, false), Some(MemoryScope::SubGroup)),
        _ => return None,
    };
    Some(FenceSite { site, fence, flags: kernel.constant(inst.args[0]).map(|flags| flags as u32), gathers })
}
