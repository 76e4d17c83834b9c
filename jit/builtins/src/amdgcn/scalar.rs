//! What concerns a whole wavefront: its place in the launch, its barriers and fences, and hints to its scheduler.

use super::Processor;
use crate::atomic::{with_order, with_scope};
use crate::builtin::{Builtin, FIXED};
use crate::expr::Code;
use crate::group::{active_lanes, existing_lanes};
use crate::work_item::wavefront_width;
use wavegrind_ir::Scalar::UInt;
use wavegrind_ir::{Fence, MemoryOrder, MemoryScope, Query, Service, fence};

const ALL_MEMORY: u32 = fence::LOCAL | fence::GLOBAL | fence::IMAGE;

pub fn find(name: &str, processor: Processor) -> Option<Builtin> {
    let hint = |signature, immediates| Builtin::new(signature, FIXED, |_| Vec::new()).immediates(immediates);
    Some(match name {
        "s_sleep" | "sched_barrier" | "iglp_opt" | "s_incperflevel" | "s_decperflevel" => hint("void(int)", &[0]),
        "s_setprio" => hint("void(short)", &[0]),
        "s_sleep_var" => hint("void(uint)", &[]),
        "sched_group_barrier" => hint("void(int, int, int)", &[0, 1, 2]),
        "s_barrier" => statement(group_barrier),
        "wave_barrier" => statement(wavefront_barrier),
        "s_waitcnt" => Builtin::new("void(int)", FIXED, move |call| {
            let flags = awaited_memory(call.immediate(0), processor);
            if flags != 0 {
                group_fence(call.code, MemoryOrder::AcquireRelease, flags);
            }
            Vec::new()
        })
        .immediates(&[0]),
        // The front end has made a scope and fence flags of the strings.
        "fence" => Builtin::new("void(int, int, uint)", FIXED, |call| {
            with_scope(call, 1, MemoryScope::Device, |scope| {
                with_order(call, 0, |order| {
                    call.code.service(Service::Fence(Fence { order, scope, is_legacy: false }), &[call.arg(2)], &[])
                })
            })
        })
        .immediates(&[0]),
        "wavefrontsize" => Builtin::new("uint()", FIXED, |call| vec![wavefront_width(call.code)]),
        _ => position(name)?,
    })
}

fn position(name: &str) -> Option<Builtin> {
    let (stem, axis) = name.rsplit_once('_')?;
    let axis = ["x", "y", "z"].iter().position(|known| *known == axis)? as u8;
    let (signature, query) = match stem {
        "workitem_id" => ("uint()", Query::LocalId(axis)),
        "workgroup_id" => ("uint()", Query::GroupId(axis)),
        "workgroup_size" => ("ushort()", Query::EnqueuedLocalSize(axis)),
        "grid_size" => ("uint()", Query::GlobalSize(axis)),
        _ => return None,
    };
    Some(Builtin::new(signature, FIXED, move |call| vec![call.code.query(query)]))
}

fn statement(body: fn(Code<'_>)) -> Builtin {
    Builtin::new("void()", FIXED, move |call| {
        body(call.code);
        Vec::new()
    })
}

fn group_fence(code: Code<'_>, order: MemoryOrder, flags: u32) {
    let fence = Fence { order, scope: MemoryScope::WorkGroup, is_legacy: false };
    code.service(Service::Fence(fence), &[code.int(UInt, flags.into())], &[]);
}

/// It does not wait for stores, so a fence must come before it. Local memory has no cache, and needs none after it.
fn group_barrier(code: Code<'_>) {
    code.service(Service::Barrier(MemoryScope::WorkGroup), &[code.int(UInt, 0)], &[]);
    group_fence(code, MemoryOrder::Acquire, ALL_MEMORY);
}

/// It says that the program relies on lockstep here. Unlike a sub-group's barrier, it may be reached by only some lanes.
fn wavefront_barrier(code: Code<'_>) {
    code.when(active_lanes(code).eq(existing_lanes(code)), || {
        code.service(Service::SubGroupBarrier(MemoryScope::SubGroup), &[code.int(UInt, ALL_MEMORY.into())], &[]);
    });
}

/// The fence flags of the memories whose counters an `s_waitcnt` lets run down to 0.
fn awaited_memory(counts: i64, processor: Processor) -> u32 {
    let (local_counter, global_counter) = match processor.major {
        ..=9 => (0x0f00, 0xc00f),
        10 => (0x3f00, 0xc00f),
        _ => (0x03f0, 0xfc00),
    };
    let local = if counts & local_counter == 0 { fence::LOCAL } else { 0 };
    let global = if counts & global_counter == 0 { fence::GLOBAL | fence::IMAGE } else { 0 };
    local | global
}
