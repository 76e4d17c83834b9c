//! Vector loads and stores, asynchronous copies, and address-space queries.

use crate::Language;
use crate::builtin::{Builtin, FIXED, NUMBERS};
use crate::call::Call;
use crate::convert::Rounding;
use crate::expr::Expr;
use crate::signature::split_width;
use wavegrind_ir::Scalar::*;
use wavegrind_ir::{Op, Service, Space, Type, fence};

/// For events that take 8 bytes each. No source can spell it.
pub const WAIT_FOR_WIDE_EVENTS: &str = "wait_group_events of 64 bits";

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    let version_2 = language.version >= 200 || language.generic_address_space;
    Some(match name {
        "async_work_group_copy" => Builtin::new(
            "event_t(local T *, const global T *, size_t, event_t) \
             | event_t(global T *, const local T *, size_t, event_t)",
            NUMBERS,
            async_copy,
        ),
        "async_work_group_strided_copy" => Builtin::new(
            "event_t(local T *, const global T *, size_t, size_t, event_t) \
             | event_t(global T *, const local T *, size_t, size_t, event_t)",
            NUMBERS,
            async_copy,
        ),
        "wait_group_events" => Builtin::new("void(int, event_t *)", FIXED, |call| wait_group_events(call, 4)),
        WAIT_FOR_WIDE_EVENTS => Builtin::new("void(int, ulong *)", FIXED, |call| wait_group_events(call, 8)),
        // A hint, which changes nothing that a program can observe.
        "prefetch" => Builtin::new("void(const void *, size_t)", FIXED, |_| Vec::new()),
        "to_global" if version_2 => narrow_pointer(Space::Global),
        "to_local" if version_2 => narrow_pointer(Space::Local),
        "to_private" if version_2 => narrow_pointer(Space::Private),
        "get_fence" if version_2 => Builtin::each("uint(void *)", FIXED, |[pointer]| {
            let local = pointer.code.int(UInt, fence::LOCAL.into());
            points_into(pointer, Space::Local).pick(local, i64::from(fence::GLOBAL))
        }),
        _ if name.starts_with("vload") || name.starts_with("vstore") => vector_access(name)?.scalar_only(),
        _ => return None,
    })
}

fn vector_access(name: &str) -> Option<Builtin> {
    let (name, rounding) = Rounding::strip(name);
    let (stem, width) = split_width(name)?;
    let digits = &name[stem.len()..];
    let count = usize::from(width);
    // The aligned forms treat three components as four, for both the step and the alignment.
    let is_aligned = stem.ends_with("a_half");
    let step = u64::from(if is_aligned { width.next_power_of_two() } else { width });
    let half_align = if is_aligned { 2 * step } else { 2 };
    Some(match (stem, rounding) {
        ("vload", None) if width > 1 => Builtin::new(format!("S{digits}(size_t, const S *)"), NUMBERS, move |call| {
            let size = call.element.size();
            call.pointer(1).offset(call.arg(0), size * step).load(size, call.element, count)
        }),
        ("vstore", None) if width > 1 => Builtin::new(format!("void(S{digits}, size_t, S *)"), NUMBERS, move |call| {
            let size = call.element.size();
            call.pointer(2).offset(call.arg(1), size * step).store(size, &call.args[0]);
            Vec::new()
        }),
        ("vload_half" | "vloada_half", None) => {
            Builtin::new(format!("float{digits}(size_t, const half *)"), FIXED, move |call| {
                call.pointer(1).offset(call.arg(0), 2 * step).load(half_align, Half, count)
            })
        }
        ("vstore_half" | "vstorea_half", _) => {
            Builtin::new(format!("void(S{digits}, size_t, half *)"), &[Float, Double], move |call| {
                let halves = call.map(&|[x]| x.round_to(Half, rounding.unwrap_or(Rounding::Nearest)));
                call.pointer(2).offset(call.arg(1), 2 * step).store(half_align, &halves);
                Vec::new()
            })
        }
        _ => return None,
    })
}

fn async_copy<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let one = call.code.int(ULong, 1);
    let global_stride = if call.args.len() == 5 { call.arg(3).cast(ULong) } else { one };
    let [to_stride, from_stride] =
        [0, 1].map(|arg| if call.pointer(arg).space == Space::Global { global_stride } else { one });
    let event = call.arg(call.args.len() - 1);
    let element_bytes = (call.element.size() as usize * call.width.next_power_of_two()) as u32;
    let operands = [call.arg(0), call.arg(1), call.arg(2).cast(ULong), to_stride, from_stride, event];
    call.code.service(Service::AsyncCopy { element_bytes }, &operands, &[UInt])
}

fn wait_group_events<'a>(call: &Call<'a>, stride: u64) -> Vec<Expr<'a>> {
    const MOST_UNROLLED: u64 = 16;
    let wait = |index: Expr<'a>| {
        call.code.service(Service::WaitEvent, &call.pointer(1).offset(index, stride).load(4, UInt, 1), &[]);
    };
    match call.arg(0).known_bits() {
        Some(count @ ..=MOST_UNROLLED) => (0..count).for_each(|index| wait(call.code.bits(ULong, index))),
        _ => call.code.repeat(call.arg(0).max(0), wait),
    }
    Vec::new()
}

fn points_into(pointer: Expr<'_>, space: Space) -> Expr<'_> {
    pointer.code.op(Op::PtrIn(space), &[pointer], &[Bool])[0]
}

fn narrow_pointer(space: Space) -> Builtin {
    Builtin::each(format!("{} void *(void *)", space.name()), FIXED, move |[pointer]| {
        let null = pointer.code.builder().function.bits(Type::Ptr, 0);
        points_into(pointer, space).pick(pointer, Expr { value: null, ..pointer })
    })
}
