//! Judges a launch whose results depend on the order of its atomics.
//!
//! The best evidence is an order that gives the device's bytes. Only whole work-items or groups are put in order,
//! though, and a device may interleave their atomics. For such kernels it is enough that the device keeps what all the
//! orders that were tried keep.

mod all_win;
mod invariants;
mod log;
mod schedule;
mod search;
mod sums;

pub use all_win::let_all_win;
pub use schedule::Order;

use super::explain::{Element, Explainer, FEWEST_ROUNDS, Reason};
use super::rounding::Errors;
use super::variant::Variant;
use crate::Result;
use invariants::{Match, Outcomes, device_keeps_records};
use log::{Log, Write};
use rustc_hash::{FxHashMap, FxHashSet};
use schedule::Freedom;
use search::Search;
use sums::Sums;
use wavegrind_command::Argument;
use wavegrind_ir::{Lanes, Op, Query, Service, Space};

/// How many orders it takes to find that a launch does not depend on them, and how many to find its invariants.
const FIRST_SAMPLES: usize = 4;
const ALL_SAMPLES: usize = 20;
/// The table of a larger launch's order would take too much memory.
const MOST_ITEMS: u64 = 1 << 26;
const UNKNOWN_ORDER: Reason = Reason::DependsOn("the order of its atomics");

/// Gives a reason to each element that differs. `expected` holds the emulator's own results.
pub fn explain(explainer: &Explainer, expected: &[Vec<u8>]) -> Result<Vec<Element>> {
    if !explainer.has_operation(|op| matches!(op, Op::Atomic(atomic) if atomic.space != Space::Private))? {
        return explainer.by_rounding_and_choices(None, expected);
    }
    let Some((mut sampler, first)) = Sampler::start(explainer)? else {
        let mut elements = explainer.by_rounding_and_choices(None, expected)?;
        elements.iter_mut().filter(|own| !own.is_excused()).for_each(|own| own.reason = UNKNOWN_ORDER);
        return Ok(elements);
    };
    if sampler.samples.iter().chain([&first.results]).all(|results| results == expected) {
        return explainer.by_rounding_and_choices(None, expected);
    }

    let before = explainer.runner.bytes()?;
    let offers = Log::of(explainer, first.order.clone(), true)?;
    let best = Search::run(explainer, &before, first, offers.as_ref())?;
    let mut elements = explainer.by_rounding_and_choices(Some(&best.order), &best.results)?;
    if !elements.iter().all(Element::is_excused) {
        sampler.extend_to(ALL_SAMPLES)?;
        judge_by_invariants(&sampler, &best, offers.as_ref(), &mut elements)?;
    }
    // Where the device has what that order gives, the order is the reason.
    let judged = FxHashSet::from_iter(elements.iter().map(|own| (own.window, own.leaf.offset)));
    let mut reordered = explainer.departures(expected);
    reordered.retain(|own| !judged.contains(&(own.window, own.leaf.offset)));
    let is_by_invariants = |own: &Element| matches!(own.reason, Reason::InvariantsKept | Reason::Reassociated);
    let reason = elements.iter().find(|own| is_by_invariants(own)).map_or(Reason::OrderFound, |own| own.reason);
    elements.extend(reordered.into_iter().map(|own| Element { reason, ..own }));
    Ok(elements)
}

/// Runs a launch in orders that are chosen blindly.
struct Sampler<'a> {
    explainer: &'a Explainer<'a>,
    reference: Order,
    random: fastrand::Rng,
    /// The results of each.
    samples: Vec<Vec<Vec<u8>>>,
}

impl<'a> Sampler<'a> {
    /// Also returns a run in the reference order. `None` if the launch cannot be run in other orders.
    fn start(explainer: &'a Explainer) -> Result<Option<(Self, Log)>> {
        let grid = explainer.runner.launch.grid;
        if grid.global.iter().fold(1u64, |count, &size| count.saturating_mul(size)) > MOST_ITEMS {
            return Ok(None);
        }
        let reference = Order::reference(grid, freedom(explainer)?);
        let Some(first) = Log::of(explainer, reference.clone(), false)? else { return Ok(None) };
        let mut sampler = Self { explainer, reference, random: fastrand::Rng::with_seed(0), samples: Vec::new() };
        sampler.extend_to(FIRST_SAMPLES)?;
        Ok((!sampler.samples.is_empty()).then_some((sampler, first)))
    }

    /// Stops at an order that does not end, as when work-items wait for those with lower ids.
    fn extend_to(&mut self, count: usize) -> Result<()> {
        for number in self.samples.len()..count {
            let order = match number {
                0 => self.reference.reversed(),
                _ if number < FIRST_SAMPLES || number.is_multiple_of(2) => self.reference.shuffled(&mut self.random),
                _ => self.reference.in_lockstep().shuffled(&mut self.random),
            };
            let variant = Variant { order: Some(&order), ..Variant::default() };
            let Some(results) = self.explainer.runner.run(variant, None)? else { break };
            self.samples.push(results);
        }
        Ok(())
    }
}

