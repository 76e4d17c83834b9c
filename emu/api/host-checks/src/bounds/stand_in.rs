//! Memory that a transfer uses in place of host memory that is too small.

use memmap2::{MmapMut, MmapOptions};
use std::io;
use std::ops::Range;
use wavegrind_command::Rect;

pub struct StandIn {
    bytes: MmapMut,
    rect: Rect,
}

impl StandIn {
    /// Zeros, with room for the rectangle.
    pub fn new(rect: Rect) -> io::Result<Self> {
        Ok(Self { bytes: MmapOptions::new().len(rect.span().end).no_reserve_swap().map_anon()?, rect })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Takes as much of the rectangle as the host has.
    pub fn load(&mut self, host: &[u8]) {
        clipped(self.rect, host.len()).for_each(|run| self.bytes[run.clone()].copy_from_slice(&host[run]));
    }

    /// Gives as much of the rectangle as the host has room for.
    pub fn store(&self, host: &mut [u8]) {
        clipped(self.rect, host.len()).for_each(|run| host[run.clone()].copy_from_slice(&self.bytes[run]));
    }
}

fn clipped(rect: Rect, end: usize) -> impl Iterator<Item = Range<usize>> {
    rect.runs().take_while(move |run| run.start < end).map(move |run| run.start..run.end.min(end))
}
