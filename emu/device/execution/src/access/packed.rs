//! Handlers for the commonest access of all: `array[index]` of one scalar, where each chunk of lanes has
//! neighbouring elements or one same element. They are kept short, and hand all else to the general handler.
//!
//! Each comes in two forms. The `WATCHED` one deals with watchers and shadows; the other is half as long.
//!
//! The unsafe functions here must be called for a site that [`handlers`] has chosen them for.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{AccessSite, Geometry, UniformAddress, locate, shared};
use crate::site::typed_arguments;
use crate::view::View;
use crate::{AccessKind, Call, Footprint, Group};
use std::ffi::c_void;
use wavegrind_codegen::{CHUNK, Handler, Shape, Summary, abi};
use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Cpu, prefetch, widest};

/// A site's geometry, with all that the choice of handler has fixed as constants.
#[inline(always)]
fn array_of<T: Element>(call: Call) -> Geometry {
    let bytes = T::BYTES as u32;
    Geometry { scale: bytes, bytes, align: bytes, skew: 0, ..call.site().access.geometry }
}

/// The handler that an access is passed on to, as an index into its site's `fallbacks`.
enum PassTo {
    Watched,
    General,
}

/// The footprint and its view, if it is in order.
#[inline(always)]
fn find<'a, const WATCHED: bool>(
    geometry: Geometry,
    group: &Group,
    call: Call,
    (index, uniform): (&'a Summary, UniformAddress),
    limit: impl Fn(&View) -> u64,
) -> Result<(Footprint<'a>, View), PassTo> {
    let limit = |number: usize| group.views.get(number).map_or(0, &limit);
    let footprint = locate(geometry, group, call.mask(), index, uniform, limit).ok_or(PassTo::General)?;
    let view = group.views.get(footprint.allocation).ok_or(PassTo::General)?;
    if WATCHED {
        return Ok((footprint, view.clone()));
    }
    let is_plain = (view.watchers.get() & call.site().watchers).is_empty() && view.shadow.is_null();
    is_plain.then_some((footprint, View { shadow: std::ptr::null_mut(), ..view.clone() })).ok_or(PassTo::Watched)
}

#[inline(always)]
unsafe fn summary<'a>(call: Call<'a>) -> &'a Summary {
    // SAFETY: these sites have a summary there, and nothing writes it during the access.
    unsafe { &*call.frame().at(call.site().access.summary) }
}

/// Where a chunk of lanes starts in the memory at `start`.
#[inline(always)]
fn row<T>(start: *mut u8, footprint: &Footprint, first: usize) -> *mut [T; CHUNK] {
    let origin = start.wrapping_offset(footprint.origin as isize).cast::<T>();
    origin.wrapping_offset(footprint.index.lanes[first] as isize).cast()
}

#[inline(always)]
unsafe fn load<C: Cpu, T: Element, const WATCHED: bool>(
    group: &mut Group,
    call: Call,
    uniform: UniformAddress,
) -> Result<(), PassTo> {
    // SAFETY: see the module.
    let index = unsafe { summary(call) };
    if index.shape == Shape::Other {
        return Err(PassTo::General);
    }
    let (footprint, view) =
        find::<WATCHED>(array_of::<T>(call), group, call, (index, uniform), |found| found.readable_bytes)?;
    let start = view.start;
    let out = call.frame().at::<[T::Lane; CHUNK]>(call.site().access.home);
    // SAFETY: all the lanes of a footprint's index lie inside its allocation, a shadow is as large as that,
    // and the home is a lane array.
    unsafe {
        if !(view.shadow.is_null() || is_defined::<C, T>(&view, &footprint)) {
            return Err(PassTo::General);
        }
        if WATCHED {
            group.announce_site_access(call, &footprint);
        }
        if index.shape == Shape::Rows {
            let ahead = view.look_ahead(index);
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let row = row::<T>(start, &footprint, first);
                prefetch(row.cast::<u8>().wrapping_add(ahead));
                *out.add(first / CHUNK) = row.read_unaligned().map(T::widen);
            }
        } else {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                *out.add(first / CHUNK) =
                    [row::<T>(start, &footprint, first).cast::<T>().read_unaligned().widen(); CHUNK];
            }
        }
    }
    Ok(())
}

/// It may say no where the general handler would not.
///
/// # Safety
/// All the lanes of the footprint's index lie inside the allocation's shadow.
#[inline(always)]
unsafe fn is_defined<C: Cpu, T: Element>(view: &View, footprint: &Footprint) -> bool {
    if T::BYTES != 4 || footprint.index.shape != Shape::Rows {
        return false;
    }
    let expected = C::splat(view.polarity.cast_signed().into());
    let mut defined = 0;
    for first in (0..MAX_LANES).step_by(CHUNK) {
        // SAFETY: as promised.
        let words = C::new(unsafe { row(view.shadow, footprint, first).read_unaligned() });
        defined |= u64::from(words.equal(expected)) << first;
    }
    footprint.mask & !defined == 0
}

