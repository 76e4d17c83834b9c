//! Handlers for the commonest accesses: one component, of at most 4 bytes, that no check needs to see.
//! They are kept short, and hand all else to the general handler.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{AccessSite, Event, Mode, Path, address, locate, shared};
use crate::group::Group;
use crate::site::{Call, typed};
use std::ffi::c_void;
use wavegrind_codegen::{CHUNK, Handler, Summary, abi};
use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Chunk, Cpu, prefetch, widest};

const LOAD: u8 = 0;
const UNIFORM_LOAD: u8 = 1;
const STORE: u8 = 2;
const NEAR: usize = 16 << 10;

/// Returns whether it has carried out the access.
#[inline(always)]
fn attempt<C: Cpu, P: Path, T: Element, const KIND: u8>(group: &mut Group, call: Call, base: u64, addend: u32) -> bool {
    let site = &call.site.access;
    let (index, uniform) = address(call, base, addend);
    let index = if KIND == UNIFORM_LOAD { &Summary::ZERO } else { index };
    let limit = |number: usize| group.allocations.get(number).map_or(0, P::limit);
    let Some(event) = locate(group, call, index, uniform, limit) else { return false };
    let Some(allocation) = group.allocations.get(event.allocation) else { return false };
    if allocation.watch & site.watch != 0 || !allocation.shadow.is_null() {
        return false;
    }
    group.changes += u64::from(KIND == STORE);
    let (start, ahead) = (allocation.start, allocation.look_ahead(index));
    // SAFETY: all the lanes of an event's index lie inside its allocation, and the homes are of this kind of access.
    unsafe {
        match KIND {
            LOAD => load::<C, T>(start, ahead, &event, call.frame.at(site.home)),
            UNIFORM_LOAD => shared::load_uniform::<T>(start, &event, call),
            _ => store::<C, T>(start, ahead, &event, call.frame.at(site.home)),
        }
    }
    true
}

/// # Safety
/// For this and `store`: all the lanes of the event's index lie inside the memory at `start`, and the
/// last argument is a lane array.
#[inline(always)]
pub unsafe fn load<C: Cpu, T: Element>(start: *const u8, ahead: usize, event: &Event, out: *mut T::Lane) {
    let (origin, scale) = (start.wrapping_offset(event.origin as isize), event.scale as isize);
    let at = |lane: usize| origin.wrapping_offset(event.index.lanes[lane % MAX_LANES] as isize * scale);
    let span = event.index.max.abs_diff(event.index.min) as usize * scale as usize;
    // SAFETY: as promised. Volatile stores keep the compiler from gathering, which is slower.
    unsafe {
        if event.index.rows && event.stride() == T::BYTES as i64 {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let row = at(first);
                prefetch(row.wrapping_add(ahead));
                *out.add(first).cast() = row.cast::<[T; CHUNK]>().read_unaligned().map(T::widen);
            }
        } else if event.index.rows && event.index.step == 0 {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let value = at(first).cast::<T>().read_unaligned().into();
                *out.add(first).cast::<Chunk>() = C::splat(value as i32).lanes();
            }
        } else if event.mask == u64::MAX && (ahead == 0 || span > NEAR) {
            (0..MAX_LANES).for_each(|lane| out.add(lane).write_volatile(at(lane).cast::<T>().read_unaligned().widen()));
        } else {
            // Lanes that lie close together are followed by the next wavefront's.
            let ahead = if span > NEAR { 0 } else { span };
            for lane in abi::lanes(event.mask) {
                prefetch(at(lane).wrapping_add(ahead));
                out.add(lane).write_volatile(at(lane).cast::<T>().read_unaligned().widen());
            }
        }
    }
}

#[inline(always)]
pub unsafe fn store<C: Cpu, T: Element>(start: *mut u8, ahead: usize, event: &Event, values: *const T::Lane) {
    let (origin, scale) = (start.wrapping_offset(event.origin as isize), event.scale as isize);
    let at = |lane: usize| origin.wrapping_offset(event.index.lanes[lane % MAX_LANES] as isize * scale);
    // SAFETY: as promised.
    unsafe {
        if event.index.rows && event.stride() == T::BYTES as i64 {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let row = at(first);
                prefetch(row.wrapping_add(ahead));
                C::new(*values.add(first).cast()).store_masked(row.cast(), (event.mask >> first) as u16);
            }
        } else if event.mask == u64::MAX {
            (0..MAX_LANES)
                .for_each(|lane| at(lane).cast::<T>().write_unaligned(T::narrow(values.add(lane).read_volatile())));
        } else {
            abi::lanes(event.mask).for_each(|lane| at(lane).cast::<T>().write_unaligned(T::narrow(*values.add(lane))));
        }
    }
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
