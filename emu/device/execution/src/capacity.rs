//! How many groups a card holds at once. Registers may allow fewer, and are not modelled.

/// What a unit is taken to hold if its card states no limit that applies.
const USUAL_WAVEFRONTS: u32 = 40;

/// The limits are for each compute unit. The default is one unit that states none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capacity {
    pub units: u32,
    pub groups: Option<u32>,
    /// For groups of several wavefronts.
    pub large_groups: Option<u32>,
    pub wavefronts: Option<u32>,
    /// The local memory that its groups share.
    pub local_bytes: u64,
}

impl Capacity {
    /// For groups of this size, with the limit that decides: `wavefronts`, `groups` or `lds`.
    pub fn groups_per_unit(&self, wavefronts: u32, local_bytes: u64) -> Option<(u64, &'static str)> {
        let limits = [
            (self.wavefronts.map(|most| (most / wavefronts).into()), "wavefronts"),
            (self.groups.map(u64::from), "groups"),
            (self.large_groups.filter(|_| wavefronts > 1).map(u64::from), "groups"),
            (self.local_bytes.checked_div(local_bytes), "lds"),
        ];
        limits.into_iter().filter_map(|(groups, name)| Some((groups?, name))).min_by_key(|&(groups, _)| groups)
    }

    /// On the whole card. A launch that has been accepted has room for a group on each unit.
    pub(crate) fn groups(&self, wavefronts: u32, local_bytes: u64) -> u64 {
        let stated = self.groups_per_unit(wavefronts, local_bytes);
        let per_unit = stated.map_or((USUAL_WAVEFRONTS / wavefronts).into(), |(groups, _)| groups);
        per_unit.max(1).saturating_mul(self.units.max(1).into())
    }
}
