//! A planned kernel, and its machine code, which is made on first use.

use crate::site::{self, Site};
use crate::{Error, SiteWatchers};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use wavegrind_analysis::Analysis;
use wavegrind_codegen::{Code, Plan, Reached, Taint, Variant};
use wavegrind_memory::OutOfMemory;
use wavegrind_threads::check_headroom;

/// One variant of a kernel.
pub struct Compiled {
    pub variant: Variant,
    pub code: Code,
    pub taint: Taint,
    /// By number. The code holds their addresses.
    pub sites: Box<[Site]>,
}

pub struct Kernel {
    analysis: Analysis,
    plan: Plan,
    /// By site.
    site_watchers: Box<[SiteWatchers]>,
    reached: Reached,
    variants: [OnceLock<Result<Compiled, Error>>; 3],
    /// No other kernel of the process has the same.
    pub serial: u64,
    /// Once a launch has loaded undefined bits, later wavefronts start in the precise variant.
    pub(crate) has_met_undefined_bits: AtomicBool,
    /// From the last launch; 0 before the first.
    pub(crate) nanoseconds_per_group: AtomicU64,
}

impl Kernel {
    /// `watchers_of` is given each site's number.
    pub fn new(
        analysis: Analysis,
        reached: Reached,
        watchers_of: impl Fn(usize) -> SiteWatchers,
    ) -> Result<Self, Error> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            plan: Plan::new(Arc::clone(&analysis.prepared)).map_err(Error::Refused)?,
            site_watchers: (0..analysis.prepared.sites.len()).map(watchers_of).collect(),
            analysis,
            reached,
            variants: Default::default(),
            serial: SERIALS.fetch_add(1, Relaxed),
            has_met_undefined_bits: AtomicBool::new(false),
            nanoseconds_per_group: AtomicU64::new(0),
        })
    }

    #[inline]
    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// For each work-item.
    pub fn private_bytes(&self) -> u64 {
        self.plan.frame.private_bytes
    }

    /// The frame offset at which private memory starts. It comes last.
    pub fn private_start(&self) -> u32 {
        self.plan.frame.private.values().copied().min().unwrap_or(self.plan.frame.shadow)
    }

    #[inline]
    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn site_watchers(&self, site: usize) -> SiteWatchers {
        self.site_watchers[site]
    }

    #[inline]
    pub(crate) fn compiled(&self, variant: Variant) -> Result<&Compiled, Error> {
        let slot = &self.variants[variant as usize];
        if slot.get().is_none() {
            check_headroom(self.plan.function().values.len()).map_err(OutOfMemory)?;
        }
        slot.get_or_init(|| self.compile(variant)).as_ref().map_err(Error::clone)
    }

    fn compile(&self, variant: Variant) -> Result<Compiled, Error> {
        let taint = self.plan.taint(variant);
        let sites = site::describe(self, &taint, variant);
        let bindings = Vec::from_iter(sites.iter().map(|site| site.binding(variant)));
        let code = Code::compile(&self.plan, &taint, &bindings, self.reached.clone()).map_err(Error::Internal)?;
        Ok(Compiled { variant, code, taint, sites })
    }
}
