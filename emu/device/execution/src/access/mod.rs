//! Loads, stores and atomics, a wavefront at a time.
//!
//! If one test of the index's range shows that all lanes are aligned and inside one allocation, the access takes a fast
//! path. If not, it takes the slow path in [`lane`]. A listener sees the same events either way.
#![allow(unsafe_code)]

pub mod atomic;
mod description;
pub mod indirect;
mod lane;
mod locate;
mod packed;
pub mod private;
mod scalar;
mod shared;
mod transfer;
pub mod window;

pub use description::AccessSite;

use crate::site::typed_arguments;
use crate::view::View;
use crate::{AccessKind, Call, Footprint, Group};
use description::Geometry;
use locate::{UniformAddress, locate, locate_forbidden};
use std::ffi::c_void;
use wavegrind_codegen::{Handler, Summary};
use wavegrind_simd::{Cpu, widest};

/// Carries out one kind of access to one kind of memory.
trait FastPath {
    /// How many bytes of an allocation it may touch.
    fn limit(view: &View) -> u64;

    /// Returns as a handler does.
    ///
    /// # Safety
    /// The call is of a site that this path was chosen for. Each lane of the footprint's index is aligned, and lies
    /// inside its allocation, which is of the path's kind of memory.
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, uniform: UniformAddress) -> u32;
}

/// # Safety
/// The call is of a site that the path was chosen for.
#[inline(always)]
unsafe fn handle<C: Cpu, P: FastPath>(group: &mut Group, call: Call, base: u64, addend: u32) -> u32 {
    let site = &call.site().access;
    let (index, uniform) = match site.summary {
        0 => (&Summary::ZERO, UniformAddress { base, addend: 0 }),
        // SAFETY: the plan keeps the summary there, and nothing writes it during the access.
        offset => (unsafe { &*call.frame().at::<Summary>(offset) }, UniformAddress { base, addend }),
    };
    if site.address_tainted && site.undefined_addresses(call) != 0 {
        return lane::access(group, call, uniform);
    }
    let limit = |allocation: usize| P::limit(&group.views[allocation]);
    let active_only;
    let footprint = match locate(site.geometry, group, call.mask(), index, uniform, limit) {
        Some(footprint) => footprint,
        None => {
            // The summary may cover lanes that are not active here, and those may be anywhere.
            active_only = index.within(call.mask());
            let footprint = locate(site.geometry, group, call.mask(), &active_only, uniform, limit);
            let Some(footprint) = footprint.or_else(|| locate_forbidden(group, call, &active_only, uniform)) else {
                return lane::access(group, call, uniform);
            };
            footprint
        }
    };
    // SAFETY: the footprint has been located within the path's limit.
    unsafe { P::access::<C>(group, call, &footprint, uniform) }
}

macro_rules! handler {
    ($path:ty) => {
        widest!(<C> |group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, base: u64, addend: u32| -> u32 {
            // SAFETY: only generated code calls handlers, each for the site that it was chosen for.
            unsafe {
                let (group, call) = typed_arguments(group, site, frame, mask);
                handle::<C, $path>(group, call, base, addend)
            }
        })
    };
}

macro_rules! by_element {
    ($site:expr, $($path:ident)::+) => {
        match $site.element_bytes {
            1 => handler!($($path)::+<u8>),
            2 => handler!($($path)::+<u16>),
            4 => handler!($($path)::+<u32>),
            _ => handler!($($path)::+<u64>),
        }
    };
}

pub fn handler(site: &AccessSite) -> Handler {
    packed::handlers(site).map_or_else(|| general_handler(site), |[short, _]| short)
}

fn general_handler(site: &AccessSite) -> Handler {
    match (site.kind, site.is_private) {
        (AccessKind::Atomic(_), _) => handler!(atomic::Update),
        (AccessKind::Load, false) if site.is_uniform => by_element!(site, shared::UniformLoad),
        (AccessKind::Load, false) => handler!(shared::Load),
        (AccessKind::Store, false) => handler!(shared::Store),
        (AccessKind::Load, true) => by_element!(site, private::Load),
        (AccessKind::Store, true) => by_element!(site, private::Store),
    }
}
