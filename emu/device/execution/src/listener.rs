//! How the layer above learns what a kernel does.

use crate::{AsyncCopy, Call, Event, Fault, Group, StoredBits, UndefinedBits};
use std::ops::{BitAnd, BitOr, Not};

/// A set of those who listen. What each bit stands for is the listener's business.
///
/// Each site has such a set, and so has each allocation in each group. An access is announced only if the two have a
/// member in common, so one that nobody watches costs nothing more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Watchers(pub u32);

impl Watchers {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl BitAnd for Watchers {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Watchers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Watchers {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// Who may want to hear of a site.
#[derive(Clone, Copy, Default)]
pub struct SiteWatchers {
    pub watchers: Watchers,
    /// Whether one of them may ask to [serialise](Group::serialise) it.
    pub may_serialise: bool,
}

/// All who listen to one launch.
pub trait ListenerFactory: Sync {
    /// Each group in progress has a listener of its own, which goes on to later groups.
    fn listener(&self) -> Box<dyn Listener + '_>;
}

/// Hears of one group at a time. Unless a method says otherwise, it is about the group's running wavefront.
pub trait Listener {
    /// Comes first, and once. It is the time to [watch](Group::watch) allocations.
    fn attach(&mut self, group: &Group);

    /// This and the next two are only called after [`Group::announce_boundaries`].
    fn begin_group(&mut self, group: &Group);

    fn end_wavefront(&mut self, group: &Group);

    fn end_group(&mut self, group: &Group);

    /// An access is about to take effect. `watchers` are those that its site and its allocation have in common.
    fn access(&mut self, group: &Group, watchers: Watchers, event: &Event);

    /// A site that is no load, store or atomic is about to be served. `watchers` are the site's.
    ///
    /// Where the whole group must gather, it is called once when no wavefront can run, with the first that waits there.
    fn call(&mut self, group: &Group, watchers: Watchers, call: Call);

    /// The group has made an async copy.
    fn copied(&mut self, group: &Group, watchers: Watchers, copy: &AsyncCopy);

    fn fault(&mut self, group: &Group, fault: &Fault);

    /// A site has met undefined bits.
    fn undefined_bits(&mut self, group: &Group, call: Call, bits: UndefinedBits) -> StoredBits;

    /// Comes last.
    fn finish(&mut self);
}
