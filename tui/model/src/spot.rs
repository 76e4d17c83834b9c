//! Bytes of memory, named so that they can be found again in another command.

use crate::Rerun;
use crate::tape::ObjectBytes;
use anyhow::{Context, Result, bail, ensure};
use std::ops::Range;
use wavegrind_command::MemoryId;
use wavegrind_engine::stepping::{Home, Placed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySource {
    /// The host's side of a transfer.
    Host,
    /// A whole allocation: a sub-buffer is named by its parent.
    Device(MemoryId),
    /// One of the present launch's objects.
    Local(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    pub source: MemorySource,
    pub range: Range<usize>,
}

impl Rerun {
    /// Some bytes of an object, as the whole trace knows them.
    pub(crate) fn spot(&self, object: usize, range: Range<i64>) -> Result<Spot> {
        let placed = &self.tape.objects[object];
        ensure!(range.start >= 0 && range.end as u64 <= placed.size, "that lies outside `{}`", placed.name);
        let (source, start) = match &placed.home {
            Home::Local(_) => (MemorySource::Local(object), 0),
            Home::Storage(storage, start) => {
                (MemorySource::Device(self.roots.of(storage).context("that is in no buffer")?), *start)
            }
            _ => bail!("that is private memory; use `watch` and `reverse-continue` to see who set it"),
        };
        Ok(Spot { source, range: start + range.start as usize..start + range.end as usize })
    }

    /// Each object that holds a spot, with its bytes there.
    pub(crate) fn places(&self, spot: &Spot) -> Vec<ObjectBytes> {
        let place = |(object, placed): (usize, &Placed)| {
            let start = match (&placed.home, spot.source) {
                (Home::Storage(storage, start), MemorySource::Device(root)) if self.roots.of(storage) == Some(root) => {
                    *start as i64
                }
                (_, MemorySource::Local(local)) if local == object => 0,
                _ => return None,
            };
            let range = spot.range.start as i64 - start..spot.range.end as i64 - start;
            (range.start >= 0 && range.end as u64 <= placed.size).then_some((object, range))
        };
        self.tape.objects.iter().enumerate().filter_map(place).collect()
    }
}
