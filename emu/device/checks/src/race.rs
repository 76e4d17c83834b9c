//! `data-race` and `wave-dependence`, by OpenCL's memory model.
//!
//! Two accesses *conflict* if they touch one byte, at least one writes, and they are not both atomics whose scopes
//! include both work-items. They *race* if neither happens before the other. A race between two instructions of one
//! wavefront is a `wave-dependence`. `docs/reference/races.md` has the rules, and the engine's `tests/races/reference.rs` is their plainest form.
//!
//! | Module | Job |
//! |---|---|
//! | [`watched`], [`launch_info`] | The memory that analysis cannot prove safe, and the launch's fixed facts |
//! | [`launch`], [`group`] | Listen to the accesses to that memory |
//! | [`stamp`], [`barriers`] | Who made an access and when; what program order and barriers have ordered |
//! | [`happens_before`], [`clock`] | What atomics and fences have ordered, in the kernels that need to know |
//! | [`memory_kind`] | The kinds of memory that fences order apart from each other |
//! | [`history`] | The earlier accesses to a buffer or a local array, in full or in a compact form |
//! | [`classify`], [`idioms`] | Whether a conflict is a race, and whether that is a known idiom |
//! | [`races`], [`explain`], [`missing_links`] | Count the races, and say what is missing |
//!
//! Blind spot: accesses outside their allocation are not seen.

mod barriers;
mod classify;
mod clock;
mod explain;
mod group;
mod happens_before;
mod history;
mod idioms;
mod launch;
mod launch_info;
mod memory_kind;
mod missing_links;
mod races;
mod stamp;
mod watched;

use crate::check::{Interest, KernelCheck, Registration};
use crate::{CheckOptions, LaunchCheck};
use idioms::Idiom;
use launch::LaunchDetector;
use watched::CleanLaunches;
use wavegrind_analysis::sharing::Accesses;
use wavegrind_analysis::{Analysis, Shortcut};
use wavegrind_execution::Dispatch;
use wavegrind_findings::Kind;
use wavegrind_ir::{Op, Service};

pub const CHECK: Registration = Registration {
    kinds: &[Kind::DataRace, Kind::WaveDependence],
    for_kernel: |analysis| Box::new(KernelDetector::new(analysis)),
};

struct KernelDetector {
    accesses: Accesses,
    /// By site: whether its accesses can be in a race that is shown.
    needs_history: Vec<bool>,
    clean_launches: CleanLaunches,
}

impl KernelDetector {
    fn new(analysis: &Analysis) -> Self {
        let accesses = Accesses::new(analysis);
        let is_hidden = |site| {
            // Whatever races with a reread races with the store before it too.
            (accesses.semantics(site).is_reread && Idiom::Reread.is_hidden())
                || (analysis.shortcuts.allow(Shortcut::HiddenRaces)
                    && Idiom::hides_all_races(&accesses, site, analysis.source().has_memory_model))
        };
        let sites = 0..analysis.prepared.sites.len() as u32;
        let needs_history = sites.map(|site| accesses.semantics(site).role.is_some() && !is_hidden(site)).collect();
        Self { accesses, needs_history, clean_launches: CleanLaunches::default() }
    }
}

impl KernelCheck for KernelDetector {
    fn interest(&self, site: u32, op: Option<&Op>) -> Interest {
        let synchronisation = &self.accesses.synchronisation;
        // An atomic can order accesses to other memory than its own.
        if !synchronisation.relations.is_empty() && synchronisation.atomic(site).is_some() {
            return Interest::Everywhere;
        }
        let is_checked = self.needs_history[site as usize];
        let orders = synchronisation.fence(site).is_some()
            || matches!(op, Some(Op::Service(Service::Collective(..) | Service::WaitEvent)));
        if is_checked || orders { Interest::WhereWatched } else { Interest::None }
    }

    fn for_launch<'a>(
        &'a self,
        dispatch: &'a Dispatch<'a>,
        options: CheckOptions,
    ) -> Option<Box<dyn LaunchCheck + 'a>> {
        Some(Box::new(LaunchDetector::new(self, dispatch, options)?))
    }
}
