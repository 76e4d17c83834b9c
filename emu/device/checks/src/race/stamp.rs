//! What an access leaves behind: who made it, when and where, in one word.
//!
//! From the top, a stamp has the group, the epoch, the wavefront, the lane and the [`SiteKey`]. So the XOR of two tells
//! how far apart their work-items are, and one group's stamps grow with time.

use std::ops::Range;
use wavegrind_execution::Dispatch;
use wavegrind_ir::MAX_LANES;

/// 0 stands for no access.
pub type Stamp = u64;

/// The XOR of two work-items' bits in a stamp, or 0 if their accesses are ordered. Only its highest bit matters.
pub type Distance = u64;

/// A site, and what it does with some bytes. Each has a history of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteKey(u32);

impl SiteKey {
    const WRITES: u32 = 2;
    const UNUSED: u32 = 1;
    /// No access has it. It marks the last store of the value that memory held before its present one.
    pub const OVERWRITTEN: Self = Self(Self::WRITES | Self::UNUSED);

    #[inline]
    pub fn new(site: u32, writes: bool) -> Self {
        Self(site << 2 | if writes { Self::WRITES } else { 0 })
    }

    /// The same load, for the bytes that nothing uses.
    pub fn unused(self) -> Self {
        Self(self.0 | Self::UNUSED)
    }

    #[inline]
    pub fn site(self) -> u32 {
        self.0 >> 2
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.0 & Self::WRITES != 0
    }

    pub fn is_unused(self) -> bool {
        self.0 & Self::UNUSED != 0
    }
}

/// An unpacked stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Accessor {
    pub group: u64,
    /// It counts the group's barriers, fences and releases, from 1.
    pub epoch: u64,
    /// The work-item's number in its group.
    pub item: usize,
    pub site_key: SiteKey,
}

/// The bit at which each field of a launch's stamps starts. The epoch takes all that the others leave.
#[derive(Clone, Copy)]
pub struct StampFormat {
    lane: u32,
    wavefront: u32,
    epoch: u32,
    group: u32,
}

impl StampFormat {
    /// A site key's field is large enough to hold a bit's number instead.
    const LEAST_SITE_KEY_BITS: u32 = 7;

    pub fn new(dispatch: &Dispatch) -> Self {
        let bits = |most: u64| u64::BITS - most.leading_zeros();
        let sites = dispatch.analysis().prepared.sites.len() as u32;
        let lane = bits(SiteKey::new(sites, false).0.into()).max(Self::LEAST_SITE_KEY_BITS);
        let wavefront = lane + dispatch.width().ilog2();
        // Async copies count as one more wavefront.
        let epoch = wavefront + bits(dispatch.wavefronts_per_group() as u64);
        let group = (u64::BITS - bits(dispatch.group_count() + 1)).max(epoch + 1);
        Self { lane, wavefront, epoch, group }
    }

    pub fn last_epoch(self) -> u64 {
        (1 << (self.group - self.epoch)) - 1
    }

    /// The least stamp of a group's epoch.
    #[inline]
    pub fn start(self, group: u64, epoch: u64) -> Stamp {
        (group << self.group).wrapping_add(epoch << self.epoch)
    }

    #[inline]
    pub fn site_key(self, stamp: Stamp) -> SiteKey {
        SiteKey((stamp & ((1 << self.lane) - 1)) as u32)
    }

    #[inline]
    pub fn with_site_key(self, stamp: Stamp, site_key: SiteKey) -> Stamp {
        stamp >> self.lane << self.lane | u64::from(site_key.0)
    }

    /// The stamp that lane 0 would have had, and the lane.
    #[inline]
    pub fn split_lane(self, stamp: Stamp) -> (Stamp, usize) {
        let lane_bits = stamp & (self.wavefronts_apart() - self.lanes_apart(1));
        (stamp - lane_bits, (lane_bits >> self.lane) as usize)
    }

    /// Whether two stamps differ in nothing but their site keys.
    #[inline]
    pub fn is_same_moment(self, a: Stamp, b: Stamp) -> bool {
        (a ^ b) >> self.lane == 0
    }

    #[inline]
    pub fn unpack(self, stamp: Stamp) -> Accessor {
        let field = |from: u32, to: u32| (stamp & ((1 << to) - 1)) >> from;
        Accessor {
            group: stamp >> self.group,
            epoch: field(self.epoch, self.group),
            item: field(self.lane, self.epoch) as usize,
            site_key: self.site_key(stamp),
        }
    }

    /// The least distance between lanes of different aligned runs of this length. It is also the step from a lane's
    /// stamp to that of the lane this far on.
    #[inline]
    pub fn lanes_apart(self, lanes: usize) -> Distance {
        (lanes as u64) << self.lane
    }

