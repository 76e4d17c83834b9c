//! An access as a listener sees it.
#![allow(unsafe_code)]

use crate::request::{AccessKind, AccessRequest, Payload};
use crate::view::View;
use crate::{Call, Footprint, lanes_where};
use wavegrind_ir::lanes_of;
use wavegrind_simd::prefetch;

/// The accesses that some lanes of a wavefront are about to make at one site. All lie inside one allocation.
///
/// Only execution can make one, which is why its methods can touch memory safely. An instruction comes as several events
/// if its lanes reach different allocations. An async copy comes an element at a time.
pub struct Event<'a> {
    call: Call<'a>,
    request: AccessRequest<'a>,
    footprint: &'a Footprint<'a>,
    view: &'a View,
}

impl<'a> Event<'a> {
    /// # Safety
    /// The view is of memory that is not private, and has the request's bytes at each lane of the footprint's index.
    /// If the payload is in the operands, the request is that of the call's site.
    #[inline(always)]
    pub(crate) unsafe fn new(
        call: Call<'a>,
        request: AccessRequest<'a>,
        footprint: &'a Footprint<'a>,
        view: &'a View,
    ) -> Self {
        Self { call, request, footprint, view }
    }

    #[inline]
    pub fn call(&self) -> Call<'a> {
        self.call
    }

    #[inline]
    pub fn kind(&self) -> AccessKind {
        self.request.kind
    }

    /// For each lane.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.request.bytes as usize
    }

    #[inline]
    pub fn footprint(&self) -> &'a Footprint<'a> {
        self.footprint
    }

    /// One of the bytes that a lane of a store is about to write.
    #[inline]
    pub fn new_byte(&self, lane: usize, index: usize) -> u8 {
        self.request.payload.byte(self.call, lane, index)
    }

    /// One of the bytes that a lane is about to touch, as it is now.
    #[inline]
    pub fn old_byte(&self, lane: usize, index: usize) -> u8 {
        assert!(index < self.bytes());
        // SAFETY: every lane lies inside the memory.
        unsafe { self.address(lane).add(index).read() }
    }

    /// The lanes of a store that are about to write anything but what memory holds.
    pub fn changing_lanes(&self) -> u64 {
        let mask = self.footprint.mask;
        match (self.request.payload, self.call.element_bytes()) {
            (Payload::Operands, 4) => self.lanes_with_other_components::<u32>(),
            (Payload::Operands, 8) => self.lanes_with_other_components::<u64>(),
            _ => {
                lanes_where(mask, |lane| (0..self.bytes()).any(|at| self.new_byte(lane, at) != self.old_byte(lane, at)))
            }
        }
    }

    fn lanes_with_other_components<T: Into<u64>>(&self) -> u64 {
        let components = self.call.args().take(self.bytes() / size_of::<T>()).enumerate();
        components.fold(0, |lanes, (component, arg)| {
            // SAFETY: every lane lies inside the memory, with all its components.
            let old = |lane| unsafe { self.address(lane).cast::<T>().add(component).read_unaligned() };
            lanes | lanes_where(self.footprint.mask, |lane| old(lane).into() != arg.get(lane))
        })
    }

    /// Changes some bytes as a lane is about to change its own.
    pub fn apply(&self, lane: usize, bytes: &mut [u8]) {
        self.request.payload.apply(self.call, self.kind(), lane, bytes);
    }

    #[inline]
    pub fn prefetch(&self, lane: usize) {
        prefetch(self.address(lane));
    }

    /// Lets some lanes of a store take effect now, and not only when the listener returns. A listener that holds a lock
    /// on their bytes can so be sure that the next thread to take it sees their values.
    #[inline]
    pub fn commit_early(&self, lanes: u64) {
        if self.kind() != AccessKind::Store || self.view.drops_writes {
            return;
        }
        let mask = lanes & self.footprint.mask;
        match self.request.payload {
            // SAFETY: every lane lies inside the memory, and the site is the store's.
            Payload::Operands => unsafe {
                let footprint = Footprint { mask, ..*self.footprint };
                self.call.site().access.transfer.move_values(self.view, &footprint, self.call.frame())
            },
            Payload::Bytes { bytes, stride } => {
                for lane in lanes_of(mask) {
                    let own = &bytes[lane * stride..][..self.bytes()];
                    // SAFETY: every lane lies inside the memory.
                    unsafe { self.address(lane).copy_from_nonoverlapping(own.as_ptr(), own.len()) }
                }
            }
        }
    }

    #[inline(always)]
    fn address(&self, lane: usize) -> *mut u8 {
        self.view.start.wrapping_add(self.footprint.offset(lane))
    }
}
