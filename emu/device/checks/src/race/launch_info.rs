//! What the race detector knows of a launch before it starts. All of its parts read this, and none changes it.

use super::stamp::{SiteKey, StampFormat};
use crate::CheckOptions;
use std::ops::Range;
use wavegrind_analysis::Shortcut;
use wavegrind_analysis::sharing::{Accesses, AtomicSite, Atomicity};
use wavegrind_execution::Dispatch;
use wavegrind_findings::Checks;
use wavegrind_ir::{Inst, Op};

pub struct LaunchInfo<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub accesses: &'a Accesses,
    pub enabled: Checks,
    /// Aligned runs of this many lanes count as one thread. It is at most a wavefront's width.
    pub lockstep: usize,
    /// Whether the kernel is written for OpenCL 2.0's memory model, and not for 1.2's idioms.
    pub has_memory_model: bool,
    /// Whether [`Shortcut::KnownRace`] is allowed.
    pub estimates_counts: bool,
    pub format: StampFormat,
    /// By site.
    needs_history: &'a [bool],
    /// Whether two of the launch's allocations are the same memory.
    has_aliases: bool,
}

impl<'a> LaunchInfo<'a> {
    pub fn new(
        dispatch: &'a Dispatch<'a>,
        options: CheckOptions,
        accesses: &'a Accesses,
        needs_history: &'a [bool],
        has_aliases: bool,
    ) -> Self {
        Self {
            dispatch,
            accesses,
            enabled: options.enabled,
            lockstep: options.lockstep,
            has_memory_model: dispatch.analysis().source().has_memory_model,
            estimates_counts: dispatch.analysis().shortcuts.allow(Shortcut::KnownRace),
            format: StampFormat::new(dispatch),
            needs_history,
            has_aliases,
        }
    }

    /// Whether a site's accesses can be in a race that is reported.
    #[inline]
    pub fn needs_history(&self, site: u32) -> bool {
        self.needs_history[site as usize]
    }

    /// Whether happens-before needs to hear of an atomic.
    pub fn synchronises(&self, site: &AtomicSite) -> bool {
        site.can_acquire || site.writes_acquired_memory || (self.has_aliases && site.writes())
    }

    /// Whether a site key is a plain store, which has a value.
    #[inline]
    pub fn is_store(&self, site_key: SiteKey) -> bool {
        site_key.writes()
            && site_key != SiteKey::OVERWRITTEN
            && !matches!(self.accesses.semantics(site_key.site()).atomicity, Atomicity::Atomic { .. })
    }

    /// An access of this size, in ranges of each lane's bytes. A load has several if some of its components are never used.
    #[inline]
    pub fn parts(&self, site_key: SiteKey, bytes: usize) -> impl Iterator<Item = (Range<usize>, SiteKey)> + use<> {
        let mut unused =
            if site_key.writes() { 0 } else { u32::from(self.accesses.semantics(site_key.site()).unused_results) };
        let mut component_bytes = bytes;
        if unused != 0 {
            match &self.dispatch.analysis().prepared.sites[site_key.site() as usize].inst {
                Some(Inst { op: Op::Load(_), results, .. }) => component_bytes = bytes / results.len(),
                _ => unused = 0,
            }
        }
        let mut start = 0;
        std::iter::from_fn(move || {
            let is_unused = unused & 1 != 0;
            let components = if is_unused { unused.trailing_ones() } else { unused.trailing_zeros() };
            let part = start..bytes.min(start + components as usize * component_bytes);
            start = part.end;
            unused = unused.unbounded_shr(components);
            (!part.is_empty()).then(|| (part, if is_unused { site_key.unused() } else { site_key }))
        })
    }
}
