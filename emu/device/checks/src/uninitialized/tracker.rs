//! Finds where a value's undefined bits came from, by following its definition back to the variables that may be unset,
//! the loads that have met undefined memory, and the shuffles that have read an inactive lane.

use rustc_hash::FxHashMap;
use wavegrind_analysis::Transformation;
use wavegrind_execution::{Group, LoadedStains, PointerTarget};
use wavegrind_ir::{Constant, Origin, Slot, Value};
use wavegrind_memory::Stain;

#[derive(Clone, Copy)]
pub struct UndefinedLoad {
    pub origin: Origin,
    pub from: PointerTarget,
    pub bytes: usize,
    pub stains: LoadedStains,
}

#[derive(Clone, Copy)]
pub struct UndefinedShuffle {
    pub origin: Origin,
    pub lane: usize,
    pub source: i32,
    /// Whether the sub-group has that lane.
    pub exists: bool,
}

#[derive(Clone, Copy, Default)]
pub struct UndefinedOrigins {
    /// Of the undefined loads that the values depend on, the latest that has met unstained bytes, or else the latest.
    pub load: Option<UndefinedLoad>,
    /// Whether that has read memory in which something computed from undefined bits has been stored.
    pub is_loaded_as_computed: bool,
    /// The stain of some of the loaded bytes, or of what has been stored there.
    pub stain: Option<Stain>,
    /// Whether some of the bits may come from no stain.
    pub has_fresh_source: bool,
    /// One of the shuffles, unless a load has undefined bits that come from none.
    pub shuffle: Option<UndefinedShuffle>,
    /// One of the variables that may be unset.
    pub variable: Option<Slot>,
    /// The most that is done to the bits of any of those.
    pub transformation: Transformation,
}

impl UndefinedOrigins {
    /// An earlier store is at fault only if nothing else can be.
    pub fn stain_to_blame(&self) -> Option<Stain> {
        self.stain.filter(|_| !self.has_fresh_source)
    }

    /// Most shuffles that read no lane do so on purpose, so an unset variable is the likelier cause.
    pub fn blames_shuffle(&self) -> bool {
        self.shuffle.is_some() && self.variable.is_none()
    }
}

/// What one group has done with undefined bits.
#[derive(Default)]
pub struct OriginTracker {
    group: u64,
    /// It counts the undefined loads and shuffles.
    time: u64,
    /// The latest for each loaded value, and its time.
    loads: FxHashMap<Value, (u64, UndefinedLoad)>,
    shuffles: FxHashMap<Value, UndefinedShuffle>,
    /// What `of_stored` last found for each value, and when.
    stored: FxHashMap<Value, (u64, UndefinedOrigins)>,
    /// By local or private allocation: the origins of the most that has been done to undefined bits stored in it.
    held: FxHashMap<usize, UndefinedOrigins>,
}

impl OriginTracker {
    /// Forgets any earlier group. Most groups meet no undefined bits, so this is not done as each begins.
    pub fn enter(&mut self, group: &Group) {
        if std::mem::replace(&mut self.group, group.number()) != group.number() {
            self.loads.clear();
            self.shuffles.clear();
            self.stored.clear();
            self.held.clear();
        }
    }

    pub fn add_load(&mut self, value: Value, load: UndefinedLoad) {
        self.time += 1;
        self.loads.insert(value, (self.time, load));
    }

    pub fn add_shuffle(&mut self, value: Value, shuffle: UndefinedShuffle) {
        self.time += 1;
        self.shuffles.insert(value, shuffle);
    }

    pub fn note_stored(&mut self, allocation: usize, origins: UndefinedOrigins) {
        let held = self.held.entry(allocation).or_insert(origins);
        let stain = origins.stain.or(held.stain);
        let has_fresh_source = origins.has_fresh_source || held.has_fresh_source;
        let variable = held.variable.or(origins.variable);
        if origins.transformation > held.transformation {
            *held = origins;
        }
        *held = UndefinedOrigins { stain, has_fresh_source, variable, ..*held };
    }

    /// For the bits that a load has read.
    pub fn of_load(&self, load: UndefinedLoad) -> UndefinedOrigins {
        let held = self.held.get(&load.from.allocation);
        let stain = held.map_or(load.stains.stain, |held| held.stain);
        // What was computed stays so through memory.
        let is_computed = stain.is_some_and(|stain| stain.is_computed)
            || held.is_some_and(|held| held.transformation == Transformation::Computed);
        UndefinedOrigins {
            load: Some(load),
            is_loaded_as_computed: is_computed,
            stain,
            has_fresh_source: held.map_or(load.stains.has_unstained, |held| held.has_fresh_source),
            shuffle: held.and_then(|held| held.shuffle),
            variable: held.and_then(|held| held.variable),
            transformation: if is_computed { Transformation::Computed } else { Transformation::Copied },
        }
    }

    pub fn trace(&self, group: &Group, values: &[Value]) -> UndefinedOrigins {
        let analysis = group.dispatch().analysis();
        let mut origins = UndefinedOrigins::default();
        let mut chosen: Option<((bool, u64), UndefinedOrigins)> = None;
        let ancestors = analysis.dataflow().ancestors(values.iter().copied(), |value| group.may_be_undefined(value));
        for (value, mut transformation) in ancestors {
            if let Some(Constant::Undefined(slot)) = analysis.prepared.function.values[value].constant {
                origins.variable.get_or_insert(slot);
                origins.has_fresh_source = true;
            } else if let Some(&(time, load)) = self.loads.get(&value) {
                let loaded = self.of_load(load);
                let rank = (loaded.has_fresh_source, time);
                chosen = chosen.filter(|(known, _)| *known > rank).or(Some((rank, loaded)));
                transformation = transformation.max(loaded.transformation);
            } else if let Some(&shuffle) = self.shuffles.get(&value) {
                origins.shuffle.get_or_insert(shuffle);
                transformation = Transformation::Computed;
            } else {
                continue;
            }
            origins.transformation = origins.transformation.max(transformation);
        }
        match chosen {
            None => UndefinedOrigins { has_fresh_source: true, ..origins },
            Some((_, loaded)) => UndefinedOrigins {
                has_fresh_source: origins.has_fresh_source || loaded.has_fresh_source,
                variable: origins.variable.or(loaded.variable),
                transformation: origins.transformation,
                ..loaded
            },
        }
    }

    /// For a value that goes to an allocation.
    pub fn of_stored(&mut self, group: &Group, value: Value, destination: usize) -> UndefinedOrigins {
        if let Some(&(_, known)) = self.stored.get(&value).filter(|(then, _)| *then == self.time) {
            return known;
        }
        let mut origins = self.trace(group, &[value]);
        // Clearing bits in place is packing.
        if origins.transformation == Transformation::Trimmed
            && origins.load.is_some_and(|load| load.from.allocation == destination)
        {
            origins.transformation = Transformation::Packed;
        }
        self.stored.insert(value, (self.time, origins));
        origins
    }
}
