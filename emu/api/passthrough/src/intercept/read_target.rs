//! The host's memory that a read fills. What lies between its rows is the program's own, and stays out of the trace
//! unless a faulty driver writes over it.

use super::enqueue::HostView;
use wavegrind_trace::{Step, Writer, conceal};

/// A driver's stray writes are kept in whole words, since some of a word's bytes may have had their values before.
const WORD: usize = 4;

pub struct ReadTarget {
    view: HostView,
    /// From its first byte to its last, if there are gaps.
    before: Option<Vec<u8>>,
}

impl ReadTarget {
    /// To be called before the read.
    pub fn new(view: HostView) -> Self {
        Self { view, before: (!view.rect.is_contiguous()).then(|| view.bytes(view.rect.span()).to_vec()) }
    }

    /// To be called after it.
    pub fn store(self, writer: &Writer, step: &mut Step) {
        let rect = self.view.rect;
        let after = self.view.bytes(rect.span());
        let Some(before) = self.before else {
            step.host_after = Some(writer.store(after));
            return;
        };
        let mut kept = conceal(after, rect.span().start, rect.rows());
        let words = before.chunks(WORD).zip(after.chunks(WORD)).zip(kept.chunks_mut(WORD));
        for (index, ((old, new), kept)) in words.enumerate().filter(|(_, ((old, new), _))| old != new) {
            let is_stray =
                |byte: usize| old[byte] != new[byte] && !rect.contains(rect.span().start + index * WORD + byte);
            if (0..new.len()).any(is_stray) {
                kept.copy_from_slice(new);
            }
        }
        step.host_before = Some(writer.store(&vec![0; after.len()]));
        step.host_after = Some(writer.store(&kept));
    }
}
