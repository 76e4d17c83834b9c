//! What a group's barriers have ordered. For most kernels that is all there is to know.
//!
//! Time in a group is an *epoch*. A barrier starts a new one, and is a floor under which all accesses are ordered.

use super::memory_kind::MemoryKind;
use super::stamp::{Accessor, SiteKey, StampFormat, Stamper};
use wavegrind_ir::{MemoryScope, Origin};

/// An epoch for each kind of memory.
type Floors = [u64; 3];

pub struct Barriers {
    format: StampFormat,
    group: u64,
    /// How many groups it has followed, this one included. Local memory is stamped with this in place of the group's
    /// number, so that what earlier groups have left there counts as past in any schedule.
    serial: u64,
    epoch: u64,
    floors: Floors,
    /// What sub-group barriers have ordered among each wavefront's lanes. The last is for async copies.
    wavefronts: Vec<Floors>,
    /// By work-item: it can read its own writes to images from before this epoch. It is as long as it needs to be.
    image_fences: Vec<u64>,
    /// The epoch that the latest barrier began, whatever its flags, and that barrier.
    latest: Option<(u64, Origin)>,
}

impl Barriers {
    pub fn new(format: StampFormat) -> Self {
        Self {
            format,
            group: 0,
            serial: 0,
            epoch: 1,
            floors: Floors::default(),
            wavefronts: Vec::new(),
            image_fences: Vec::new(),
            latest: None,
        }
    }

    pub fn begin_group(&mut self, group: u64, wavefronts: usize) {
        self.group = group;
        self.serial += 1;
        self.epoch = 1;
        self.floors = Floors::default();
        self.wavefronts.clear();
        self.wavefronts.resize(wavefronts + 1, Floors::default());
        self.image_fences.clear();
        self.latest = None;
    }

    pub fn group(&self) -> u64 {
        self.group
    }

    pub fn groups_begun(&self) -> u64 {
        self.serial
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Starts a new epoch, and returns it. `None` if stamps have no room for another.
    pub fn tick(&mut self) -> Option<u64> {
        (self.epoch < self.format.last_epoch()).then(|| {
            self.epoch += 1;
            self.epoch
        })
    }

    /// The group has passed a barrier, which began the present epoch.
    pub fn pass_group_barrier(&mut self, flags: u32, scope: MemoryScope, origin: Origin) {
        self.latest = Some((self.epoch, origin));
        for memory in MemoryKind::named_by(flags) {
            // Local memory has no other scope than the group.
            if scope >= MemoryScope::WorkGroup || memory == MemoryKind::Local {
                self.floors[memory as usize] = self.epoch;
            } else {
                (0..self.wavefronts.len())
                    .for_each(|wavefront| self.pass_sub_group_barrier(wavefront, memory.flag(), scope));
            }
        }
    }

    pub fn pass_sub_group_barrier(&mut self, wavefront: usize, flags: u32, scope: MemoryScope) {
        for memory in
            MemoryKind::named_by(flags).filter(|&memory| scope >= MemoryScope::SubGroup || memory == MemoryKind::Local)
        {
            self.wavefronts[wavefront][memory as usize] = self.epoch;
        }
    }

    pub fn pass_image_fence(&mut self, items: impl Iterator<Item = usize>) {
        for item in items {
            self.image_fences.resize(self.image_fences.len().max(item + 1), 0);
            self.image_fences[item] = self.epoch;
        }
    }

    /// Whether a work-item can read what it wrote to an image in an epoch.
    pub fn has_fenced_image_since(&self, item: usize, epoch: u64) -> bool {
        epoch < self.floors[MemoryKind::Image as usize]
            || self.image_fences.get(item).is_some_and(|&fence| epoch < fence)
    }

    #[inline]
    pub fn stamper(&self, memory: MemoryKind, wavefront: usize, site_key: SiteKey) -> Stamper {
        let group = if memory == MemoryKind::Local { self.serial } else { self.group };
        let start = |epoch| self.format.start(group, epoch);
        // The first group's stamps start at 1, so that only local memory has an ordered range that starts at 0.
        let ordered_from = if memory == MemoryKind::Local { 0 } else { start(0).max(1) };
        let ordered = ordered_from..start(self.floors[memory as usize]).max(ordered_from);
        let wavefront_floor = start(self.wavefronts[wavefront][memory as usize]);
        self.format.stamper(start(self.epoch), wavefront, site_key, ordered, wavefront_floor)
    }

    /// Whether a wavefront has passed any barrier that orders this memory.
    #[inline]
    pub fn has_ordered(&self, memory: MemoryKind, wavefront: usize) -> bool {
        self.floors[memory as usize] | self.wavefronts[wavefront][memory as usize] != 0
    }

    /// The latest barrier, if the group has passed it since an access.
    pub fn barrier_since(&self, earlier: Accessor) -> Option<Origin> {
        let (epoch, barrier) = self.latest?;
        (earlier.group == self.group && earlier.epoch < epoch).then_some(barrier)
    }
}
