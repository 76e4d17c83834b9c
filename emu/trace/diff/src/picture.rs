//! Showing where an object differs.

use crate::elements::Leaf;
use crate::window::Window;
use crate::{Place, Sample};

const SAMPLES: usize = 5;
/// The most rows and columns of a map, and of a drawing.
const MAP: [usize; 2] = [8, 64];
const DRAWING: [usize; 2] = [6, 8];

impl Window {
    /// `wrong` is in order, and not empty.
    pub fn place(&self, wrong: &[Leaf]) -> Place {
        let sample = |&leaf: &Leaf| Sample {
            offset: self.base + leaf.offset,
            label: self.elements.label(&self.name, leaf.offset),
            expected: self.show(&self.expected, leaf),
            actual: self.show(&self.actual, leaf),
            writer: None,
        };
        Place {
            name: self.name.clone(),

            count: wrong.len(),
            samples: wrong.iter().take(SAMPLES).map(sample).collect(),
            map: self.map(wrong),
            drawing: Vec::new(),
        }
    }

    fn map(&self, wrong: &[Leaf]) -> Vec<String> {
        let size = wrong[0].size();
        let length = self.expected.len();
        let pitch = self.pitch.filter(|&pitch| (1..length).contains(&pitch)).unwrap_or(length);
        let height = length.div_ceil(pitch);
        let rows = height.min(MAP[0]);
        let columns = pitch.div_ceil(size).min(MAP[1]);
        let mut cells = vec![vec!['.'; columns]; rows];
        for at in wrong.iter().map(|leaf| leaf.offset.saturating_sub(self.start)) {
            cells[at / pitch * rows / height][at % pitch * columns / pitch] = '#';
        }
        cells.into_iter().map(String::from_iter).collect()
    }

    /// The expected rows beside the actual ones, around the first wrong element.
    pub fn drawing(&self, first: Leaf) -> Vec<String> {
        let Some(pitch) = self.pitch else { return Vec::new() };
        let size = first.size();
        let row = first.offset / pitch;
        let column = first.offset % pitch / size;
        let rows = (row.saturating_sub(1)..).take(DRAWING[0]);
        let columns = (column - column % DRAWING[1]..pitch / size).take(DRAWING[1]);
        let shown = self.start..self.start + self.expected.len();
        let cells = |row: usize| {
            let offsets = columns.clone().map(|column| row * pitch + column * size);
            let leaves = offsets.map(|offset| shown.contains(&offset).then_some(Leaf { offset, ..first }));
            Vec::from_iter(leaves.map(|leaf| leaf.map_or(Default::default(), |leaf| self.cell(leaf))))
        };
        let rows = Vec::from_iter(rows.map(cells).filter(|cells| cells.iter().any(|cell| !cell[0].is_empty())));
        let width = rows.iter().flatten().flatten().map(String::len).max().unwrap_or(0) + 1;
        let side = |cells: &[[String; 2]], side: usize| {
            String::from_iter(cells.iter().map(|cell| format!("{:>width$}", cell[side])))
        };
        let half = (width * columns.count()).max("expected".len());
        let lines = rows.iter().map(|cells| format!("{:half$}    {}", side(cells, 0), side(cells, 1)));
        [format!("{:half$}    got (* differs)", "expected")]
            .into_iter()
            .chain(lines)
            .map(|line| line.trim_end().into())
            .collect()
    }

    fn cell(&self, leaf: Leaf) -> [String; 2] {
        let is_wrong = self.defined_bits(&self.expected, leaf) != self.defined_bits(&self.actual, leaf);
        let expected = if self.bits(&self.undefined, leaf) == 0 { self.show(&self.expected, leaf) } else { "?".into() };
        [expected + " ", self.show(&self.actual, leaf) + if is_wrong { "*" } else { " " }]
    }
}
