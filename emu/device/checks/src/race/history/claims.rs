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
    layout: Layout,
    bytes: u8,
}

/// Where each lane starts. One that lies across two pages starts before the second.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Lane `n` is at `origin + n * stride`, in wrapping arithmetic.
    Even {
        origin: i16,
        stride: i16,
    },
    Listed(u16),
}

/// Some lanes of an event that touch the page, from whose start offsets count.
pub struct Piece<'a> {
    pub footprint: &'a Footprint<'a>,
    pub lanes: u64,
    pub bytes: usize,
    /// The same lanes, if they are evenly spaced and lie wholly inside.
    pub stripe: Option<Stripe>,
}

impl<'a> Piece<'a> {
    #[inline]
    pub fn new(footprint: &'a Footprint<'a>, lanes: u64, bytes: usize) -> Self {
        let room = PAGE.checked_sub(footprint.offset(lanes.trailing_zeros() as usize)).filter(|&room| room >= bytes);
        let stripe =
            room.map(|room| Stripe::first(footprint, lanes, bytes, room)).filter(|stripe| stripe.mask() == lanes);
        Self { footprint, lanes, bytes, stripe }
    }

    #[inline(always)]
    fn even_layout(&self) -> Option<Layout> {
        let Stripe { lane, offset, stride, .. } = self.stripe?;
        Some(Layout::Even { origin: offset.wrapping_sub(lane * stride) as i16, stride: stride as i16 })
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
    pub fn add(&mut self, piece: &Piece, classifier: &Classifier) -> bool {
        let first = piece.offset(piece.first_lane()).max(0) as usize % PAGE;
        let is_new = self.taken[first / 64] >> (first % 64) & 1 == 0;
        let added = if is_new {
            self.claim(piece, Visits::new(piece.lanes, classifier))
        } else {
            self.repeat(piece, classifier)
        };
        added.is_some()
    }

    /// Succeeds if the piece overlaps nothing. After a failure only `to_cells` is of use.
    #[inline]
    pub fn claim(&mut self, piece: &Piece, visits: Visits) -> Option<()> {
        let overlaps = match piece.stripe {
            Some(stripe) if stripe.stride == stripe.bytes => self.take(stripe.offset, stripe.length()),
            _ => self.take_each(piece),
        };
        // One lane of many, on its own, is a sign of a scatter.
        let is_lone = piece.lanes.is_power_of_two() && !piece.footprint.mask.is_power_of_two();
        let limit = if is_lone { MAX_LONE_CLAIMS } else { MAX_CLAIMS };
        if overlaps || self.claims.len() >= limit {
            return None;
        }
        let layout = piece.even_layout().or_else(|| self.list(piece))?;
        self.claims.push(Claim { lanes: piece.lanes, visits, layout, bytes: piece.bytes.try_into().ok()? });
        Some(())
    }

    fn list(&mut self, piece: &Piece) -> Option<Layout> {
        self.lists.reserve((MAX_LISTS / 2).saturating_sub(self.lists.len()));
        self.lists.push(std::array::from_fn(|lane| piece.offset(lane)));
        (self.lists.len() <= MAX_LISTS).then_some(Layout::Listed(self.lists.len() as u16 - 1))
    }

    #[inline(always)]
    fn offset(&self, layout: Layout, lane: usize) -> i16 {
        match layout {
            Layout::Even { origin, stride } => origin.wrapping_add(stride.wrapping_mul(lane as i16)),
            Layout::Listed(list) => self.lists[usize::from(list)][lane % MAX_LANES],
        }
    }

    /// Whether a layout has each of the piece's lanes where the piece has it.
    #[inline]
    fn agrees(&self, layout: Layout, piece: &Piece) -> bool {
        // Testing all lanes takes a few vector instructions, and those that are not in the piece often agree too.
        let differences = match layout {
            _ if piece.even_layout() == Some(layout) => 0,
            Layout::Even { .. } => {
                (0..MAX_LANES).fold(0, |any, lane| any | piece.offset(lane) ^ self.offset(layout, lane))
            }
            Layout::Listed(list) => self.lists[usize::from(list)]
                .iter()
                .enumerate()
                .fold(0, |any, (lane, listed)| any | piece.offset(lane) ^ listed),
        };
        differences == 0 || lanes_of(piece.lanes).all(|lane| self.offset(layout, lane) == piece.offset(lane))
    }

    #[inline]
    fn repeat(&mut self, piece: &Piece, classifier: &Classifier) -> Option<()> {
        let first = piece.first_lane();
        let number = self.claims.iter().rposition(|claim| {
            piece.lanes & !claim.lanes == 0
                && self.offset(claim.layout, first) == piece.offset(first)
                && claim.visits.are_own(classifier)
        })?;
        let Claim { layout, bytes, ref visits, .. } = self.claims[number];
        // Where a lane lies across two pages, only cells can tell which of its bytes a store changes.
        let is_whole = |lane| (0..=(PAGE - piece.bytes) as i16).contains(&piece.offset(lane));
        if usize::from(bytes) != piece.bytes || !self.agrees(layout, piece) || visits.are_full() {
            return None;
        }
        if piece.stripe.is_none()
            && visits.are_overwritten(piece.lanes, classifier)
            && !lanes_of(piece.lanes).all(is_whole)
        {
            return None;
        }
        self.claims[number].visits.repeat(piece.lanes, classifier);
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
    fn take_each(&mut self, piece: &Piece) -> bool {
        let footprint = *piece.footprint;
        let bytes = piece.bytes;
        if !bytes.is_power_of_two() || bytes > 64 || footprint.alignment_bits(piece.lanes) & (bytes - 1) != 0 {
            return lanes_of(piece.lanes).fold(false, |any, lane| {
                let [start, end] =
                    [0, bytes as i16].map(|skip| (piece.offset(lane) + skip).clamp(0, PAGE as i16) as usize);
                any | self.take(start, end - start)
            });
        }
        let ones = u64::MAX >> (64 - bytes);
        let mut word = 0;
        let mut bits = self.taken[0];
        let mut before = 0;
        for offset in lanes_of(piece.lanes).map(|lane| footprint.offset(lane) % PAGE) {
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
