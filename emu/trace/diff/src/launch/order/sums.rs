//! Sums of floats that atomics add up, whose rounding depends on the order of their terms.

use super::invariants::Outcomes;
use super::log::Log;
use crate::launch::explain::Element;
use rustc_hash::FxHashMap;
use wavegrind_ir::Scalar;

/// How an element was written in one run.
#[derive(Clone, Copy, Default)]
struct History {
    exchanges: u32,
    /// The bits of its largest value. No rounding of a partial sum is coarser than that one's.
    largest: u64,
}

pub struct Sums {
    /// By window and offset.
    histories: FxHashMap<(usize, usize), History>,
    /// How many exchanges the run made, in any object.
    exchanges: usize,
}

impl Sums {
    pub fn new(log: &Log) -> Self {
        let mut histories = FxHashMap::<_, History>::default();
        for write in &log.writes {
            let Some(leaf) = write.leaf.as_float().filter(|leaf| leaf.scalar != Scalar::Half) else { continue };
            let history = histories.entry((write.window.into(), leaf.offset)).or_default();
            history.exchanges += u32::from(write.is_atomic);
            if leaf.value(write.bits).abs() > leaf.value(history.largest).abs() {
                history.largest = write.bits;
            }
        }
        Self { histories, exchanges: log.exchanges.len() }
    }

    /// How far the device's value is from the emulator's, as a multiple of what other orders account for. `None` if
    /// the element does not behave as such a sum: then orders move it further than its roundings could.
    pub fn excess(&self, outcomes: &Outcomes, element: &Element, actual: u64) -> Option<f64> {
        let leaf = element.leaf.as_float()?;
        let history = self.histories.get(&(element.window, leaf.offset))?;
        // An element that is stored plainly may hold a sum that was made in local memory.
        let terms = match history.exchanges {
            0 if element.leaf.scalar.is_float() && outcomes.moves(leaf) => self.exchanges as f64,
            count => count.into(),
        };
        // Small integers look like denormals.
        if terms < 2.0 || leaf.is_denormal(history.largest) {
            return None;
        }
        let values = || outcomes.values(element.leaf).map(|bits| leaf.value(bits));
        let low = values().fold(f64::INFINITY, f64::min);
        let high = values().fold(f64::NEG_INFINITY, f64::max);
        let ulp = leaf.ulp(history.largest);
        // Rounding errors add up as a random walk does.
        let is_sum = high - low <= (2.0 + 8.0 * terms.sqrt()) * ulp;
        let allowed = 2.0 * (high - low) + (2.0 + f64::from(history.exchanges).sqrt()) * ulp;
        let own = outcomes.values(element.leaf).next()?;
        is_sum.then(|| leaf.distance(own, actual) / allowed)
    }
}
