//! What comes of comparing one command in two runs.

use crate::Difference;
use crate::drift::{Drift, Reach};
use crate::state::Output;
use crate::window::mismatches;
use wavegrind_trace::Contents;

#[derive(Default)]
pub struct Outcome {
    pub difference: Option<Difference>,
    /// If the runs' bytes are not the same after it.
    pub drift: Option<Drift>,
    /// A part of it that was not compared.
    pub gap: Option<String>,
}

impl Outcome {
    /// Of two differences, the graver counts.
    pub fn add(&mut self, difference: Difference) {
        if self.difference.as_ref().is_none_or(|own| own.verdict <= difference.verdict) {
            self.difference = Some(difference);
        }
    }
}

/// Whether two runs have the same bytes, but for the bits that `ignored` gives at a position.
pub fn all_agree(
    ours: &[Output],
    theirs: &[Output],
    part: fn(&Output) -> &Contents,
    ignored: impl Fn(&Output, &Output, usize) -> u8,
) -> bool {
    let agree = |(a, b): (&Output, &Output)| {
        let [x, y] = [&part(a).bytes, &part(b).bytes];
        x.len() == y.len() && mismatches(x, y, |at| ignored(a, b, at)).next().is_none()
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(agree)
}

/// Whether they leave the same bits, where both define them.
pub fn results_agree(ours: &[Output], theirs: &[Output]) -> bool {
    all_agree(ours, theirs, |own| &own.after, |a, b, at| a.after.undefined[at] | b.after.undefined[at])
}

/// How far a difference in these bytes has spread.
pub fn reach_of(outputs: &[Output]) -> Reach {
    if outputs.iter().any(|own| own.touch.object.is_host_memory()) { Reach::Host } else { Reach::DeviceMemory }
}
