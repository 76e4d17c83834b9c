//! What a profile holds.

use crate::occupancy::Occupancy;
use crate::pattern::Pattern;
use crate::wave::Cost;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;
use wavegrind_command::Recipe;
use wavegrind_engine::AccessKind;
use wavegrind_findings::text::counted;
use wavegrind_ir::Space;
use wavegrind_machine::Route;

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
    /// Each with its number of launches.
    pub shapes: Vec<(Occupancy, u64)>,
    /// By file name and line number, as the compiler has them.
    pub lines: BTreeMap<(String, u32), Line>,
}

#[derive(Debug, Default)]
pub struct Line {
    pub text: String,
    /// Its file and line in the user's terms, where those differ.
    pub home: Option<(String, u32)>,
    pub activity: Activity,
    pub accesses: BTreeMap<AccessKey, Accesses>,
}

/// How often wavefronts began a statement, and with how many lanes in all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub executions: u64,
    pub lanes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// Lets `find` say where each line lies, given its file's name and text and its number.
    pub fn locate(&mut self, mut find: impl FnMut(&str, &str, u32) -> Option<(String, u32)>) {
        for Kernel { recipe, lines, .. } in &mut self.kernels {
            for ((file, number), line) in lines {
                line.home = find(file, &file_text(recipe, file), *number);
            }
        }
    }
}

/// Empty if the recipe does not have one file of that name.
pub fn file_text(recipe: &Recipe, file: &str) -> String {
    let sources = recipe.sources.iter().map(|source| (&source.name, &source.text));
    let headers = recipe.sources.iter().flat_map(|source| &source.headers).map(|(name, text)| (name, text));
    let mut found = sources.chain(headers).chain(&recipe.files).filter(|(name, _)| *name == file);
    match (found.next(), found.next()) {
        (Some((_, text)), None) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    }
}

impl Kernel {
    pub fn count_launch(&mut self, shape: Occupancy) {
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

    /// Of all its accesses to local memory, or of all others.
    pub fn cost(&self, local: bool) -> Cost {
        let mut all = Cost::default();
        self.lines.values().for_each(|line| all += line.cost(local));
        all
    }
}

impl Line {
    pub fn cost(&self, local: bool) -> Cost {
        let mut all = Cost::default();
        self.accesses.iter().filter(|(key, _)| key.is_local() == local).for_each(|(_, found)| all += found.cost);
        all
    }

    /// Its file and number, given the compiler's.
    pub fn place<'a>(&'a self, compiled: &'a (String, u32)) -> &'a (String, u32) {
        self.home.as_ref().unwrap_or(compiled)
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
