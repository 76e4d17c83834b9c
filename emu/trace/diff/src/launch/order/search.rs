//! Looks for an order of the work-items that gives the device's bytes.
//!
//! There are too many orders to try, but the device's bytes hint at its own. Each hint gives an order, which is run
//! and kept if it comes closer. A wrong hint only costs time: no order counts until it has been run.

use super::log::{Log, Write};
use super::schedule::{Item, Order};
use crate::Result;
use crate::elements::Leaf;
use crate::launch::explain::{Element, Explainer};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::VecDeque;

/// How many series of stores are read for hints, and how often.
const MOST_SERIES: usize = 4;
const MOST_PASSES: usize = 4;
/// How many times in a row delaying work-items may fail to help.
const PATIENCE: usize = 6;

/// Where some work-items belong: those with less go first.
type Keys = FxHashMap<Item, f64>;

/// The stores to a window by one part of one instruction, or all of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Series {
    window: u16,
    source: Option<(u32, u16)>,
}

impl Series {
    fn has(self, write: &Write) -> bool {
        write.window == self.window && self.source.is_none_or(|source| source == (write.site, write.part))
    }
}

/// How many elements are not the device's: by more than rounding might explain, and at all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    far: usize,
    differing: usize,
}

pub struct Search<'a> {
    explainer: &'a Explainer<'a>,
    /// The windows' bytes before the launch.
    before: &'a [Vec<u8>],
    best: Log,
    distance: Distance,
    /// Whether the first order differed by no more than rounding might explain, so that only an exact one is better.
    began_near: bool,
}

impl<'a> Search<'a> {
    /// Returns the closest run that it finds. `offers` is a run in which all win.
    pub fn run(explainer: &'a Explainer, before: &'a [Vec<u8>], first: Log, offers: Option<&Log>) -> Result<Log> {
        let distance = distance(explainer, &first);
        let mut search = Self { explainer, before, best: first, distance, began_near: distance.far == 0 };
        for _ in 0..MOST_PASSES {
            let earlier = search.distance;
            search.follow_stores()?;
            if let Some(offers) = offers {
                search.try_both_ways(|search| search.by_winning(offers))?;
                search.try_both_ways(|search| search.by_admission(offers))?;
            }
            search.delay_the_misplaced()?;
            if search.distance.far == 0 || search.distance == earlier {
                break;
            }
        }
        Ok(search.best)
    }

    fn is_done(&self) -> bool {
        self.distance.differing == 0 || self.distance.far == 0 && !self.began_near
    }

    fn actual(&self, window: u16, leaf: Leaf) -> u64 {
        let window = &self.explainer.windows[usize::from(window)];
        window.bits(&window.actual, leaf)
    }

    fn follow_stores(&mut self) -> Result<()> {
        for series in self.telling_series() {
            self.try_both_ways(|search| search.by_place(series))?;
            self.try_both_ways(|search| search.by_value(series))?;
            self.try_both_ways(|search| search.by_chain(series))?;
            self.try_both_ways(|search| search.by_time_of_place(series))?;
            self.try_both_ways(|search| search.by_time_of_value(series))?;
        }
        Ok(())
    }

