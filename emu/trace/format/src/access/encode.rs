//! Turns accesses into records. This runs once for each access of each wavefront.

use super::{Head, LANES, Target, has};
use crate::{Block, Extent, PIECE_BYTES, Writer};
use std::ops::Range;
use wavegrind_ir::lanes_of;

/// Makes the records of one block at a time.
#[derive(Default)]
pub struct Encoder {
    out: Vec<u8>,
    groups: Range<u64>,
    wave: u32,
    count: u64,
    /// By site: one more than its place in `sites`, or 0.
    places: Vec<u32>,
    sites: Vec<Site>,
    /// By object.
    extents: Vec<Range<i64>>,
}

/// A site's last record.
struct Site {
    target: Target,
    mask: u64,
    base: i64,
    /// The bytes that its shape covers, from the base.
    reach: Range<i64>,
    /// How many lanes the mask has.
    count: u64,
    /// The shape, in a form that is quick to compare, and how far its anchor lies from the base.
    likeness: Likeness,
    anchor: i64,
}

/// Two accesses with one mask and one likeness have one shape.
#[expect(clippy::large_enum_variant, reason = "it changes too often to be boxed")]
enum Likeness {
    None,
    /// The bytes between neighbouring lanes, and from the first row to each other. The anchor is lane 0.
    Rows([i64; 4]),
    /// The scale, and each index less the anchor's, which is the first active lane.
    Indices(i64, [i32; LANES]),
}

/// Lanes that lie at `origin + scale * index[lane]`.
#[derive(Clone, Copy)]
pub struct Indexed<'a> {
    pub origin: i64,
    pub scale: i64,
    pub index: &'a [i32; LANES],
    /// The index's step, if it has the same one within each row of 16 lanes that has an active one.
    pub step: Option<i32>,
}

impl Indexed<'_> {
    #[inline(always)]
    fn at(&self, lane: usize) -> i64 {
        self.origin + self.scale * i64::from(self.index[lane % LANES])
    }

    #[inline(always)]
    fn rows(&self, step: i32) -> [i64; 4] {
        [self.scale * i64::from(step), self.at(16) - self.at(0), self.at(32) - self.at(0), self.at(48) - self.at(0)]
    }

    #[inline(always)]
    fn anchor(&self, mask: u64) -> usize {
        if self.step.is_some() { 0 } else { mask.trailing_zeros() as usize % LANES }
    }

    #[inline(always)]
    fn has(&self, likeness: &Likeness, anchor: usize) -> bool {
        match (likeness, self.step) {
            (Likeness::Rows(old), Some(step)) => self.rows(step).iter().zip(old).all(|(new, old)| new == old),
            (Likeness::Indices(scale, old), None) if *scale == self.scale => {
                let differs = |(new, old): (&i32, &i32)| new.wrapping_sub(self.index[anchor]) ^ old;
                self.index.iter().zip(old).map(differs).fold(0, |any, bits| any | bits) == 0
            }
            _ => false,
        }
    }

    /// `reach` is how many bytes lie between the farthest lanes.
    fn likeness(&self, anchor: usize, reach: i64) -> Likeness {
        match self.step {
            Some(step) => Likeness::Rows(self.rows(step)),
            // Differences that wrap could make two shapes look alike.
            None if reach >> 30 >= self.scale.abs() => Likeness::None,
            None => Likeness::Indices(self.scale, self.index.map(|index| index.wrapping_sub(self.index[anchor]))),
        }
    }
}

const UNTOUCHED: Range<i64> = Range { start: i64::MAX, end: i64::MIN };

