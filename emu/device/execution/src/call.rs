//! One wavefront at one site.
#![allow(unsafe_code)]

use crate::frame::{Frame, Register};
use crate::lanes_where;
use crate::site::{OperandPlaces, Site};
use wavegrind_codegen::{Place, abi};
use wavegrind_ir::{Op, Origin, Value, lanes_of};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    site: &'a Site,
    frame: Frame,
    mask: u64,
}

impl<'a> Call<'a> {
    /// # Safety
    /// The frame lasts as long as the call is used, and was made for the plan of the site's kernel.
    #[inline(always)]
    pub(crate) unsafe fn new(site: &'a Site, frame: Frame, mask: u64) -> Self {
        Self { site, frame, mask }
    }

    #[inline(always)]
    pub(crate) fn site(&self) -> &'a Site {
        self.site
    }

    #[inline(always)]
    pub(crate) fn frame(&self) -> Frame {
        self.frame
    }

    #[inline]
    pub fn site_number(&self) -> u32 {
        self.site.number
    }

    /// `None` for a loop's back-edge.
    #[inline]
    pub fn op(&self) -> Option<&'a Op> {
        self.site.op.as_ref()
    }

    #[inline]
    pub fn origin(&self) -> Origin {
        self.site.origin
    }

    /// The active lanes.
    #[inline(always)]
    pub fn mask(&self) -> u64 {
        self.mask
    }

    #[inline]
    pub fn first_lane(&self) -> usize {
        self.mask.trailing_zeros() as usize
    }

    /// The size of each component of a load, a store or an atomic.
    #[inline]
    pub fn element_bytes(&self) -> u32 {
        self.site.access.element_bytes
    }

    /// The pointer of a load, a store or an atomic is not among them.
    #[inline(always)]
    pub fn args(self) -> impl DoubleEndedIterator<Item = Operand<'a>> + ExactSizeIterator + Clone {
        self.site.args().iter().map(move |places| self.operand(places))
    }

    #[inline(always)]
    pub fn arg(self, index: usize) -> Operand<'a> {
        self.operand(&self.site.args()[index])
    }

    /// An argument's bits in the first active lane.
    #[inline]
    pub fn first_arg(self, index: usize) -> u64 {
        self.arg(index).get(self.first_lane())
    }

    #[inline(always)]
    pub fn results(self) -> impl ExactSizeIterator<Item = Operand<'a>> + Clone {
        self.site.results().iter().map(move |places| self.operand(places))
    }

    #[inline(always)]
    pub fn result(self, index: usize) -> Operand<'a> {
        self.operand(&self.site.results()[index])
    }

    /// Splits its lanes into sets whose first `count` operands are the same.
    pub fn sets_of_like_lanes(self, count: usize) -> impl Iterator<Item = u64> {
        let mut rest = self.mask;
        std::iter::from_fn(move || {
            let first = lanes_of(rest).next()?;
            let varying = self.args().take(count).filter(|arg| arg.bits().is_varying());
            let alike = varying.fold(rest, |lanes, arg| lanes_where(lanes, |lane| arg.get(lane) == arg.get(first)));
            rest &= !alike;
            Some(alike)
        })
    }

    /// The part of an access's address that varies by lane.
    #[inline(always)]
    pub(crate) fn index(self) -> Option<Operand<'a>> {
        self.site.index().map(|places| self.operand(places))
    }

    /// The undefined bits of the uniform parts of an access's address, if its site says that they may have any.
    pub(crate) fn undefined_address_bits(self) -> u64 {
        // SAFETY: every frame has this place.
        unsafe { self.frame.register(Place::Scalar(abi::ADDRESS_SHADOW)) }.get(0)
    }

    #[inline(always)]
    pub(crate) fn define_results(self) {
        self.results().for_each(|result| result.shadow().set_all(0));
    }

    #[inline(always)]
    fn operand(self, places: &'a OperandPlaces) -> Operand<'a> {
        Operand { places, frame: self.frame, mask: self.mask }
    }
}

/// An argument or a result of a call.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    places: &'a OperandPlaces,
    frame: Frame,
    mask: u64,
}

impl<'a> Operand<'a> {
    pub fn value(self) -> Value {
        self.places.value
    }

    #[inline(always)]
    pub fn get(self, lane: usize) -> u64 {
        self.bits().get(lane)
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.home().is_none()
    }

    #[inline]
    pub fn undefined_bits(self, lane: usize) -> u64 {
        self.shadow().get(lane)
    }

    /// The active lanes that have any undefined bits.
    #[inline(always)]
    pub fn undefined_lanes(self) -> u64 {
        self.shadow().nonzero_lanes(self.mask)
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> Register<'a> {
        self.register(self.places.bits)
    }

    /// Its undefined bits. They are a constant zero unless the running variant follows them.
    #[inline(always)]
    pub(crate) fn shadow(self) -> Register<'a> {
        self.register(self.places.shadow)
    }

    /// Where the precise variant has its undefined bits.
    pub(crate) fn precise_shadow(self) -> Register<'a> {
        self.register(self.places.precise_shadow)
    }

    /// The frame offset of its lanes, unless it is a constant.
    #[inline(always)]
    pub(crate) fn home(self) -> Option<u32> {
        self.places.bits.offset()
    }

    #[inline(always)]
    fn register(self, place: Place) -> Register<'a> {
        // SAFETY: an operand is made from a call, whose frame fits its site's places.
        unsafe { self.frame.register(place) }
    }
}
