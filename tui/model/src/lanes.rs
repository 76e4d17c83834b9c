//! An expression's value in each lane of the present wavefront.

use crate::{Rerun, Value};
use anyhow::Result;
use wavegrind_ir::{CType, Space};

/// A private value that is larger is read only for the selected lane.
const MAX_BYTES_IN_EACH_LANE: u64 = 256;

/// One value, written out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneValue {
    pub text: String,
    pub has_undefined_bits: bool,
}

pub enum Spread {
    Uniform(LaneValue),
    /// By lane.
    Varying(Vec<LaneValue>),
    /// The selected lane's. The others may differ.
    OneLane(LaneValue),
}

pub struct AcrossLanes {
    pub name: String,
    pub spread: Spread,
    /// Whether it is one number, and not a pointer, a vector, an array or a struct.
    pub is_number: bool,
}

impl AcrossLanes {
    pub fn in_lane(&self, lane: usize) -> &LaneValue {
        match &self.spread {
            Spread::Uniform(value) | Spread::OneLane(value) => value,
            Spread::Varying(values) => &values[lane],
        }
    }
}

impl Rerun {
    /// A pointer that has a name is given by that alone.
    fn write(&self, value: Result<Value>) -> LaneValue {
        match value {
            Ok(value) => LaneValue {
                text: self.pointer_name(&value).unwrap_or_else(|| self.format(&value, false)),
                has_undefined_bits: value.is_undefined()
                    || matches!(value.ty, CType::Scalar(_)) && value.bytes.has_undefined_bits(),
            },
            Err(error) => LaneValue { text: format!("<{error}>"), has_undefined_bits: false },
        }
    }

    pub fn across_lanes(&self, text: &str) -> AcrossLanes {
        let variable = self.variable(text);
        let ty = variable.map(|variable| variable.ty.clone()).or_else(|| Some(self.compile(text).ok()?.ty.clone()));
        let in_lane = |lane| self.write(self.evaluate(text, lane));
        let spread = if variable.is_some_and(|variable| variable.space != Space::Private) {
            Spread::Uniform(in_lane(0))
        } else if ty.as_ref().and_then(|ty| ty.size(self.target())) > Some(MAX_BYTES_IN_EACH_LANE) {
            Spread::OneLane(in_lane(self.lane))
        } else {
            let mut values = Vec::from_iter((0..self.items().len()).map(in_lane));
            match values.iter().all(|value| *value == values[0]) {
                true => Spread::Uniform(values.swap_remove(0)),
                false => Spread::Varying(values),
            }
        };
        AcrossLanes { name: text.into(), spread, is_number: matches!(ty, Some(CType::Scalar(_) | CType::Atomic(_))) }
    }
}
