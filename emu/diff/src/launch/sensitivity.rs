//! Measures how far each differing element moves on other correct devices, and gives it a verdict by that.

use super::{fetch, launch_of, rehearse, rounding, variants};
use crate::elements::Leaf;
use crate::window::Window;
use crate::{Difference, Result, Verdict};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use wavegrind_command::{Command, ProgramId, Recipe, Work};
use wavegrind_device::compiler::{self, Includes};
use wavegrind_device::{Host, Profile};
use wavegrind_engine::observer::Control;
use wavegrind_findings::Kind;
use wavegrind_ir::{Module, Op};
use wavegrind_replay::Stage;
use wavegrind_trace::{Contents, Step};

/// The most variants of each kind. They stop as soon as all is explained.
const ROUNDS: u64 = 32;
/// Fewer do for a kernel that has been found at fault before.
const LATER_ROUNDS: u64 = 4;
/// Variants only sample what devices do, so an element may be this many times as far off as the furthest of them.
const ALLOWANCE: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variant {
    Rounding(u64),
    Order {
        seed: u64,
        moves_groups: bool,
        moves_items: bool,
    },
    /// Every work-item finds memory as if it came first, which sampled orders give too few of them.
    First,
    Denormals,
    Width,
    Addresses,
    Ranges,
}

impl Variant {
    /// What the specification leaves open, if this variant tries that.
    fn open_question(self) -> Option<&'static str> {
        match self {
            Self::Denormals => Some("whether denormals are flushed to zero"),
            Self::Width => Some("the sub-group size"),
            Self::Addresses => Some("the addresses of objects"),
            Self::Ranges => Some("an operand that is out of range for a conversion or a mul24"),
            _ => None,
        }
    }
}

/// An element that differs.
struct Suspect {
    leaf: Leaf,
    expected: u64,
    actual: u64,
    /// The furthest that each kind of variant has moved it.
    rounding: f64,
    order: f64,
    /// Whether it holds what some work-item writes there if it wins an atomic.
    is_a_winners: bool,
    question: Option<&'static str>,
}

/// The suspects of one window.
struct Case<'a> {
    window: &'a Window,
    suspects: Vec<Suspect>,
    /// Whether every other order only moved the same values about. `None` until one has changed anything.
    only_permutes: Option<bool>,
}

impl<'a> Case<'a> {
    fn new(window: &'a Window) -> Self {
        let suspect = |leaf: Leaf| {
            let [expected, actual] = [&window.expected, &window.actual].map(|bytes| window.defined_bits(bytes, leaf));
            let is_flushed = leaf.is_tiny(expected) && leaf.is_tiny(actual);
            let cause = leaf.is_pointer.then_some(Variant::Addresses).or(is_flushed.then_some(Variant::Denormals));
            Suspect {
                leaf,
                expected,
                actual,
                rounding: 0.0,
                order: 0.0,
                is_a_winners: false,
                question: cause.and_then(Variant::open_question),
            }
        };
        Self {
            window,
            suspects: window.leaves_unlike(&window.actual).into_iter().map(suspect).collect(),
            only_permutes: None,
        }
    }

    fn learn(&mut self, variant: Variant, before: &[u8], bytes: &[u8]) {
        let window = self.window;
        for suspect in &mut self.suspects {
            let moved = suspect.leaf.distance(suspect.expected, window.defined_bits(bytes, suspect.leaf));
            match variant {
                Variant::Rounding(_) => suspect.rounding = suspect.rounding.max(moved),
                Variant::Order { .. } => suspect.order = suspect.order.max(moved),
                Variant::First => {
                    let [old, won] = [before, bytes].map(|bytes| window.defined_bits(bytes, suspect.leaf));
                    suspect.is_a_winners = suspect.actual == won && won != old;
                }
                _ => suspect.question = suspect.question.or(variant.open_question().filter(|_| moved > 0.0)),
            }
        }
        let changed = if matches!(variant, Variant::Order { .. }) { window.leaves_unlike(bytes) } else { Vec::new() };
        if !changed.is_empty() {
            let sorted = |bytes: &[u8]| {
                let mut values = Vec::from_iter(changed.iter().map(|&leaf| window.defined_bits(bytes, leaf)));
                values.sort_unstable();
                values
            };
            self.only_permutes = Some(self.only_permutes != Some(false) && sorted(bytes) == sorted(&window.expected));
        }
    }

