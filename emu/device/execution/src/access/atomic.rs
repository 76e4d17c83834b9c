//! Atomic operations, lane by lane in order.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{FastPath, UniformAddress, lane, scalar};
use crate::view::View;
use crate::{AccessKind, Call, Footprint, Group, Operand};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use wavegrind_codegen::abi;
use wavegrind_ir::{AtomicOp, MAX_LANES, Type, lanes_of};
use wavegrind_passes::evaluate;
use wavegrind_simd::{Cpu, prefetch, prefetch_to_write};

pub struct Update;

/// A lane's first operand and its last. Only a compare-and-swap has two.
pub fn operands(call: Call, lane: usize) -> [u64; 2] {
    [call.args().next(), call.args().next_back()].map(|arg| arg.map_or(0, |arg| arg.get(lane)))
}

/// The value that an operation leaves, given its [`operands`].
#[inline(always)]
pub fn apply(op: AtomicOp, ty: Type, old: u64, [a, b]: [u64; 2]) -> u64 {
    let new = match op {
        AtomicOp::Load => old,
        AtomicOp::Store | AtomicOp::Exchange => a,
        AtomicOp::CompareExchange if old == a => b,
        AtomicOp::CompareExchange => old,
        AtomicOp::Add => old.wrapping_add(a),
        AtomicOp::Sub => old.wrapping_sub(a),
        AtomicOp::And => old & a,
        AtomicOp::Or => old | a,
        AtomicOp::Xor => old ^ a,
        AtomicOp::SMin => ty.sign_extend(old).min(ty.sign_extend(a)) as u64,
        AtomicOp::SMax => ty.sign_extend(old).max(ty.sign_extend(a)) as u64,
        AtomicOp::UMin => old.min(a),
        AtomicOp::UMax => old.max(a),
        _ => evaluate::rare_atomic(op, ty, old, a),
    };
    new & ty.mask()
}

/// Replaces a word that other threads may be updating; returns the old and the new value.
///
/// # Safety
/// `at` is valid for `bytes` bytes, which is 4 or 8.
#[inline(always)]
pub unsafe fn update_shared(at: *mut u8, bytes: usize, mut change: impl FnMut(u64) -> u64) -> (u64, u64) {
    // SAFETY: as promised, and atomics are only made of aligned addresses.
    unsafe {
        if !at.addr().is_multiple_of(bytes) {
            let old = scalar::read_bytes(bytes, |index| at.add(index));
            let new = change(old);
            scalar::write_bytes(bytes, new, |index| at.add(index));
            return (old, new);
        }
        let narrow = || AtomicU32::from_ptr(at.cast());
        let wide = || AtomicU64::from_ptr(at.cast());
        loop {
            let old = if bytes == 4 { narrow().load(SeqCst).into() } else { wide().load(SeqCst) };
            let new = change(old);
            let is_done = new == old
                || match bytes {
                    4 => narrow().compare_exchange_weak(old as u32, new as u32, SeqCst, SeqCst).is_ok(),
                    _ => wide().compare_exchange_weak(old, new, SeqCst, SeqCst).is_ok(),
                };
            if is_done {
                return (old, new);
            }
        }
    }
}

impl FastPath for Update {
    #[inline(always)]
    fn limit(view: &View) -> u64 {
        view.readable_bytes.min(view.writable_bytes)
    }

    #[inline(always)]
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, uniform: UniformAddress) -> u32 {
        let site = &call.site().access;
        let AccessKind::Atomic(op) = site.kind else { return lane::access(group, call, uniform) };
        // SAFETY: a footprint lies inside its allocation.
        let defined = unsafe { site.transfer.settle_definedness(&group.views[footprint.allocation], footprint) };
        if !defined || site.stores_undefined(call) {
            return lane::access(group, call, uniform);
        }
        // SAFETY: as above.
        unsafe {
            group.announce_site_access(call, footprint);
            match site.geometry.bytes {
                4 => update_words(group, call, footprint, op),
                _ => update::<u64>(group, call, footprint, op),
            }
        }
        call.define_results();
        abi::CONTINUE
    }
}

