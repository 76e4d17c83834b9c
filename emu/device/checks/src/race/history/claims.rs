//! The history of a page in which each byte belongs to one work-item: a list of who has claimed what.

use super::PAGE;
use super::cells::Cells;
use super::stripe::Stripe;
use super::visits::Visits;
use crate::race::classify::Classifier;
use wavegrind_execution::Footprint;
use wavegrind_ir::{MAX_LANES, lanes_of};

/// More of any of these would take more room or time than cells.
const MAX_CLAIMS: usize = 256;
const MAX_LONE_CLAIMS: usize = 64;
const MAX_LISTS: usize = 32;

pub struct Claims {
    /// A bit for each byte that is claimed.
    taken: [u64; PAGE / 64],
    claims: Vec<Claim>,
    lists: Vec<[i16; MAX_LANES]>,
}

/// What some lanes of one wavefront touched first.
struct Claim {
    lanes: u64,
    visits: Visits,
    layout: LaneOffsets,
    bytes: u8,
}

/// Where each lane starts. One that lies across two pages starts before the second.
#[derive(Clone, Copy, PartialEq)]
enum LaneOffsets {
    /// Lane `n` is at `origin + n * stride`, in wrapping arithmetic.
    Even {
        origin: i16,
        stride: i16,
    },
    Listed(u16),
}

/// Some lanes of an event that touch the page, from whose start offsets count.
pub struct PageAccess<'a> {
    pub footprint: &'a Footprint<'a>,
    pub lanes: u64,
    pub bytes: usize,
    /// The same lanes, if they are evenly spaced and lie wholly inside.
    pub stripe: Option<Stripe>,
}

impl<'a> PageAccess<'a> {
    #[inline]
    pub fn new(footprint: &'a Footprint<'a>, lanes: u64, bytes: usize) -> Self {
        let room = PAGE.checked_sub(footprint.offset(lanes.trailing_zeros() as usize)).filter(|&room| room >= bytes);
        let stripe =
            room.map(|room| Stripe::first(footprint, lanes, bytes, room)).filter(|stripe| stripe.mask() == lanes);
        Self { footprint, lanes, bytes, stripe }
    }

    #[inline(always)]
    fn even_layout(&self) -> Option<LaneOffsets> {
        let Stripe { lane, offset, stride, .. } = self.stripe?;
        Some(LaneOffsets::Even { origin: offset.wrapping_sub(lane * stride) as i16, stride: stride as i16 })
    }

    /// It is only right for the piece's own lanes.
    #[inline(always)]
    fn offset(&self, lane: usize) -> i16 {
        let Footprint { origin, scale, index, .. } = *self.footprint;
        (origin as i16).wrapping_add((scale as i16).wrapping_mul(index.lanes[lane % MAX_LANES] as i16))
    }

    #[inline(always)]
    fn first_lane(&self) -> usize {
        self.lanes.trailing_zeros() as usize
    }
}

impl Claims {
    pub fn new() -> Box<Self> {
        Box::new(Self { taken: [0; PAGE / 64], claims: Vec::with_capacity(16), lists: Vec::new() })
    }

    /// Succeeds if the piece overlaps nothing, or if each of its work-items has claimed just the same.
    /// After a failure only `to_cells` is of use.
    #[inline]
    pub fn add(&mut self, access: &PageAccess, classifier: &Classifier) -> bool {
        let first = access.offset(access.first_lane()).max(0) as usize % PAGE;
        let is_new = self.taken[first / 64] >> (first % 64) & 1 == 0;
        let added = if is_new {
            self.claim(access, Visits::new(access.lanes, classifier))
        } else {
            self.repeat(access, classifier)
        };
        added.is_some()
    }

    /// Succeeds if the piece overlaps nothing. After a failure only `to_cells` is of use.
    #[inline]
    pub fn claim(&mut self, access: &PageAccess, visits: Visits) -> Option<()> {
        let overlaps = match access.stripe {
            Some(stripe) if stripe.stride == stripe.bytes => self.take(stripe.offset, stripe.length()),
            _ => self.take_each(access),
        };
        // One lane of many, on its own, is a sign of a scatter.
        let is_lone = access.lanes.is_power_of_two() && !access.footprint.mask.is_power_of_two();
        let limit = if is_lone { MAX_LONE_CLAIMS } else { MAX_CLAIMS };
        if overlaps || self.claims.len() >= limit {
            return None;
        }
        let layout = access.even_layout().or_else(|| self.list(access))?;
        self.claims.push(Claim { lanes: access.lanes, visits, layout, bytes: access.bytes.try_into().ok()? });
        Some(())
    }

