//! Watches one launch.

use crate::pattern::Pattern;
use crate::report::{AccessKey, Accesses, Activity, Kernel, Line, Report, Sample};
use crate::wave::WaveAccess;
use crate::{banks, transactions};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Control, Detail, Layout, Observer, Sink};
use wavegrind_findings::Location;
use wavegrind_ir::{MAX_LANES, Space, lanes_of};
use wavegrind_machine::profile::{Lds, Profile};

pub struct Counter {
    /// The kernel's position in the report.
    kernel: usize,
    lds: Lds,
    transaction: u64,
    layout: OnceLock<Layout>,
    /// What each sink has counted.
    tallies: Mutex<Vec<Tally>>,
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
    pub(crate) fn new(card: &Profile, kernel: usize) -> Self {
        let lds = card.lds.clone();
        let transaction = card.memory.transaction.into();
        Self { kernel, lds, transaction, layout: OnceLock::new(), tallies: Mutex::default() }
    }

    /// What the launch must run under.
    pub fn control(&self) -> Control<'_> {
        Control { observer: Some(self), detail: Detail::Statements, ..Control::default() }
    }

    /// Adds the counts to their lines.
    pub(crate) fn add_to(self, report: &mut Report) {
        let kernel = &mut report.kernels[self.kernel];
        let Some(Layout { sites, objects, .. }) = self.layout.into_inner() else { return };
        for Tally { statements, accesses } in self.tallies.into_inner() {
            for (at, activity) in sites.iter().zip(statements).filter_map(|(at, found)| Some((at.as_ref()?, found))) {
                line(kernel, at).activity += activity;
            }
            for ((site, object), (mode, found)) in accesses {
                let (Some(at), object) = (&sites[site as usize], &objects[object]) else { continue };
                let key = AccessKey::new(at.column, mode, object.space, &object.name);
                line(kernel, at).accesses.entry(key).and_modify(|known| *known += found).or_insert(found);
            }
        }
    }
}

fn line<'a>(kernel: &'a mut Kernel, at: &Location) -> &'a mut Line {
    kernel.lines.entry((at.file.clone(), at.line)).or_insert_with(|| Line { text: at.text.clone(), ..Line::default() })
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
