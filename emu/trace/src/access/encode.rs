//! Turns accesses into records. This runs once for each access of each wavefront.

use super::{Head, LANES, Target, has, lanes};
use crate::{Block, Extent, PIECE_BYTES, Writer};
use std::ops::Range;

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
    /// With `scale`, each lane's index less the first active one's: the shape, in a form that is quick to compare.
    /// It holds if `first` does, which is that lane's distance from the base.
    indices: [i32; LANES],
    scale: i64,
    first: Option<i64>,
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

    /// Adds an access whose lanes are at `origin + scale * index[lane]`.
    #[inline]
    pub fn push_indexed(&mut self, head: Head, origin: i64, scale: i64, index: &[i32; LANES]) {
        let leader = index[head.mask.trailing_zeros() as usize % LANES];
        let at = |index: i32| origin + scale * i64::from(index);
        let (flags, place) = self.begin(head);
        let site = &self.sites[place];
        if let Some(first) = site.first.filter(|_| site.mask == head.mask && site.scale == scale)
            && index.iter().zip(&site.indices).fold(0, |any, (new, old)| any | new.wrapping_sub(leader) ^ old) == 0
        {
            return self.end(place, at(leader) - first);
        }
        if head.mask.is_power_of_two() {
            return self.one_lane(flags, place, head.mask, at(leader));
        }
        self.reshape(flags, place, head.mask, &index.map(at));
        let site = &mut self.sites[place];
        // Differences that wrap could make two shapes look alike.
        let is_near = (site.reach.end - site.reach.start) >> 30 < scale.abs().max(1);
        site.first = is_near.then_some(at(leader) - site.base);
        (site.scale, site.indices) = (scale, index.map(|index| index.wrapping_sub(leader)));
    }

    pub fn push_listed(&mut self, head: Head, offsets: &[i64; LANES]) {
        let (flags, place) = self.begin(head);
        self.reshape(flags, place, head.mask, offsets);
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
        self.count += u64::from(head.mask.count_ones());
        (flags, place)
    }

    #[cold]
    fn add_site(&mut self, site: usize) -> usize {
        let target = Target::default();
        self.sites.push(Site { target, mask: 0, base: 0, reach: 0..0, indices: [0; LANES], scale: 0, first: None });
        self.places.resize(self.places.len().max(site + 1), 0);
        self.places[site] = self.sites.len() as u32;
        self.sites.len() - 1
    }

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
        (site.mask, site.reach, site.first) = (mask, 0..0, None);
        self.end(place, offset);
    }

    /// Writes the mask if it is new, the shape and the base.
    fn reshape(&mut self, flags: usize, place: usize, mask: u64, offsets: &[i64; LANES]) {
        if std::mem::replace(&mut self.sites[place].mask, mask) != mask {
            self.out[flags] |= has::MASK;
            self.out.extend(mask.to_le_bytes());
        }
        let (mut packed, first) = (*offsets, mask.trailing_zeros() as usize % LANES);
        if mask != u64::MAX {
            lanes(mask).enumerate().for_each(|(place, lane)| packed[place] = offsets[lane]);
        }
        let active = &packed[..mask.count_ones() as usize];
        let (least, most) =
            active.iter().fold((i64::MAX, i64::MIN), |(least, most), &at| (least.min(at), most.max(at)));
        let second = lanes(mask).nth(1).unwrap_or(first);
        let stride = (offsets[second] - offsets[first]) / (second - first).max(1) as i64;
        let base = if lanes(mask).all(|lane| offsets[lane] == offsets[first] + stride * (lane - first) as i64) {
            self.out[flags] |= has::STRIDE;
            put_signed(&mut self.out, stride);
            offsets[first] - stride * first as i64
        } else {
            self.out[flags] |= has::TABLE;
            put_table(&mut self.out, active, least, most);
            least
        };
        (self.sites[place].reach, self.sites[place].first) = (least - base..most - base, None);
        self.end(place, base);
    }

    #[inline(always)]
    fn end(&mut self, place: usize, base: i64) {
        let site = &mut self.sites[place];
        put_signed(&mut self.out, base - std::mem::replace(&mut site.base, base));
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

/// Each offset's distance from the least, in their largest common power of two, one plane of bytes after another.
fn put_table(out: &mut Vec<u8>, offsets: &[i64], least: i64, most: i64) {
    let shift = offsets.iter().fold(0, |all, offset| all | (offset - least)).trailing_zeros();
    let planes = ((most - least) >> shift).ilog2() / 8 + 1;
    out.extend([shift as u8, planes as u8]);
    for plane in 0..planes {
        out.extend(offsets.iter().map(|offset| ((offset - least) >> (shift + 8 * plane)) as u8));
    }
}
