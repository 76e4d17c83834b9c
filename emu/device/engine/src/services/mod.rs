//! What the device does for a kernel besides loads, stores and atomics.

mod collective;
mod copy;
mod image;
mod printf;

use crate::Error;
use crate::access::private;
use crate::allocation::{address_of, pointer_to};
use crate::checks::{async_copy, barrier, bounds, division, race, uninitialized};
use crate::group::{Group, State};
use crate::observer;
use crate::reach::Reach;
use crate::site::Call;
use wavegrind_codegen::{Place, abi};
use wavegrind_ir::{Convert, Op, Service, lanes_of};

/// Serves one wavefront; returns whether it must stop.
pub fn serve(group: &mut Group, call: Call) -> Result<bool, Error> {
    let (descriptions, target) = (&group.run.descriptions, group.run.kernel.module.target);
    match &call.site.op {
        Some(Op::Statement(_)) => observer::show_statement(group, call),
        Some(Op::Decide) => uninitialized::branch(group, call),
        Some(Op::DividesByZero) => division::report(group, call),
        &Some(Op::LeavesArray { length, is_member }) => bounds::report_inner(group, call, length, is_member),
        Some(Op::Declare) => private::declare(group, call),
        Some(Op::Convert(Convert::PtrToInt)) => {
            let reach = Reach::of_pointer(group.run.kernel, call.site.args[0].value);
            map(call, |pointer| address_of(descriptions, reach.resolve(group.run, pointer)) & target.size_type().mask())
        }
        Some(Op::Convert(_)) => map(call, |address| pointer_to(descriptions, target, address)),
        Some(Op::PtrIn(space)) => {
            let lies_in =
                |pointer| descriptions.get(abi::split_pointer(pointer).0).is_some_and(|to| to.space == *space);
            let lanes = lanes_of(u64::MAX).fold(0, |lanes, lane| lanes | u64::from(lies_in(call.arg(0, lane))) << lane);
            call.site.results[0]
                .place
                .offset()
                .into_iter()
                .for_each(|home| call.frame.set(Place::Scalar(home), 0, lanes));
        }
        Some(Op::Service(Service::SubGroupBarrier)) => {
            barrier::check_sub_group(group, call);
            race::pass(group, call)
        }
        Some(Op::Service(Service::Fence(..))) => {
            std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            race::pass(group, call)
        }
        Some(Op::Service(Service::Printf(printf))) => printf::print(group, call, printf)?,
        Some(Op::Service(Service::ImageRead(_))) => return Ok(image::read(group, call)),
        Some(Op::Service(Service::ImageWrite(_))) => image::write(group, call),
        Some(Op::Service(Service::ImageQuery(query))) => map(call, |pointer| image::query(group, pointer, *query)),
        op => return Err(Error::Internal(format!("nothing serves {op:?}"))),
    }
    Ok(false)
}

/// Applies a function to the one operand of each active lane.
fn map(call: Call, function: impl Fn(u64) -> u64) {
    let mut last = None;
    for lane in lanes_of(call.mask) {
        let arg = call.arg(0, lane);
        let result = last.filter(|&(known, _)| known == arg).map_or_else(|| function(arg), |(_, result)| result);
        last = Some((arg, result));
        call.frame.set(call.site.results[0].place, lane, result);
    }
}

/// No wavefront can run, and some wait: does what they wait for, and lets them go.
pub fn meet(group: &mut Group) {
    let mut first = true;
    while let Some(number) = group.waves.iter().position(|wave| wave.state == State::Waiting) {
        group.wave = number;
        let leader = group.waves[number].call();
        if std::mem::take(&mut first) {
            barrier::check(group, leader);
        }
        race::pass(group, leader);
        match leader.site.op {
            Some(Op::Service(Service::AsyncCopy { element_bytes })) => {
                copy::copy(group, leader, element_bytes.into()).unwrap_or_else(|error| group.fail(error))
            }
            Some(Op::Service(Service::WaitEvent)) => {
                async_copy::check_arguments(group, leader, &["event"]);
                async_copy::wait(group, leader.arg(0, leader.first_lane()) as u32);
            }
            Some(Op::Service(Service::Collective(op, scalar))) => collective::combine(group, leader, op, scalar),
            _ => {}
        }
        let present =
            group.waves.iter_mut().filter(|wave| wave.state == State::Waiting && wave.site == leader.site.number);
        present.for_each(|wave| wave.state = State::Ready);
    }
    uninitialized::settle_local(group);
}
