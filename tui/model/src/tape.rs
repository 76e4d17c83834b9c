//! A stretch of one group's run that can be played in both directions.
//!
//! Each change holds the bytes that memory does *not* have now. Playing it swaps the two, so the same
//! record serves for undoing and for redoing.

mod lifetimes;
mod recorder;

pub use recorder::{TapeRecorder, TapeRequest};

use crate::bytes::Bytes;
use anyhow::Result;
use lifetimes::has_skipped;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_engine::stepping::{Home, Placed, private_byte};
use wavegrind_findings::Kind;
use wavegrind_ir::Span;
use wavegrind_memory::Storage;

/// Private memory, its undefined bits, and the lanes that have skipped each declaration.
pub const WAVE_PLANES: usize = 3;

/// One of a tape's objects by its number, and some bytes of it.
pub type ObjectBytes = (usize, Range<i64>);

/// The moment before a wavefront begins a statement, or after it has ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stop {
    /// The statement's site; at the end, the last statement's.
    pub site: Option<u32>,
    pub wave: usize,
    pub mask: u64,
    pub is_first: bool,
    pub has_ended: bool,
    /// Whether the wavefront comes to a new line here, or to the same one again.
    pub starts_line: bool,
    /// How many changes and accesses come before it.
    pub changes: usize,
    pub accesses: usize,
}

pub enum Change {
    Plane { plane: usize, offset: usize, bytes: Box<[u8]> },
    Shared { storage: Arc<Storage>, offset: usize, bytes: Vec<u8>, undefined: Option<Vec<u8>> },
}

impl Change {
    /// What some global memory holds now.
    pub fn keep(storage: &Arc<Storage>, range: Range<usize>) -> Self {
        let undefined = storage.definedness().undefined_bits(range.clone());
        Self::Shared { storage: storage.clone(), offset: range.start, bytes: storage.to_vec(range), undefined }
    }
}

/// A wavefront's access to local or global memory.
pub struct TapedAccess {
    pub span: Span,
    pub object: usize,
    pub writes: bool,
    pub bytes: u32,
    pub wave: usize,
    /// Each active lane, with its offset in the object.
    pub lanes: Box<[(usize, i64)]>,
}

impl TapedAccess {
    /// The lanes that touch some bytes of its object.
    pub fn lanes_in(&self, range: Range<i64>) -> impl Iterator<Item = usize> {
        let touches = move |offset: i64| offset < range.end && range.start < offset + i64::from(self.bytes);
        self.lanes.iter().filter(move |(_, offset)| touches(*offset)).map(|(lane, _)| *lane)
    }
}

/// What a check has found, when it first did.
pub struct Fault {
    pub span: Span,
    pub kind: Kind,
    /// The number of the first stop after it.
    pub tick: u64,
}

#[derive(Default)]
pub struct Tape {
    /// The number, in the whole group's run, of the first stop.
    pub first: u64,
    pub stops: Vec<Stop>,
    /// Whether the group goes on after the last stop.
    pub has_more: bool,
    pub changes: Vec<Change>,
    pub accesses: Vec<TapedAccess>,
    pub faults: Vec<Fault>,
    pub objects: Vec<Placed>,
    /// Global ids, by wavefront and lane.
    pub items: Vec<[u64; 3]>,
    /// The first stop at which a wavefront has let another run without waiting for it or ending.
    pub first_turn: Option<u64>,
    /// Local memory and its defined bits, and then [`WAVE_PLANES`] for each wavefront.
    pub planes: Vec<Vec<u8>>,
    /// The index of the present stop, and how many changes are in effect.
    pub at: usize,
    pub applied: usize,
}

impl Tape {
    pub fn stop(&self) -> Stop {
        self.stops[self.at]
    }

    /// The present stop's number in the group's run.
    pub fn tick(&self) -> u64 {
        self.first + self.at as u64
    }

    pub fn holds(&self, tick: u64) -> bool {
        (self.first..self.first + self.stops.len() as u64).contains(&tick)
    }

    /// Moves to a stop, or as near to it as the tape goes.
    pub fn seek(&mut self, tick: u64) -> Result<()> {
        self.at = tick.saturating_sub(self.first).min(self.stops.len() as u64 - 1) as usize;
        self.play_to(self.stop().changes)
    }

    pub fn play_to(&mut self, count: usize) -> Result<()> {
        let applied = std::mem::replace(&mut self.applied, count);
        (applied..count).chain((count..applied).rev()).try_for_each(|index| self.swap(index))
    }

    fn swap(&mut self, index: usize) -> Result<()> {
        let change = &mut self.changes[index];
        match change {
            Change::Plane { plane, offset, bytes } => {
                self.planes[*plane][*offset..][..bytes.len()].swap_with_slice(bytes)
            }
            Change::Shared { storage, offset, bytes, undefined } => {
                let other = Change::keep(storage, *offset..*offset + bytes.len());
                storage.write(*offset, bytes);
                undefined.iter().try_for_each(|bits| storage.definedness().set_undefined_bits(*offset, bits))?;
                *change = other;
            }
        }
        Ok(())
    }

    /// The accesses between a stop and the next.
    pub fn accesses_after(&self, index: usize) -> &[TapedAccess] {
        let end = self.stops.get(index + 1).map_or(self.accesses.len(), |next| next.accesses);
        &self.accesses[self.stops[index].accesses..end]
    }

    /// The accesses between the previous stop and the present one.
    pub fn latest_accesses(&self) -> &[TapedAccess] {
        self.at.checked_sub(1).map_or(&[], |previous| self.accesses_after(previous))
    }

    /// Some bytes of an object, which must lie inside it, as a lane of the present wavefront sees them.
    pub fn read(&self, object: usize, range: Range<usize>, lane: usize) -> Bytes {
        match self.objects[object].home {
            Home::Nowhere => Bytes::undefined(range.len()),
            Home::Storage(ref storage, start) => {
                let range = start + range.start..start + range.end;
                let undefined = storage.definedness().undefined_bits(range.clone());
                Bytes { undefined: undefined.unwrap_or_else(|| vec![0; range.len()]), data: storage.to_vec(range) }
            }
            Home::Local(start) => {
                let [data, defined] = [0, 1].map(|plane| &self.planes[plane][start..][range.clone()]);
                Bytes { data: data.into(), undefined: defined.iter().map(|bits| !bits).collect() }
            }
            Home::Private(start) => {
                let Stop { wave, mask, has_ended, .. } = self.stop();
                let planes = &self.planes[2 + WAVE_PLANES * wave..];
                if (has_ended || mask >> lane & 1 == 0) && has_skipped(&planes[2], object, lane) {
                    return Bytes::undefined(range.len());
                }
                let [data, undefined] = [&planes[0], &planes[1]]
                    .map(|plane| range.clone().map(|offset| plane[private_byte(start, offset, lane)]).collect());
                Bytes { data, undefined }
            }
        }
    }

    /// The object that an address lies in or nearest to, and the offset from its start.
    pub fn locate(&self, address: u64) -> Option<(usize, i64)> {
        const NEAR: u64 = 1 << 20;
        let distance = |to: &Placed| {
            to.address.saturating_sub(address).max(address.saturating_add(1).saturating_sub(to.address + to.size))
        };
        let near = self.objects.iter().enumerate().skip(1).filter(|(_, to)| address != 0 && distance(to) < NEAR);
        let (object, placed) = near.min_by_key(|(_, to)| (distance(to), std::cmp::Reverse(to.size)))?;
        Some((object, address.wrapping_sub(placed.address) as i64))
    }
}
