//! The ways in which the checks save work. None may change a finding, and the tests hold each to that.

/// Each says why it is sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    /// Memory that is only read, or only touched by atomics, has no two accesses that conflict.
    NoConflict,
    /// If all accesses to some memory store one same value, their order cannot matter.
    OneValue,
    /// A barrier orders an access to local memory with everything outside its interval, so it can only race inside it.
    QuietInterval,
    /// If an address tells which work-item made it, no two work-items touch the same byte.
    OwnAddresses,
    /// If all groups use their local memory alike, the others have no conflict where the first had none.
    RepeatedGroup,
    /// If all groups use a local array alike, the others load no byte that they have not stored, where one has loaded none.
    /// With no atomic or volatile value only a race could change the order, so it needs the race check.
    RepeatedDefinition,
    /// A launch that makes just the accesses of an earlier one has no conflict where that had none.
    RepeatedLaunch,
    /// An access needs no history if no other work-item can make one that conflicts with it, where it lies.
    NoRival,
    /// While no work-item touches what another has written, there is no conflict, and a log can wait for the first.
    Ledger,
    /// While each byte of a page has one work-item, a list of those holds all that a history of each byte would.
    CompactHistory,
    /// Until a wavefront loads an undefined bit, only its unset variables can give it one, so only those are followed.
    OptimisticCode,
    /// Of a run of like fences, the first acquires all that there is, and the last releases all that the others do.
    RepeatedFence,
    /// A spin on one atomic word has nothing to learn until the word has a new release, and has released its fences already.
    RepeatedSpin,
    /// An access needs no history if an idiom hides each race that it can be in.
    HiddenRaces,
    /// Once two sites are known to race, races between work-items that are no further apart add only to the count, which is
    /// then an estimate.
    KnownRace,
}

impl Shortcut {
    pub const ALL: [Self; 15] = [
        Self::NoConflict,
        Self::OneValue,
        Self::QuietInterval,
        Self::OwnAddresses,
        Self::RepeatedGroup,
        Self::RepeatedDefinition,
        Self::RepeatedLaunch,
        Self::NoRival,
        Self::Ledger,
        Self::CompactHistory,
        Self::OptimisticCode,
        Self::RepeatedFence,
        Self::RepeatedSpin,
        Self::HiddenRaces,
        Self::KnownRace,
    ];
}

/// The short cuts that are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortcuts(u32);

impl Shortcuts {
    pub const ALL: Self = Self(u32::MAX);
    pub const NONE: Self = Self(0);

    pub fn only(shortcut: Shortcut) -> Self {
        Self(1 << shortcut as u32)
    }

    pub fn with(self, shortcut: Shortcut) -> Self {
        Self(self.0 | Self::only(shortcut).0)
    }

    pub fn allow(self, shortcut: Shortcut) -> bool {
        self.0 & Self::only(shortcut).0 != 0
    }
}
