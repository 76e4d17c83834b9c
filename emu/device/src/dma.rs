//! The DMA engine: every byte that a command moves passes through here.

use crate::Error;
use std::ops::Range;
use wavegrind_command::{Rect, Transfer};
use wavegrind_engine::Region;

pub fn write(target: &Region, host: &[u8], transfer: &Transfer) -> Result<(), Error> {
    for (from, to) in runs(transfer, host.len(), target.size)? {
        target.storage.write(target.offset + to.start, &host[from]);
    }
    Ok(())
}

pub fn read(source: &Region, host: &mut [u8], transfer: &Transfer) -> Result<(), Error> {
    for (from, to) in runs(transfer, source.size, host.len())? {
        source.storage.read(source.offset + from.start, &mut host[to]);
    }
    Ok(())
}

pub fn copy(source: &Region, target: &Region, transfer: &Transfer) -> Result<(), Error> {
    for (from, to) in runs(transfer, source.size, target.size)? {
        target.storage.copy_from(target.offset + to.start, &source.storage, in_storage(source, from))?;
    }
    Ok(())
}

pub fn fill(target: &Region, rect: &Rect, pattern: &[u8]) -> Result<(), Error> {
    if !rect.extent()[0].is_multiple_of(pattern.len()) {
        return Err(Error::Malformed("a fill's rows are not a whole number of patterns"));
    }
    for run in pieces(rect, target.size, rect.is_contiguous())? {
        target.storage.fill(in_storage(target, run), pattern);
    }
    Ok(())
}

/// Counts bytes that the host may write directly as defined.
pub fn expose(target: &Region, rect: &Rect) -> Result<(), Error> {
    for run in pieces(rect, target.size, rect.is_contiguous())? {
        target.storage.definedness().define(in_storage(target, run));
    }
    Ok(())
}

fn in_storage(region: &Region, range: Range<usize>) -> Range<usize> {
    region.offset + range.start..region.offset + range.end
}

/// The stretches of bytes to move, each with its source and its target.
fn runs(
    Transfer { source, target, .. }: &Transfer,
    source_size: usize,
    target_size: usize,
) -> Result<impl Iterator<Item = (Range<usize>, Range<usize>)> + use<>, Error> {
    if source.extent() != target.extent() {
        return Err(Error::Malformed("the two sides of a transfer differ in extent"));
    }
    let whole = source.is_contiguous() && target.is_contiguous();
    Ok(pieces(source, source_size, whole)?.zip(pieces(target, target_size, whole)?))
}

/// A rectangle that must lie within `size` bytes, either whole or row by row.
fn pieces(rect: &Rect, size: usize, whole: bool) -> Result<impl Iterator<Item = Range<usize>> + use<>, Error> {
    if rect.span().end > size {
        return Err(Error::Malformed("a rectangle leaves its memory"));
    }
    let rows = (!whole).then(|| rect.rows());
    Ok(whole.then(|| rect.span()).into_iter().chain(rows.into_iter().flatten()))
}