    /// How many lanes a run has, if those of one run are less than a distance apart. It is at most a whole wavefront's mask.
    #[inline]
    pub fn run_within(self, distance: Distance) -> usize {
        (distance >> self.lane).min(MAX_LANES as u64) as usize
    }

    #[inline]
    pub fn wavefronts_apart(self) -> Distance {
        1 << self.wavefront
    }

    #[inline]
    pub fn groups_apart(self) -> Distance {
        1 << self.group
    }

    /// The least distance that is of a worse kind than this one, if there is any.
    pub fn beyond(self, distance: Distance) -> Distance {
        match distance {
            _ if distance >= self.groups_apart() => Distance::MAX,
            _ if distance >= self.wavefronts_apart() => self.groups_apart(),
            _ => (distance + 1).next_power_of_two(),
        }
    }

    /// For comparing stamps of global memory as if no barrier had been passed.
    #[inline]
    pub fn unordered(self) -> Stamper {
        self.stamper(0, 0, SiteKey::default(), 1..1, 0)
    }

    /// Barriers have ordered the stamps of `ordered`, and sub-group barriers the wavefront's own below `wavefront_floor`.
    #[inline]
    pub fn stamper(
        self,
        epoch_start: Stamp,
        wavefront: usize,
        site_key: SiteKey,
        ordered: Range<Stamp>,
        wavefront_floor: Stamp,
    ) -> Stamper {
        let identity = |from: u32| u64::MAX << self.group | ((1 << self.epoch) - (1 << from));
        Stamper {
            first: epoch_start | (wavefront as u64) << self.wavefront | u64::from(site_key.0),
            lane_step: self.lanes_apart(1),
            item_bits: identity(self.lane),
            wavefront_bits: identity(self.wavefront),
            ordered_from: ordered.start,
            ordered_count: ordered.end.wrapping_sub(ordered.start),
            wavefront_floor,
        }
    }
}

/// One wavefront's access: the stamps that it leaves, and a quick test of those that it meets.
#[derive(Clone, Copy)]
pub struct Stamper {
    /// That of lane 0.
    first: Stamp,
    lane_step: u64,
    item_bits: u64,
    wavefront_bits: u64,
    ordered_from: Stamp,
    ordered_count: u64,
    wavefront_floor: Stamp,
}

impl Stamper {
    #[inline(always)]
    pub fn stamp(&self, lane: usize) -> Stamp {
        self.first.wrapping_add((lane as u64).wrapping_mul(self.lane_step))
    }

    #[inline(always)]
    pub fn with_site_key(self, format: StampFormat, site_key: SiteKey) -> Self {
        Self { first: format.with_site_key(self.first, site_key), ..self }
    }

    /// The lane for which this access leaves a stamp, if there is one.
    #[inline(always)]
    pub fn lane_of(&self, stamp: Stamp) -> Option<usize> {
        let difference = stamp ^ self.first;
        let lane_bits = self.item_bits & !self.wavefront_bits;
        (difference & !lane_bits == 0).then_some((difference >> self.lane_step.trailing_zeros()) as usize)
    }

    /// How far apart two stamps' work-items are, whether or not anything orders them.
    #[inline(always)]
    pub fn separation(&self, a: Stamp, b: Stamp) -> Distance {
        (a ^ b) & self.item_bits
    }

    /// Whether there is no such access, or a barrier of this group has followed it.
    #[inline(always)]
    fn is_before_barrier(&self, earlier: Stamp) -> bool {
        (earlier == 0) | (earlier.wrapping_sub(self.ordered_from) < self.ordered_count)
    }

    /// Whether no later access can race with it. Only local memory, which other groups cannot reach, has such stamps.
    #[inline(always)]
    pub fn is_dead(&self, earlier: Stamp) -> bool {
        (earlier == 0) | ((self.ordered_from == 0) & (earlier < self.ordered_count))
    }

    /// 0 if program order or a barrier puts `earlier` before `own`.
    #[inline(always)]
    pub fn distance(&self, earlier: Stamp, own: Stamp) -> Distance {
        let in_wavefront = (earlier ^ own) & self.wavefront_bits == 0;
        let is_ordered = self.is_before_barrier(earlier) | (in_wavefront & (earlier < self.wavefront_floor));
        if is_ordered { 0 } else { self.separation(earlier, own) }
    }
}

/// The mask of the aligned run of this many lanes that a lane is in.
#[inline(always)]
pub fn run_around(lane: usize, run: usize) -> u64 {
    (u64::MAX >> (MAX_LANES - run)) << (lane & !(run - 1))
}
