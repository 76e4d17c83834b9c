//! The accesses of single work-items: from a launch's records, or by running it again.

mod rerun;

use crate::{Error, Replayer, Result};
use std::ops::Range;
use wavegrind_command::Grid;
use wavegrind_engine::observer::Values;
use wavegrind_findings::Location;
use wavegrind_trace::access::{Head, Op};
use wavegrind_trace::{Block, Object, Objects, Space, Step, Variable};

/// Which accesses are wanted. Each part that is given narrows it.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub memory: Option<Memory>,
    /// Bytes that an access must overlap: of `memory` if that is given, and else of its own object.
    pub range: Option<Range<i64>>,
    pub work_item: Option<[u64; 3]>,
    pub group: Option<[u64; 3]>,
    pub line: Option<u32>,
    pub op: Option<Op>,
    pub space: Option<Space>,
    pub only_faulty: bool,
    /// Whether to work out the values, for which the groups in question run again.
    pub with_values: bool,
}

#[derive(Clone, Debug)]
pub enum Memory {
    /// Whatever a launch has under this name.
    Named(String),
    /// These bytes, through any object that shares them.
    Object(Object),
}

#[derive(Clone, Debug)]
pub struct Access<'a> {
    pub op: Op,
    pub variable: &'a Variable,
    /// Into the variable.
    pub offset: i64,
    /// Into the filter's memory, which differs where that is another view of the same bytes.
    pub filtered_offset: i64,
    pub size: u32,
    pub faulty: bool,
    pub work_item: [u64; 3],
    pub group: [u64; 3],
    pub location: Option<&'a Location>,
    pub values: Option<Values>,
}

pub type Visitor<'a> = &'a mut (dyn FnMut(Access) -> Result<()> + Send);

/// Visits the next step's accesses, a group after another, and leaves the replayer where it is. `objects`
/// are those that the step finds, and `progress` is given the share of the work that is done.
pub fn visit(
    replayer: &mut Replayer,
    objects: &Objects,
    filter: &Filter,
    progress: &dyn Fn(f64),
    visitor: Visitor,
) -> Result<()> {
    let trace = replayer.trace().clone();
    let step = trace.step(replayer.position())?;
    let Some(launch) = step.launch().filter(|_| step.status == 0) else { return Ok(()) };
    let groups = wanted_groups(launch.grid, filter)?;
    if groups.is_empty() {
        return Ok(());
    }
    let Some(recorded) = &step.accesses else {
        return rerun::visit(replayer, objects, filter, vec![groups], progress, visitor);
    };
    let sites = trace.sites(recorded)?;
    let sieve = Sieve::new(filter, &step, recorded.wavefront_width, &recorded.objects, &sites, objects);
    let blocks = recorded.blocks.iter().filter(|block| overlap(&block.groups, &groups) && sieve.may_pass(block));
    let blocks = Vec::from_iter(blocks);
    if filter.with_values {
        let within = |block: &&Block| block.groups.start.max(groups.start)..block.groups.end.min(groups.end);
        return rerun::visit(replayer, objects, filter, blocks.iter().map(within).collect(), progress, visitor);
    }
    for (done, block) in blocks.iter().enumerate() {
        progress(done as f64 / blocks.len() as f64);
        trace.records(block, |record| sieve.sift(record.head, record.lanes(), |_| None, visitor))?;
    }
    Ok(())
}

