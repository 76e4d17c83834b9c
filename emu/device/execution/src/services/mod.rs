//! What the device does for a kernel besides loads, stores and atomics.

mod collective;
mod copy;
mod image;
mod printf;

pub use copy::{AsyncCopy, Strided};

use crate::access::private;
use crate::group::Next;
use crate::{Call, Error, Group, lanes_where};
use std::sync::atomic::{Ordering::SeqCst, fence};
use wavegrind_ir::{Convert, Op, Service, lanes_of};

/// Serves the running wavefront.
pub fn serve(group: &mut Group, call: Call) -> Result<Next, Error> {
    if let Some(Op::Service(Service::Fence(..))) = call.op() {
        fence(SeqCst);
    }
    group.announce_call(call);
    let dispatch = group.dispatch();
    match call.op() {
        // These are only there to be announced. Lanes in lockstep need nothing done for a sub-group barrier.
        Some(Op::Statement(_) | Op::Decide | Op::Guard(_)) => {}
        Some(Op::Service(Service::SubGroupBarrier(_) | Service::Fence(..))) => {}
        Some(Op::Declare) => private::declare(group, call),
        Some(Op::Convert(Convert::PtrToInt)) => {
            let roots = dispatch.analysis().roots_of(call.arg(0).value());
            let address_mask = dispatch.target().size_type().mask();
            map_lanes(call, |pointer| dispatch.address_of(dispatch.resolve(roots, pointer)) & address_mask)
        }
        Some(Op::Convert(_)) => map_lanes(call, |address| dispatch.pointer_to(address)),
        Some(&Op::PtrIn(space)) => {
            let space_of = |lane| dispatch.allocations()[dispatch.target_of(call.arg(0).get(lane)).allocation].space;
            call.result(0).bits().set_mask(lanes_where(u64::MAX, |lane| space_of(lane) == space));
        }
        Some(Op::Service(Service::Printf(printf))) => printf::print(group, call, printf)?,
        Some(Op::Service(Service::ImageRead(_))) => return Ok(image::read(group, call)),
        Some(Op::Service(Service::ImageWrite(_))) => image::write(group, call),
        Some(&Op::Service(Service::ImageQuery(query))) => {
            map_lanes(call, |image| dispatch.image(image).map_or(0, |(_, layout)| layout.query(query).into()))
        }
        op => return Err(Error::Internal(format!("nothing serves {op:?}"))),
    }
    Ok(Next::Continue)
}

/// Serves all the wavefronts that wait where the running one does. `leader` is its call.
#[inline]
pub fn serve_group(group: &mut Group, leader: Call) -> Result<(), Error> {
    group.announce_call(leader);
    match leader.op() {
        Some(&Op::Service(Service::AsyncCopy { element_bytes })) => copy::copy(group, leader, element_bytes as usize)?,
        Some(&Op::Service(Service::Collective(op, scalar))) => {
            collective::combine(group, leader, op, scalar);
            collective::follow_undefined_bits(group, leader, op, scalar)?;
        }
        _ => {}
    }
    Ok(())
}

/// Applies a function to the one operand of each active lane. Neighbours often have the same.
fn map_lanes(call: Call, function: impl Fn(u64) -> u64) {
    let mut last = None;
    for lane in lanes_of(call.mask()) {
        let arg = call.arg(0).get(lane);
        let result = last.filter(|&(known, _)| known == arg).map_or_else(|| function(arg), |(_, result)| result);
        last = Some((arg, result));
        call.result(0).bits().set(lane, result);
    }
}
