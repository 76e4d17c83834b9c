//! The history of a local array of which each wavefront has its own slice, as in programs that are written for lockstep.
//!
//! A *tile* is one field of as many elements as a wavefront has lanes, and belongs to one wavefront until the next barrier.
//! It is small enough to stay in the cache. It can only say that an access is in no race, or in none that is news. For any
//! other it gives up, and its log has all that cells would have kept.

mod tile;

use super::cells::Cells;
use crate::race::classify::Classifier;
use std::ops::Range;
use tile::{Slots, Tile};
use wavegrind_simd::widest_safe;

/// Why tiles cannot take an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// It does not lie in one tile of its own wavefront.
    NoSlice,
    /// Its tile has moved into the cells, until the next barrier.
    MayRace,
}

pub struct Tiles {
    /// The size of an element. The first access sets it.
    stride: usize,
    fields: Vec<Field>,
    /// [`Tile::record`], for the widest vectors that the processor has.
    record: fn(&mut Tile, i32, u64, &mut Classifier) -> Result<(), Refusal>,
}

struct Field {
    /// Within an element. No two fields overlap.
    bytes: Range<usize>,
    tiles: Vec<Option<Box<Tile>>>,
}

impl Default for Tiles {
    fn default() -> Self {
        let record = widest_safe!(|tile: &mut Tile,
                                   shift: i32,
                                   lanes: u64,
                                   classifier: &mut Classifier|
         -> Result<(), Refusal> {
            tile.record(&Slots::new(classifier.event.footprint().index, shift, lanes), classifier)
        });
        Self { stride: 0, fields: Vec::new(), record }
    }
}

impl Tiles {
    #[inline]
    pub fn record(&mut self, lanes: u64, cells: &mut Cells, classifier: &mut Classifier) -> Result<(), Refusal> {
        let footprint = classifier.event.footprint();
        let bytes = classifier.event.bytes();
        let index = footprint.index;
        if self.stride == 0 {
            self.stride = bytes.max(footprint.scale as usize);
        }
        let is_by_element = index.min == index.max || footprint.scale == self.stride as i64;
        if !is_by_element
            || classifier.launch.parts(classifier.site_key, bytes).any(|(_, site_key)| site_key.is_unused())
        {
            return Err(Refusal::NoSlice);
        }
        let least_offset = footprint.offset_at(index.min) as usize;
        let element = least_offset / self.stride;
        let start = least_offset % self.stride;
        let width = classifier.launch.dispatch.width();
        let least_slot = element & (width - 1);
        if least_slot + index.max.abs_diff(index.min) as usize >= width {
            return Err(Refusal::NoSlice);
        }
        let Self { stride, record, .. } = *self;
        let tiles = &mut self.field(start..start + bytes).ok_or(Refusal::NoSlice)?.tiles;
        let number = element >> width.ilog2();
        if tiles.len() <= number {
            tiles.resize_with(number + 1, || None);
        }
        let tile = tiles[number].get_or_insert_with(|| {
            let first = number * width * stride + start;
            Box::new(Tile::new(first..first + bytes, stride))
        });
        let recorded = record(tile, (least_slot as i32).wrapping_sub(index.min), lanes, classifier);
        if recorded == Err(Refusal::MayRace) {
            tile.move_into(cells, classifier);
        }
        recorded
    }

    /// `None` if it would overlap another.
    #[inline]
    fn field(&mut self, bytes: Range<usize>) -> Option<&mut Field> {
        let overlaps = |field: &Field| field.bytes.start < bytes.end && bytes.start < field.bytes.end;
        let number = self.fields.iter().position(overlaps).unwrap_or_else(|| {
            self.fields.push(Field { bytes: bytes.clone(), tiles: Vec::new() });
            self.fields.len() - 1
        });
        Some(&mut self.fields[number]).filter(|field| field.bytes == bytes && bytes.end <= self.stride)
    }

    #[cold]
    pub fn move_into(&mut self, cells: &mut Cells, classifier: &Classifier) {
        let tiles = self.fields.iter_mut().flat_map(|field| field.tiles.iter_mut().flatten());
        tiles.for_each(|tile| tile.move_into(cells, classifier));
    }
}
