//! What a handler knows of the place that calls it, and which handler each site gets.
#![allow(unsafe_code)]

use crate::access::{self, AccessSite};
use crate::frame::Frame;
use crate::{Call, Group, Kernel, Watchers, services};
use smallvec::SmallVec;
use std::ffi::c_void;
use wavegrind_codegen::{Binding, Handler, Place, Taint, Variant, abi, reads_memory};
use wavegrind_ir::{Op, Origin, Service, Value};

/// Where a frame has one of a site's operands.
#[derive(Clone, Copy)]
pub struct OperandPlaces {
    pub value: Value,
    pub bits: Place,
    pub shadow: Place,
    pub precise_shadow: Place,
}

/// One site in one variant of a kernel.
#[repr(C)]
pub struct Site {
    /// This and the next come first, as they are what hot handlers read.
    pub watchers: Watchers,
    /// Meaningful for loads, stores and atomics.
    pub access: AccessSite,
    pub number: u32,
    /// `None` for a back-edge.
    pub op: Option<Op>,
    pub origin: Origin,
    /// Whether the whole group must gather here.
    pub is_rendezvous: bool,
    may_serialise: bool,
    args: SmallVec<[OperandPlaces; 1]>,
    results: SmallVec<[OperandPlaces; 1]>,
    index: Option<OperandPlaces>,
}

/// Whether the whole group must gather to carry out an operation.
pub fn is_rendezvous(op: &Op) -> bool {
    use Service::*;
    matches!(op, Op::Service(Barrier(_) | AsyncCopy { .. } | WaitEvent | Collective(..)))
}

/// All the sites of one variant, by number.
pub fn describe(kernel: &Kernel, taint: &Taint, variant: Variant) -> Box<[Site]> {
    let plan = kernel.plan();
    let indirect_loads = access::indirect::indirect_loads(plan);
    let places = |&value: &Value| {
        let bits = plan.place(value).unwrap_or(Place::Constant(0));
        // The plain variant's frames have no room for shadows.
        let precise_shadow =
            if variant == Variant::Plain { Place::Constant(0) } else { bits.displaced(plan.frame.shadow) };
        OperandPlaces { value, bits, shadow: plan.shadow_place(value, taint), precise_shadow }
    };
    let sites = plan.prepared.sites.iter().enumerate().map(|(number, site)| {
        let inst = site.inst.as_ref();
        let access = inst.filter(|inst| inst.op.accessed_space().is_some());
        let indexing = access.and_then(|inst| plan.prepared.indexing(inst.args[0]));
        Site {
            watchers: kernel.site_watchers(number).watchers,
            may_serialise: kernel.site_watchers(number).may_serialise,
            access: access.map(|inst| AccessSite::new(kernel, inst, taint, &indirect_loads)).unwrap_or_default(),
            number: number as u32,
            op: inst.map(|inst| inst.op.clone()),
            origin: site.origin,
            is_rendezvous: inst.is_some_and(|inst| is_rendezvous(&inst.op)),
            args: inst.iter().flat_map(|inst| &inst.args[usize::from(access.is_some())..]).map(places).collect(),
            results: inst.iter().flat_map(|inst| &inst.results).map(places).collect(),
            index: indexing.filter(|parts| plan.place(parts.index).is_some()).map(|parts| places(&parts.index)),
        }
    });
    sites.collect()
}

impl Site {
    #[inline(always)]
    pub fn args(&self) -> &[OperandPlaces] {
        &self.args
    }

    #[inline(always)]
    pub fn results(&self) -> &[OperandPlaces] {
        &self.results
    }

    #[inline(always)]
    pub fn index(&self) -> Option<&OperandPlaces> {
        self.index.as_ref()
    }

    #[inline]
    pub fn resume_point(&self) -> u32 {
        abi::resume_point(self.number as usize)
    }

    pub fn binding(&self, variant: Variant) -> Binding {
        let always_stops = self.is_rendezvous || self.op.is_none();
        let handler: Handler = match &self.op {
            _ if always_stops => stop,
            Some(op) if op.accessed_space().is_some() && self.may_serialise => access_in_turn,
            Some(op) if op.accessed_space().is_some() => access::handler(&self.access),
            _ => serve,
        };
        // A wavefront that reads undefined bits stops in the optimistic variant, and resumes in the precise one.
        let may_read_undefined = self.op.as_ref().is_some_and(reads_memory);
        Binding {
            handler,
            opener: access::window::open,
            data: (&raw const *self).cast(),
            watchers: self.watchers.0,
            roots: self.access.geometry.roots.0,
            stops: always_stops || (may_read_undefined && variant == Variant::Optimistic),
            resumes: always_stops || (may_read_undefined && variant == Variant::Precise),
        }
    }
}

/// Gives a handler's raw arguments their types.
///
/// # Safety
/// They are what generated code passed: the running group, the binding's site and the running wavefront's frame.
#[inline(always)]
pub unsafe fn typed_arguments<'a>(
    group: *mut c_void,
    site: *const c_void,
    frame: *mut u8,
    mask: u64,
) -> (&'a mut Group<'a>, Call<'a>) {
    // SAFETY: the group does not touch itself while its wavefront runs.
    unsafe { (&mut *group.cast(), Call::new(&*site.cast(), Frame(frame), mask)) }
}

unsafe extern "C" fn serve(group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, _: u64, _: u32) -> u32 {
    // SAFETY: only generated code calls handlers.
    let (group, call) = unsafe { typed_arguments(group, site, frame, mask) };
    group.guarded(call, |group| services::serve(group, call))
}

unsafe extern "C" fn access_in_turn(
    raw: *mut c_void,
    site: *const c_void,
    frame: *mut u8,
    mask: u64,
    base: u64,
    addend: u32,
) -> u32 {
    // SAFETY: as above, and the site's own handler takes the same arguments.
    unsafe {
        let (group, call) = typed_arguments(raw, site, frame, mask);
        let dispatch = group.dispatch();
        let _turn = (dispatch.is_parallel() && group.serialises(call.site_number())).then(|| dispatch.turn.lock());
        call.site().access.general_handler()(raw, site, frame, mask, base, addend)
    }
}

unsafe extern "C" fn stop(group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, _: u64, _: u32) -> u32 {
    // SAFETY: as above.
    let (group, call) = unsafe { typed_arguments(group, site, frame, mask) };
    group.stop(call)
}
