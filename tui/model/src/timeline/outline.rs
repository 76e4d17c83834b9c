//! A choice of the timeline's rows, with what repeats folded away.

use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::ops::Range;

/// The longest stretch whose repeats one pass finds. A longer one is found once its own repeats are folded.
const MAX_PERIOD: usize = 128;
/// A fold hides at least this many entries.
const MIN_HIDDEN: usize = 4;

/// One row, or a fold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Among the chosen rows.
    range: Range<usize>,
    /// For a fold: how many rows each repeat has.
    period: Option<usize>,
}

/// Rows that only repeat the ones before them.
pub struct Fold {
    /// In the timeline.
    pub first_row: usize,
    pub last_row: usize,
    pub period: usize,
    pub times: usize,
}

#[derive(Default)]
pub struct Outline {
    /// The chosen rows, each with a number that is equal for rows that are alike.
    rows: Vec<(usize, u64)>,
    entries: Vec<Entry>,
}

fn unfolded(range: Range<usize>) -> Vec<Entry> {
    range.map(|at| Entry { range: at..at + 1, period: None }).collect()
}

/// The period and the length of the longest run of whole repeats that a list starts with.
fn leading_repeats(keys: &[u64]) -> Option<(usize, usize)> {
    let run = |period: usize| {
        let repeated = keys.iter().zip(&keys[period..]).take_while(|(earlier, later)| earlier == later).count();
        (period, period + repeated / period * period)
    };
    let runs = (1..=MAX_PERIOD.min(keys.len() / 2)).map(run).filter(|(period, length)| length - period >= MIN_HIDDEN);
    // Of equal runs, the one with the shortest period.
    runs.min_by_key(|&(period, length)| std::cmp::Reverse(length - period))
}

impl Outline {
    pub(crate) fn new(rows: Vec<(usize, u64)>) -> Self {
        let mut outline = Self { rows, entries: Vec::new() };
        outline.set_folded(true);
        outline
    }

    pub fn set_folded(&mut self, is_folded: bool) {
        let all = 0..self.rows.len();
        self.entries = if is_folded { self.folded(all) } else { unfolded(all) };
    }

    fn folded(&self, range: Range<usize>) -> Vec<Entry> {
        let mut entries = unfolded(range);
        loop {
            let shorter = self.fold_once(&entries);
            if shorter.len() == entries.len() {
                return entries;
            }
            entries = shorter;
        }
    }

    fn fold_once(&self, entries: &[Entry]) -> Vec<Entry> {
        let key =
            |entry: &Entry| FxBuildHasher.hash_one((self.rows[entry.range.start].1, entry.range.len(), entry.period));
        let keys = Vec::from_iter(entries.iter().map(key));
        let mut folded = Vec::new();
        let mut at = 0;
        while at < entries.len() {
            let (period, length) = leading_repeats(&keys[at..]).unwrap_or((1, 1));
            folded.extend_from_slice(&entries[at..at + period]);
            if length > period {
                let range = entries[at + period].range.start..entries[at + length - 1].range.end;
                folded.push(Entry { period: Some(range.start - entries[at].range.start), range });
            }
            at += length;
        }
        folded
    }

    /// How many entries it has: rows and folds.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The chosen rows of the timeline, folded or not.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = usize> {
        self.rows.iter().map(|&(row, _)| row)
    }

    /// An entry's row in the timeline, or the first that it hides.
    pub fn row(&self, entry: usize) -> Option<usize> {
        Some(self.rows[self.entries.get(entry)?.range.start].0)
    }

    pub fn fold(&self, entry: usize) -> Option<Fold> {
        let Entry { range, period } = self.entries.get(entry)?;
        let period = (*period)?;
        Some(Fold {
            first_row: self.rows[range.start].0,
            last_row: self.rows[range.end - 1].0,
            period,
            times: range.len() / period,
        })
    }

    /// Replaces a fold with its repeats. The folds within each stay closed.
    pub fn unfold(&mut self, entry: usize) {
        let Some(Entry { range, period: Some(period) }) = self.entries.get(entry).cloned() else { return };
        let repeats = Vec::from_iter(range.step_by(period).flat_map(|start| self.folded(start..start + period)));
        self.entries.splice(entry..=entry, repeats);
    }

    /// The entry that has a row of the timeline, or else the next chosen one.
    pub fn entry_of(&self, row: usize) -> usize {
        let at = self.rows.partition_point(|&(own, _)| own < row);
        self.entries.partition_point(|entry| entry.range.end <= at).min(self.len().saturating_sub(1))
    }

    /// The same, after taking the one repeat that has the row out of its folds.
    pub fn reveal(&mut self, row: usize) -> usize {
        let at = self.rows.partition_point(|&(own, _)| own < row);
        loop {
            let entry = self.entry_of(row);
            let Some(Entry { range, period: Some(period) }) = self.entries.get(entry).cloned() else { return entry };
            let start = range.start + (at.min(range.end - 1) - range.start) / period * period;
            let fold = |range: Range<usize>| (!range.is_empty()).then_some(Entry { range, period: Some(period) });
            let parts = fold(range.start..start).into_iter().chain(self.folded(start..start + period));
            self.entries.splice(entry..=entry, parts.chain(fold(start + period..range.end)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(letters: &str) -> Outline {
        Outline::new(letters.bytes().map(u64::from).enumerate().collect())
    }

    fn shown(outline: &Outline) -> String {
        let show = |entry| match outline.fold(entry) {
            Some(Fold { period, times, .. }) => format!("({period}×{times})"),
            None => char::from(outline.rows[outline.row(entry).unwrap()].1 as u8).into(),
        };
        (0..outline.len()).map(show).collect()
    }

    #[test]
    fn loops_within_loops_fold() {
        assert_eq!(shown(&of("xaabaaby")), "xaabaaby");
        assert_eq!(shown(&of(&format!("x{}ay", "ab".repeat(9)))), "xab(2×8)ay");
        assert_eq!(shown(&of(&("ab".repeat(500) + "r").repeat(100))), "ab(2×499)r(1001×99)");
    }

    #[test]
    fn a_row_comes_out_with_its_own_repeat_alone() {
        let mut outline = of(&("a".repeat(9) + "r").repeat(10));
        let entry = outline.reveal(54);
        assert_eq!(outline.row(entry), Some(54));
        assert_eq!(shown(&outline), "a(1×8)r(10×4)a(1×3)a(1×4)r(10×4)");
        outline.unfold(outline.len() - 1);
        assert!(shown(&outline).ends_with(&"a(1×8)r".repeat(4)));
    }
}