fn freedom(explainer: &Explainer) -> Result<Freedom> {
    let ties_lanes = explainer.has_operation(|op| match op {
        Op::Library(function) => function.lanes != Lanes::Independent,
        Op::Query(query) => matches!(query, Query::Lane | Query::Wavefront),
        Op::Service(service) => matches!(service, Service::Collective(..) | Service::SubGroupBarrier(_)),
        _ => false,
    })?;
    let launch = explainer.runner.launch;
    let has_local_memory = launch.arguments.iter().any(|argument| matches!(argument, Argument::Local(_)))
        || explainer.runner.stage.machine.kernel_info(launch.program, &launch.kernel)?.local_bytes > 0;
    let ties_groups =
        has_local_memory || explainer.has_operation(|op| matches!(op, Op::Service(Service::Barrier(_))))?;
    Ok(match (ties_lanes, ties_groups) {
        (true, _) => Freedom::WholeGroups,
        (false, true) => Freedom::Groups,
        (false, false) => Freedom::Serial,
    })
}

/// What the invariants say of one window as a whole.
#[derive(Clone, Copy)]
enum Standing {
    /// It holds the values of every order but for their rounding, each in its own pool.
    Permuted,
    Broken(&'static str),
    /// It holds them in other pools, or other values that rounding might explain.
    Doubtful,
    /// The orders give it other values each.
    NoInvariant,
}

/// Judges anew the elements that the best order leaves unexplained.
fn judge_by_invariants(sampler: &Sampler, best: &Log, offers: Option<&Log>, elements: &mut [Element]) -> Result<()> {
    let explainer = sampler.explainer;
    let of_window = |number: usize| {
        let window = &explainer.windows[number];
        let samples = sampler.samples.iter().chain([&best.results]);
        Outcomes::new(window, samples.map(move |results| &results[number][..]))
    };
    let outcomes = Vec::from_iter((0..explainer.windows.len()).map(of_window));
    let mut rounded = Vec::new();
    for errors in (0..FEWEST_ROUNDS).map(Errors::of_round).filter(|errors| !errors.is_magnified()) {
        rounded.extend(explainer.runner.run(Variant { errors: Some(errors), ..Variant::default() }, None)?);
    }
    let find = |number: usize| {
        let own: &Outcomes = &outcomes[number];
        if !own.only_permute() {
            return if own.device_repeats_values() {
                Standing::Broken("its values distinct")
            } else {
                Standing::NoInvariant
            };
        }
        match own.match_values(rounded.iter().map(|results| &results[number][..])) {
            Match::Values(matched) if own.keep_pools(&matched) => Standing::Permuted,
            Match::Values(_) | Match::Doubtful => Standing::Doubtful,
            Match::None => Standing::Broken("the same values, only in other places"),
        }
    };
    let standings = Vec::from_iter((0..outcomes.len()).map(find));

    // Serial orders are all the orders there are if no work-item has two atomics, so then one of them must fit.
    let may_interleave = !best.order.is_serial() || best.turns.iter().any(|&count| count > 1);
    let trusts_invariants = may_interleave && sampler.samples.len() == ALL_SAMPLES;
    let keeps_records = trusts_invariants && device_keeps_records(&outcomes, best);
    let won = offers.map(|offers| won_elements(explainer, offers)).unwrap_or_default();
    let sums = Sums::new(best);
    for element in elements.iter_mut().filter(|element| !element.is_excused()) {
        let own = &outcomes[element.window];
        let actual = explainer.actual(element);
        let is_unexplained = element.reason == Reason::Unexplained;
        let is_a_winners = won.contains(&(element.window, element.leaf.offset));
        element.reason = match (standings[element.window], sums.excess(own, element, actual)) {
            _ if !own.any_moves() => continue,
            (Standing::NoInvariant, Some(excess)) if excess <= 1.0 => Reason::Reassociated,
            (Standing::NoInvariant, Some(excess)) if excess > 4.0 && is_unexplained => {
                Reason::InvariantBroken("its sums, but for their rounding")
            }
            (Standing::Broken(invariant), _) if is_unexplained => Reason::InvariantBroken(invariant),
            (Standing::Permuted, _) if keeps_records && own.moves(element.leaf) => Reason::InvariantsKept,
            (Standing::NoInvariant, None) if trusts_invariants && is_a_winners && own.moves(element.leaf) => {
                Reason::InvariantsKept
            }
            _ => UNKNOWN_ORDER,
        };
    }
    Ok(())
}

/// The elements that several work-items compete for, and in which the device has all that one of them would write as
/// the winner. Each is given by its window and offset.
fn won_elements(explainer: &Explainer, offers: &Log) -> FxHashSet<(usize, usize)> {
    let place = |write: &Write| (usize::from(write.window), write.leaf.offset);
    let mut first_comers = FxHashMap::default();
    let mut contested = FxHashSet::default();
    for write in &offers.writes {
        if *first_comers.entry(place(write)).or_insert(write.item) != write.item {
            contested.insert(place(write));
        }
    }
    let writes = || offers.writes.iter().filter(|write| contested.contains(&place(write)));
    let is_lost = |write: &&Write| {
        let window = &explainer.windows[usize::from(write.window)];
        window.bits(&window.actual, write.leaf) != write.bits
    };
    let losers = FxHashSet::from_iter(writes().filter(is_lost).map(|write| (write.item, write.turn)));
    writes().filter(|write| !losers.contains(&(write.item, write.turn))).map(place).collect()
}
