//! Tells a group's listener what happens.

use super::Group;
use crate::contain::catch_panic;
use crate::frame::Frame;
use crate::request::AccessRequest;
use crate::site::Site;
use crate::{AsyncCopy, Call, Event, Fault, Footprint, Listener, StoredBits, UndefinedBits, Watchers};

/// About how long one lane's faulty access takes.
const FAULT_NANOSECONDS: u64 = 50;

impl Group<'_> {
    #[inline(always)]
    fn watchers(&self, call: Call, allocation: usize) -> Watchers {
        self.views[allocation].watchers.get() & call.site().watchers
    }

    #[inline(always)]
    pub(crate) fn is_watched(&self, call: Call, allocation: usize) -> bool {
        !self.watchers(call, allocation).is_empty()
    }

    /// Announces a load, a store or an atomic on a fast path, if anyone watches.
    ///
    /// # Safety
    /// Each lane of the footprint's index lies inside its allocation, which is not private.
    #[inline(always)]
    pub(crate) unsafe fn announce_site_access(&self, call: Call, footprint: &Footprint) {
        if self.is_watched(call, footprint.allocation) {
            // SAFETY: as promised.
            unsafe { self.announce_out_of_line(call.site(), call.frame(), call.mask(), footprint) }
        }
    }

    /// It takes the call in pieces, so that the fast paths keep those in registers.
    #[inline(never)]
    unsafe fn announce_out_of_line(&self, site: &Site, frame: Frame, mask: u64, footprint: &Footprint) {
        let announced = catch_panic(|| {
            // SAFETY: the pieces are those of a call, and the caller has promised the rest.
            unsafe {
                let call = Call::new(site, frame, mask);
                self.announce_access(call, AccessRequest::of_site(call), footprint);
            }
            Ok(())
        });
        announced.unwrap_or_else(|error| self.fail(error));
    }

    /// # Safety
    /// As for [`Event::new`].
    #[inline(always)]
    pub(crate) unsafe fn announce_access(&self, call: Call, request: AccessRequest, footprint: &Footprint) {
        let watchers = self.watchers(call, footprint.allocation);
        if !watchers.is_empty() {
            // SAFETY: as promised.
            let event = unsafe { Event::new(call, request, footprint, &self.views[footprint.allocation]) };
            self.listener.borrow_mut().access(self, watchers, &event);
        }
    }

    #[inline]
    pub(crate) fn announce_call(&self, call: Call) {
        let watchers = call.site().watchers;
        if !watchers.is_empty() {
            self.listener.borrow_mut().call(self, watchers, call);
        }
    }

    pub(crate) fn announce_copy(&self, call: Call, copy: &AsyncCopy) {
        self.listener.borrow_mut().copied(self, call.site().watchers, copy);
    }

    pub(crate) fn announce_fault(&self, fault: &Fault) {
        if let Fault::Access(access) = fault {
            self.shadows.note_unclean_group();
            self.add_effort(FAULT_NANOSECONDS * u64::from(access.mask.count_ones()));
        }
        self.listener.borrow_mut().fault(self, fault);
    }

    pub(crate) fn announce_undefined(&self, call: Call, bits: UndefinedBits) -> StoredBits {
        self.listener.borrow_mut().undefined_bits(self, call, bits)
    }

    #[inline(always)]
    pub(super) fn announce_boundary(&self, tell: impl FnOnce(&mut dyn Listener)) {
        if self.announces_boundaries.get() {
            tell(&mut **self.listener.borrow_mut());
        }
    }
}
