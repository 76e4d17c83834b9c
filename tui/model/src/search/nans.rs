//! Probes for the stores that may leave a NaN. Every variable is in memory here, so those are all assignments too.

use super::CERTAIN;
use crate::leaves::{has_floats, leaves_in};
use crate::probes::{Definitions, Gap, probe, rebuilt, variable_at};
use wavegrind_engine::observer::{Access, Layout, Object, Probe};
use wavegrind_ir::{
    AtomicOp, Binary, Builder, CType, Compare, Hazard, Inst, Module, Op, Service, Space, Target, Type, lanes_of,
    little_endian,
};

/// Where a NaN counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NanScope {
    Anywhere,
    /// Only in global memory.
    Output,
}

impl NanScope {
    pub fn covers(self, space: Space) -> bool {
        self == Self::Anywhere || matches!(space, Space::Global | Space::Generic)
    }
}

/// A write of integers, which may be the bits of floats. Its probe has the pointer and then the integers, if they are
/// known. The probe's number holds its sizes.
#[derive(Clone, Copy)]
struct IntegerWrite {
    each: u32,
    /// 0 for one integer that is not known.
    count: u32,
}

impl IntegerWrite {
    fn number(self) -> u32 {
        self.count << 8 | self.each
    }

    fn from_number(number: u32) -> Self {
        Self { each: number & 0xff, count: number >> 8 }
    }
}

pub fn add_probes(module: &mut Module, scope: NanScope) {
    for id in module.functions.keys() {
        let function = &module.functions[id];
        let definitions = Definitions::new(function);
        let may_hold_floats = |pointer| {
            let variable = variable_at(module, function, definitions.base(function, pointer));
            variable.is_none_or(|variable| has_floats(&variable.ty))
        };
        module.functions[id] = rebuilt(function, module.target, |builder, _, gap| {
            let Gap::After(_, inst) = gap else { return };
            if inst.args.len() < 2 || !inst.op.accessed_space().is_some_and(|space| scope.covers(space)) {
                return;
            }
            match builder.ty(inst.args[1]) {
                Type::F32 | Type::F64 => probe_floats(builder, inst),
                Type::Ptr => {}
                _ if may_hold_floats(inst.args[0]) => probe_integers(builder, inst),
                _ => {}
            }
        });
    }
}

fn probe_floats(builder: &mut Builder, store: &Inst) {
    let mut is_any_nan = builder.int(Type::Bool, 0);
    for &float in &store.args[1..] {
        let is_nan = builder.compare(Compare::FNe, float, float);
        is_any_nan = builder.binary(Binary::Or, is_any_nan, is_nan);
    }
    builder.guard(Hazard::Probe(CERTAIN), is_any_nan, &[]);
}

fn probe_integers(builder: &mut Builder, write: &Inst) {
    let integers = match write.op {
        Op::Atomic(atomic) if matches!(atomic.op, AtomicOp::Store | AtomicOp::Exchange) => &write.args[1..],
        Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange => &write.args[2..],
        Op::Atomic(_) => &[],
        _ => &write.args[1..],
    };
    let sizes = IntegerWrite { each: builder.ty(write.args[1]).bits() / 8, count: integers.len() as u32 };
    probe(builder, sizes.number(), &[&write.args[..1], integers].concat());
}

/// Judges the writes that a probe cannot judge by itself, as it takes the type of the memory to do so.
pub struct Sieve {
    scope: NanScope,
    target: Target,
    /// Such a copy has no values that a probe could see.
    has_async_copies: bool,
    /// By object, the types of those that count and have floats.
    types: Vec<Option<CType>>,
}

impl Sieve {
    pub fn new(scope: NanScope, module: &Module) -> Self {
        let blocks = module.functions.values().flat_map(|function| function.blocks.values());
        let mut insts = blocks.flat_map(|block| &block.insts);
        let has_async_copies = insts.any(|inst| matches!(inst.op, Op::Service(Service::AsyncCopy { .. })));
        Self { scope, target: module.target, has_async_copies, types: Vec::new() }
    }

    pub fn begin(&mut self, layout: &Layout) {
        let counted =
            |object: &Object| object.ty.clone().filter(|ty| self.scope.covers(object.space) && has_floats(ty));
        self.types = layout.objects.iter().map(counted).collect();
    }

    pub fn wants(&self, object: usize) -> bool {
        self.has_async_copies && self.types[object].is_some()
    }

    pub fn copies_nan(&self, write: &Access) -> bool {
        let Some(ty) = self.types[write.object].as_ref().filter(|_| write.is_piece()) else { return false };
        lanes_of(write.mask)
            .any(|lane| self.may_leave_nan(ty, write.lanes.offset(lane), write.bytes.into(), &write.values(lane).after))
    }

    pub fn may_store_nan(&self, probe: &Probe) -> bool {
        let IntegerWrite { each, count } = IntegerWrite::from_number(probe.number);
        lanes_of(probe.mask).any(|lane| {
            let (object, offset) = probe.target(0, lane);
            let Some(ty) = &self.types[object] else { return false };
            let integer = |index| probe.bits(index, lane).to_le_bytes().into_iter().take(each as usize);
            let bytes = Vec::from_iter((1..=count as usize).flat_map(integer));
            self.may_leave_nan(ty, offset, (each * count.max(1)).into(), &bytes)
        })
    }

    /// Any float may become a NaN if not all of its new bytes are known.
    fn may_leave_nan(&self, ty: &CType, offset: i64, size: u64, known: &[u8]) -> bool {
        let Ok(offset) = u64::try_from(offset) else { return false };
        leaves_in(ty, offset..offset + size, self.target).any(|leaf| {
            let start = leaf.offset.checked_sub(offset).map(|start| start as usize);
            let bytes = start.and_then(|start| known.get(start..start + leaf.size as usize));
            leaf.float().is_some_and(|float| bytes.is_none_or(|bytes| float.to_f64(little_endian(bytes)).is_nan()))
        })
    }
}