#[inline(always)]
unsafe fn store<C: Cpu, T: Element, const WATCHED: bool>(
    group: &mut Group,
    call: Call,
    uniform: UniformAddress,
) -> Result<(), PassTo> {
    // SAFETY: see the module.
    let index = unsafe { summary(call) };
    if index.shape != Shape::Rows || (T::BYTES != 4 && call.mask() != u64::MAX) {
        return Err(PassTo::General);
    }
    let (footprint, view) =
        find::<WATCHED>(array_of::<T>(call), group, call, (index, uniform), |found| found.writable_bytes)?;
    if WATCHED {
        // SAFETY: the footprint has been located.
        unsafe { group.announce_site_access(call, &footprint) }
    }
    let View { start, shadow, polarity, .. } = view;
    let ahead = view.look_ahead(index);
    let values = call.frame().at::<[T::Lane; CHUNK]>(call.site().access.home);
    // SAFETY: as for a load.
    unsafe {
        for first in (0..MAX_LANES).step_by(CHUNK) {
            let row = row::<T>(start, &footprint, first);
            let values = values.add(first / CHUNK);
            prefetch(row.cast::<u8>().wrapping_add(ahead));
            match T::BYTES {
                4 => C::new(*values.cast()).store_masked(row.cast(), (call.mask() >> first) as u16),
                _ => row.write_unaligned((*values).map(T::narrow)),
            }
        }
        if !shadow.is_null() {
            for first in (0..MAX_LANES).step_by(CHUNK) {
                let row = row::<T>(shadow, &footprint, first);
                prefetch(row.cast::<u8>().wrapping_add(ahead));
                match T::BYTES {
                    4 => {
                        C::splat(polarity.cast_signed().into()).store_masked(row.cast(), (call.mask() >> first) as u16)
                    }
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
unsafe fn load_uniform<C, T: Element, const WATCHED: bool>(
    group: &mut Group,
    call: Call,
    uniform: UniformAddress,
) -> Result<(), PassTo> {
    let site = &call.site().access;
    let uniform = UniformAddress { addend: 0, ..uniform };
    let geometry = Geometry { scale: 0, least_index: 0, ..site.geometry };
    let (footprint, view) =
        find::<WATCHED>(geometry, group, call, (&Summary::ZERO, uniform), |found| found.readable_bytes)?;
    if !view.shadow.is_null() {
        return Err(PassTo::General);
    }
    if WATCHED {
        // SAFETY: the footprint has been located.
        unsafe { group.announce_site_access(call, &footprint) }
    }
    // SAFETY: a footprint lies inside its allocation.
    unsafe { shared::load_uniform::<T>(view.start, &footprint, call) }
    Ok(())
}

macro_rules! packed {
    ($function:ident, $element:ty, $watched:literal) => {
        widest!(<C> |raw: *mut c_void, site: *const c_void, frame: *mut u8, mask: u64, base: u64, addend: u32| -> u32 {
            // SAFETY: only generated code calls handlers, and the fallbacks are set and take the same arguments.
            unsafe {
                let (group, call) = typed_arguments(raw, site, frame, mask);
                match $function::<C, $element, $watched>(group, call, UniformAddress { base, addend }) {
                    Ok(()) => abi::CONTINUE,
                    Err(next) => call.site().access.fallbacks[next as usize].unwrap_unchecked()(raw, site, frame, mask, base, addend),
                }
            }
        })
    };
}

macro_rules! both_forms {
    ($site:expr, $function:ident) => {
        match $site.element_bytes {
            1 => [packed!($function, u8, false), packed!($function, u8, true)],
            2 => [packed!($function, u16, false), packed!($function, u16, true)],
            4 => [packed!($function, u32, false), packed!($function, u32, true)],
            _ => [packed!($function, u64, false), packed!($function, u64, true)],
        }
    };
}

/// The short form and the watched one.
pub fn handlers(site: &AccessSite) -> Option<[Handler; 2]> {
    let Geometry { scale, bytes, align, skew, .. } = site.geometry;
    let element = site.element_bytes;
    let is_array = [scale, bytes, align] == [element; 3] && skew % element == 0;
    Some(match site.kind {
        _ if site.is_private || site.address_tainted || site.values_tainted => return None,
        AccessKind::Load if site.is_uniform => both_forms!(site, load_uniform),
        AccessKind::Load if is_array => both_forms!(site, load),
        AccessKind::Store if is_array => both_forms!(site, store),
        _ => return None,
    })
}
