//! Loads, stores and atomics, a wavefront at a time.
//!
//! If one test of the index's range shows that all lanes are aligned and inside one allocation, the
//! access is an [`Event`] and takes a fast path. If not, each lane is judged on its own and becomes
//! an event of its own. Either way, checks see accesses only through [`observe`].
#![allow(unsafe_code)]

pub mod atomic;
mod description;
mod event;
pub mod indirect;
pub mod lane;
mod locate;
mod packed;
pub mod private;
mod shared;
mod transfer;
pub mod window;

pub use description::{AccessSite, Mode};
pub use event::Event;

use crate::group::Group;
use crate::site::{Call, typed};
use description::Geometry;
use event::{observe, show_to};
use locate::{Uniform, locate, locate_as, locate_forbidden};
use std::ffi::c_void;
use wavegrind_codegen::{Handler, Summary};
use wavegrind_simd::{Cpu, widest};

/// The kind of memory that a fast path handles, and how many bytes of an allocation it may touch.
trait Path {
    fn limit(allocation: &crate::allocation::Allocation) -> u64;

    /// Returns as a handler does.
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, uniform: Uniform) -> u32;
}

#[inline(always)]
fn address<'a>(call: Call<'a>, base: u64, addend: u32) -> (&'a Summary, Uniform) {
    match call.site.access.summary {
        0 => (&Summary::ZERO, Uniform { base, addend: 0 }),
        // SAFETY: the plan keeps the summary there, and nothing writes it during the access.
        offset => (unsafe { &*call.frame.at::<Summary>(offset) }, Uniform { base, addend }),
    }
}

#[inline(always)]
fn handle<C: Cpu, P: Path>(group: &mut Group, call: Call, base: u64, addend: u32) -> u32 {
    let site = &call.site.access;
    let (index, uniform) = address(call, base, addend);
    if site.address_tainted && site.undefined_addresses(call) != 0 {
        return lane::access(group, call, uniform);
    }
    // The summary may cover lanes that are not active here, and those may be anywhere.
    let fewer;
    let limit = |number: usize| P::limit(&group.allocations[number]);
    let event = match locate(group, call, index, uniform, limit) {
        Some(event) => event,
        None => {
            fewer = index.within(call.mask);
            let event = locate(group, call, &fewer, uniform, limit);
            let Some(event) = event.or_else(|| locate_forbidden(group, call, &fewer, uniform)) else {
                return lane::access(group, call, uniform);
            };
            event
        }
    };
    P::access::<C>(group, call, &event, uniform)
}

macro_rules! handler {
    ($path:ty) => {
        widest!(<C> |group: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, base: u64, addend: u32| -> u32 {
            // SAFETY: only generated code calls handlers.
            let (group, call) = unsafe { typed(group, site, frame, mask) };
            handle::<C, $path>(group, call, base, addend)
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
    match (site.mode, site.private) {
        (Mode::Atomic(_), _) => handler!(atomic::Update),
        (Mode::Load, false) if site.scalar => by_element!(site, shared::UniformLoad),
        (Mode::Load, false) => handler!(shared::Load),
        (Mode::Store, false) => handler!(shared::Store),
        (Mode::Load, true) => by_element!(site, private::Load),
        (Mode::Store, true) => by_element!(site, private::Store),
    }
}