#[inline(always)]
fn put(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
fn put_signed(out: &mut Vec<u8>, value: i64) {
    put(out, (value << 1 ^ value >> 63) as u64);
}

impl Encoder {
    /// Whether the block must be finished before an access of this group.
    #[inline]
    pub fn is_full_for(&self, group: u64) -> bool {
        self.out.len() >= 4 * PIECE_BYTES - 1024
            || (!self.out.is_empty() && !(self.groups.end - 1..=self.groups.end).contains(&group))
    }

    #[inline]
    pub fn push_indexed(&mut self, head: Head, lanes: Indexed) {
        let (flags, place) = self.begin(head);
        let anchor = lanes.anchor(head.mask);
        let site = &self.sites[place];
        if site.mask == head.mask && lanes.has(&site.likeness, anchor) {
            self.end(place, lanes.at(anchor) - site.anchor);
        } else {
            self.push_unlike(flags, place, head.mask, lanes);
        }
    }

    #[inline(never)]
    fn push_unlike(&mut self, flags: usize, place: usize, mask: u64, lanes: Indexed) {
        if mask.is_power_of_two() {
            return self.one_lane(flags, place, mask, lanes.at(mask.trailing_zeros() as usize));
        }
        match lanes.scale.checked_ilog2().filter(|shift| lanes.scale == 1 << shift) {
            Some(shift) => self.reshape((flags, place), mask, lanes.origin, shift, lanes.index),
            None => self.reshape((flags, place), mask, 0, 0, &std::array::from_fn(|lane| lanes.at(lane))),
        }
        let site = &mut self.sites[place];
        let anchor = lanes.anchor(mask);
        site.likeness = lanes.likeness(anchor, site.reach.end - site.reach.start);
        site.anchor = lanes.at(anchor) - site.base;
    }

    pub fn push_listed(&mut self, head: Head, offsets: &[i64; LANES]) {
        let begun = self.begin(head);
        self.reshape(begun, head.mask, 0, 0, offsets);
    }

    /// Writes all that precedes the mask. Returns where the flags are, and the site's place.
    #[inline(always)]
    fn begin(&mut self, head: Head) -> (usize, usize) {
        let flags = self.out.len();
        self.out.push(0);
        if flags == 0 || head.group + 1 != self.groups.end {
            self.out[flags] |= has::GROUP;
            let (start, last) = if flags == 0 { (head.group, 0) } else { (self.groups.start, self.groups.end - 1) };
            put(&mut self.out, head.group - last);
            self.groups = start..head.group + 1;
        }
        if std::mem::replace(&mut self.wave, head.wave) != head.wave {
            self.out[flags] |= has::WAVE;
            put(&mut self.out, head.wave.into());
        }
        put(&mut self.out, head.site.into());
        let place = match self.places.get(head.site as usize) {
            Some(&place @ 1..) => place as usize - 1,
            _ => self.add_site(head.site as usize),
        };
        if self.sites[place].target != head.target {
            self.retarget(flags, place, head.target);
        }
        (flags, place)
    }

    #[cold]
    fn add_site(&mut self, site: usize) -> usize {
        let target = Target::default();
        self.sites.push(Site { target, mask: 0, base: 0, reach: 0..0, count: 0, likeness: Likeness::None, anchor: 0 });
        self.places.resize(self.places.len().max(site + 1), 0);
        self.places[site] = self.sites.len() as u32;
        self.sites.len() - 1
    }

    #[inline(never)]
    fn retarget(&mut self, flags: usize, place: usize, target: Target) {
        self.out[flags] |= has::TARGET;
        put(&mut self.out, target.object.into());
        put(&mut self.out, target.bytes.into());
        self.out.push(target.op as u8 | u8::from(target.faulty) << 2);
        self.extents.resize(self.extents.len().max(target.object as usize + 1), UNTOUCHED);
        self.sites[place].target = target;
    }

    fn one_lane(&mut self, flags: usize, place: usize, mask: u64, offset: i64) {
        self.out[flags] |= has::LANE;
        self.out.push(mask.trailing_zeros() as u8);
        let site = &mut self.sites[place];
        site.mask = mask;
        site.count = 1;
        site.reach = 0..0;
        site.likeness = Likeness::None;
        self.end(place, offset);
    }

    /// Writes the mask if it is new, the shape and the base. Lane `n` is at `origin + (index[n] << shift)`.
    fn reshape<T: Index>(
        &mut self,
        (flags, place): (usize, usize),
        mask: u64,
        origin: i64,
        shift: u32,
        index: &[T; LANES],
    ) {
        if std::mem::replace(&mut self.sites[place].mask, mask) != mask {
            self.out[flags] |= has::MASK;
            self.out.extend(mask.to_le_bytes());
        }
        let mut packed = *index;
        let first = mask.trailing_zeros() as usize % LANES;
        if mask != u64::MAX {
            lanes_of(mask).enumerate().for_each(|(place, lane)| packed[place] = index[lane]);
        }
        let active = &packed[..mask.count_ones() as usize];
        let at = |index: T| origin + (index.into() << shift);
        let [least, most] =
            [active.iter().copied().fold(index[first], T::min), active.iter().copied().fold(index[first], T::max)];
        let start = at(index[first]);
        let second = lanes_of(mask).nth(1).unwrap_or(first);
        let stride = (at(index[second]) - start) / (second - first).max(1) as i64;
        let base = if lanes_of(mask).all(|lane| at(index[lane]) == start + stride * (lane - first) as i64) {
            self.out[flags] |= has::STRIDE;
            put_signed(&mut self.out, stride);
            start - stride * first as i64
        } else {
            self.out[flags] |= has::TABLE;
            put_table(&mut self.out, active, shift, least, most);
            at(least)
        };
        let site = &mut self.sites[place];
        site.count = active.len() as u64;
        site.reach = at(least) - base..at(most) - base;
        site.likeness = Likeness::None;
        self.end(place, base);
    }

    #[inline(always)]
    fn end(&mut self, place: usize, base: i64) {
        let site = &mut self.sites[place];
        put_signed(&mut self.out, base - std::mem::replace(&mut site.base, base));
        self.count += site.count;
        let extent = &mut self.extents[site.target.object as usize];
        extent.start = extent.start.min(base + site.reach.start);
        extent.end = extent.end.max(base + site.reach.end + i64::from(site.target.bytes));
    }

    /// Stores the block, if it has any records, and starts the next.
    pub fn finish(&mut self, writer: &Writer) -> Option<Block> {
        let extents = (0..).zip(self.extents.drain(..)).filter(|(_, bytes)| !bytes.is_empty());
        let block = Block {
            extents: extents.map(|(object, bytes)| Extent { object, bytes }).collect(),
            groups: self.groups.clone(),
            count: std::mem::take(&mut self.count),
            records: writer.store(&self.out),
        };
        self.wave = 0;
        self.out.clear();
        self.places.clear();
        self.sites.clear();
        Some(block).filter(|block| block.count > 0)
    }
}

/// Tables of 32-bit indices are made several times faster than those of offsets.
trait Index: Copy + Ord + Into<i64> {
    /// The byte that starts at this bit of its distance from `least`.
    fn byte_above(self, least: Self, bit: u32) -> u8;
}

impl Index for i32 {
    fn byte_above(self, least: Self, bit: u32) -> u8 {
        (self.wrapping_sub(least).cast_unsigned() >> bit) as u8
    }
}

impl Index for i64 {
    fn byte_above(self, least: Self, bit: u32) -> u8 {
        ((self - least) >> bit) as u8
    }
}

/// Each index's distance from the least, one plane of bytes after another.
fn put_table<T: Index>(out: &mut Vec<u8>, indices: &[T], shift: u32, least: T, most: T) {
    let unused = indices.iter().fold(0, |all, index| all | index.byte_above(least, 0)).trailing_zeros();
    let planes = ((most.into() - least.into()) >> unused).ilog2() / 8 + 1;
    out.extend([(shift + unused) as u8, planes as u8]);
    for plane in 0..planes {
        out.extend(indices.iter().map(|index| index.byte_above(least, unused + 8 * plane)));
    }
}
