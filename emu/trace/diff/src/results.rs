//! Compares two runs whose kernels differ, by what the host reads back.
//!
//! An edit may rename, split or fuse kernels and change their buffers, so launches have no counterparts. The host's
//! reads do: they are paired in order, by their sizes.

mod readings;

use crate::elements::{Elements, Leaf};
use crate::pairing::{Strand, align};
use crate::run::Run;
use crate::window::Window;
use crate::{Comparison, Criteria, Difference, Result, Runs, Side, Verdict, launch::Setups, printed};
use readings::{Reading, Readings};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use wavegrind_command::{Command, ProgramId, Recipe};
use wavegrind_findings::text::demangle;
use wavegrind_ir::{Module, Scalar};
use wavegrind_machine::compiler::{self, Includes};
use wavegrind_trace::Trace;

/// Whether the runs launch other kernels, or kernels of other sources or build options.
pub fn kernels_differ(left: &Trace, right: &Trace) -> Result<bool> {
    let (Some(ours), Some(theirs)) = (launched(left)?, launched(right)?) else { return Ok(false) };
    // A run that stopped early has fewer kernels, and not other ones.
    let has_stopped = |trace: &Trace| trace.ending().cut_short.is_some() || !trace.ending().failures.is_empty();
    let is_part = has_stopped(left) && ours.is_subset(&theirs) || has_stopped(right) && theirs.is_subset(&ours);
    Ok(ours != theirs && !is_part)
}

/// A hash of each kernel that a run launches, with its source. `None` if there is none, or if one has no source.
fn launched(trace: &Trace) -> Result<Option<FxHashSet<u64>>> {
    let mut kernels = FxHashSet::default();
    for process in 0..trace.processes().len() {
        let mut programs = FxHashMap::default();
        for index in trace.lineage(process, 0..usize::MAX) {
            let step = trace.step(index)?;
            if let Command::Build { program, recipe, .. } = &step.command {
                programs.insert(*program, digest(recipe));
            } else if let Some(launch) = step.launch() {
                let Some(&Some(source)) = programs.get(&launch.program) else { return Ok(None) };
                kernels.insert(FxBuildHasher.hash_one((source, &launch.kernel)));
            }
        }
    }
    Ok(Some(kernels).filter(|kernels| !kernels.is_empty()))
}

fn digest(recipe: &Recipe) -> Option<u64> {
    let sources = Vec::from_iter(recipe.sources.iter().map(|own| (&own.text, &own.options, &own.headers)));
    (!sources.is_empty()).then(|| FxBuildHasher.hash_one((sources, &recipe.files)))
}

pub fn compare(runs: &Runs, criteria: &Criteria, progress: &mut impl FnMut(usize)) -> Result<Comparison> {
    let mut comparison = Comparison { is_by_results: true, ..Comparison::default() };
    let [left_setups, right_setups] = [Setups::default(), Setups::default()];
    for process in 0..runs.left.processes().len().max(runs.right.processes().len()) {
        let ours = Readings::of(&runs.left, process, &criteria.kernels)?;
        let theirs = Readings::of(&runs.right, process, &criteria.kernels)?;
        let reads_anything = ours.reads_anything || theirs.reads_anything;
        let ours = ours.into_list(reads_anything);
        let theirs = theirs.into_list(reads_anything);
        let [our_sizes, their_sizes] = [&ours, &theirs].map(|all| Vec::from_iter(all.iter().map(Reading::size)));
        let pairs = align(&our_sizes, &their_sizes);

        let mut left = Run::new(&runs.left, &left_setups, Side::Left, process, Strand::Queued);
        let mut right = Run::new(&runs.right, &right_setups, Side::Right, process, Strand::Queued);
        let mut types = Types { setups: &left_setups, trace: &runs.left, process, modules: FxHashMap::default() };
        for (a, b) in pairs.iter().map(|&(a, b)| (&ours[a], &theirs[b])) {
            progress(a.index);
            if a.is_left_out && b.is_left_out {
                comparison.left_out += 1;
                continue;
            }
            comparison.compared += 1;
            comparison.pairs.push((a.command(), b.command()));
            let Some(difference) = judge(a, &mut left, b, &mut right, &mut types, criteria.tolerance)? else {
                continue;
            };
            let difference = right.blame(difference, &runs.right.step(b.command())?);
            let difference = difference.at_command(a.command(), &runs.left.step(a.command())?);
            comparison.differences.push(Difference { other: Some(b.command()), ..difference });
        }
        for (_, alone) in ours.iter().enumerate().filter(|(at, _)| pairs.binary_search_by_key(at, |own| own.0).is_err())
        {
            comparison.skip(alone.command(), "the second run reads nothing back in its place");
        }
        for (_, alone) in
            theirs.iter().enumerate().filter(|(at, _)| pairs.binary_search_by_key(at, |own| own.1).is_err())
        {
            comparison.skip(alone.command(), "the first run reads nothing back in its place");
        }
        printed::compare_whole(&mut comparison, &left, &right)?;
    }
    Ok(comparison)
}

