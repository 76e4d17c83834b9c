//! The slow path: accesses one lane at a time, with every fault reported and made harmless.
#![allow(unsafe_code)]

use super::private::Array;
use super::{Event, Mode, Uniform, atomic, show_to};
use crate::Error;
use crate::allocation::{Backing, watch};
use crate::checks::{bounds, uninitialized};
use crate::group::Group;
use crate::observer;
use crate::run::Run;
use crate::site::Call;
use wavegrind_codegen::{Place, abi};
use wavegrind_ir::{MAX_LANES, Type, lanes_of};

/// The most components that one access has.
const MAX_COMPONENTS: usize = 16;

/// One lane's attempt at an access.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub lane: usize,
    pub pointer: u64,
    pub bytes: u64,
    /// The address, less `skew`, must be a multiple of this.
    pub align: u64,
    pub skew: i64,
    pub mode: Mode,
}

impl Attempt {
    /// The allocation, or 0 if the pointer names none, and the offset.
    pub fn target(&self, group: &Group) -> (usize, i64) {
        let (allocation, offset) = abi::split_pointer(self.pointer);
        (if allocation < group.allocations.len() { allocation } else { 0 }, offset)
    }
}

/// # Safety
/// For this and the next: `at` gives a valid address for each index below `bytes`.
pub unsafe fn read_bytes(bytes: usize, at: impl Fn(usize) -> *mut u8) -> u64 {
    // SAFETY: as promised.
    (0..bytes).rev().fold(0, |bits, index| bits << 8 | u64::from(unsafe { *at(index) }))
}

pub unsafe fn write_bytes(bytes: usize, bits: u64, at: impl Fn(usize) -> *mut u8) {
    // SAFETY: as promised.
    (0..bytes).for_each(|index| unsafe { *at(index) = (bits >> (8 * index)) as u8 });
}

/// Up to 8 bytes that may safely be touched.
#[derive(Clone, Copy)]
pub struct Cell {
    allocation: usize,
    offset: i64,
    bytes: usize,
    lane: usize,
    /// Whether it lies in its allocation, and not just in the memory around that.
    inside: bool,
}

impl Group<'_> {
    /// As on a card, an overrun reaches the neighbours in the same buffer or local memory. Beyond those
    /// there is nothing: reads give zero and writes are dropped.
    pub fn cell(&self, allocation: usize, offset: i64, bytes: usize, lane: usize, mode: Mode) -> Option<Cell> {
        let description = &self.run.descriptions[allocation];
        let (before, total) = match &description.backing {
            Backing::None => return None,
            _ if description.drops(mode) => return None,
            Backing::Storage(storage, before) => (*before, storage.size() as u64),
            Backing::Local(before) => (*before, self.run.local_bytes),
            Backing::Private(_) => (0, description.size),
        };
        let within = |start: i64, size: u64| start >= 0 && start as u64 + bytes as u64 <= size;
        within(before as i64 + offset, total).then(|| Cell {
            allocation,
            offset,
            bytes,
            lane,
            inside: within(offset, description.size),
        })
    }

    /// The address of a cell's byte, or of its undefined bits (null if it has none).
    fn byte(&self, cell: Cell, index: usize, shadow: bool) -> *mut u8 {
        let (allocation, offset) = (&self.allocations[cell.allocation], cell.offset as isize + index as isize);
        match self.run.descriptions[cell.allocation].backing {
            Backing::Private(_) if shadow && !self.run.tracks_undefined => std::ptr::null_mut(),
            Backing::Private(start) => {
                let start = start + if shadow { self.run.kernel.plan.frame.shadow } else { 0 };
                Array::new(self.waves[self.wave].frame, start).byte(offset as usize, cell.lane)
            }
            _ if shadow && allocation.shadow.is_null() => allocation.shadow,
            _ => if shadow { allocation.shadow } else { allocation.start }.wrapping_offset(offset),
        }
    }

    fn polarity(&self, cell: Cell) -> u64 {
        u64::from_ne_bytes([self.allocations[cell.allocation].polarity; 8]) >> (64 - 8 * cell.bytes)
    }

    pub fn read(&self, cell: Cell) -> u64 {
        // SAFETY: that is what a cell is.
        unsafe { read_bytes(cell.bytes, |index| self.byte(cell, index, false)) }
    }

    /// What an overrun reads counts as defined, as it has been reported already.
    pub fn undefined_bits(&self, cell: Cell) -> u64 {
        if !cell.inside || self.byte(cell, 0, true).is_null() {
            return 0;
        }
        // SAFETY: a shadow is as large as its memory.
        unsafe { read_bytes(cell.bytes, |index| self.byte(cell, index, true)) ^ self.polarity(cell) }
    }

    pub fn write(&mut self, cell: Cell, bits: u64, undefined: u64) -> Result<(), Error> {
        self.changes += 1;
        // SAFETY: that is what a cell is.
        unsafe { write_bytes(cell.bytes, bits, |index| self.byte(cell, index, false)) }
        self.set_undefined_bits(cell, undefined)
    }

    fn set_undefined_bits(&mut self, cell: Cell, undefined: u64) -> Result<(), Error> {
        if undefined != 0 && self.byte(cell, 0, true).is_null() {
            uninitialized::require_shadow(self, cell.allocation)?;
        }
        if !self.byte(cell, 0, true).is_null() {
            // SAFETY: a shadow is as large as its memory.
            unsafe { write_bytes(cell.bytes, undefined ^ self.polarity(cell), |index| self.byte(cell, index, true)) }
        }
        Ok(())
    }
}

