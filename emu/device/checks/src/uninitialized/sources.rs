//! Finds where a value's undefined bits came from, by following its definition back to the variables
//! that may be unset and the loads that have met undefined memory.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_analysis::Transformation;
use wavegrind_execution::{Group, Target};
use wavegrind_ir::{Constant, Origin, Slot, Value};

#[derive(Clone, Copy)]
pub struct UndefinedLoad {
    pub origin: Origin,
    pub from: Target,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Origins {
    /// The latest undefined load among those that the values depend on.
    pub load: Option<UndefinedLoad>,
    /// One of the variables among those that may be unset.
    pub variable: Option<Slot>,
    /// The most that is done to the bits of any of those.
    transformation: Transformation,
}

/// What one group has done with undefined bits.
#[derive(Default)]
pub struct Sources {
    group: u64,
    /// It counts the undefined loads.
    time: u64,
    /// The latest for each loaded value, and its time.
    loads: FxHashMap<Value, (u64, UndefinedLoad)>,
    /// What `transformation` last found for each stored value, and when.
    transformations: FxHashMap<Value, (u64, Transformation)>,
    /// The allocations in which something computed from undefined bits has been stored.
    holding_computed: FxHashSet<usize>,
}

impl Sources {
    /// Forgets any earlier group. Most groups meet no undefined bits, so this is not done as each begins.
    pub fn enter(&mut self, group: &Group) {
        if std::mem::replace(&mut self.group, group.number()) != group.number() {
            self.loads.clear();
            self.transformations.clear();
            self.holding_computed.clear();
        }
    }

    pub fn add_load(&mut self, value: Value, load: UndefinedLoad) {
        self.time += 1;
        self.loads.insert(value, (self.time, load));
    }

    pub fn note_computed_in(&mut self, allocation: usize) {
        self.holding_computed.insert(allocation);
    }

    pub fn holds_computed(&self, allocation: usize) -> bool {
        self.holding_computed.contains(&allocation)
    }

    pub fn trace(&self, group: &Group, values: &[Value]) -> Origins {
        let analysis = group.dispatch().analysis();
        let mut origins = Origins::default();
        let mut latest = 0;
        let ancestors = analysis.dataflow().ancestors(values.iter().copied(), |value| group.may_be_undefined(value));
        for (value, transformation) in ancestors {
            if let Some(Constant::Undefined(slot)) = analysis.prepared.function.values[value].constant {
                origins.variable.get_or_insert(slot);
            } else if let Some(&(time, load)) = self.loads.get(&value) {
                if time > latest {
                    latest = time;
                    origins.load = Some(load);
                }
            } else {
                continue;
            }
            origins.transformation = origins.transformation.max(transformation);
        }
        origins
    }

    /// What has been done to the undefined bits of a value that goes to an allocation.
    pub fn transformation(&mut self, group: &Group, value: Value, destination: usize) -> Transformation {
        if let Some(&(_, known)) = self.transformations.get(&value).filter(|(then, _)| *then == self.time) {
            return known;
        }
        let origins = self.trace(group, &[value]);
        let transformation = match origins.load.map(|load| load.from.allocation) {
            // What was computed stays so through local or private memory.
            Some(source) if self.holds_computed(source) => Transformation::Computed,
            // Clearing bits in place is packing.
            Some(source) if source == destination && origins.transformation == Transformation::Trimmed => {
                Transformation::Packed
            }
            _ => origins.transformation,
        };
        self.transformations.insert(value, (self.time, transformation));
        transformation
    }
}