    /// For each suspect, whether its value is one that the emulator has at another of them.
    fn displaced(&self, tolerance: f64) -> Vec<bool> {
        let key = |index: usize, bits: fn(&Suspect) -> u64| (self.suspects[index].leaf, bits(&self.suspects[index]));
        let order = |(a, x): (Leaf, u64), (b, y): (Leaf, u64)| {
            a.scalar.cmp(&b.scalar).then(a.value(x).total_cmp(&b.value(y))).then(x.cmp(&y))
        };
        let sorted = |bits: fn(&Suspect) -> u64| {
            let mut all = Vec::from_iter((0..self.suspects.len()).map(|index| (index, key(index, bits))));
            all.sort_by(|a, b| order(a.1, b.1));
            all
        };
        let (mut unused, mut found) =
            (sorted(|own| own.expected).into_iter().peekable(), vec![false; self.suspects.len()]);
        for (index, (leaf, actual)) in sorted(|own| own.actual) {
            let fits = |&(_, (other, bits)): &(usize, (Leaf, u64))| {
                other.scalar == leaf.scalar && leaf.distance(bits, actual) <= tolerance
            };
            while unused.next_if(|candidate| !fits(candidate) && order(candidate.1, (leaf, actual)).is_lt()).is_some() {
            }
            found[index] = unused.next_if(fits).is_some();
        }
        found
    }

    /// One for each suspect.
    fn verdicts(&self) -> Vec<Verdict> {
        let widest = |spread: fn(&Suspect) -> f64| self.suspects.iter().map(spread).fold(0.0, f64::max);
        let (widest_rounding, widest_order) = (widest(|own| own.rounding), widest(|own| own.order));
        let displaced = (self.only_permutes == Some(true)).then(|| self.displaced(ALLOWANCE * widest_rounding));
        let verdict = |(index, own): (usize, &Suspect)| {
            // An integer that has moved at all, such as a count of iterations, may jump as far as its neighbours do.
            let reach = |spread: f64, widest| if own.leaf.scalar.is_float() || spread == 0.0 { spread } else { widest };
            let rounding =
                ALLOWANCE * reach(own.rounding, widest_rounding) + self.window.elements.slack(own.leaf, own.expected);
            let off = own.leaf.distance(own.expected, own.actual);
            let is_by_order = match &displaced {
                Some(displaced) => displaced[index],
                None if own.order > 0.0 && off <= ALLOWANCE * reach(own.order, widest_order) + rounding => true,
                // Only if other orders have been seen to change this object.
                None => own.is_a_winners && self.only_permutes.is_some(),
            };
            match own.question {
                _ if is_by_order => Verdict::Order,
                _ if off <= rounding => Verdict::Rounding,
                Some(_) => Verdict::ImplementationDefined,
                None => Verdict::DeviceFault,
            }
        };
        self.suspects.iter().enumerate().map(verdict).collect()
    }
}

/// A launch, on the machine as it finds it.
pub struct Trial<'a> {
    pub stage: &'a Stage,
    pub step: &'a Step,
    pub profile: &'a Profile,
    pub recipe: &'a Arc<Recipe>,
    /// Where each window's bytes lie on that machine.
    pub regions: &'a [&'a Contents],
    /// Then only its rounding is measured, since they explain all else.
    pub has_findings: bool,
}