fn pointer(call: Call, uniform: Uniform, lane: usize) -> u64 {
    let site = &call.site.access;
    let Some((place, _, signed)) = site.index else { return uniform.base };
    let index = call.frame.get(place, lane);
    let narrow = (index as u32).wrapping_add(uniform.addend);
    let index = match place {
        Place::Wide(_) => index,
        _ if signed => narrow as i32 as u64,
        _ => narrow.into(),
    };
    uniform.base.wrapping_add(index.wrapping_mul(site.geometry.scale.into()))
}

pub fn attempt(run: &Run, call: Call, uniform: Uniform, lane: usize) -> Attempt {
    let site = &call.site.access;
    let (bytes, align, skew) = (site.geometry.bytes.into(), site.geometry.align.into(), site.geometry.skew.into());
    let pointer = site.geometry.reach.resolve(run, pointer(call, uniform, lane));
    Attempt { lane, pointer, bytes, align, skew, mode: site.mode }
}

/// Carries out any access; returns as a handler does.
#[cold]
pub fn access(group: &mut Group, call: Call, uniform: Uniform) -> u32 {
    group.guarded(call, |group| {
        let site = &call.site.access;
        uninitialized::address(group, call, site.undefined_addresses(call));
        let mut undefined = [[0; MAX_COMPONENTS]; MAX_LANES];
        let mut targets = [(0, 0); MAX_LANES];
        let run = group.run;
        let attempt = |lane| attempt(run, call, uniform, lane);
        observer::show_lanes(group, call, attempt);
        for lane in lanes_of(call.mask) {
            let attempt = attempt(lane);
            let (allocation, offset) = attempt.target(group);
            targets[lane] = (allocation, offset);
            if bounds::judge(group, call.site.origin, attempt) {
                show_to(!watch::OBSERVER, group, call, &Event::of_lane(allocation, offset, lane));
            }
            let bytes = site.element_bytes as usize;
            for (component, undefined) in undefined[lane][..site.transfer.homes.len()].iter_mut().enumerate() {
                let cell = group.cell(allocation, offset + (component * bytes) as i64, bytes, lane, site.mode);
                *undefined = touch(group, call, cell, lane, component)?;
            }
        }
        Ok(!call.site.results.is_empty()
            && uninitialized::loaded(group, call, |lane, component| undefined[lane][component], |lane| targets[lane]))
    })
}

/// Moves one component of one lane; returns the undefined bits of what was read.
fn touch(group: &mut Group, call: Call, cell: Option<Cell>, lane: usize, component: usize) -> Result<u64, Error> {
    let site = call.site;
    let (old, undefined) = match (cell, site.access.mode) {
        (None, _) => (0, 0),
        (Some(cell), Mode::Load) => (group.read(cell), group.undefined_bits(cell)),
        (Some(cell), Mode::Store) => {
            let undefined = call.frame.get(site.args[component].shadow, lane);
            let undefined =
                uninitialized::stored(group, call, (cell.allocation, cell.offset), lane, component, undefined);
            return group.write(cell, call.arg(component, lane), undefined).map(|()| 0);
        }
        (Some(cell), Mode::Atomic(op)) => {
            let [a, b] =
                [site.args.first(), site.args.last()].map(|arg| arg.map_or(0, |arg| call.frame.get(arg.place, lane)));
            let change = |old| atomic::apply(op, Type::integer(cell.bytes as u64), old, a, b);
            let (old, new) = if let Backing::Private(_) = group.run.descriptions[cell.allocation].backing {
                let old = group.read(cell);
                // SAFETY: that is what a cell is.
                unsafe { write_bytes(cell.bytes, change(old), |index| group.byte(cell, index, false)) }
                (old, change(old))
            } else {
                // SAFETY: as above.
                unsafe { atomic::update_shared(group.byte(cell, 0, false), cell.bytes, change) }
            };
            group.changes += u64::from(old != new);
            let before = group.undefined_bits(cell);
            let (after, result) = uninitialized::updated(group, call, (cell.allocation, cell.offset), lane, op, before);
            group.set_undefined_bits(cell, after)?;
            (old, result)
        }
    };
    site.results.get(component).into_iter().for_each(|result| call.frame.set(result.place, lane, old));
    Ok(undefined)
}
