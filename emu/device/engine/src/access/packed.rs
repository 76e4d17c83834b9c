//! Handlers for the commonest access of all: `array[index]` of one scalar, where each chunk of lanes has
//! neighbouring elements or one same element. They are kept short, and hand all else to the general handler.
//!
//! Each comes in two forms. The `CHECKED` one deals with watchers and shadows; the other is half as long.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{AccessSite, Event, Geometry, Mode, Uniform, locate_as, observe, shared};
use crate::allocation::Allocation;
use crate::group::Group;
use crate::site::{Call, typed};
use std::ffi::c_void;
use wavegrind_codegen::{CHUNK, Handler, Shape, Summary, abi};
use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Cpu, prefetch, widest};

/// A site's geometry, with all that the choice of handler has fixed as constants.
#[inline(always)]
fn array_of<T: Element>(call: Call) -> Geometry {
    let bytes = T::BYTES as u32;
    Geometry { scale: bytes, bytes, align: bytes, skew: 0, ..call.site.access.geometry }
}

/// The handler that an access is passed on to, as an index into its site's `behind`.
enum PassTo {
    Checked,
    General,
}

/// The event and its allocation, if it is in order.
#[inline(always)]
fn find<'a, const CHECKED: bool>(
    geometry: Geometry,
    group: &Group,
    call: Call,
    (index, uniform): (&'a Summary, Uniform),
    limit: impl Fn(&Allocation) -> u64,
) -> Result<(Event<'a>, Allocation), PassTo> {
    let limit = |number: usize| group.allocations.get(number).map_or(0, &limit);
    let event = locate_as(geometry, group, call.mask, index, uniform, limit).ok_or(PassTo::General)?;
    let allocation = group.allocations.get(event.allocation).ok_or(PassTo::General)?;
    if CHECKED {
        return Ok((event, *allocation));
    }
    let is_plain = allocation.watch & call.site.access.watch == 0 && allocation.shadow.is_null();
    is_plain.then_some((event, Allocation { shadow: std::ptr::null_mut(), ..*allocation })).ok_or(PassTo::Checked)
}

#[inline(always)]
fn summary<'a>(call: Call<'a>) -> &'a Summary {
    // SAFETY: these sites have a summary there, and nothing writes it during the access.
    unsafe { &*call.frame.at(call.site.access.summary) }
}

/// Where a chunk of lanes starts in the memory at `start`.
#[inline(always)]
fn row<T>(start: *mut u8, event: &Event, first: usize) -> *mut [T; CHUNK] {
    let origin = start.wrapping_offset(event.origin as isize).cast::<T>();
    origin.wrapping_offset(event.index.lanes[first] as isize).cast()
}

#[inline(always)]
fn load<C: Cpu, T: Element, const CHECKED: bool>(
    group: &mut Group,
    call: Call,
    uniform: Uniform,
) -> Result<(), PassTo> {
    let index = summary(call);
    if index.shape == Shape::Other {
        return Err(PassTo::General);
    }
    let (event, allocation) =
        find::<CHECKED>(array_of::<T>(call), group, call, (index, uniform), |found| found.readable)?;
    let (start, out) = (allocation.start, call.frame.at::<[T::Lane; CHUNK]>(call.site.access.home));
    // SAFETY: all the lanes of an event's index lie inside its allocation, a shadow is as large as that,
    // and the home is a lane array.
    unsafe {
        if !(allocation.shadow.is_null() || is_defined::<C, T>(&allocation, &event)) {
            return Err(PassTo::General);
        }
        if CHECKED {
            observe(group, call, &event);
        }
        if index.shape == Shape::Rows {
            let ahead = allocation.look_ahead(index);
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let row = row::<T>(start, &event, first);
                prefetch(row.cast::<u8>().wrapping_add(ahead));
                *out.add(first / CHUNK) = row.read_unaligned().map(T::widen);
            }
        } else {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                *out.add(first / CHUNK) = [row::<T>(start, &event, first).cast::<T>().read_unaligned().widen(); CHUNK];
            }
        }
    }
    Ok(())
}

/// It may say no where the general handler would not.
///
/// # Safety
/// All the lanes of the event's index lie inside the allocation's shadow.
#[inline(always)]
unsafe fn is_defined<C: Cpu, T: Element>(allocation: &Allocation, event: &Event) -> bool {
    if T::BYTES != 4 || event.index.shape != Shape::Rows {
        return false;
    }
    let (expected, mut defined) = (C::splat(allocation.polarity.cast_signed().into()), 0);
    for first in (0..MAX_LANES).step_by(CHUNK) {
        // SAFETY: as promised.
        let words = C::new(unsafe { row(allocation.shadow, event, first).read_unaligned() });
        defined |= u64::from(words.equal(expected)) << first;
    }
    event.mask & !defined == 0
}

