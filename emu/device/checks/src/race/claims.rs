//! The history of a page in which each byte belongs to one work-item: a list of who has claimed what.

use super::cells::Cells;
use super::pages::PAGE;
use super::stamp::{Stamp, Stamper};
use super::stripe::Stripe;
use wavegrind_analysis::sharing::Role;
use wavegrind_execution::Footprint;
use wavegrind_ir::{MAX_LANES, lanes_of};

/// More of any of these would take more room or time than cells.
const MAX_CLAIMS: usize = 256;
const MAX_LONE_CLAIMS: usize = 64;
const MAX_LISTS: usize = 32;
const MAX_PARTS: usize = 128;

pub struct Claims {
    /// A bit for each byte that is claimed.
    taken: [u64; PAGE / 64],
    claims: Vec<Claim>,
    lists: Vec<[u16; MAX_LANES]>,
    parts: Vec<Part>,
}

/// What some lanes of one wavefront touched first.
struct Claim {
    lanes: u64,
    /// The latest write and read by all of them, as lane 0 would have stamped it.
    stamps: [Stamp; 2],
    layout: Layout,
    bytes: u8,
    /// Whether it has any [`Part`] in each role.
    has_parts: [bool; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Lane `n` is at `origin + n * stride`, in wrapping arithmetic.
    Even {
        origin: u16,
        stride: u16,
    },
    Listed(u16),
}

/// A later access by only some lanes of a claim. No lane has two in one role.
struct Part {
    claim: usize,
    role: Role,
    lanes: u64,
    stamp: Stamp,
}

/// Some lanes of a footprint that lie in the page, from whose start offsets count.
pub struct Piece<'a> {
    pub footprint: &'a Footprint<'a>,
    pub lanes: u64,
    pub bytes: usize,
    /// The same lanes, if they are evenly spaced.
    pub stripe: Option<Stripe>,
}

impl Piece<'_> {
    #[inline(always)]
    fn even_layout(&self) -> Option<Layout> {
        let Stripe { lane, offset, stride, .. } = self.stripe?;
        Some(Layout::Even { origin: offset.wrapping_sub(lane * stride) as u16, stride: stride as u16 })
    }
}

impl Claims {
    pub fn new() -> Box<Self> {
        let claims = Vec::with_capacity(16);
        Box::new(Self { taken: [0; PAGE / 64], claims, lists: Vec::new(), parts: Vec::new() })
    }

    /// Succeeds if the piece overlaps nothing, or if each of its work-items has claimed just the same.
    /// After a failure only `to_cells` is of use.
    #[inline]
    pub fn add(&mut self, piece: &Piece, stamper: &Stamper) -> bool {
        let first = piece.footprint.offset(piece.lanes.trailing_zeros() as usize) % PAGE;
        match stamper.role {
            Role::AtomicWrite | Role::AtomicRead => None,
            _ if self.taken[first / 64] >> (first % 64) & 1 == 0 => self.claim(piece, stamper),
            _ => self.repeat(piece, stamper),
        }
        .is_some()
    }

    #[inline]
    fn claim(&mut self, piece: &Piece, stamper: &Stamper) -> Option<()> {
        let overlaps = match piece.stripe {
            Some(stripe) if stripe.stride == stripe.bytes => self.take(stripe.offset, stripe.length()),
            _ => self.take_each(piece),
        };
        // One lane of many, on its own, is a sign of a scatter.
        let is_lone = piece.lanes.is_power_of_two() && !piece.footprint.mask.is_power_of_two();
        if overlaps || self.claims.len() >= if is_lone { MAX_LONE_CLAIMS } else { MAX_CLAIMS } {
            return None;
        }
        let layout = piece.even_layout().or_else(|| self.list(piece.footprint))?;
        let stamps = [Role::Write, Role::Read].map(|role| if role == stamper.role { stamper.stamp(0) } else { 0 });
        let bytes = piece.bytes.try_into().ok()?;
        self.claims.push(Claim { lanes: piece.lanes, stamps, layout, bytes, has_parts: [false; 2] });
        Some(())
    }

    fn list(&mut self, footprint: &Footprint) -> Option<Layout> {
        let (origin, scale) = (footprint.origin as u16, footprint.scale as u16);
        self.lists.reserve((MAX_LISTS / 2).saturating_sub(self.lists.len()));
        self.lists.push(footprint.index.lanes.map(|index| origin.wrapping_add(scale.wrapping_mul(index as u16))));
        (self.lists.len() <= MAX_LISTS).then_some(Layout::Listed(self.lists.len() as u16 - 1))
    }

    #[inline(always)]
    fn offset(&self, layout: Layout, lane: usize) -> usize {
        usize::from(match layout {
            Layout::Even { origin, stride } => origin.wrapping_add(stride.wrapping_mul(lane as u16)),
            Layout::Listed(list) => self.lists[usize::from(list)][lane % MAX_LANES],
        })
    }

