//! How many groups a compute unit holds at once. Registers may allow fewer, and are not modelled.

use wavegrind_machine::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub local_size: [u32; 3],
    /// What one group uses, and that rounded up to the granule.
    pub lds_bytes: u64,
    pub lds_allocated: u64,
    /// For each unit. `None` if the profile sets no limit.
    pub resident: Option<Resident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resident {
    pub groups: u64,
    pub wavefronts: u64,
    pub max_wavefronts: Option<u32>,
    /// `lds`, `groups` or `wavefronts`.
    pub limited_by: &'static str,
}

impl Occupancy {
    pub fn new(card: &Profile, local_size: [u32; 3], lds_bytes: u64) -> Self {
        let compute = &card.compute;
        let waves = local_size.into_iter().fold(1, u32::saturating_mul).div_ceil(compute.wavefront_width).max(1);
        let lds_allocated = lds_bytes.next_multiple_of(card.lds.granule);
        let resident = card.capacity().groups_per_unit(waves, lds_allocated).map(|(groups, limited_by)| Resident {
            groups,
            wavefronts: groups * u64::from(waves),
            max_wavefronts: compute.resident_wavefronts,
            limited_by,
        });
        Self { local_size, lds_bytes, lds_allocated, resident }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(card: &str, items: u32, lds_bytes: u64) -> (u64, &'static str) {
        let resident = Occupancy::new(&Profile::find(card).unwrap(), [items, 1, 1], lds_bytes).resident.unwrap();
        (resident.groups, resident.limited_by)
    }

    #[test]
    fn the_tightest_limit_decides() {
        assert_eq!(groups("gfx906", 256, 16384), (4, "lds"));
        assert_eq!(groups("gfx906", 256, 16385), (3, "lds"));
        assert_eq!(groups("gfx906", 256, 0), (10, "wavefronts"));
        assert_eq!(groups("gfx906", 128, 0), (16, "groups"));
        assert_eq!(groups("gfx906", 64, 0), (40, "wavefronts"));
        assert_eq!(groups("gfx1100", 256, 32768), (4, "lds"));
        assert_eq!(groups("cypress", 64, 1024), (8, "groups"));
    }
}
