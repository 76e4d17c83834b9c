//! An access as a listener sees it.
#![allow(unsafe_code)]

use crate::access::atomic;
use crate::view::View;
use crate::{Call, Footprint, Target, lanes_where};
use wavegrind_ir::{AtomicOp, Origin, Type, lanes_of};
use wavegrind_simd::prefetch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AccessKind {
    #[default]
    Load,
    Store,
    Atomic(AtomicOp),
}

impl AccessKind {
    pub fn reads(self) -> bool {
        !matches!(self, Self::Store | Self::Atomic(AtomicOp::Store))
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::Atomic(AtomicOp::Load))
    }
}

/// Where the values of a store or an atomic are.
#[derive(Clone, Copy)]
pub enum Payload<'a> {
    /// In the call's operands. Only a load, a store or an atomic has them there.
    Operands,
    /// Lane `n`'s start at `n * stride`.
    Bytes { bytes: &'a [u8], stride: usize },
}

impl Payload<'_> {
    pub const NONE: Self = Self::Bytes { bytes: &[], stride: 0 };

    #[inline]
    fn byte(self, call: Call, lane: usize, index: usize) -> u8 {
        match self {
            Self::Operands => {
                let each = call.element_bytes() as usize;
                (call.arg(index / each).get(lane) >> (index % each * 8)) as u8
            }
            Self::Bytes { bytes, stride } => bytes[lane * stride + index],
        }
    }

    /// Changes some bytes as one lane of an access would.
    pub fn apply(self, call: Call, kind: AccessKind, lane: usize, bytes: &mut [u8]) {
        match kind {
            AccessKind::Load => {}
            AccessKind::Store => bytes.iter_mut().zip(0..).for_each(|(byte, at)| *byte = self.byte(call, lane, at)),
            AccessKind::Atomic(op) => {
                let old = wavegrind_ir::little_endian(bytes);
                let new = atomic::apply(op, Type::integer(bytes.len() as u64), old, atomic::operands(call, lane));
                bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
            }
        }
    }
}

/// What each lane of an access tries to do.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub kind: AccessKind,
    pub bytes: u32,
    /// The address, less `skew`, must be a multiple of this.
    pub align: u32,
    pub skew: u32,
    pub payload: Payload<'a>,
}

impl<'a> Attempt<'a> {
    /// That of a load, a store or an atomic.
    #[inline(always)]
    pub fn of_site(call: Call) -> Self {
        let site = &call.site().access;
        let geometry = &site.geometry;
        Self {
            kind: site.kind,
            bytes: geometry.bytes,
            align: geometry.align,
            skew: geometry.skew,
            payload: Payload::Operands,
        }
    }

    /// That of a service, which needs no alignment.
    pub fn of_service(kind: AccessKind, bytes: usize, payload: Payload<'a>) -> Self {
        Self { kind, bytes: bytes as u32, align: 1, skew: 0, payload }
    }
}

/// The accesses that some lanes of a wavefront are about to make at one site. All lie inside one allocation.
///
/// Only execution can make one, which is why its methods can touch memory safely. An instruction comes as several events
/// if its lanes reach different allocations. An async copy comes an element at a time.
pub struct Event<'a> {
    call: Call<'a>,
    attempt: Attempt<'a>,
    footprint: &'a Footprint<'a>,
    view: &'a View,
}

impl<'a> Event<'a> {
    /// # Safety
    /// The view is of memory that is not private, and has the attempt's bytes at each lane of the footprint's index.
    /// If the payload is in the operands, the attempt is that of the call's site.
    #[inline(always)]
    pub(crate) unsafe fn new(
        call: Call<'a>,
        attempt: Attempt<'a>,
        footprint: &'a Footprint<'a>,
        view: &'a View,
    ) -> Self {
        Self { call, attempt, footprint, view }
    }

    #[inline]
    pub fn call(&self) -> Call<'a> {
        self.call
    }

    #[inline]
    pub fn kind(&self) -> AccessKind {
        self.attempt.kind
    }

    /// For each lane.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.attempt.bytes as usize
    }

    #[inline]
    pub fn footprint(&self) -> &'a Footprint<'a> {
        self.footprint
    }

    /// One of the bytes that a lane of a store is about to write.
    #[inline]
    pub fn new_byte(&self, lane: usize, index: usize) -> u8 {
        self.attempt.payload.byte(self.call, lane, index)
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
        match (self.attempt.payload, self.call.element_bytes()) {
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
        self.attempt.payload.apply(self.call, self.kind(), lane, bytes);
    }

    #[inline]
    pub fn prefetch(&self, lane: usize) {
        prefetch(self.address(lane));
    }

    /// Lets some lanes of a store take effect now, and not only when the listener returns. A listener that holds a lock
    /// on their bytes can so be sure that the next thread to take it sees their values.
    #[inline]
    pub fn hasten(&self, lanes: u64) {
        if self.kind() != AccessKind::Store || self.view.drops_writes {
            return;
        }
        let mask = lanes & self.footprint.mask;
        match self.attempt.payload {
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

/// The elements on one side of an async copy.
#[derive(Clone, Copy)]
pub struct Strided {
    pub first: Target,
    /// In bytes.
    pub stride: u64,
}

#[derive(Clone, Copy)]
pub struct AsyncCopy {
    pub origin: Origin,
    /// The number of the event that it returns.
    pub event: u32,
    /// How many elements were copied.
    pub count: u64,
    pub element_bytes: u64,
    pub to: Strided,
    pub from: Strided,
}
