//! An access as the checks see it.

use crate::allocation::watch;
use crate::checks::{async_copy, race};
use crate::frame::Frame;
use crate::group::Group;
use crate::observer;
use crate::program::caught;
use crate::site::{Call, Site};
use wavegrind_codegen::Summary;
use wavegrind_ir::MAX_LANES;

/// Some lanes' accesses to one allocation, all of them inside it.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub allocation: usize,
    pub mask: u64,
    /// Lane `n` is at byte `origin + scale * index.lanes[n]`.
    pub origin: i64,
    pub scale: i64,
    pub index: &'a Summary,
}

impl Event<'_> {
    pub fn of_lane(allocation: usize, offset: i64, lane: usize) -> Self {
        Self { allocation, mask: 1 << lane, origin: offset, scale: 0, index: &Summary::ZERO }
    }

    #[inline(always)]
    pub fn offset(&self, lane: usize) -> usize {
        (self.origin + self.scale * i64::from(self.index.lanes[lane % MAX_LANES])) as usize
    }

    /// The distance between neighbouring lanes of a regular chunk.
    #[inline(always)]
    pub fn stride(&self) -> i64 {
        self.scale * i64::from(self.index.step)
    }
}

/// Shows an event to the checks that watch its allocation, before it takes effect.
#[inline(always)]
pub fn observe(group: &mut Group, call: Call, event: &Event) {
    show_to(u8::MAX, group, call, event);
}

#[inline(always)]
pub fn show_to(watchers: u8, group: &mut Group, call: Call, event: &Event) {
    let watchers = watchers & group.allocations[event.allocation].watch & call.site.access.watch;
    if watchers != 0 {
        show_watched(watchers, group, call.site, call.frame, call.mask, event);
    }
}

/// Takes the call in pieces, which stay in registers.
#[inline(never)]
fn show_watched(watchers: u8, group: &mut Group, site: &Site, frame: Frame, mask: u64, event: &Event) {
    let call = Call { site, frame, mask };
    let shown = caught(|| {
        if watchers & watch::OBSERVER != 0 {
            observer::show_event(group, call, event);
        }
        if watchers & watch::ASYNC_COPY != 0 {
            async_copy::observe(group, call, event);
        }
        // Last, as it may carry out a store early.
        if watchers & (watch::RACE | watch::SYNC) != 0 {
            race::observe(group, call, event, watchers);
        }
        Ok(())
    });
    shown.unwrap_or_else(|error| group.fail(error));
}
