//! Follows how two recordings drift apart.
//!
//! Once a harmless difference has changed some bytes, later commands have other inputs in each run, and each run is
//! judged from its own. Inputs that differ with no such cause mean that the runs did not do the same work.

use crate::{Difference, Verdict};

/// How far a difference has spread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nowhere,
    DeviceMemory,
    /// The program has seen it, and so may give the device anything.
    Host,
}

/// What a command whose results differ needs to account for its inputs, and where it spreads the difference to.
#[derive(Clone, Copy)]
pub struct Drift {
    pub needs: Reach,
    pub spreads: Reach,
}

/// Those of one process, each with the difference to report if nothing accounts for it.
#[derive(Default)]
pub struct Drifts(Vec<(Drift, Difference)>);

impl Drifts {
    pub fn unaccounted() -> Difference {
        Difference::new(
            Verdict::Inconclusive,
            "its results differ since the two runs gave it other inputs, and no earlier difference accounts for that",
        )
    }

    pub fn add(&mut self, drift: Drift, if_unaccounted: Difference) {
        self.0.push((drift, if_unaccounted));
    }

    /// Reports the first command whose inputs differ for no known cause, unless it has a graver difference.
    pub fn settle(mut self, differences: &mut Vec<Difference>) {
        self.0.sort_by_key(|(_, difference)| difference.command);
        let mut reach = Reach::Nowhere;
        for (drift, unaccounted) in self.0 {
            if drift.needs > reach {
                differences.retain(|own| own.command != unaccounted.command || !own.verdict.passes());
                if differences.iter().all(|own| own.command != unaccounted.command) {
                    differences.push(unaccounted);
                }
                return;
            }
            reach = reach.max(drift.spreads);
        }
    }
}