    /// Whether a layout has each of the piece's lanes where the piece has it.
    #[inline]
    fn agrees(&self, layout: Layout, piece: &Piece) -> bool {
        let footprint = piece.footprint;
        let (origin, scale) = (footprint.origin as u16, footprint.scale as u16);
        let own = |lane: usize| origin.wrapping_add(scale.wrapping_mul(footprint.index.lanes[lane] as u16));
        // Testing all lanes takes a few vector instructions, and those that are not in the piece often agree too.
        let differences = match layout {
            _ if piece.even_layout() == Some(layout) => 0,
            Layout::Even { .. } => (0..MAX_LANES).fold(0, |any, at| any | own(at) ^ self.offset(layout, at) as u16),
            Layout::Listed(list) => {
                self.lists[usize::from(list)].iter().enumerate().fold(0, |any, (at, listed)| any | own(at) ^ listed)
            }
        };
        differences == 0 || lanes_of(piece.lanes).all(|lane| self.offset(layout, lane) == footprint.offset(lane))
    }

    #[inline]
    fn repeat(&mut self, piece: &Piece, stamper: &Stamper) -> Option<()> {
        let (lanes, role, stamp) = (piece.lanes, stamper.role, stamper.stamp(0));
        let first = lanes.trailing_zeros() as usize;
        let number = self.claims.iter().rposition(|claim| {
            lanes & !claim.lanes == 0
                && stamper.same_item(claim.stamps[0].max(claim.stamps[1]), stamp)
                && self.offset(claim.layout, first) == piece.footprint.offset(first)
        })?;
        if usize::from(self.claims[number].bytes) != piece.bytes || !self.agrees(self.claims[number].layout, piece) {
            return None;
        }
        let claim = &mut self.claims[number];
        if std::mem::replace(&mut claim.has_parts[role as usize], lanes != claim.lanes) {
            let own = self.parts.iter_mut().filter(|part| (part.claim, part.role) == (number, role));
            own.for_each(|part| part.lanes &= !lanes);
            self.parts.retain(|part| part.lanes != 0);
        }
        if lanes == claim.lanes {
            claim.stamps[role as usize] = stamp;
        } else {
            self.parts.reserve((MAX_PARTS / 4).saturating_sub(self.parts.len()));
            self.parts.push(Part { claim: number, role, lanes, stamp });
        }
        (self.parts.len() <= MAX_PARTS).then_some(())
    }

    /// Marks some bytes; returns whether any was marked before.
    #[inline]
    fn take(&mut self, offset: usize, length: usize) -> bool {
        let (last, mut before) = (offset + length - 1, 0);
        let mut bits = u64::MAX << (offset % 64);
        for word in &mut self.taken[offset / 64..last / 64] {
            before |= *word & bits;
            *word |= std::mem::replace(&mut bits, u64::MAX);
        }
        let (word, bits) = (&mut self.taken[last / 64], bits & u64::MAX >> (63 - last % 64));
        before |= *word & bits;
        *word |= bits;
        before != 0
    }

    /// As `take`, for each lane. Neighbouring lanes mostly share a word of bits, which stays in a register.
    fn take_each(&mut self, piece: &Piece) -> bool {
        let (footprint, bytes) = (*piece.footprint, piece.bytes);
        let boundaries = footprint.offset(piece.lanes.trailing_zeros() as usize)
            | (i64::from(footprint.index.spacing) * footprint.scale) as usize;
        if !bytes.is_power_of_two() || bytes > 64 || boundaries & (bytes - 1) != 0 {
            return lanes_of(piece.lanes).fold(false, |any, lane| any | self.take(footprint.offset(lane), bytes));
        }
        let (ones, mut word, mut bits, mut before) = (u64::MAX >> (64 - bytes), 0, self.taken[0], 0);
        for offset in lanes_of(piece.lanes).map(|lane| footprint.offset(lane) % PAGE) {
            if offset / 64 != word {
                self.taken[word] = bits;
                (word, bits) = (offset / 64, self.taken[offset / 64]);
            }
            before |= bits & ones << (offset % 64);
            bits |= ones << (offset % 64);
        }
        self.taken[word] = bits;
        before != 0
    }

    #[cold]
    pub fn to_cells(&self, lane_step: u64) -> Box<Cells> {
        let mut cells = Box::new(Cells::new(PAGE));
        let mut restore = |claim: &Claim, lanes, role, stamp: Stamp| {
            let places = lanes_of(lanes).map(|lane| (self.offset(claim.layout, lane), stamp + lane as u64 * lane_step));
            cells.restore(places, claim.bytes.into(), role);
        };
        for claim in &self.claims {
            let stamped = Role::ALL.into_iter().zip(claim.stamps).filter(|&(_, stamp)| stamp != 0);
            stamped.for_each(|(role, stamp)| restore(claim, claim.lanes, role, stamp));
        }
        self.parts.iter().for_each(|part| restore(&self.claims[part.claim], part.lanes, part.role, part.stamp));
        cells
    }
}
