//! The fast paths for global, constant and local memory.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{FastPath, UniformAddress, scalar};
use crate::group::Next;
use crate::view::View;
use crate::{Call, Footprint, Group};
use std::marker::PhantomData;
use wavegrind_codegen::abi;
use wavegrind_ir::lanes_of;
use wavegrind_simd::Cpu;

pub struct Load;
pub struct UniformLoad<T>(PhantomData<T>);
pub struct Store;

impl FastPath for Load {
    #[inline(always)]
    fn limit(view: &View) -> u64 {
        view.readable_bytes
    }

    #[inline(always)]
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, _: UniformAddress) -> u32 {
        // SAFETY: the footprint lies inside its allocation.
        unsafe {
            group.announce_site_access(call, footprint);
            call.site().access.transfer.move_values(&group.views[footprint.allocation], footprint, call.frame());
            load_definedness(group, call, footprint)
        }
    }
}

impl<T: Element> FastPath for UniformLoad<T> {
    #[inline(always)]
    fn limit(view: &View) -> u64 {
        view.readable_bytes
    }

    #[inline(always)]
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, _: UniformAddress) -> u32 {
        // SAFETY: the footprint lies inside its allocation.
        unsafe {
            group.announce_site_access(call, footprint);
            load_uniform::<T>(group.views[footprint.allocation].start, footprint, call);
            load_definedness(group, call, footprint)
        }
    }
}

/// # Safety
/// The footprint lies inside the memory at `start`, and the call's results are uniform.
#[inline(always)]
pub unsafe fn load_uniform<T: Element>(start: *const u8, footprint: &Footprint, call: Call) {
    let first = start.wrapping_add(footprint.origin as usize).cast::<T>();
    for (component, &home) in call.site().access.transfer.homes.iter().enumerate() {
        // SAFETY: as promised; a uniform value's home has 8 bytes. Being volatile keeps this short loop scalar.
        unsafe { call.frame().at::<u64>(home).write_volatile(first.add(component).read_unaligned().into()) }
    }
}

/// Gives a load's results their shadows; returns as a handler does.
///
/// # Safety
/// The footprint lies inside its allocation.
#[inline(always)]
unsafe fn load_definedness(group: &mut Group, call: Call, footprint: &Footprint) -> u32 {
    // SAFETY: a footprint lies inside its allocation.
    if unsafe { call.site().access.transfer.settle_definedness(&group.views[footprint.allocation], footprint) } {
        if call.site().access.values_tainted {
            call.define_results();
        }
        return abi::CONTINUE;
    }
    group.guarded(call, |group| {
        let View { shadow, polarity, .. } = group.views[footprint.allocation];
        let bytes = call.site().access.element_bytes as usize;
        let read = |lane, component| {
            let first = shadow.wrapping_add(footprint.offset(lane) + component * bytes);
            // SAFETY: a shadow is as large as its allocation.
            let stored = unsafe { scalar::read_bytes(bytes, |index| first.add(index)) };
            stored ^ u64::repeating(polarity) >> (64 - 8 * bytes)
        };
        Ok(group.load_undefined(call, read, |lane| footprint.target(lane)))
    })
}

impl FastPath for Store {
    #[inline(always)]
    fn limit(view: &View) -> u64 {
        view.writable_bytes
    }

    #[inline(always)]
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, _: UniformAddress) -> u32 {
        let site = &call.site().access;
        group.changes += 1;
        let memory = &group.views[footprint.allocation];
        // SAFETY: a footprint lies inside its allocation.
        unsafe {
            group.announce_site_access(call, footprint);
            site.transfer.move_values(memory, footprint, call.frame());
            if site.stores_undefined(call) {
                return store_undefined_bits(group, call, footprint);
            }
            site.transfer.settle_definedness(memory, footprint);
        }
        abi::CONTINUE
    }
}

/// Returns as a handler does.
///
/// # Safety
/// The footprint lies inside its allocation.
#[cold]
unsafe fn store_undefined_bits(group: &mut Group, call: Call, footprint: &Footprint) -> u32 {
    group.guarded(call, |group| {
        let kept = group.announce_undefined_store(call, footprint.mask, |lane| footprint.target(lane));
        if kept != 0 && group.views[footprint.allocation].shadow.is_null() {
            group.require_shadow(footprint.allocation)?;
        }
        let view = &group.views[footprint.allocation];
        if kept == 0 || view.shadow.is_null() {
            // SAFETY: as promised.
            unsafe { call.site().access.transfer.settle_definedness(view, footprint) };
            return Ok(Next::Continue);
        }
        let bytes = call.element_bytes() as usize;
        for lane in lanes_of(footprint.mask) {
            for (component, value) in call.args().enumerate() {
                let undefined = if kept >> component & 1 != 0 { value.undefined_bits(lane) } else { 0 };
                let first = view.shadow.wrapping_add(footprint.offset(lane) + component * bytes);
                // SAFETY: a shadow is as large as its allocation.
                unsafe {
                    scalar::write_bytes(bytes, undefined ^ u64::repeating(view.polarity), |index| first.add(index))
                }
            }
        }
        Ok(Next::Continue)
    })
}
