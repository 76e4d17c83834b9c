//! The fast paths for global, constant and local memory.
#![allow(unsafe_code)]

use super::transfer::{self, Element};
use super::{Event, Path, Uniform, lane, observe};
use crate::allocation::Allocation;
use crate::checks::uninitialized;
use crate::group::Group;
use crate::site::Call;
use std::marker::PhantomData;
use wavegrind_codegen::abi;
use wavegrind_simd::Cpu;

pub struct Load<T>(PhantomData<T>);
pub struct UniformLoad<T>(PhantomData<T>);
pub struct Store<T>(PhantomData<T>);

impl<T: Element> Path for Load<T> {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.readable
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, _: Uniform) -> u32 {
        let start = group.allocations[event.allocation].start;
        observe(group, call, event);
        transfer::look_ahead(&group.allocations[event.allocation], event);
        // SAFETY: an event lies inside its allocation.
        unsafe { transfer::gather::<T>(start, event, call.frame, &call.site.access.homes) }
        load_definedness::<T>(group, call, event)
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
        load_definedness::<T>(group, call, event)
    }
}

/// # Safety
/// The event lies inside the memory at `start`, and the call's results are uniform.
#[inline(always)]
pub unsafe fn load_uniform<T: Element>(start: *const u8, event: &Event, call: Call) {
    let first = start.wrapping_add(event.origin as usize).cast::<T>();
    for (component, &home) in call.site.access.homes.iter().enumerate() {
        // SAFETY: as promised; a uniform value's home has 8 bytes. Being volatile keeps this short loop scalar.
        unsafe { call.frame.at::<u64>(home).write_volatile(first.add(component).read_unaligned().into()) }
    }
}

#[inline(always)]
fn load_definedness<T: Element>(group: &mut Group, call: Call, event: &Event) -> u32 {
    let Allocation { shadow, polarity, .. } = group.allocations[event.allocation];
    // SAFETY: a shadow is as large as its allocation.
    let defined =
        shadow.is_null() || unsafe { transfer::all_are::<T>(shadow, event, call.site.access.homes.len(), polarity) };
    pass_definedness::<T>(group, call, event, defined)
}

/// Gives a load's results their shadows; returns as a handler does. Only memory with a shadow can fail to be `defined`.
#[inline(always)]
pub fn pass_definedness<T: Element>(group: &mut Group, call: Call, event: &Event, defined: bool) -> u32 {
    if defined {
        if call.site.access.values_tainted {
            call.site.results.iter().for_each(|result| call.frame.set_all(result.shadow, 0));
        }
        return abi::CONTINUE;
    }
    group.guarded(call, |group| {
        let Allocation { shadow, polarity, .. } = group.allocations[event.allocation];
        let read = |lane, component| {
            // SAFETY: a shadow is as large as its allocation.
            let stored = unsafe { shadow.add(event.offset(lane)).cast::<T>().add(component).read_unaligned() };
            (stored ^ T::repeating(polarity)).into()
        };
        Ok(uninitialized::loaded(group, call, read, |lane| (event.allocation, event.offset(lane) as i64)))
    })
}

impl<T: Element> Path for Store<T> {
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
        let Allocation { start, shadow, polarity, .. } = group.allocations[event.allocation];
        observe(group, call, event);
        transfer::look_ahead(&group.allocations[event.allocation], event);
        group.changes += 1;
        // SAFETY: an event lies inside its allocation, and a shadow is as large as that.
        unsafe {
            transfer::scatter::<C, T>(start, event, call.frame, &site.homes);
            if !shadow.is_null() {
                transfer::fill::<C, T>(shadow, event, site.homes.len(), polarity);
            }
        }
        abi::CONTINUE
    }
}
