//! The history of a local array in one group. The stamps of earlier groups stay, and count as dead.
//!
//! While each wavefront keeps to its own slice, [`Tiles`] take all that they can. The rest goes into [`Cells`].

use super::cells::Cells;
use super::tiles::{Refusal, Tiles};
use crate::race::classify::Classifier;

pub struct LocalHistory {
    cells: Cells,
    /// `None` if the array is not used in slices.
    tiles: Option<Tiles>,
}

impl LocalHistory {
    pub fn new(size: usize, is_compact: bool, must_be_exclusive: bool) -> Self {
        Self {
            cells: Cells::new(size, must_be_exclusive),
            tiles: (is_compact && !must_be_exclusive).then(Tiles::default),
        }
    }

    /// As [`Cells::is_exclusive`].
    pub fn is_exclusive(&self) -> bool {
        self.cells.is_exclusive()
    }

    #[inline]
    pub fn record(&mut self, lanes: u64, classifier: &mut Classifier) {
        if let Some(tiles) = &mut self.tiles {
            match tiles.record(lanes, &mut self.cells, classifier) {
                Ok(()) => return,
                Err(Refusal::MayRace) => {}
                Err(Refusal::NoSlice) => {
                    tiles.move_into(&mut self.cells, classifier);
                    self.tiles = None;
                }
            }
        }
        self.cells.record(classifier.event.footprint(), lanes, classifier);
    }
}
