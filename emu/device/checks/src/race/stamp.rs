//! What an access leaves behind: who made it, when and where, in one word.

use wavegrind_analysis::sharing::Role;
use wavegrind_execution::Dispatch;

/// A packed [`Accessor`], or 0 for none. One group's stamps grow with time, and lie below the next group's.
pub type Stamp = u64;

/// Who made an access, when and where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Accessor {
    pub group: u64,
    /// Counts the group's barriers and fences, from 1.
    pub epoch: u64,
    /// The work-item's index in its group.
    pub item: usize,
    pub site: u32,
}

/// The bit at which each field of a launch's stamps starts; the site comes first. The epoch takes the bits that the others leave.
#[derive(Clone, Copy, Default)]
pub struct Format {
    item: u32,
    wave: u32,
    epoch: u32,
    group: u32,
}

impl Format {
    pub fn new(dispatch: &Dispatch) -> Self {
        let bits = |most: u64| u64::BITS - most.leading_zeros();
        let item = bits(dispatch.analysis().prepared.sites.len() as u64);
        let wave = item + dispatch.width().ilog2();
        let epoch = wave + bits(dispatch.wavefronts_per_group() as u64 - 1);
        Self { item, wave, epoch, group: (u64::BITS - bits(dispatch.group_count() + 1)).max(epoch + 1) }
    }

    pub fn last_epoch(self) -> u64 {
        (1 << (self.group - self.epoch)) - 1
    }

    /// The least stamp of a group's epoch, which may be one past the last.
    pub fn start(self, group: u64, epoch: u64) -> Stamp {
        (group << self.group).wrapping_add(epoch << self.epoch)
    }

    /// For lane 0 of a wavefront.
    pub fn pack(self, group: u64, epoch: u64, wave: usize, site: u32) -> Stamp {
        self.start(group, epoch) | (wave as u64) << self.wave | u64::from(site)
    }

    pub fn unpack(self, stamp: Stamp) -> Accessor {
        let field = |from: u32, to: u32| (stamp & ((1 << to) - 1)) >> from;
        Accessor {
            group: stamp >> self.group,
            epoch: field(self.epoch, self.group),
            item: field(self.item, self.epoch) as usize,
            site: field(0, self.item) as u32,
        }
    }

    /// `ordered` holds the stamps that barriers have ordered, and the wavefront's own are ordered below `wave_floor`.
    pub fn stamper(self, role: Role, first: Stamp, ordered: std::ops::Range<Stamp>, wave_floor: Stamp) -> Stamper {
        let identity = |from: u32| u64::MAX << self.group | ((1 << self.epoch) - (1 << from));
        Stamper {
            role,
            first,
            lane_step: 1 << self.item,
            item_bits: identity(self.item),
            wave_bits: identity(self.wave),
            ordered_from: ordered.start,
            ordered_count: ordered.end.wrapping_sub(ordered.start),
            wave_floor,
        }
    }
}

/// One wavefront's access: the stamps that it leaves, and a quick test of those that it meets.
#[derive(Clone, Copy)]
pub struct Stamper {
    pub role: Role,
    first: Stamp,
    pub lane_step: u64,
    item_bits: u64,
    wave_bits: u64,
    ordered_from: Stamp,
    ordered_count: u64,
    wave_floor: Stamp,
}

impl Stamper {
    #[inline(always)]
    pub fn stamp(&self, lane: usize) -> Stamp {
        self.first.wrapping_add((lane as u64).wrapping_mul(self.lane_step))
    }

    #[inline(always)]
    pub fn same_item(&self, a: Stamp, b: Stamp) -> bool {
        (a ^ b) & self.item_bits == 0
    }

    /// Whether `earlier` is none, the work-item's own or before a barrier.
    #[inline(always)]
    pub fn is_plainly_ordered(&self, earlier: Stamp, own: Stamp) -> bool {
        (earlier == 0) | (earlier.wrapping_sub(self.ordered_from) < self.ordered_count) | self.same_item(earlier, own)
    }

    /// 0 if program order or a barrier puts `earlier` before `own`. Otherwise it is larger for another
    /// group than for another wavefront, and larger for that than for another lane.
    #[inline(always)]
    pub fn distance(&self, earlier: Stamp, own: Stamp) -> u64 {
        let difference = earlier ^ own;
        let ordered =
            self.is_plainly_ordered(earlier, own) | ((difference & self.wave_bits == 0) & (earlier < self.wave_floor));
        if ordered { 0 } else { difference & self.item_bits }
    }
}
