//! The `work_group_*` functions.

use crate::{Call, Group};
use wavegrind_ir::{Binary, Collective, Combine, Scalar, Type};
use wavegrind_passes::evaluate;

/// The operation, and the value that it leaves unchanged.
fn monoid(combine: Combine, scalar: Scalar) -> (Binary, u64) {
    let ty = scalar.value_type();
    let signed = scalar.is_signed_integer();
    let sign = 1 << (ty.bits() - 1);
    let infinity = if ty == Type::F32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() };
    match combine {
        Combine::Add if ty.is_float() => (Binary::FAdd, 0),
        Combine::Min if ty.is_float() => (Binary::FMin, infinity),
        Combine::Max if ty.is_float() => (Binary::FMax, infinity | sign),
        Combine::Add => (Binary::Add, 0),
        Combine::Min if signed => (Binary::SMin, sign - 1),
        Combine::Max if signed => (Binary::SMax, sign),
        Combine::Min => (Binary::UMin, ty.mask()),
        Combine::Max => (Binary::UMax, 0),
    }
}

/// Combines the work-items' values in the order of their linear ids.
pub fn combine(group: &Group, leader: Call, op: Collective, scalar: Scalar) {
    let items = || group.gathered_at(leader.site_number());
    let ty = scalar.value_type();
    let set = |call: Call, lane, bits| call.result(0).bits().set(lane, bits);
    let result = match op {
        Collective::Broadcast => {
            let source = leader.first_arg(1) as usize;
            items().find(|&(item, ..)| item == source).map_or(0, |(_, call, lane)| call.arg(0).get(lane))
        }
        Collective::Reduce(combine) | Collective::InclusiveScan(combine) | Collective::ExclusiveScan(combine) => {
            let (binary, identity) = monoid(combine, scalar);
            let total = items().fold(None, |before, (_, call, lane)| {
                let own = call.arg(0).get(lane);
                let with_own = before.map_or(own, |before| evaluate::binary(binary, ty, before, own) & ty.mask());
                let is_exclusive = matches!(op, Collective::ExclusiveScan(_));
                set(call, lane, if is_exclusive { before.unwrap_or(identity) } else { with_own });
                Some(with_own)
            });
            let (Collective::Reduce(_), Some(total)) = (op, total) else { return };
            total
        }
    };
    items().for_each(|(_, call, lane)| set(call, lane, result));
}
