//! Finds the groups that are worth taping, by running compiled code.
//!
//! Taping is hundreds of times slower than running. So a search first runs the launch with probes at the statements
//! that could stop it, and tapes only the groups in which one goes off. That is sound because:
//!
//! - The probes only read, so the groups run as they do on the tape.
//! - A probe goes off wherever the tape's test could hold. Where that cannot be told exactly, it goes off anyway.
//! - Only the tape decides whether to stop, so a needless alarm costs time and nothing else.

mod conditions;
mod nans;

pub use nans::NanScope;

use crate::Direction::{self, Backward, Forward};
use crate::listener::Listener;
use crate::program::Line;
use crate::runner::Roots;
use crate::tape::ObjectBytes;
use crate::{MemorySource, Rerun, Spot};
use anyhow::Result;
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_engine::observer::{Access, Control, Instrumented, Layout, Probe};
use wavegrind_ir::Module;

/// The first batch of groups is small, as what is sought is often near. Each later one is this many times larger.
const FIRST_BATCH: u64 = 16;
const GROWTH: u64 = 4;
/// Up to this size, so that the search can be cancelled.
const LARGEST_BATCH: u64 = 4096;

/// What is compiled into the kernel.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Probes {
    pub nans: Option<NanScope>,
    /// The lines of breakpoints, with their conditions.
    pub lines: Vec<(Line, Option<String>)>,
}

/// All that can make a group worth taping.
#[derive(Clone, Default, PartialEq)]
pub struct SearchTerms {
    pub probes: Probes,
    /// Global memory whose writers count.
    pub written: Vec<Spot>,
    /// Groups that count whatever they do.
    pub groups: Vec<u64>,
}

/// A pass over one launch's groups, in one direction.
pub struct Search {
    direction: Direction,
    /// `None` if every group is to be taped.
    terms: Option<SearchTerms>,
    /// The positions that have yet to run.
    rest: Range<u64>,
    batch: u64,
    /// Positions that are worth taping, the nearest first.
    found: VecDeque<u64>,
}

impl Search {
    /// It starts after the group that is shown, or else at the launch's edge.
    pub fn new(rerun: &Rerun, direction: Direction, terms: Option<SearchTerms>) -> Self {
        let count = rerun.group_count();
        let rest = match direction {
            _ if !rerun.is_placed() => 0..count,
            Forward => rerun.position() + 1..count,
            Backward => 0..rerun.position(),
        };
        let batch = if rerun.runner.groups_may_wait && terms.is_some() { count } else { FIRST_BATCH };
        Self { direction, terms, rest, batch, found: VecDeque::new() }
    }

    pub fn is_for(&self, terms: &Option<SearchTerms>) -> bool {
        self.terms == *terms
    }

    /// The next group to tape. The one that is shown may be dropped.
    pub fn next(&mut self, rerun: &mut Rerun) -> Result<Option<u64>> {
        while self.found.is_empty() && !self.rest.is_empty() {
            let positions = self.take_batch();
            let found = match &self.terms {
                // Where groups run together, what one writes can show on another's tape.
                Some(terms) if !rerun.runner.groups_may_wait || terms.written.is_empty() => {
                    find_groups(rerun, terms, positions)?
                }
                _ => positions.collect(),
            };
            self.found = if self.direction == Forward { found.into() } else { found.into_iter().rev().collect() };
        }
        Ok(self.found.pop_front().map(|position| rerun.order().at(position)))
    }

    fn take_batch(&mut self) -> Range<u64> {
        let Range { start, end } = self.rest;
        let size = self.batch.min(end - start);
        self.batch = LARGEST_BATCH.min(self.batch.saturating_mul(GROWTH));
        let (batch, rest) = match self.direction {
            Forward => (start..start + size, start + size..end),
            Backward => (end - size..end, start..end - size),
        };
        self.rest = rest;
        batch
    }
}

