//! Finds where a value's undefined bits came from, by following its definition back to the variables that may be unset,
//! the loads that have met undefined memory, and the shuffles that have read an inactive lane.

use rustc_hash::FxHashMap;
use wavegrind_analysis::Transformation;
use wavegrind_execution::{Backing, Group, Target};
use wavegrind_ir::{Constant, Origin, Slot, Value};
use wavegrind_memory::Stain;

#[derive(Clone, Copy)]
pub struct UndefinedLoad {
    pub origin: Origin,
    pub from: Target,
    pub bytes: usize,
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
pub struct Origins {
    /// The latest undefined load among those that the values depend on.
    pub load: Option<UndefinedLoad>,
    /// Whether that has read memory in which something computed from undefined bits has been stored.
    pub is_loaded_as_computed: bool,
    /// The stain of those bytes, or of what has been stored there.
    pub stain: Option<Stain>,
    /// One of the shuffles, unless a load has undefined bits that come from none.
    pub shuffle: Option<UndefinedShuffle>,
    /// One of the variables that may be unset.
    pub variable: Option<Slot>,
    /// The most that is done to the bits of any of those.
    pub transformation: Transformation,
}

/// What one group has done with undefined bits.
#[derive(Default)]
pub struct Sources {
    group: u64,
    /// It counts the undefined loads and shuffles.
    time: u64,
    /// The latest for each loaded value, and its time.
    loads: FxHashMap<Value, (u64, UndefinedLoad)>,
    shuffles: FxHashMap<Value, UndefinedShuffle>,
    /// What `of_stored` last found for each value, and when.
    stored: FxHashMap<Value, (u64, Origins)>,
    /// By local or private allocation: the origins of the most that has been done to undefined bits stored in it.
    held: FxHashMap<usize, Origins>,
}

impl Sources {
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

    pub fn note_stored(&mut self, allocation: usize, origins: Origins) {
        let held = self.held.entry(allocation).or_insert(origins);
        let stain = origins.stain.or(held.stain);
        if origins.transformation > held.transformation {
            *held = origins;
        }
        held.stain = stain;
    }

    pub fn stain_of(&self, group: &Group, target: Target, bytes: usize) -> Option<Stain> {
        let allocation = &group.dispatch().allocations()[target.allocation];
        let Backing::Storage(storage, start) = &allocation.backing else {
            return self.held.get(&target.allocation)?.stain;
        };
        let first = start.checked_add_signed(target.offset as isize).filter(|&first| first < storage.size())?;
        // An image read has no size here, and its image no stains unless it was copied from a buffer.
        let (stain, _) = storage.stains()?.runs(first..storage.size().min(first + bytes.max(1))).next()?;
        Some(stain)
    }

    /// For the bits that a load has just read.
    pub fn of_load(&self, group: &Group, load: UndefinedLoad) -> Origins {
        let held = self.held.get(&load.from.allocation);
        let stain = self.stain_of(group, load.from, load.bytes);
        // What was computed stays so through memory.
        let is_computed = stain.is_some_and(|stain| stain.is_computed)
            || held.is_some_and(|held| held.transformation == Transformation::Computed);
        Origins {
            load: Some(load),
            is_loaded_as_computed: is_computed,
            stain,
            shuffle: held.and_then(|held| held.shuffle),
            variable: None,
            transformation: if is_computed { Transformation::Computed } else { Transformation::Copied },
        }
    }

    pub fn trace(&self, group: &Group, values: &[Value]) -> Origins {
        let analysis = group.dispatch().analysis();
        let mut origins = Origins::default();
        let mut latest: Option<(u64, UndefinedLoad)> = None;
        let ancestors = analysis.dataflow().ancestors(values.iter().copied(), |value| group.may_be_undefined(value));
        for (value, mut transformation) in ancestors {
            if let Some(Constant::Undefined(slot)) = analysis.prepared.function.values[value].constant {
                origins.variable.get_or_insert(slot);
            } else if let Some(&(time, load)) = self.loads.get(&value) {
                latest = latest.filter(|&(known, _)| known > time).or(Some((time, load)));
            } else if let Some(&shuffle) = self.shuffles.get(&value) {
                origins.shuffle.get_or_insert(shuffle);
                transformation = Transformation::Computed;
            } else {
                continue;
            }
            origins.transformation = origins.transformation.max(transformation);
        }
        let Some((_, load)) = latest else { return origins };
        let loaded = self.of_load(group, load);
        Origins {
            variable: origins.variable,
            transformation: origins.transformation.max(loaded.transformation),
            ..loaded
        }
    }

    /// For a value that goes to an allocation.
    pub fn of_stored(&mut self, group: &Group, value: Value, destination: usize) -> Origins {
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
