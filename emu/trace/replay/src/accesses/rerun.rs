//! Gets a launch's accesses from the engine, and then undoes the launch.

use super::{Filter, Sieve, Visitor};
use crate::{Replayer, Result};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::OnceLock;
use wavegrind_engine::observer::{Access, Control, Layout, Observer, Sink};
use wavegrind_ir::lanes_of;
use wavegrind_record::{Stretch, head, variables};
use wavegrind_trace::{Objects, Step, Variable};

/// Progress is shown, and a reader that has left is noticed, after this many groups.
const BATCH: u64 = 64;

struct Watcher<'a, 'v> {
    step: &'a Step,
    stretches: Vec<Stretch>,
    objects: &'a Objects,
    filter: &'a Filter,
    tables: OnceLock<(Layout, Vec<Variable>)>,
    /// With its first failure, after which it is left alone.
    visitor: Mutex<(Visitor<'v>, Result<()>)>,
}

/// `groups` are in rising order, and may overlap.
pub fn visit(
    replayer: &mut Replayer,
    objects: &Objects,
    filter: &Filter,
    groups: Vec<Range<u64>>,
    progress: &dyn Fn(f64),
    visitor: Visitor,
) -> Result<()> {
    let Some(end) = groups.last().map(|last| last.end) else { return Ok(()) };
    let trace = replayer.trace().clone();
    // A vendor's driver does not tell whether groups saw each other.
    let is_emulated = trace.processes()[trace.process_of(replayer.position())?].is_emulated();
    let (step, stage) = replayer.upcoming()?;
    let stretches = stage.stretches(&step)?;
    let visitor = Mutex::new((visitor, Ok(())));
    let watcher = Watcher { step: &step, stretches, objects, filter, tables: OnceLock::new(), visitor };
    let run = |groups: Option<Range<u64>>| {
        stage
            .execute(&step, Control { observer: Some(&watcher), groups, in_order: true, ..Control::default() })?
            .outcome?;
        std::mem::replace(&mut watcher.visitor.lock().1, Ok(()))
    };
    let mut next = 0;
    let in_batches = |wanted: Range<u64>| {
        let start = wanted.start.max(next);
        next = wanted.end.max(next);
        (start..wanted.end).step_by(BATCH as usize).try_for_each(|first| {
            progress(first as f64 / end as f64);
            run(Some(first..wanted.end.min(first.saturating_add(BATCH))))
        })
    };
    let snapshot = stage.snapshot(&step)?;
    let is_whole = step.in_order || !is_emulated;
    let result = if is_whole { run(None) } else { groups.into_iter().try_for_each(in_batches) };
    snapshot.restore()?;
    result
}

impl Observer for Watcher<'_, '_> {
    fn begin(&self, layout: Layout) {
        let variables = self.step.launch().map_or(Vec::new(), |launch| variables(&layout, launch, &self.stretches));
        self.tables.get_or_init(|| (layout, variables));
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        let (layout, variables) = self.tables.get().expect("the launch has begun");
        let sieve = Sieve::new(self.filter, self.step, layout.wavefront_width, variables, &layout.sites, self.objects);
        Box::new(Relay { sieve, visitor: &self.visitor, group: 0 })
    }
}

struct Relay<'a, 'v> {
    sieve: Sieve<'a>,
    visitor: &'a Mutex<(Visitor<'v>, Result<()>)>,
    group: u64,
}

impl Sink for Relay<'_, '_> {
    fn wants(&self, object: usize) -> bool {
        self.sieve.window(object as u32).is_some()
    }

    fn begin_group(&mut self, group: u64) {
        self.group = group;
    }

    fn access(&mut self, access: &Access) {
        if self.sieve.may_reach(access.object as u32, access.span())
            && let (visitor, result @ Ok(())) = &mut *self.visitor.lock()
        {
            let offsets = lanes_of(access.mask).map(|lane| (lane, access.lanes.offset(lane)));
            let values = |lane| self.sieve.filter.with_values.then(|| access.values(lane));
            *result = self.sieve.sift(head(self.group, access), offsets, values, *visitor);
        }
    }
}
