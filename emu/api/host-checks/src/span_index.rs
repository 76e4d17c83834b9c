//! Finds the commands whose bytes overlap some others, without looking at the rest.

use iset::IntervalMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// Commands' serials, by the span of their bytes. An empty span overlaps nothing, and is not kept.
#[derive(Default)]
pub struct SpanIndex(IntervalMap<usize, BTreeSet<u64>>);

impl SpanIndex {
    pub fn insert(&mut self, span: &Range<usize>, serial: u64) {
        if !span.is_empty() {
            self.0.entry(span.clone()).or_default().insert(serial);
        }
    }

    pub fn remove(&mut self, span: &Range<usize>, serial: u64) {
        if !span.is_empty()
            && let Some(serials) = self.0.get_mut(span.clone())
        {
            serials.remove(&serial);
            if serials.is_empty() {
                self.0.remove(span.clone());
            }
        }
    }

    /// Those with exactly this span, in rising order.
    pub fn at(&self, span: &Range<usize>) -> impl DoubleEndedIterator<Item = u64> {
        let serials = if span.is_empty() { None } else { self.0.get(span.clone()) };
        serials.into_iter().flatten().copied()
    }

    pub fn overlapping(&self, bytes: &Range<usize>) -> impl Iterator<Item = u64> {
        let spans = (!bytes.is_empty()).then(|| self.0.values(bytes.clone()));
        spans.into_iter().flatten().flatten().copied()
    }

    /// As [`Self::overlapping`], but only those above a serial.
    pub fn overlapping_after(&self, bytes: &Range<usize>, serial: u64) -> impl Iterator<Item = u64> {
        let spans = (!bytes.is_empty()).then(|| self.0.values(bytes.clone()));
        spans.into_iter().flatten().flat_map(move |serials| serials.range(serial + 1..)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::overlap;

    #[test]
    fn agrees_with_a_list() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut index = SpanIndex::default();
        let mut list = Vec::<(Range<usize>, u64)>::new();
        for serial in 0..2000 {
            let start = random.usize(..40);
            let span = start..start + random.usize(..6);
            let listed = |is_wanted: &dyn Fn(&Range<usize>) -> bool| {
                let wanted = list.iter().filter(|(other, _)| !span.is_empty() && !other.is_empty() && is_wanted(other));
                BTreeSet::from_iter(wanted.map(|(_, serial)| *serial))
            };
            assert_eq!(BTreeSet::from_iter(index.overlapping(&span)), listed(&|other| overlap(other, &span)));
            assert!(index.at(&span).eq(listed(&|other| *other == span)));
            if list.len() > random.usize(..200) {
                let (span, serial) = list.swap_remove(random.usize(..list.len()));
                index.remove(&span, serial);
            } else {
                index.insert(&span, serial);
                list.push((span, serial));
            }
        }
    }
}
