//! Coalescing: a wavefront's access to global memory takes one transaction for each line that it touches.

use crate::wave::{Cost, WaveAccess, blocks};
use wavegrind_ir::MAX_LANES;

/// The ideal is the lines that its distinct bytes would fill.
pub fn count(access: &WaveAccess, line: u64) -> Cost {
    let mut starts = [0; MAX_LANES];
    let starts = &mut starts[..access.lanes.len()];
    starts.iter_mut().zip(access.lanes).for_each(|(start, &(_, address))| *start = address);
    starts.sort_unstable();
    let distinct = |size| {
        let ranges = starts.iter().map(|&start| blocks(start, access.bytes, size));
        ranges.fold((0, 0), |(count, covered), range| (count + range.end - range.start.max(covered), range.end)).0
    };
    Cost { actual: distinct(line), ideal: distinct(1).div_ceil(line) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wave::lanes;
    use wavegrind_engine::AccessKind;

    fn cost(bytes: u64, address: impl Fn(u64) -> u64) -> [u64; 2] {
        let cost = count(&WaveAccess { mode: AccessKind::Load, bytes, lanes: &lanes(64, address) }, 64);
        [cost.actual, cost.ideal]
    }

    #[test]
    fn counts_distinct_lines() {
        assert_eq!(cost(4, |lane| 4 * lane), [4, 4]);
        assert_eq!(cost(4, |lane| 4 * (lane ^ 37)), [4, 4]);
        assert_eq!(cost(4, |lane| 4 * lane + 4), [5, 4]);
        assert_eq!(cost(4, |lane| 8 * lane), [8, 4]);
        assert_eq!(cost(8, |lane| 512 * lane), [64, 8]);
        assert_eq!(cost(4, |_| 100), [1, 1]);
        assert_eq!(cost(16, |lane| 4 * lane), [5, 5]);
        assert_eq!(cost(128, |lane| 128 * lane), [128, 128]);
    }
}