    /// Counters go up or down, and the first or the last to come may win.
    fn try_both_ways(&mut self, hint: impl Fn(&Self) -> Keys) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let keys = hint(self);
        for sign in [1.0, -1.0] {
            if !keys.is_empty() && !self.is_done() {
                self.try_order(self.best.order.sorted_by(|item| Some(sign * keys.get(&item)?)))?;
            }
        }
        Ok(())
    }

    /// Returns the run, unless it has become the best or does not end.
    fn try_order(&mut self, order: Order) -> Result<Option<Log>> {
        let Some(log) = Log::of(self.explainer, order, false)? else { return Ok(None) };
        let distance = distance(self.explainer, &log);
        if distance >= self.distance {
            return Ok(Some(log));
        }
        self.distance = distance;
        self.best = log;
        Ok(None)
    }

    /// Those that the device has otherwise. The more distinct values one has, the better it tells work-items apart.
    fn telling_series(&self) -> Vec<Series> {
        let mut values = FxHashMap::<Series, FxHashSet<u64>>::default();
        let mut differing = FxHashSet::default();
        for write in &self.best.writes {
            let series = Series { window: write.window, source: Some((write.site, write.part)) };
            values.entry(series).or_default().insert(write.bits);
            if self.actual(write.window, write.leaf) != write.bits {
                differing.insert(series);
            }
        }
        let mut found = Vec::from_iter(differing);
        found.sort_by_key(|series| (usize::MAX - values[series].len(), *series));
        found.truncate(MOST_SERIES);
        let is_shared = |own: &&Series| values.keys().any(|other| other.window == own.window && other != *own);
        let mut whole = Vec::from_iter(found.iter().filter(is_shared).map(|own| Series { source: None, ..*own }));
        whole.dedup();
        [found, whole].concat()
    }

    /// For appending and inserting: a work-item goes by the place at which the device has its value.
    fn by_place(&self, series: Series) -> Keys {
        self.places(series).into_iter().map(|(item, offset)| (item, offset as f64)).collect()
    }

    /// For places that are not handed out in one direction: it goes when this run wrote to that place.
    fn by_time_of_place(&self, series: Series) -> Keys {
        let times = FxHashMap::from_iter(self.timed(series).map(|(write, time)| (write.leaf.offset, time)));
        self.places(series).into_iter().filter_map(|(item, offset)| Some((item, *times.get(&offset)?))).collect()
    }

    /// For tickets that are not handed out in one direction: it goes when this run stored the value that it wants.
    fn by_time_of_value(&self, series: Series) -> Keys {
        let mut times = FxHashMap::<u64, VecDeque<f64>>::default();
        self.timed(series).for_each(|(write, time)| times.entry(write.bits).or_default().push_back(time));
        let take = |(item, (_, bits))| Some((item, times.get_mut(&bits)?.pop_front()?));
        self.wanted(series).into_iter().filter_map(take).collect()
    }

    fn timed(&self, series: Series) -> impl Iterator<Item = (&Write, f64)> {
        self.best.writes.iter().filter(move |write| series.has(write)).zip((0u32..).map(f64::from))
    }

    /// The offset at which the device has each work-item's most distinctive value.
    fn places(&self, series: Series) -> FxHashMap<Item, usize> {
        let number = usize::from(series.window);
        let window = &self.explainer.windows[number];
        let mut ours = Vec::from_iter(self.best.writes.iter().filter(|write| series.has(write)));
        let all_written = FxHashSet::from_iter(
            self.best.writes.iter().filter(|write| write.window == series.window).map(|write| write.leaf.offset),
        );
        let mut places = window.leaves_between(&self.before[number], &window.actual);
        places.retain(|leaf| !all_written.contains(&leaf.offset));
        places.extend(ours.iter().map(|write| write.leaf));
        places.sort_by_key(|leaf| leaf.offset);
        places.dedup();

        // Equal values are paired first. Those left may differ in their rounding, and are paired by rank.
        let mut holders = FxHashMap::<u64, Vec<Leaf>>::default();
        places
            .into_iter()
            .rev()
            .for_each(|leaf| holders.entry(self.actual(series.window, leaf)).or_default().push(leaf));
        let mut frequencies = FxHashMap::<u64, usize>::default();
        ours.iter().for_each(|write| *frequencies.entry(write.bits).or_default() += 1);
        let mut pairs = Vec::new();
        ours.sort_by_key(|write| write.leaf.offset);
        ours.retain(|write| match holders.get_mut(&write.bits).and_then(Vec::pop) {
            Some(place) => {
                pairs.push((*write, place));
                false
            }
            None => true,
        });
        let mut left = Vec::from_iter(holders.into_values().flatten());
        let value_at = |leaf: &Leaf| leaf.value(self.actual(series.window, *leaf));
        left.sort_by(|a, b| value_at(a).total_cmp(&value_at(b)).then(a.offset.cmp(&b.offset)));
        ours.sort_by(|a, b| a.leaf.value(a.bits).total_cmp(&b.leaf.value(b.bits)));
        pairs.extend(ours.into_iter().zip(left));

        // Of a work-item's pairs, the map keeps the last.
        pairs.sort_by_key(|(write, place)| Reverse((frequencies[&write.bits], place.offset)));
        pairs.into_iter().map(|(write, place)| (write.item, place.offset)).collect()
    }

    /// What the device has at the first place to which each work-item stores.
    fn wanted(&self, series: Series) -> FxHashMap<Item, (Leaf, u64)> {
        let writes = self.best.writes.iter().rev().filter(|write| series.has(write));
        writes.map(|write| (write.item, (write.leaf, self.actual(write.window, write.leaf)))).collect()
    }

    /// For tickets: a work-item goes by the value that the device has in its place.
    fn by_value(&self, series: Series) -> Keys {
        self.wanted(series).into_iter().map(|(item, (leaf, bits))| (item, leaf.value(bits))).collect()
    }

    /// For linked lists: a work-item follows the one whose exchange left the value that the device has in its place.
    fn by_chain(&self, series: Series) -> Keys {
        let left_by = FxHashMap::from_iter(self.best.exchanges.iter().map(|&(item, bits)| (bits, item)));
        let wanted = if left_by.is_empty() { FxHashMap::default() } else { self.wanted(series) };
        let previous = |item: &Item| left_by.get(&wanted.get(item)?.1).copied();
        let mut depths = Keys::default();
        for &last in wanted.keys() {
            // Each item gets a depth as it is met, so that a cycle ends the walk too.
            let mut path = Vec::new();
            let mut next = Some(last);
            while let Some(item) = next.filter(|item| !depths.contains_key(item)) {
                depths.insert(item, 0.0);
                path.push(item);
                next = previous(&item);
            }
            let base = next.map_or(0.0, |item| depths[&item]);
            depths.extend(path.into_iter().rev().zip(1u32..).map(|(item, steps)| (item, base + f64::from(steps))));
        }
        depths
    }

    /// For contests: a work-item goes first if the device has what it would write as the winner.
    fn by_winning(&self, offers: &Log) -> Keys {
        let mut tallies = FxHashMap::<Item, [f64; 2]>::default();
        for write in &offers.writes {
            let number = usize::from(write.window);
            let old = self.explainer.windows[number].bits(&self.before[number], write.leaf);
            let [won, offered] = tallies.entry(write.item).or_default();
            *offered += 1.0;
            if write.bits != old && write.bits == self.actual(write.window, write.leaf) {
                *won += 1.0;
            }
        }
        tallies.into_iter().map(|(item, [won, offered])| (item, -won / offered)).collect()
    }

    /// For lists with room for only some: a work-item goes by the place at which the device has what it would write
    /// as the winner, and last if there is none.
    fn by_admission(&self, offers: &Log) -> Keys {
        let mut places = FxHashMap::<(usize, u64), VecDeque<usize>>::default();
        for (number, window) in self.explainer.windows.iter().enumerate() {
            for leaf in window.leaves_between(&self.before[number], &window.actual) {
                places.entry((number, window.bits(&window.actual, leaf))).or_default().push_back(leaf.offset);
            }
        }
        // Of a work-item's stores, the one that is least often the same in others tells most.
        let mut frequencies = FxHashMap::<(u16, u64), usize>::default();
        offers.writes.iter().for_each(|write| *frequencies.entry((write.window, write.bits)).or_default() += 1);
        let mut writes = Vec::from_iter(&offers.writes);
        writes.sort_by_key(|write| frequencies[&(write.window, write.bits)]);
        let mut keys = Keys::default();
        for write in writes {
            keys.entry(write.item).or_insert_with(|| {
                let place = places.get_mut(&(write.window.into(), write.bits)).and_then(VecDeque::pop_front);
                place.map_or(f64::INFINITY, |offset| offset as f64)
            });
        }
        keys
    }

    /// A work-item that wrote what the device lacks may have taken another's place, so it goes after the rest.
    fn delay_the_misplaced(&mut self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(self.distance.differing as u64);
        let mut latest = None;
        let mut failures = 0;
        while self.distance.far > 0 && failures < PATIENCE {
            let from: &Log = latest.as_ref().unwrap_or(&self.best);
            let misplaced = from.writes.iter().filter(|own| self.actual(own.window, own.leaf) != own.bits);
            let keys = Keys::from_iter(misplaced.map(|write| (write.item, 1.0 + random.f64())));
            let order = from.order.sorted_by(|item| Some(keys.get(&item).copied().unwrap_or(0.0)));
            let earlier = self.distance;
            latest = self.try_order(order)?;
            // Small gains come by chance, and could go on for long.
            failures = if self.distance.far * 8 < earlier.far * 7 { 0 } else { failures + 1 };
        }
        Ok(())
    }
}

fn distance(explainer: &Explainer, log: &Log) -> Distance {
    let is_far =
        |element: &&Element| !element.leaf.is_near(explainer.bits(&log.results, element), explainer.actual(element));
    let differing = explainer.departures(&log.results);
    Distance { far: differing.iter().filter(is_far).count(), differing: differing.len() }
}
