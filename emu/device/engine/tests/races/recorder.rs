//! Listens to a launch beside the fast checker, so that the reference can judge the very same execution.

use crate::reference::{Access, Byte, Fence, Lane, Memory, Operation, Reference, WorkItem};
use std::collections::HashMap;
use std::sync::Mutex;
use wavegrind_analysis::sharing::Accesses;
use wavegrind_checks::{Check, Context, LaunchCheck, locate};
use wavegrind_execution::{AccessKind, Call, Event};
use wavegrind_ir::{AtomicOp, MemoryOrder, MemoryScope, Op, Service, fence, lanes_of, little_endian};

pub enum Step {
    Access(Access),
    Fence(Vec<WorkItem>, Fence),
    SubGroupBarrier(Vec<WorkItem>, Fence),
    GroupBarrier(Vec<WorkItem>, Fence),
}

impl Step {
    pub fn replay(&self, reference: &mut Reference) {
        match self {
            Self::Access(access) => reference.access(access),
            Self::Fence(items, fence) => reference.fence(items, fence),
            Self::SubGroupBarrier(items, fence) => reference.barrier(items, fence, false),
            Self::GroupBarrier(items, fence) => reference.barrier(items, fence, true),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Recorder<'a> {
    pub steps: &'a Mutex<Vec<Step>>,
    /// Only to know which loads the idiom `reread` hides.
    pub accesses: &'a Accesses,
}

impl LaunchCheck for Recorder<'_> {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(*self)
    }
}

impl Check for Recorder<'_> {
    fn attach(&mut self, cx: &mut Context) {
        (0..cx.group.dispatch().allocations().len()).for_each(|allocation| cx.watch(allocation));
    }

    fn access(&mut self, cx: &mut Context, event: &Event) {
        let call = event.call();
        if self.accesses.semantics(call.site_number()).is_reread {
            return;
        }
        let operation = match (call.op(), event.kind()) {
            (Some(Op::Atomic(atomic)), _) => Operation::Atomic { op: atomic.op, scope: atomic.scope },
            (_, AccessKind::Store) => Operation::Store,
            _ => Operation::Load,
        };
        let mut updated = HashMap::new();
        let lanes = lanes_of(event.footprint().mask).map(|number| {
            let mut lane = Lane {
                item: work_item(cx, cx.group.item(number)),
                bytes: bytes(cx, event, number),
                order: MemoryOrder::Relaxed,
                succeeds: true,
            };
            if let Some(Op::Atomic(atomic)) = call.op() {
                // Lanes take their turns in order.
                let held = updated
                    .entry(lane.bytes[0].location)
                    .or_insert_with(|| Vec::from_iter(lane.bytes.iter().map(|byte| byte.old)));
                lane.succeeds =
                    atomic.op != AtomicOp::CompareExchange || little_endian(held) == call.arg(0).get(number);
                lane.order = if lane.succeeds { atomic.order } else { atomic.failure_order };
                event.apply(number, held);
            }
            lane
        });
        let line = locate(cx.group.dispatch().analysis(), call.origin(), String::new()).unwrap().line;
        self.steps.lock().unwrap().push(Step::Access(Access { line, operation, lanes: lanes.collect() }));
    }

    fn call(&mut self, cx: &mut Context, call: Call) {
        let lanes = || lanes_of(call.mask()).map(|lane| work_item(cx, cx.group.item(lane))).collect();
        let group = || (0..cx.group.item_count()).map(|number| work_item(cx, number)).collect();
        let both_ways = MemoryOrder::AcquireRelease;
        let step = match call.op() {
            Some(&Op::Service(Service::Fence(own))) => Step::Fence(lanes(), fence(cx, call, own.order, own.scope)),
            Some(&Op::Service(Service::SubGroupBarrier(scope))) => {
                Step::SubGroupBarrier(lanes(), fence(cx, call, both_ways, scope))
            }
            Some(&Op::Service(Service::Barrier(scope))) => {
                Step::GroupBarrier(group(), fence(cx, call, both_ways, scope))
            }
            _ => return,
        };
        self.steps.lock().unwrap().push(step);
    }
}

fn work_item(cx: &Context, number: usize) -> WorkItem {
    WorkItem { group: cx.group.number() as usize, number }
}

fn bytes(cx: &Context, event: &Event, lane: usize) -> Vec<Byte> {
    let allocation = &cx.group.dispatch().allocations()[event.footprint().allocation];
    let start = allocation.address + event.footprint().offset(lane) as u64;
    let (memory, start) = if allocation.is_local() {
        (Memory::Local, start + (cx.group.number() << 32))
    } else {
        (Memory::Global, start)
    };
    let byte = |at| Byte {
        location: (memory, start + at as u64),
        old: event.old_byte(lane, at),
        new: if event.kind() == AccessKind::Store { event.new_byte(lane, at) } else { 0 },
    };
    (0..event.bytes()).map(byte).collect()
}

/// OpenCL 1.2's fences and barriers reach the whole device, and work with atomics in either kind of memory.
fn fence(cx: &Context, call: Call, order: MemoryOrder, scope: MemoryScope) -> Fence {
    let flags = call.first_arg(0) as u32;
    let named = [(fence::LOCAL, Memory::Local), (fence::GLOBAL, Memory::Global)]
        .into_iter()
        .filter(|(flag, _)| flags & flag != 0);
    let memories = Vec::from_iter(named.map(|(_, memory)| memory));
    match cx.group.dispatch().analysis().source().has_memory_model {
        true => Fence { bridges: memories.len() == 2, memories, order, scope },
        false => Fence { bridges: true, memories, order, scope: MemoryScope::Device },
    }
}