    fn list(&mut self, access: &PageAccess) -> Option<LaneOffsets> {
        self.lists.reserve((MAX_LISTS / 2).saturating_sub(self.lists.len()));
        self.lists.push(std::array::from_fn(|lane| access.offset(lane)));
        (self.lists.len() <= MAX_LISTS).then_some(LaneOffsets::Listed(self.lists.len() as u16 - 1))
    }

    #[inline(always)]
    fn offset(&self, layout: LaneOffsets, lane: usize) -> i16 {
        match layout {
            LaneOffsets::Even { origin, stride } => origin.wrapping_add(stride.wrapping_mul(lane as i16)),
            LaneOffsets::Listed(list) => self.lists[usize::from(list)][lane % MAX_LANES],
        }
    }

    /// Whether a layout has each of the piece's lanes where the piece has it.
    #[inline]
    fn agrees(&self, layout: LaneOffsets, access: &PageAccess) -> bool {
        // Testing all lanes takes a few vector instructions, and those that are not in the piece often agree too.
        let differences = match layout {
            _ if access.even_layout() == Some(layout) => 0,
            LaneOffsets::Even { .. } => {
                (0..MAX_LANES).fold(0, |any, lane| any | access.offset(lane) ^ self.offset(layout, lane))
            }
            LaneOffsets::Listed(list) => self.lists[usize::from(list)]
                .iter()
                .enumerate()
                .fold(0, |any, (lane, listed)| any | access.offset(lane) ^ listed),
        };
        differences == 0 || lanes_of(access.lanes).all(|lane| self.offset(layout, lane) == access.offset(lane))
    }

    #[inline]
    fn repeat(&mut self, access: &PageAccess, classifier: &Classifier) -> Option<()> {
        let first = access.first_lane();
        let number = self.claims.iter().rposition(|claim| {
            access.lanes & !claim.lanes == 0
                && self.offset(claim.layout, first) == access.offset(first)
                && claim.visits.are_own(classifier)
        })?;
        let Claim { layout, bytes, ref visits, .. } = self.claims[number];
        // Where a lane lies across two pages, only cells can tell which of its bytes a store changes.
        let is_whole = |lane| (0..=(PAGE - access.bytes) as i16).contains(&access.offset(lane));
        if usize::from(bytes) != access.bytes || !self.agrees(layout, access) || visits.are_full() {
            return None;
        }
        if access.stripe.is_none()
            && visits.are_overwritten(access.lanes, classifier)
            && !lanes_of(access.lanes).all(is_whole)
        {
            return None;
        }
        self.claims[number].visits.repeat(access.lanes, classifier);
        Some(())
    }

    /// Marks some bytes; returns whether any was marked before.
    #[inline]
    fn take(&mut self, offset: usize, length: usize) -> bool {
        let last = offset + length - 1;
        let mut before = 0;
        let mut bits = u64::MAX << (offset % 64);
        for word in &mut self.taken[offset / 64..last / 64] {
            before |= *word & bits;
            *word |= std::mem::replace(&mut bits, u64::MAX);
        }
        let word = &mut self.taken[last / 64];
        bits &= u64::MAX >> (63 - last % 64);
        before |= *word & bits;
        *word |= bits;
        before != 0
    }

    /// As `take`, for each lane. Neighbouring lanes mostly share a word of bits, which stays in a register.
    fn take_each(&mut self, access: &PageAccess) -> bool {
        let footprint = *access.footprint;
        let bytes = access.bytes;
        if !bytes.is_power_of_two() || bytes > 64 || footprint.alignment_bits(access.lanes) & (bytes - 1) != 0 {
            return lanes_of(access.lanes).fold(false, |any, lane| {
                let [start, end] =
                    [0, bytes as i16].map(|skip| (access.offset(lane) + skip).clamp(0, PAGE as i16) as usize);
                any | self.take(start, end - start)
            });
        }
        let ones = u64::MAX >> (64 - bytes);
        let mut word = 0;
        let mut bits = self.taken[0];
        let mut before = 0;
        for offset in lanes_of(access.lanes).map(|lane| footprint.offset(lane) % PAGE) {
            if offset / 64 != word {
                self.taken[word] = bits;
                word = offset / 64;
                bits = self.taken[word];
            }
            before |= bits & ones << (offset % 64);
            bits |= ones << (offset % 64);
        }
        self.taken[word] = bits;
        before != 0
    }

    #[cold]
    pub fn to_cells(&self, must_be_exclusive: bool, classifier: &Classifier) -> Box<Cells> {
        let mut cells = Box::new(Cells::new(PAGE, must_be_exclusive));
        for claim in &self.claims {
            cells.restore_visits(
                &claim.visits,
                |lane| self.offset(claim.layout, lane).into(),
                claim.bytes.into(),
                classifier,
            );
        }
        cells
    }
}