fn overlap<T: Ord>(a: &Range<T>, b: &Range<T>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The indices of the groups that can have what a filter wants.
fn wanted_groups(grid: Grid, filter: &Filter) -> Result<Range<u64>> {
    let total = grid.group_counts().into_iter().try_fold(1, u64::checked_mul);
    let total = total.ok_or_else(|| Error::Request("the launch has too many work-groups".into()))?;
    let group = match (filter.group, filter.work_item) {
        (None, None) => return Ok(0..total),
        (None, Some(work_item)) => grid.locate(work_item).map(|(group, _)| group),
        (group, _) => group,
    };
    Ok(group.and_then(|group| grid.group_index(group)).map_or(0..0, |index| index..index + 1))
}

/// A filter, made ready for one launch.
struct Sieve<'a> {
    filter: &'a Filter,
    grid: Grid,
    width: u32,
    variables: &'a [Variable],
    sites: &'a [Option<Location>],
    /// For each variable that is wanted: where it starts in the filter's memory, and which bytes of that count.
    windows: Vec<Option<(i64, Range<i64>)>>,
}

impl<'a> Sieve<'a> {
    fn new(
        filter: &'a Filter,
        step: &Step,
        width: u32,
        variables: &'a [Variable],
        sites: &'a [Option<Location>],
        objects: &Objects,
    ) -> Self {
        let everything = i64::MIN..i64::MAX;
        let window = |variable: &Variable| {
            let (start, bytes) = match &filter.memory {
                _ if filter.space.is_some_and(|space| space != variable.space) => return None,
                None => (0, everything.clone()),
                Some(Memory::Named(name)) => (*name == variable.name).then_some((0, everything.clone()))?,
                Some(Memory::Object(wanted)) => {
                    let own = objects.get(variable.memory?).ok().filter(|own| own.root == wanted.root)?;
                    let bytes = if own == *wanted { everything.clone() } else { 0..wanted.size as i64 };
                    (own.offset.wrapping_sub(wanted.offset) as i64, bytes)
                }
            };
            Some((start, filter.range.clone().unwrap_or(bytes)))
        };
        let grid = step.launch().expect("only launches have accesses").grid;
        Self { filter, grid, width, variables, sites, windows: variables.iter().map(window).collect() }
    }

    fn window(&self, object: u32) -> Option<&(i64, Range<i64>)> {
        self.windows.get(object as usize)?.as_ref()
    }

    fn may_pass(&self, block: &Block) -> bool {
        block.extents.iter().any(|extent| self.may_reach(extent.object, extent.bytes.clone()))
    }

    /// Whether any of some bytes of an object are wanted.
    fn may_reach(&self, object: u32, own: Range<i64>) -> bool {
        self.window(object).is_some_and(|(start, bytes)| {
            overlap(&(own.start.saturating_add(*start)..own.end.saturating_add(*start)), bytes)
        })
    }

    fn sift(
        &self,
        Head { group, wave, site, target, .. }: Head,
        lanes: impl Iterator<Item = (usize, i64)>,
        values: impl Fn(usize) -> Option<Values>,
        visitor: Visitor,
    ) -> Result<()> {
        let filter = self.filter;
        let location = self.sites.get(site as usize).and_then(Option::as_ref);
        let Some((start, bytes)) = self.window(target.object) else { return Ok(()) };
        let group = self.grid.group_id(group);
        if filter.line.is_some_and(|line| location.is_none_or(|at| at.line != line))
            || filter.op.is_some_and(|op| op != target.op)
            || filter.group.is_some_and(|wanted| wanted != group)
            || (filter.only_faulty && !target.faulty)
        {
            return Ok(());
        }
        let variable = &self.variables[target.object as usize];
        let op = target.op;
        let size = target.bytes;
        let faulty = target.faulty;
        for (lane, offset) in lanes {
            let filtered_offset = offset.saturating_add(*start);
            if !overlap(&(filtered_offset..filtered_offset.saturating_add(size.into())), bytes) {
                continue;
            }
            let work_item = self.grid.work_item(group, u64::from(wave) * u64::from(self.width) + lane as u64);
            if filter.work_item.is_none_or(|wanted| wanted == work_item) {
                let values = values(lane);
                visitor(Access {
                    op,
                    variable,
                    offset,
                    filtered_offset,
                    size,
                    faulty,
                    work_item,
                    group,
                    location,
                    values,
                })?;
            }
        }
        Ok(())
    }
}
