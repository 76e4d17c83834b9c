//! The fast paths for global, constant and local memory.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{Event, Path, Uniform, lane, observe};
use crate::allocation::Allocation;
use crate::checks::uninitialized;
use crate::group::Group;
use crate::site::Call;
use std::marker::PhantomData;
use wavegrind_codegen::abi;
use wavegrind_simd::Cpu;

pub struct Load;
pub struct UniformLoad<T>(PhantomData<T>);
pub struct Store;

impl Path for Load {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.readable
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, _: Uniform) -> u32 {
        observe(group, call, event);
        // SAFETY: an event lies inside its allocation.
        unsafe { call.site.access.transfer.move_values(&group.allocations[event.allocation], event, call.frame) }
        load_definedness(group, call, event)
    }
}

impl<T: Element> Path for UniformLoad<T> {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.readable
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, _: Uniform) -> u32 {
        observe(group, call, event);
        // SAFETY: an event lies inside its allocation.
        unsafe { load_uniform::<T>(group.allocations[event.allocation].start, event, call) }
        load_definedness(group, call, event)
    }
}

/// # Safety
/// The event lies inside the memory at `start`, and the call's results are uniform.
#[inline(always)]
pub unsafe fn load_uniform<T: Element>(start: *const u8, event: &Event, call: Call) {
    let first = start.wrapping_add(event.origin as usize).cast::<T>();
    for (component, &home) in call.site.access.transfer.homes.iter().enumerate() {
        // SAFETY: as promised; a uniform value's home has 8 bytes. Being volatile keeps this short loop scalar.
        unsafe { call.frame.at::<u64>(home).write_volatile(first.add(component).read_unaligned().into()) }
    }
}

/// Gives a load's results their shadows; returns as a handler does.
#[inline(always)]
fn load_definedness(group: &mut Group, call: Call, event: &Event) -> u32 {
    // SAFETY: an event lies inside its allocation.
    if unsafe { call.site.access.transfer.settle_definedness(&group.allocations[event.allocation], event) } {
        if call.site.access.values_tainted {
            call.site.results.iter().for_each(|result| call.frame.set_all(result.shadow, 0));
        }
        return abi::CONTINUE;
    }
    group.guarded(call, |group| {
        let Allocation { shadow, polarity, .. } = group.allocations[event.allocation];
        let bytes = call.site.access.element_bytes as usize;
        let read = |lane, component| {
            let first = shadow.wrapping_add(event.offset(lane) + component * bytes);
            // SAFETY: a shadow is as large as its allocation.
            let stored = unsafe { lane::read_bytes(bytes, |index| first.add(index)) };
            stored ^ u64::repeating(polarity) >> (64 - 8 * bytes)
        };
        Ok(uninitialized::loaded(group, call, read, |lane| (event.allocation, event.offset(lane) as i64)))
    })
}

impl Path for Store {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.writable
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, uniform: Uniform) -> u32 {
        let site = &call.site.access;
        if site.stores_undefined(call) {
            return lane::access(group, call, uniform);
        }
        observe(group, call, event);
        group.changes += 1;
        let memory = &group.allocations[event.allocation];
        // SAFETY: an event lies inside its allocation.
        unsafe {
            site.transfer.move_values(memory, event, call.frame);
            site.transfer.settle_definedness(memory, event);
        }
        abi::CONTINUE
    }
}