impl Trial<'_> {
    /// The gravest verdict of any element, and each window's elements that have it.
    pub fn decide(&self, windows: &[Window], is_known_bad: bool) -> Result<(Difference, Vec<Vec<Leaf>>)> {
        let mut cases = Vec::from_iter(windows.iter().map(Case::new));
        let mut verdicts = Vec::from_iter(cases.iter().map(Case::verdicts));
        let gravest = |verdicts: &[Vec<Verdict>]| verdicts.iter().flatten().copied().max().unwrap_or(Verdict::Rounding);
        let before = self.regions.iter().map(|like| fetch(self.stage, like)).collect::<Result<Vec<_>>>()?;
        let (mut hung, mut tried) = (FxHashSet::default(), 0);
        for variant in self.plan(if is_known_bad { LATER_ROUNDS } else { ROUNDS })? {
            if gravest(&verdicts) < Verdict::DeviceFault {
                break;
            }
            if hung.contains(&std::mem::discriminant(&variant)) {
                continue;
            }
            match self.run(variant)? {
                Some(results) => {
                    for ((case, before), result) in cases.iter_mut().zip(&before).zip(results) {
                        case.learn(variant, &before.bytes, &result.bytes);
                    }
                }
                None => _ = hung.insert(std::mem::discriminant(&variant)),
            }
            (verdicts, tried) = (cases.iter().map(Case::verdicts).collect(), tried + 1);
        }
        let verdict = gravest(&verdicts);
        let guilty = |(case, verdicts): (&Case, &Vec<Verdict>)| {
            let suspects = case.suspects.iter().zip(verdicts).filter(|(_, own)| **own == verdict);
            Vec::from_iter(suspects.map(|(suspect, _)| (suspect.leaf, suspect.question)))
        };
        let guilty = Vec::from_iter(cases.iter().zip(&verdicts).map(guilty));
        let question = guilty.iter().flatten().find_map(|(_, question)| *question).unwrap_or_default();
        let mut difference = Difference::new(
            verdict,
            match verdict {
                Verdict::Rounding => "its results differ by no more than its arithmetic allows".into(),
                Verdict::Order => "its results differ only where they depend on the order of atomics".into(),
                Verdict::ImplementationDefined => format!("its results differ where they depend on {question}"),
                _ => "its results differ, and the launch has no finding".into(),
            },
        );
        if verdict == Verdict::DeviceFault {
            difference.notes.push(format!("{tried} runs with other roundings, orders and devices came nowhere near"));
        }
        Ok((difference, guilty.into_iter().map(|own| own.into_iter().map(|(leaf, _)| leaf).collect()).collect()))
    }

    fn is_relaxed(&self) -> bool {
        let relaxes = |option: &str| matches!(option, "-cl-fast-relaxed-math" | "-cl-unsafe-math-optimizations");
        self.recipe.sources.iter().any(|source| source.options.split_whitespace().any(relaxes))
    }

    /// The variants that could move something, in the order in which to try them.
    fn plan(&self, rounds: u64) -> Result<Vec<Variant>> {
        let launch = launch_of(self.step)?;
        let (program, kernel) = self.stage.machine.kernel(launch.program, &launch.kernel)?;
        let (ops, grid) = (operations(program.module(), kernel), launch.grid);
        let moves_groups = (0..3).all(|axis| grid.global[axis].is_multiple_of(grid.local[axis].into()));
        let moves_items = !ops.iter().any(|op| variants::ties_items(op));
        let (has_atomics, is_relaxed) = (ops.iter().any(|op| variants::is_atomic(op)), self.is_relaxed());
        let is_inexact = ops.iter().any(|op| rounding::is_inexact(op, is_relaxed));
        let round = |seed| {
            let order = has_atomics.then_some(Variant::Order { seed, moves_groups, moves_items });
            order.into_iter().chain(is_inexact.then_some(Variant::Rounding(seed)))
        };
        let others = [Variant::Denormals, Variant::Width, Variant::Addresses, Variant::Ranges];
        let all = (0..rounds).flat_map(round).chain(others).chain(has_atomics.then_some(Variant::First));
        Ok(all.filter(|variant| !self.has_findings || matches!(variant, Variant::Rounding(_))).collect())
    }

    fn build(&self, variant: Variant, module: &Module) -> Option<Arc<Module>> {
        let mut profile = self.profile.clone();
        let rewritten = match variant {
            Variant::Rounding(seed) => rounding::rounded_otherwise(module, seed, self.is_relaxed()),
            Variant::Order { seed, moves_groups, moves_items } => {
                variants::reordered(module, seed, moves_groups, moves_items)
            }
            Variant::First => variants::all_first(module),
            Variant::Addresses => variants::relocated(module),
            Variant::Ranges => variants::out_of_range_otherwise(module),
            Variant::Denormals | Variant::Width => {
                let compute = &mut profile.compute;
                compute.flush_denormals ^= variant == Variant::Denormals;
                compute.wavefront_width ^= if variant == Variant::Width { 32 ^ 64 } else { 0 };
                return compiler::build(&profile, &mut Recipe::clone(self.recipe), Includes::Recorded).result;
            }
        };
        Some(Arc::new(rewritten))
    }

    /// What a variant leaves in each window. `None` if it does not build or does not end.
    fn run(&self, variant: Variant) -> Result<Option<Vec<Contents>>> {
        let (machine, mut step) = (&self.stage.machine, self.step.clone());
        let Command::Run { device, work: Work::Launch(launch), .. } = &mut step.command else { return Ok(None) };
        let (original, _) = machine.kernel(launch.program, &launch.kernel)?;
        // It stays loaded for later launches, under an id that no recording has.
        launch.program = ProgramId(FxBuildHasher.hash_one((launch.program, variant)) | 1 << 63);
        if machine.kernel(launch.program, &launch.kernel).is_err() {
            let Some(module) = self.build(variant, original.module()) else { return Ok(None) };
            let build = Command::Build { program: launch.program, device: *device, recipe: self.recipe.clone() };
            machine.execute(&build, Host::Compiled(module))?;
        }
        let Ok((program, _)) = machine.kernel(launch.program, &launch.kernel) else { return Ok(None) };
        for (own, theirs) in program.variables().zip(original.variables()) {
            own.write(0, &theirs.to_vec(0..theirs.size().min(own.size())));
        }
        let look = || self.regions.iter().map(|like| fetch(self.stage, like)).collect();
        let (findings, results) =
            rehearse(self.stage, &step, Control { in_order: self.has_findings, ..Control::default() }, look)?;
        Ok(findings.iter().all(|finding| finding.kind != Kind::Hang).then_some(results))
    }
}

/// Those of a kernel and of all that it calls.
fn operations(module: &Module, kernel: usize) -> Vec<&Op> {
    let (mut pending, mut seen, mut ops) = (vec![module.kernels[kernel].function], FxHashSet::default(), Vec::new());
    while let Some(function) = pending.pop() {
        for inst in module.functions[function].blocks.values().flat_map(|block| &block.insts) {
            match inst.op {
                Op::Call(callee) if seen.insert(callee) => pending.push(callee),
                ref op => ops.push(op),
            }
        }
    }
    ops
}
