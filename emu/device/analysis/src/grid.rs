//! A launch's index space.
//!
//! Groups are numbered with x running fastest, and so are the work-items of a group.

/// Unused axes have size 1, and `local` need not divide `global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u32; 3],
}

impl Grid {
    /// How many there are along each axis.
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis].into()))
    }

    /// Whether every group has the full size.
    pub fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.global[axis].is_multiple_of(self.local[axis].into()))
    }

    pub fn group_id(&self, group: u64) -> [u64; 3] {
        let [x, y, _] = self.groups();
        [group % x, group / x % y, group / x / y]
    }

    /// The last group on an axis may be smaller.
    #[inline]
    pub fn group_size(&self, id: [u64; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| {
            let full = u64::from(self.local[axis]);
            full.min(self.global[axis] - id[axis] * full) as u32
        })
    }

    /// The local id of a work-item in a group of this size.
    #[inline]
    pub fn local_id([x, y, _]: [u32; 3], item: usize) -> [u32; 3] {
        let item = item as u32;
        [item % x, item / x % y, item / x / y]
    }

    pub fn global_id(&self, group: u64, item: usize) -> [u64; 3] {
        let group_id = self.group_id(group);
        let local_id = Self::local_id(self.group_size(group_id), item);
        [0, 1, 2].map(|axis| {
            let group_start = group_id[axis] * u64::from(self.local[axis]);
            self.offset[axis].wrapping_add(group_start + u64::from(local_id[axis]))
        })
    }
}
