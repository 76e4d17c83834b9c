//! Handlers for the commonest accesses: one component, which no check needs to see. They need no
//! stack frame, and hand all else to the general handler.
#![allow(unsafe_code)]

use super::transfer::{self, Element};
use super::{AccessSite, Mode, Path, address, locate, shared};
use crate::group::Group;
use crate::site::{Call, typed};
use std::ffi::c_void;
use wavegrind_codegen::{Handler, abi};
use wavegrind_simd::{Cpu, widest};

const LOAD: u8 = 0;
const UNIFORM_LOAD: u8 = 1;
const STORE: u8 = 2;

/// Returns whether it has carried out the access.
#[inline(always)]
fn attempt<C: Cpu, P: Path, T: Element, const KIND: u8>(group: &mut Group, call: Call, base: u64, addend: u32) -> bool {
    let site = &call.site.access;
    let (index, uniform) = address(call, base, addend);
    let index = if KIND == UNIFORM_LOAD { &wavegrind_codegen::Summary::ZERO } else { index };
    let Some(event) = locate::<P>(group, call, index, uniform) else { return false };
    let Some(allocation) = group.allocations.get(event.allocation) else { return false };
    if allocation.watch & site.watch != 0 || !allocation.shadow.is_null() {
        return false;
    }
    transfer::look_ahead(allocation, &event);
    // SAFETY: an event lies inside its allocation, and the homes are of this kind of access.
    unsafe {
        match KIND {
            LOAD => transfer::gather::<T>(allocation.start, &event, call.frame, &[site.home]),
            UNIFORM_LOAD => shared::load_uniform::<T>(allocation.start, &event, call),
            _ => transfer::scatter::<C, T>(allocation.start, &event, call.frame, &[site.home]),
        }
    }
    group.changes += u64::from(KIND == STORE);
    true
}

macro_rules! quick {
    ($path:ident, $element:ty, $kind:ident) => {
        widest!(<C> |raw: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, base: u64, addend: u32| -> u32 {
            // SAFETY: only generated code calls handlers, and the general one takes the same arguments.
            unsafe {
                let (group, call) = typed(raw, site, frame, mask);
                match call.site.access.general {
                    Some(general) if !attempt::<C, shared::$path<$element>, $element, $kind>(group, call, base, addend) => {
                        general(raw, site, frame, mask, base, addend)
                    }
                    _ => abi::CONTINUE,
                }
            }
        })
    };
}

pub fn handler(site: &AccessSite) -> Option<Handler> {
    if site.private || site.address_tainted || site.values_tainted {
        return None;
    }
    Some(match (site.mode, site.element_bytes, site.homes.len()) {
        (Mode::Load, 4, _) if site.scalar => quick!(UniformLoad, u32, UNIFORM_LOAD),
        (Mode::Load, 1, 1) if !site.scalar => quick!(Load, u8, LOAD),
        (Mode::Load, 4, 1) => quick!(Load, u32, LOAD),
        (Mode::Store, 4, 1) => quick!(Store, u32, STORE),
        _ => return None,
    })
}
