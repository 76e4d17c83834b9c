//! Atomic operations, lane by lane in order.
#![allow(unsafe_code)]

use super::transfer::Element;
use super::{Event, Mode, Path, Uniform, lane, observe};
use crate::allocation::Allocation;
use crate::group::Group;
use crate::site::Call;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use wavegrind_codegen::abi;
use wavegrind_ir::{AtomicOp, MAX_LANES, Type, lanes_of};
use wavegrind_simd::{Cpu, prefetch};

pub struct Update;

/// The value that an operation leaves. `a` and `b` are its operands.
#[inline(always)]
pub fn apply(op: AtomicOp, ty: Type, old: u64, a: u64, b: u64) -> u64 {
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
            let old = lane::read_bytes(bytes, |index| at.add(index));
            let new = change(old);
            lane::write_bytes(bytes, new, |index| at.add(index));
            return (old, new);
        }
        let (narrow, wide) = (|| AtomicU32::from_ptr(at.cast()), || AtomicU64::from_ptr(at.cast()));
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

impl Path for Update {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.readable.min(allocation.writable)
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, uniform: Uniform) -> u32 {
        let site = &call.site.access;
        let Mode::Atomic(op) = site.mode else { return lane::access(group, call, uniform) };
        // SAFETY: an event lies inside its allocation.
        let defined = unsafe { site.transfer.settle_definedness(&group.allocations[event.allocation], event) };
        if !defined || (site.values_tainted && call.site.args.iter().any(|arg| call.frame.any(arg.shadow, call.mask))) {
            return lane::access(group, call, uniform);
        }
        observe(group, call, event);
        match site.geometry.bytes {
            4 => update_words(group, call, event, op),
            _ => update::<u64>(group, call, event, op),
        }
        call.site.results.iter().for_each(|result| call.frame.set_all(result.shadow, 0));
        abi::CONTINUE
    }
}

/// The common operations get a loop of their own.
#[inline(never)]
fn update_words(group: &mut Group, call: Call, event: &Event, op: AtomicOp) {
    use AtomicOp::*;
    match op {
        Add => update::<u32>(group, call, event, Add),
        Or => update::<u32>(group, call, event, Or),
        SMin => update::<u32>(group, call, event, SMin),
        UMin => update::<u32>(group, call, event, UMin),
        CompareExchange => update::<u32>(group, call, event, CompareExchange),
        _ => update::<u32>(group, call, event, op),
    }
}

/// An operation with the lane arrays of its operands and its result.
struct Operands<T> {
    op: AtomicOp,
    ty: Type,
    a: *mut T,
    b: *mut T,
    out: *mut T,
}

impl<T: Element> Operands<T> {
    /// Gives a lane the old value; returns the new one.
    #[inline(always)]
    fn step(&self, lane: usize, old: u64) -> u64 {
        let lane = lane % MAX_LANES;
        // SAFETY: each is a lane array of `T`.
        unsafe {
            let new = apply(self.op, self.ty, old, (*self.a.add(lane)).into(), (*self.b.add(lane)).into());
            *self.out.add(lane) = T::truncate(old);
            new
        }
    }
}

#[inline(always)]
fn update<T: Element>(group: &mut Group, call: Call, event: &Event, op: AtomicOp) {
    let (start, ty) = (group.allocations[event.allocation].start, Type::integer(T::BYTES as u64));
    let mut unused = [T::default(); MAX_LANES];
    let unused = unused.as_mut_ptr();
    let array_of = |operand: Option<&crate::site::Operand>| {
        operand.and_then(|operand| operand.place.offset()).map_or(unused, |home| call.frame.at::<T>(home))
    };
    let [a, b, out] = [call.site.args.first(), call.site.args.last(), call.site.results.first()].map(array_of);
    let operands = Operands { op, ty, a, b, out };
    let event = *event;
    let at = move |lane| start.wrapping_add(event.offset(lane));
    let mut changed = false;
    // SAFETY: an event lies inside its allocation.
    unsafe {
        if group.is_local(event.allocation) {
            for lane in lanes_of(event.mask) {
                let old = at(lane).cast::<T>().read_unaligned().into();
                let new = operands.step(lane, old);
                at(lane).cast::<T>().write_unaligned(T::truncate(new));
                changed |= new != old;
            }
        } else if event.index.min == event.index.max {
            // One word for all lanes takes one exchange with the other threads.
            let (old, new) = update_shared(at(0), T::BYTES, |old| {
                lanes_of(event.mask).fold(old, |old, lane| operands.step(lane, old))
            });
            changed = new != old;
        } else {
            // A locked instruction waits for its cache line before the next can ask for its own.
            lanes_of(event.mask).for_each(|lane| prefetch(at(lane)));
            for lane in lanes_of(event.mask) {
                let (old, new) = update_shared(at(lane), T::BYTES, |old| operands.step(lane, old));
                changed |= new != old;
            }
        }
    }
    group.changes += u64::from(changed);
}
