//! Watches one launch.

use crate::pattern::Pattern;
use crate::report::{AccessKey, Accesses, Activity, Sample};
use crate::wave::WaveAccess;
use crate::{banks, transactions};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Control, Detail, Layout, Observer, Sink};
use wavegrind_findings::Location;
use wavegrind_ir::{MAX_LANES, Space, lanes_of};
use wavegrind_machine::profile::{Lds, Profile};

/// Launches with the same signature have the same counts.
pub type Signature = blake3::Hash;

pub struct Counter {
    /// The kernel's position in the report.
    pub(crate) kernel: usize,
    /// What a later launch must have in order to take these counts.
    pub(crate) signature: Option<Signature>,
    lds: Lds,
    transaction: u64,
    layout: OnceLock<Layout>,
    /// What each sink has counted.
    tallies: Mutex<Vec<Tally>>,
}

/// What some launches of one kernel come to.
#[derive(Debug, Default)]
pub struct Counts {
    pub sites: Arc<[Option<Location>]>,
    /// By site, as is the next.
    pub statements: Vec<Activity>,
    pub accesses: FxHashMap<(u32, AccessKey), Accesses>,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        if self.sites.is_empty() {
            self.sites = other.sites.clone();
        }
        self.add_statements(&other.statements);
        other.accesses.iter().for_each(|(key, &found)| self.add_accesses(key.clone(), found));
    }

    fn add_statements(&mut self, statements: &[Activity]) {
        self.statements.resize(self.sites.len(), Activity::default());
        self.statements.iter_mut().zip(statements).for_each(|(all, &more)| *all += more);
    }

    fn add_accesses(&mut self, key: (u32, AccessKey), found: Accesses) {
        self.accesses.entry(key).and_modify(|known| *known += found).or_insert(found);
    }
}

#[derive(Default)]
struct Tally {
    /// By site.
    statements: Vec<Activity>,
    /// By site and object.
    accesses: FxHashMap<(u32, usize), (AccessKind, Accesses)>,
}

struct GroupCounter<'a> {
    counter: &'a Counter,
    layout: &'a Layout,
    tally: Tally,
    lanes: Vec<(usize, u64)>,
}

impl Counter {
    pub(crate) fn new(card: &Profile, kernel: usize, signature: Option<Signature>) -> Self {
        let lds = card.lds.clone();
        let transaction = card.memory.transaction.into();
        Self { kernel, signature, lds, transaction, layout: OnceLock::new(), tallies: Mutex::default() }
    }

    /// What the launch must run under.
    pub fn control(&self) -> Control<'_> {
        Control { observer: Some(self), detail: Detail::Statements, ..Control::default() }
    }

    pub(crate) fn into_counts(self) -> Counts {
        let Some(Layout { sites, objects, .. }) = self.layout.into_inner() else { return Counts::default() };
        let mut counts = Counts { sites: sites.clone(), ..Counts::default() };
        for Tally { statements, accesses } in self.tallies.into_inner() {
            counts.add_statements(&statements);
            for ((site, object), (mode, found)) in accesses {
                let Some(at) = &sites[site as usize] else { continue };
                let object = &objects[object];
                counts.add_accesses((site, AccessKey::new(at.column, mode, object.space, &object.name)), found);
            }
        }
        counts
    }
}

impl Observer for Counter {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        let layout = self.layout.get().expect("the layout comes before any sink");
        let tally = Tally { statements: vec![Activity::default(); layout.sites.len()], ..Tally::default() };
        Box::new(GroupCounter { counter: self, layout, tally, lanes: Vec::with_capacity(MAX_LANES) })
    }
}

impl Sink for GroupCounter<'_> {
    fn statement(&mut self, site: u32, _wave: usize, mask: u64) {
        self.tally.statements[site as usize] +=
            Activity { executions: (mask != 0).into(), lanes: mask.count_ones().into() };
    }

    fn access(&mut self, access: &Access) {
        if access.faulty || access.is_piece() || access.mask == 0 {
            return;
        }
        let object = &self.layout.objects[access.object];
        self.lanes.clear();
        self.lanes.extend(
            lanes_of(access.mask).map(|lane| (lane, object.address.wrapping_add_signed(access.lanes.offset(lane)))),
        );
        let wave = WaveAccess { mode: access.mode, bytes: access.bytes.into(), lanes: &self.lanes };
        let cost = match object.space {
            Space::Local => banks::count(&wave, &self.counter.lds),
            _ => transactions::count(&wave, self.counter.transaction),
        };
        let found =
            Accesses::of(Sample { excess: cost.excess(), lanes: self.lanes.len(), cost, pattern: Pattern::of(&wave) });
        let entry = self.tally.accesses.entry((access.site, access.object));
        entry.and_modify(|(_, known)| *known += found).or_insert((access.mode, found));
    }
}

impl Drop for GroupCounter<'_> {
    fn drop(&mut self) {
        self.counter.tallies.lock().push(std::mem::take(&mut self.tally));
    }
}
