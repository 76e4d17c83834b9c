//! Keeps the bytes that no command moves out of traces and exports.
//!
//! What lies between a rectangle's rows may be anything of the host's, such as another column of a table.

use std::ops::Range;

/// A copy of some bytes with only the `moved` ranges kept, and zeros for the rest. The bytes begin at `start` in the
/// numbering of those ranges, which may reach beyond them.
pub fn conceal(bytes: &[u8], start: usize, moved: impl IntoIterator<Item = Range<usize>>) -> Vec<u8> {
    let mut copy = vec![0; bytes.len()];
    let index = |offset: usize| offset.saturating_sub(start).min(bytes.len());
    for range in moved.into_iter().map(|range| index(range.start)..index(range.end)) {
        copy[range.clone()].copy_from_slice(&bytes[range]);
    }
    copy
}
