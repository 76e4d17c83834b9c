//! What a profile holds.

use crate::occupancy::Occupancy;
use crate::pattern::Pattern;
use crate::wave::Cost;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;
use wavegrind_command::{Grid, Recipe};
use wavegrind_engine::AccessKind;
use wavegrind_findings::text::counted;
use wavegrind_ir::{self as ir, Space, Vocabulary};
use wavegrind_machine::{Profile, Route, readable_text};

/// What a unit's path to memory moves in a cycle, between its cache's rate and its share of the card's.
const MEMORY_BYTES_PER_CYCLE: f64 = 16.0;

#[derive(Debug, Default)]
pub struct Report {
    /// In the order of their first launches.
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) transfers: Vec<Transfer>,
}

#[derive(Debug)]
pub struct Transfer {
    pub command: usize,
    pub call: String,
    pub device: String,
    pub route: Route,
}

/// All launches of one kernel on one kind of card.
#[derive(Debug)]
pub struct Kernel {
    pub name: String,
    pub device: String,
    pub wavefront_width: u32,
    pub recipe: Arc<Recipe>,
    pub vocabulary: &'static Vocabulary,
    /// Each with its number of launches.
    pub shapes: Vec<(Occupancy, u64)>,
    /// The launches that took the counts of an earlier one.
    pub repeated: u64,
    /// The card's compute units, and all its SIMDs.
    pub units: u64,
    pub simds: u64,
    pub small_grids: Option<SmallGrids>,
    /// What an operation of a wavefront and a memory transaction take of a unit's time.
    cycles_per_operation: f64,
    cycles_per_transaction: f64,
    pub lines: BTreeMap<LineKey, Line>,
}

/// The launches that leave some of the card idle, and the largest of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct SmallGrids {
    pub launches: u64,
    pub groups: u64,
    pub wavefronts: u64,
}

/// A line as the compiler has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineKey {
    pub file: String,
    pub number: u32,
    /// Which of its statements, from 0, if it is so long that it is laid out.
    pub row: usize,
}

/// An estimate of what some work takes of a compute unit's time, for ranking.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cycles {
    pub arithmetic: f64,
    pub memory: f64,
    pub lds: f64,
}

impl Cycles {
    pub fn total(self) -> f64 {
        self.arithmetic + self.memory + self.lds
    }
}

#[derive(Debug, Default)]
pub struct Line {
    pub text: String,
    /// Its file and line in the user's terms, where those differ.
    pub home: Option<(String, u32)>,
    pub activity: Activity,
    /// Operations of whole wavefronts.
    pub arithmetic: u64,
    pub accesses: BTreeMap<AccessKey, Accesses>,
}

/// How often wavefronts began a statement, and with how many lanes in all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub executions: u64,
    pub lanes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AccessKey {
    pub column: u32,
    pub op: &'static str,
    pub space: &'static str,
    pub object: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Accesses {
    pub count: u64,
    pub cost: Cost,
    pub worst: Sample,
}

/// One access. The greatest is the one to show, whatever order they come in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub excess: u64,
    pub lanes: usize,
    pub cost: Cost,
    pub pattern: Pattern,
}

impl Report {
    /// Lets `find` say where lines lie, given their file's name and text and their numbers.
    pub fn locate(&mut self, mut find: impl FnMut(&str, &str, &[u32]) -> Vec<Option<(String, u32)>>) {
        for Kernel { recipe, lines, .. } in &mut self.kernels {
            for lines in Vec::from_iter(lines).chunk_by_mut(|one, next| one.0.file == next.0.file) {
                let file = &lines[0].0.file;
                let homes =
                    find(file, &file_text(recipe, file), &Vec::from_iter(lines.iter().map(|(key, _)| key.number)));
                lines.iter_mut().zip(homes).for_each(|((_, line), home)| line.home = home);
            }
        }
    }

    pub fn has_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    pub(crate) fn cycles(&self) -> f64 {
        self.kernels.iter().map(Kernel::cycles).sum()
    }
}

/// Empty if the recipe does not have one file of that name.
pub fn file_text(recipe: &Recipe, file: &str) -> String {
    let sources = recipe.sources.iter().filter(|source| readable_text(source).is_some());
    let sources = sources.map(|source| (&source.name, &source.text));
    let headers = recipe.sources.iter().flat_map(|source| &source.headers).map(|(name, text)| (name, text));
    let mut found = sources.chain(headers).chain(&recipe.files).filter(|(name, _)| *name == file);
    match (found.next(), found.next()) {
        (Some((_, text)), None) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    }
}

