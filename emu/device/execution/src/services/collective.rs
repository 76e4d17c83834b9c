//! The `work_group_*` functions.

use crate::{Call, Error, Group};
use wavegrind_codegen::Variant;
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

/// Gives the results their undefined bits. A wavefront that may get some goes on in the precise variant.
pub fn follow_undefined_bits(group: &mut Group, leader: Call, op: Collective, scalar: Scalar) -> Result<(), Error> {
    if !group.dispatch().tracks_undefined_bits() {
        return Ok(());
    }
    let site = leader.site_number();
    let waiting = || group.wavefronts().iter().enumerate().filter(|(_, own)| own.lanes_waiting_at(site) != 0);
    if waiting().all(|(_, wavefront)| wavefront.last_call().args().all(|arg| arg.undefined_lanes() == 0)) {
        waiting().for_each(|(_, wavefront)| wavefront.last_call().define_results());
        return Ok(());
    }

    let all_bits = scalar.value_type().mask();
    let given =
        Vec::from_iter(group.gathered_at(site).map(|(item, call, lane)| (item, call.arg(0).undefined_bits(lane))));
    let first_spoiled = given.iter().find(|&&(_, bits)| bits != 0).map_or(usize::MAX, |&(item, _)| item);
    let all_if = |is_spoiled| if is_spoiled { all_bits } else { 0 };
    let broadcast = match op {
        Collective::Broadcast if leader.arg(1).undefined_lanes() != 0 => all_bits,
        Collective::Broadcast => given.iter().find(|own| own.0 as u64 == leader.first_arg(1)).map_or(0, |own| own.1),
        _ => 0,
    };
    let optimistic = Vec::from_iter(waiting().filter(|(_, own)| own.code().variant == Variant::Optimistic));
    optimistic.iter().for_each(|(_, wavefront)| wavefront.clear_unkept_shadows());
    for (item, call, lane) in group.gathered_at(site) {
        let bits = match op {
            Collective::Broadcast => broadcast,
            Collective::Reduce(_) => all_if(first_spoiled != usize::MAX),
            Collective::InclusiveScan(_) => all_if(first_spoiled <= item),
            Collective::ExclusiveScan(_) => all_if(first_spoiled < item),
        };
        call.result(0).precise_shadow().set(lane, bits);
    }
    let optimistic = Vec::from_iter(optimistic.into_iter().map(|(number, _)| number));
    optimistic.into_iter().try_for_each(|number| group.wavefronts.make_precise(number))
}
