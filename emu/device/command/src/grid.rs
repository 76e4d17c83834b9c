//! A launch's index space.
//!
//! Groups, and the work-items of one, are counted with x running fastest. The arithmetic wraps, since a damaged trace
//! may hold any numbers.

use std::array::from_fn;

/// An index space. Unused axes have size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u32; 3],
    /// Whether the program left the local size to the driver.
    pub local_was_chosen: bool,
}

impl Grid {
    fn local_size(&self, axis: usize) -> u64 {
        self.local[axis].max(1).into()
    }

    /// How many groups lie along each axis.
    pub fn group_counts(&self) -> [u64; 3] {
        from_fn(|axis| self.global[axis].div_ceil(self.local_size(axis)).max(1))
    }

    /// The last group on an axis may be smaller than the others.
    fn group_size(&self, group: [u64; 3]) -> [u64; 3] {
        from_fn(|axis| {
            let local = self.local_size(axis);
            self.global[axis].wrapping_sub(group[axis].wrapping_mul(local)).clamp(1, local)
        })
    }

    pub fn group_id(&self, index: u64) -> [u64; 3] {
        id_within(self.group_counts(), index)
    }

    /// `None` if there is no such group.
    pub fn group_index(&self, group: [u64; 3]) -> Option<u64> {
        let counts = self.group_counts();
        (0..3).all(|axis| group[axis] < counts[axis]).then(|| index_within(counts, group))
    }

    /// The global id of a group's work-item.
    pub fn work_item(&self, group: [u64; 3], index: u64) -> [u64; 3] {
        let local = id_within(self.group_size(group), index);
        from_fn(|axis| {
            self.offset[axis].wrapping_add(group[axis].wrapping_mul(self.local_size(axis))).wrapping_add(local[axis])
        })
    }

    /// The id of a work-item's group, and its index there. `None` if there is no such work-item.
    pub fn locate(&self, work_item: [u64; 3]) -> Option<([u64; 3], u64)> {
        let from_start: [u64; 3] = from_fn(|axis| work_item[axis].wrapping_sub(self.offset[axis]));
        let group = from_fn(|axis| from_start[axis] / self.local_size(axis));
        let local = from_fn(|axis| from_start[axis] % self.local_size(axis));
        let is_inside = (0..3).all(|axis| from_start[axis] < self.global[axis]);
        is_inside.then(|| (group, index_within(self.group_size(group), local)))
    }
}

fn id_within([width, height, _]: [u64; 3], index: u64) -> [u64; 3] {
    [index % width, index / width % height, index / width / height]
}

fn index_within([width, height, _]: [u64; 3], [x, y, z]: [u64; 3]) -> u64 {
    z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_work_item_of_an_uneven_grid_is_found_again() {
        let offset = [10, 20, 30];
        let global = [5, 7, 3];
        let grid = Grid { dimensions: 3, offset, global, local: [2, 4, 2], local_was_chosen: false };
        for from_start in (0..5 * 7 * 3).map(|index| id_within(global, index)) {
            let work_item = from_fn(|axis| offset[axis] + from_start[axis]);
            let (group, index) = grid.locate(work_item).unwrap();
            assert_eq!(grid.work_item(grid.group_id(grid.group_index(group).unwrap()), index), work_item);
        }
        assert_eq!(grid.locate([14, 25, 30]), Some(([2, 1, 0], 1)));
        assert_eq!([grid.locate([9, 20, 30]), grid.locate([15, 20, 30])], [None; 2]);
        assert_eq!([grid.group_index([2, 1, 1]), grid.group_index([3, 0, 0])], [Some(11), None]);
    }
}