fn judge(
    a: &Reading,
    left: &mut Run,
    b: &Reading,
    right: &mut Run,
    types: &mut Types,
    tolerance: f64,
) -> Result<Option<Difference>> {
    let (expected, undefined) = a.bytes(left)?;
    let (actual, now_undefined) = b.bytes(right)?;
    if expected == actual && undefined == now_undefined {
        return Ok(None);
    }
    let (name, elements, start) = types.of(a)?;
    let window = Window { name, base: 0, start, elements, pitch: a.pitch(), expected, undefined, actual };
    let bits = |leaf| [&window.expected, &window.actual].map(|bytes| window.defined_bits(bytes, leaf));
    let mut wrong = window.leaves_unlike(&window.actual);
    wrong.retain(|&leaf| !leaf.is_pointer && !leaf.is_same(bits(leaf)[0], bits(leaf)[1]));
    let is_lost = |at: usize| now_undefined[at] & !window.undefined[at] != 0;
    let lost = (0..now_undefined.len()).filter(|&at| is_lost(at) && window.elements.leaf(start + at).is_some()).count();

    let mut difference = Difference::new(Verdict::Changed, "the host gets other results");
    if lost > 0 {
        difference.notes.push(format!("the second run leaves {lost} of their bytes undefined, and the first does not"));
    } else if wrong.is_empty() {
        return Ok(None);
    } else if wrong.iter().all(|leaf| leaf.scalar.is_float()) {
        let largest = wrong.iter().map(|&leaf| leaf.distance(bits(leaf)[0], bits(leaf)[1])).fold(0.0, f64::max);
        let error = if largest == 0.0 { 0.0 } else { largest / largest_magnitude(&window) };
        if tolerance > 0.0 && error <= tolerance {
            difference = Difference::new(Verdict::Rounding, "the host's results differ by no more than the tolerance");
        } else if error < 1.0 {
            difference.help = Some("if the edit may change the rounding, allow that with `--tolerance`".into());
        }
        difference.notes.push(format!("the largest difference is {largest:.2e}, or {error:.2e} of the largest value"));
    }
    for (run, reading) in [("first", a), ("second", b)] {
        let writer =
            reading.writer.as_ref().map(|own| format!("`{}`, in command {}", demangle(&own.kernel), own.index));
        difference.notes.extend(writer.map(|writer| format!("the {run} run's last kernel to write there is {writer}")));
    }
    difference.notes.extend((a.sent != b.sent).then(|| "by then the host has also uploaded other data".into()));
    difference.places.extend((!wrong.is_empty()).then(|| window.place(&wrong)));
    Ok(Some(difference))
}

/// Among the first run's defined and finite floats. A sum's error follows its terms, and not its own size.
fn largest_magnitude(window: &Window) -> f64 {
    let offsets = window.start..window.start + window.expected.len();
    let leaves = offsets.filter_map(|offset| window.elements.leaf(offset).filter(|leaf| leaf.offset == offset));
    let is_known = |leaf: &Leaf| leaf.scalar.is_float() && window.bits(&window.undefined, *leaf) == 0;
    let values = leaves.filter(is_known).map(|leaf| leaf.value(window.bits(&window.expected, leaf)).abs());
    values.filter(|value| value.is_finite()).fold(0.0, f64::max)
}

/// The types of the first run's results, from the parameters of the kernels that wrote them.
struct Types<'a> {
    setups: &'a Setups,
    trace: &'a Trace,
    process: usize,
    modules: FxHashMap<ProgramId, Option<Arc<Module>>>,
}

impl Types<'_> {
    /// A name for the bytes, their elements, and where among those they start.
    fn of(&mut self, reading: &Reading) -> Result<(String, Elements, usize)> {
        if let Some(layout) = reading.object.image {
            let channels = Elements::Raw(layout.format.data_type().stored_as());
            return Ok((format!("image {}", reading.object.root.0), channels, 0));
        }
        let untyped = (format!("buffer {}", reading.object.root.0), Elements::Raw(Scalar::UChar), 0);
        let Some(writer) = &reading.writer else { return Ok(untyped) };
        let setups = self.setups.of(self.trace)?;
        let build = || {
            let profile = setups[self.process].profiles.get(writer.device.0)?;
            compiler::build(profile, &mut Recipe::clone(&writer.recipe), Includes::Recorded).result
        };
        let typed = |module: &Arc<Module>| {
            let kernel = module.kernels.iter().find(|kernel| kernel.name == *writer.kernel)?;
            let param = kernel.params.get(writer.argument?)?;
            Some((param.name.clone(), Elements::behind(&param.ty, module.target), reading.start_in_argument()?))
        };
        Ok(self.modules.entry(writer.program).or_insert_with(build).as_ref().and_then(typed).unwrap_or(untyped))
    }
}