/// The common operations get a loop of their own.
#[inline(always)]
unsafe fn update_words(group: &mut Group, call: Call, footprint: &Footprint, op: AtomicOp) {
    use AtomicOp::*;
    // SAFETY: as for `FastPath::access`.
    unsafe {
        match op {
            Add => update::<u32>(group, call, footprint, Add),
            Or => update::<u32>(group, call, footprint, Or),
            SMin => update::<u32>(group, call, footprint, SMin),
            UMin => update::<u32>(group, call, footprint, UMin),
            CompareExchange => update::<u32>(group, call, footprint, CompareExchange),
            _ => update::<u32>(group, call, footprint, op),
        }
    }
}

/// A whole wavefront takes a counted loop, which the compiler unrolls.
#[inline(always)]
fn for_each_lane(mask: u64, mut visit: impl FnMut(usize)) {
    if mask == u64::MAX {
        for lane in 0..MAX_LANES {
            visit(lane);
        }
    } else {
        for lane in lanes_of(mask) {
            visit(lane);
        }
    }
}

/// An operation with the lane arrays of its operands and its result.
struct LaneArrays<T> {
    op: AtomicOp,
    ty: Type,
    a: *mut T,
    b: *mut T,
    out: *mut T,
}

impl<T: Element> LaneArrays<T> {
    /// Gives a lane the old value; returns the new one.
    #[inline(always)]
    fn step(&self, lane: usize, old: u64) -> u64 {
        let lane = lane % MAX_LANES;
        // SAFETY: each is a lane array of `T`.
        unsafe {
            let new = apply(self.op, self.ty, old, [(*self.a.add(lane)).into(), (*self.b.add(lane)).into()]);
            *self.out.add(lane) = T::truncate(old);
            new
        }
    }
}

/// # Safety
/// As for [`FastPath::access`].
#[inline(always)]
unsafe fn update<T: Element>(group: &mut Group, call: Call, footprint: &Footprint, op: AtomicOp) {
    let start = group.views[footprint.allocation].start;
    let ty = Type::integer(T::BYTES as u64);
    let mut unused = [T::default(); MAX_LANES];
    let unused = unused.as_mut_ptr();
    let array_of =
        |operand: Option<Operand>| operand.and_then(Operand::home).map_or(unused, |home| call.frame().at::<T>(home));
    let [a, b, out] = [call.args().next(), call.args().next_back(), call.results().next()].map(array_of);
    let arrays = LaneArrays { op, ty, a, b, out };
    let footprint = *footprint;
    let at = move |lane| start.wrapping_add(footprint.offset(lane));
    let mut changed = false;
    // SAFETY: a footprint lies inside its allocation.
    unsafe {
        if group.dispatch().allocations()[footprint.allocation].is_local() {
            let mut differences = 0;
            for_each_lane(
                footprint.mask,
                #[inline(always)]
                |lane| {
                    let word = at(lane).cast::<T>();
                    let old = word.read_unaligned().into();
                    let new = arrays.step(lane, old);
                    word.write_unaligned(T::truncate(new));
                    differences |= new ^ old;
                },
            );
            changed = differences != 0;
        } else if footprint.index.min == footprint.index.max {
            // One word for all lanes takes one exchange with the other threads.
            let (old, new) = update_shared(
                at(0),
                T::BYTES,
                #[inline(always)]
                |old| lanes_of(footprint.mask).fold(old, |old, lane| arrays.step(lane, old)),
            );
            changed = new != old;
        } else {
            // A locked instruction waits for its cache line before the next can ask for its own.
            match op {
                _ if footprint.index.rows => {}
                AtomicOp::Add | AtomicOp::Sub | AtomicOp::Xor | AtomicOp::Exchange | AtomicOp::Store => {
                    lanes_of(footprint.mask).for_each(|lane| prefetch_to_write(at(lane)))
                }
                // These often leave their word as it is, and the threads can then share its line.
                _ => lanes_of(footprint.mask).for_each(|lane| prefetch(at(lane))),
            }
            for lane in lanes_of(footprint.mask) {
                let (old, new) = update_shared(
                    at(lane),
                    T::BYTES,
                    #[inline(always)]
                    |old| arrays.step(lane, old),
                );
                changed |= new != old;
            }
        }
    }
    group.changes += u64::from(changed);
}
