//! A schedule decides what OpenCL leaves open: the order in which a launch's groups start, the order of a group's
//! wavefronts, and the order of commands that are ready together.
//!
//! Traces store a schedule by its name, so the orders that a seed gives must never change.
#![forbid(unsafe_code)]

mod order;

pub use order::Order;

use order::mix;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Schedule {
    /// Lowest number first, and commands as they become ready.
    #[default]
    Reference,
    /// Highest number first, and the newest ready command.
    Reverse,
    /// With its seed.
    Random(u64),
}

impl Schedule {
    #[inline]
    pub fn is_reference(self) -> bool {
        self == Self::Reference
    }

    /// The order in which a launch's groups start.
    pub fn groups(self, count: u64) -> Order {
        Order::new(self, count)
    }

    /// The order of a group's wavefronts, once it has passed this many barriers.
    pub fn wavefronts(self, count: u64, group: u64, barriers: u64) -> Order {
        match self {
            Self::Random(seed) => Order::new(Self::Random(mix(mix(seed, group), barriers)), count),
            _ => Order::new(self, count),
        }
    }

    /// Of the commands that are ready, that of the least rank runs first. They are numbered as they are enqueued.
    pub fn command_rank(self, number: u64) -> u64 {
        match self {
            Self::Reference => number,
            Self::Reverse => !number,
            Self::Random(seed) => mix(!seed, number),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reference => f.write_str("reference"),
            Self::Reverse => f.write_str("reverse"),
            Self::Random(seed) => write!(f, "random:{seed}"),
        }
    }
}

/// Plain `random` gets a new seed each time.
impl FromStr for Schedule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match (name, name.strip_prefix("random:")) {
            ("reference", _) => Ok(Self::Reference),
            ("reverse", _) => Ok(Self::Reverse),
            ("random", _) => Ok(Self::Random(fastrand::u64(..1_000_000_000))),
            (_, Some(seed)) => {
                seed.parse().map(Self::Random).map_err(|_| format!("the seed `{seed}` is no whole number of 64 bits"))
            }
            _ => Err(format!("unknown schedule `{name}`; expected reference, reverse, random or random:SEED")),
        }
    }
}
