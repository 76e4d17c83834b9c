//! `data-race` and `wave-dependence`: two work-items touch one byte, at least one writes, they are
//! not both atomic, and nothing orders them.
//!
//! A barrier orders its own group in the spaces that it fences, and a sub-group barrier its
//! wavefront. An access is also ordered before another if a fence (or barrier) and then an atomic
//! write follow the first, and an atomic read of what was released precedes the second. A conflict
//! between two instructions of one wavefront is a `wave-dependence`; any other is a `data-race`.
//! Stores of one same value are silent, and so are the idioms that analysis finds.
//!
//! Analysis proves that most accesses need no check. The others leave a [`stamp`] in the [`cells`] of local memory or the
//! [`pages`] of a buffer, and [`classify`] looks at the conflicting stamps that they meet.
//!
//! Blind spots, all of which hide races and invent none:
//! - Releases and acquires count for a whole wavefront. To acquire one release is to acquire all
//!   earlier ones, and a wavefront's first release stands for its later ones.
//! - A relaxed read-modify-write whose result is used acquires, as OpenCL 1.2 code expects. After it,
//!   the wavefront's plain accesses do not race with earlier atomics.
//! - Scopes matter only if the kernel has no release at all that reaches other groups.
//! - A byte remembers two accesses of each role, so a race can hide another on the same byte.
//! - Image reads, and accesses outside their allocation, are not seen.

mod cells;
mod claims;
mod classify;
mod group;
mod launch;
mod order;
mod pages;
mod report;
mod stamp;
mod stripe;

use crate::LaunchCheck;
use crate::check::{Interest, KernelCheck, Registration};
use launch::LaunchDetector;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use wavegrind_analysis::sharing::{Accesses, Acquire, LaunchKey};
use wavegrind_execution::Dispatch;
use wavegrind_findings::{Checks, Kind};
use wavegrind_ir::{Op, Service};

pub const CHECK: Registration = Registration {
    kinds: &[Kind::DataRace, Kind::WaveDependence],
    for_kernel: |analysis| {
        Box::new(KernelDetector { accesses: Accesses::new(analysis), clean_launches: CleanLaunches::default() })
    },
};

struct KernelDetector {
    accesses: Accesses,
    clean_launches: CleanLaunches,
}

impl KernelCheck for KernelDetector {
    fn interest(&self, site: u32, op: Option<&Op>) -> Interest {
        use Service::*;
        let semantics = self.accesses.semantics(site);
        match op {
            Some(Op::Service(Barrier | SubGroupBarrier | Fence(..) | Collective(..) | WaitEvent)) => {
                Interest::WhereWatched
            }
            Some(Op::Service(AsyncCopy { .. } | ImageWrite(_))) => Interest::WhereWatched,
            // An atomic can order accesses to other memory than its own.
            _ if self.accesses.synchronises && (semantics.publishes || semantics.acquires != Acquire::Never) => {
                Interest::Everywhere
            }
            _ if semantics.role.is_some() => Interest::WhereWatched,
            _ => Interest::None,
        }
    }

    fn for_launch<'a>(&'a self, dispatch: &'a Dispatch<'a>, enabled: Checks) -> Option<Box<dyn LaunchCheck + 'a>> {
        Some(Box::new(LaunchDetector::new(self, dispatch, enabled)?))
    }
}

/// The launches in which a buffer whose accesses repeat had no conflict.
///
/// A forked child may find the lock held for ever, so no one waits for it.
#[derive(Default)]
struct CleanLaunches(Mutex<FxHashSet<LaunchKey>>);

impl CleanLaunches {
    /// Enough for every pass of a large sort or transform. When it is full, it starts again.
    const CAPACITY: usize = 1024;

    fn contains(&self, key: &LaunchKey) -> bool {
        self.0.try_lock().is_some_and(|known| known.contains(key))
    }

    fn insert(&self, key: &LaunchKey) {
        if let Some(mut known) = self.0.try_lock() {
            if known.len() == Self::CAPACITY {
                known.clear();
            }
            known.insert(key.clone());
        }
    }
}