#[inline(always)]
fn store<C: Cpu, T: Element, const CHECKED: bool>(
    group: &mut Group,
    call: Call,
    uniform: Uniform,
) -> Result<(), PassTo> {
    let index = summary(call);
    if index.shape != Shape::Rows || (T::BYTES != 4 && call.mask != u64::MAX) {
        return Err(PassTo::General);
    }
    let (event, allocation) =
        find::<CHECKED>(array_of::<T>(call), group, call, (index, uniform), |found| found.writable)?;
    if CHECKED {
        observe(group, call, &event);
    }
    let (Allocation { start, shadow, polarity, .. }, ahead) = (allocation, allocation.look_ahead(index));
    let values = call.frame.at::<[T::Lane; CHUNK]>(call.site.access.home);
    // SAFETY: as for a load.
    unsafe {
        for first in (0..MAX_LANES).step_by(CHUNK) {
            let (row, values) = (row::<T>(start, &event, first), values.add(first / CHUNK));
            prefetch(row.cast::<u8>().wrapping_add(ahead));
            match T::BYTES {
                4 => C::new(*values.cast()).store_masked(row.cast(), (call.mask >> first) as u16),
                _ => row.write_unaligned((*values).map(T::narrow)),
            }
        }
        if !shadow.is_null() {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let row = row::<T>(shadow, &event, first);
                prefetch(row.cast::<u8>().wrapping_add(ahead));
                match T::BYTES {
                    4 => C::splat(polarity.cast_signed().into()).store_masked(row.cast(), (call.mask >> first) as u16),
                    _ => row.write_unaligned([T::repeating(polarity); CHUNK]),
                }
            }
        }
    }
    group.changes += 1;
    Ok(())
}

#[inline(always)]
#[expect(clippy::extra_unused_type_parameters, reason = "the macro calls all three alike")]
fn load_uniform<C, T: Element, const CHECKED: bool>(
    group: &mut Group,
    call: Call,
    uniform: Uniform,
) -> Result<(), PassTo> {
    let (site, uniform) = (&call.site.access, Uniform { addend: 0, ..uniform });
    let geometry = Geometry { scale: 0, floor: 0, ..site.geometry };
    let (event, allocation) =
        find::<CHECKED>(geometry, group, call, (&Summary::ZERO, uniform), |found| found.readable)?;
    if !allocation.shadow.is_null() {
        return Err(PassTo::General);
    }
    if CHECKED {
        observe(group, call, &event);
    }
    // SAFETY: an event lies inside its allocation.
    unsafe { shared::load_uniform::<T>(allocation.start, &event, call) }
    Ok(())
}

macro_rules! packed {
    ($attempt:ident, $element:ty, $checked:literal) => {
        widest!(<C> |raw: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, base: u64, addend: u32| -> u32 {
            // SAFETY: only generated code calls handlers, and those behind this one are set and take the same arguments.
            unsafe {
                let (group, call) = typed(raw, site, frame, mask);
                match $attempt::<C, $element, $checked>(group, call, Uniform { base, addend }) {
                    Ok(()) => abi::CONTINUE,
                    Err(next) => call.site.access.behind[next as usize].unwrap_unchecked()(raw, site, frame, mask, base, addend),
                }
            }
        })
    };
}

macro_rules! both_forms {
    ($site:expr, $attempt:ident) => {
        match $site.element_bytes {
            1 => [packed!($attempt, u8, false), packed!($attempt, u8, true)],
            2 => [packed!($attempt, u16, false), packed!($attempt, u16, true)],
            4 => [packed!($attempt, u32, false), packed!($attempt, u32, true)],
            _ => [packed!($attempt, u64, false), packed!($attempt, u64, true)],
        }
    };
}

/// The short form and the checked one.
pub fn handlers(site: &AccessSite) -> Option<[Handler; 2]> {
    let (Geometry { scale, bytes, align, skew, .. }, element) = (site.geometry, site.element_bytes);
    let is_array = [scale, bytes, align] == [element; 3] && skew % element == 0;
    Some(match site.mode {
        _ if site.private || site.address_tainted || site.values_tainted => return None,
        Mode::Load if site.scalar => both_forms!(site, load_uniform),
        Mode::Load if is_array => both_forms!(site, load),
        Mode::Store if is_array => both_forms!(site, store),
        _ => return None,
    })
}
