//! What a handler knows of the place that calls it, and which handler each site gets.
#![allow(unsafe_code)]

use crate::access::{self, AccessSite};
use crate::frame::Frame;
use crate::group::Group;
use crate::kernel::Kernel;
use crate::services;
use smallvec::SmallVec;
use std::ffi::c_void;
use wavegrind_codegen::{self as codegen, Action, Binding, Handler, Place, Taint, Variant};
use wavegrind_ir::{Inst, MAX_LANES, Op, Origin, Service, Value};

#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub place: Place,
    /// Constant zero unless this variant follows the value's undefined bits.
    pub shadow: Place,
}

/// One site in one variant of a kernel.
#[repr(C)]
pub struct Site {
    /// Meaningful for loads, stores and atomics. It comes first, as it is what hot handlers read.
    pub access: AccessSite,
    pub number: u32,
    pub resume: u32,
    /// `None` for a back-edge.
    pub op: Option<Op>,
    pub origin: Origin,
    /// Without an access's pointer.
    pub args: SmallVec<[Operand; 1]>,
    pub results: SmallVec<[Operand; 1]>,
}

pub fn inst(site: &codegen::Site) -> Option<&Inst> {
    match &site.action {
        Action::Inst(inst) => Some(inst),
        Action::Repeat => None,
    }
}

pub fn describe(kernel: &Kernel, taint: &Taint) -> Box<[Site]> {
    let (plan, followers) = (&kernel.plan, access::indirect::followers(&kernel.plan));
    let operand = |&value: &Value| Operand {
        value,
        place: plan.place(value).unwrap_or(Place::Constant(0)),
        shadow: plan.shadow_place(value, taint),
    };
    let describe = |(number, planned): (usize, &codegen::Site)| {
        let inst = inst(planned);
        let access = inst.filter(|inst| inst.op.accessed_space().is_some());
        let mut known = access.map(|inst| AccessSite::new(kernel, inst, taint)).unwrap_or_default();
        let loaded = access.and_then(|inst| followers.get(inst.results.first()?));
        known.followers = loaded.cloned().unwrap_or_default();
        known.watch &= !kernel.races.needless_watchers(number);
        Site {
            access: known,
            number: number as u32,
            resume: planned.resume,
            op: inst.map(|inst| inst.op.clone()),
            origin: planned.origin,
            args: inst.iter().flat_map(|inst| &inst.args[usize::from(access.is_some())..]).map(operand).collect(),
            results: inst.iter().flat_map(|inst| &inst.results).map(operand).collect(),
        }
    };
    plan.sites.iter().enumerate().map(describe).collect()
}

/// What a handler is called with.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub site: &'a Site,
    pub frame: Frame,
    pub mask: u64,
}

impl Call<'_> {
    pub fn arg(&self, index: usize, lane: usize) -> u64 {
        self.frame.get(self.site.args[index].place, lane)
    }

    /// All the lanes of a 32-bit operand.
    #[inline(always)]
    pub fn words(&self, index: usize) -> [u32; MAX_LANES] {
        match self.site.args[index].place {
            // SAFETY: it is a lane array of the frame.
            Place::Narrow(home) => unsafe { *self.frame.at(home) },
            _ => [self.arg(index, 0) as u32; MAX_LANES],
        }
    }

    pub fn first_lane(&self) -> usize {
        self.mask.trailing_zeros() as usize
    }
}

/// Gives a handler's raw arguments their types.
///
/// # Safety
/// They are what generated code passed: the running group, and the binding's site.
#[inline(always)]
pub unsafe fn typed<'a>(
    group: *mut c_void,
    site: *const c_void,
    frame: *mut u8,
    mask: u64,
) -> (&'a mut Group<'a>, Call<'a>) {
    // SAFETY: the group does not touch itself while its wavefront runs.
    unsafe { (&mut *group.cast(), Call { site: &*site.cast(), frame: Frame(frame), mask }) }
}

unsafe extern "C" fn serve(group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, _: u64, _: u32) -> u32 {
    // SAFETY: only generated code calls handlers.
    let (group, call) = unsafe { typed(group, site, frame, mask) };
    group.guarded(call, |group| services::serve(group, call))
}

unsafe extern "C" fn meet(group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, _: u64, _: u32) -> u32 {
    // SAFETY: as above.
    let (group, call) = unsafe { typed(group, site, frame, mask) };
    group.stop(call)
}

impl Site {
    /// Whether the whole group must gather here.
    pub fn is_meeting(&self) -> bool {
        use Service::*;
        matches!(self.op, Some(Op::Service(Barrier | AsyncCopy { .. } | WaitEvent | Collective(..))))
    }

    pub fn binding(&self, planned: &codegen::Site, variant: Variant) -> Binding {
        let always = self.is_meeting() || self.op.is_none();
        let handler: Handler = match &self.op {
            _ if always => meet,
            Some(op) if op.accessed_space().is_some() => access::handler(&self.access),
            _ => serve,
        };
        let stops = always || (planned.reads_memory() && variant == Variant::Optimistic);
        let resumes = always || (planned.reads_memory() && variant == Variant::Precise);
        Binding { handler, opener: access::window::open, data: (&raw const *self).cast(), stops, resumes }
    }
}