impl Kernel {
    pub fn new(source: &ir::Kernel, card: &Profile, recipe: Arc<Recipe>) -> Self {
        let compute = &card.compute;
        let lanes_per_cycle = f64::from(compute.simds_per_unit) * f64::from(compute.simd_width);
        Self {
            name: source.name.clone(),
            vocabulary: source.vocabulary,
            device: card.id.clone(),
            wavefront_width: compute.wavefront_width,
            recipe,
            shapes: Vec::new(),
            repeated: 0,
            units: compute.units.into(),
            simds: u64::from(compute.units) * u64::from(compute.simds_per_unit),
            small_grids: None,
            cycles_per_operation: f64::from(compute.wavefront_width) / lanes_per_cycle.max(1.0),
            cycles_per_transaction: f64::from(card.memory.transaction) / MEMORY_BYTES_PER_CYCLE,
            lines: BTreeMap::new(),
        }
    }

    pub fn count_launch(&mut self, shape: Occupancy, grid: &Grid) {
        let along = |axis: usize| grid.global[axis].div_ceil(grid.local[axis].max(1).into());
        let groups = (0..3).map(along).fold(1, u64::saturating_mul);
        let items = grid.local.into_iter().fold(1, u32::saturating_mul);
        let wavefronts = groups.saturating_mul(items.div_ceil(self.wavefront_width).into());
        if groups < self.units || wavefronts < self.simds {
            let small = self.small_grids.get_or_insert_default();
            small.launches += 1;
            // Both figures are those of one launch, the largest.
            if (wavefronts, groups) > (small.wavefronts, small.groups) {
                small.wavefronts = wavefronts;
                small.groups = groups;
            }
        }
        match self.shapes.iter_mut().find(|(known, _)| *known == shape) {
            Some((_, launches)) => *launches += 1,
            None => self.shapes.push((shape, 1)),
        }
    }

    pub fn launches(&self) -> u64 {
        self.shapes.iter().map(|(_, launches)| launches).sum()
    }

    pub fn activity(&self) -> Activity {
        let mut all = Activity::default();
        self.lines.values().for_each(|line| all += line.activity);
        all
    }

    pub fn arithmetic(&self) -> u64 {
        self.lines.values().map(|line| line.arithmetic).sum()
    }

    pub fn cycles(&self) -> f64 {
        self.lines.values().map(|line| self.cycles_of(line).total()).sum()
    }

    pub fn cycles_of(&self, line: &Line) -> Cycles {
        Cycles {
            arithmetic: line.arithmetic as f64 * self.cycles_per_operation,
            memory: line.transactions().actual as f64 * self.cycles_per_transaction,
            lds: line.lds_cycles().actual as f64,
        }
    }

    /// Of all its accesses to local memory, or of all others.
    pub fn transactions(&self) -> Cost {
        total(self.lines.values().map(Line::transactions))
    }

    pub fn lds_cycles(&self) -> Cost {
        total(self.lines.values().map(Line::lds_cycles))
    }
}

fn total(costs: impl Iterator<Item = Cost>) -> Cost {
    let mut all = Cost::default();
    costs.for_each(|cost| all += cost);
    all
}

impl Line {
    /// What its accesses cost, but for those to local memory.
    pub fn transactions(&self) -> Cost {
        total(self.accesses.iter().filter(|(key, _)| !key.is_local()).map(|(_, found)| found.cost))
    }

    /// What its accesses to local memory cost.
    pub fn lds_cycles(&self) -> Cost {
        total(self.accesses.iter().filter(|(key, _)| key.is_local()).map(|(_, found)| found.cost))
    }

    /// Its file and number, given the compiler's.
    pub fn place<'a>(&'a self, compiled: &'a LineKey) -> (&'a str, u32) {
        self.home.as_ref().map_or((&compiled.file, compiled.number), |(file, number)| (file, *number))
    }
}

impl Activity {
    /// The share of lanes that were active. `None` if nothing ran.
    pub fn utilisation(self, width: u32) -> Option<f64> {
        (self.executions > 0).then(|| self.lanes as f64 / self.executions as f64 / f64::from(width))
    }
}

impl AddAssign for Activity {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        self.lanes += other.lanes;
    }
}

impl AccessKey {
    pub fn new(column: u32, mode: AccessKind, space: Space, object: &str) -> Self {
        let op = match mode {
            AccessKind::Load => "load",
            AccessKind::Store => "store",
            AccessKind::Atomic(_) => "atomic",
        };
        Self { column, op, space: space.name(), object: object.into() }
    }

    pub fn is_local(&self) -> bool {
        self.space == Space::Local.name()
    }
}

impl Accesses {
    pub fn of(sample: Sample) -> Self {
        Self { count: 1, cost: sample.cost, worst: sample }
    }

    /// The worst of them, in words.
    pub fn describe(&self, key: &AccessKey) -> String {
        let Sample { lanes, cost, pattern, .. } = self.worst;
        let unit = if key.is_local() { "cycle" } else { "line" };
        format!("{pattern}: {} for {}", counted(cost.actual, unit), counted(lanes as u64, "lane"))
    }
}

impl AddAssign for Accesses {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.cost += other.cost;
        self.worst = self.worst.max(other.worst);
    }
}