/// Those of some positions whose groups are worth taping, in rising order.
fn find_groups(rerun: &mut Rerun, terms: &SearchTerms, positions: Range<u64>) -> Result<Vec<u64>> {
    let count = rerun.group_count();
    let progress = format!("command {}, searching work-group {} of {count}", rerun.command, positions.start);
    rerun.runner.activity.reach(progress)?;
    let mut finder = GroupFinder {
        written: &terms.written,
        roots: rerun.runner.roots(),
        watched: Vec::new(),
        nans: terms.probes.nans.map(|scope| nans::Sieve::new(scope, &rerun.program.module)),
        groups: terms.groups.iter().copied().collect(),
    };
    let has_probes = terms.probes != Probes::default();
    if has_probes || !terms.written.is_empty() {
        let code = has_probes.then(|| build(rerun, &terms.probes)).transpose()?;
        let detail = rerun.runner.quickest_detail();
        let in_order = rerun.runner.groups_may_wait;
        let control = Control { code: code.as_deref(), detail, in_order, ..Control::default() };
        rerun.drop_tape(positions.start)?;
        // A hang keeps the later groups from being heard.
        if rerun.runner.survey(positions.clone(), control, &mut finder)?.hung {
            return Ok(positions.collect());
        }
    }
    let order = rerun.order();
    let found = BTreeSet::from_iter(finder.groups.into_iter().map(|group| order.position_of(group)));
    Ok(found.range(positions).copied().collect())
}

fn build(rerun: &Rerun, probes: &Probes) -> Result<Arc<Instrumented>> {
    let runner = &rerun.runner;
    let key = (probes.clone(), runner.depends_on_turns);
    let mut known = rerun.kernel.probed_builds.lock();
    if !known.contains_key(&key) {
        let mut module = Module::clone(runner.program.module());
        probes.nans.into_iter().for_each(|scope| nans::add_probes(&mut module, scope));
        for (line, condition) in &probes.lines {
            conditions::add_probes(&mut module, rerun, *line, condition.as_deref());
        }
        let code = runner.program.instrumented(module, runner.kernel, runner.quickest_detail())?;
        known.insert(key.clone(), Arc::new(code));
    }
    Ok(known[&key].clone())
}

/// The number of the probes that need no second look.
const CERTAIN: u32 = 0;

struct GroupFinder<'a> {
    written: &'a [Spot],
    roots: Roots,
    /// Those spots, as objects and bytes of the launch.
    watched: Vec<ObjectBytes>,
    nans: Option<nans::Sieve>,
    groups: BTreeSet<u64>,
}

impl Listener for GroupFinder<'_> {
    fn begin(&mut self, layout: Layout) {
        for (number, object) in layout.objects.iter().enumerate() {
            let Some((storage, start)) = &object.storage else { continue };
            let root = self.roots.of(storage).map(MemorySource::Device);
            let in_object = |byte: usize| byte as i64 - *start as i64;
            let own = self.written.iter().filter(|spot| Some(spot.source) == root);
            self.watched.extend(own.map(|spot| (number, in_object(spot.range.start)..in_object(spot.range.end))));
        }
        self.nans.iter_mut().for_each(|sieve| sieve.begin(&layout));
    }

    fn wants(&self, object: usize) -> bool {
        self.watched.iter().any(|&(own, _)| own == object) || self.nans.as_ref().is_some_and(|nans| nans.wants(object))
    }

    fn access(&mut self, group: u64, access: &Access) {
        let is_written =
            |(object, bytes): &ObjectBytes| *object == access.object && access.lanes_in(bytes.clone()).next().is_some();
        let copies_nan = |sieve: &nans::Sieve| sieve.copies_nan(access);
        if access.mode.writes() && (self.watched.iter().any(is_written) || self.nans.as_ref().is_some_and(copies_nan)) {
            self.groups.insert(group);
        }
    }

    fn probe(&mut self, group: u64, probe: &Probe) {
        if probe.number == CERTAIN || self.nans.as_ref().is_some_and(|sieve| sieve.may_store_nan(probe)) {
            self.groups.insert(group);
        }
    }
}
