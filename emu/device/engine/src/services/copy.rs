//! `async_work_group_copy` and its strided form.

use crate::Error;
use crate::access::Mode;
use crate::access::lane::Attempt;
use crate::checks::async_copy::{self, Side, Transfer};
use crate::checks::{bounds, race, uninitialized};
use crate::group::Group;
use crate::observer::{self, Peek};
use crate::reach::Reach;
use crate::site::Call;

const ARGUMENTS: [&str; 6] =
    ["destination", "source", "number of elements", "destination's stride", "source's stride", "event"];

/// Copies as the first work-item that has arrived asks.
pub fn copy(group: &mut Group, leader: Call, element_bytes: u64) -> Result<(), Error> {
    async_copy::check_arguments(group, leader, &ARGUMENTS);
    uninitialized::operands(group, leader, &leader.site.args[..5], "an argument of a copy");
    let (lane, origin) = (leader.first_lane(), leader.site.origin);
    let [to, from, count, to_stride, from_stride, event] = std::array::from_fn(|arg| leader.arg(arg, lane));
    let event = if event == 0 { group.copies.new_event() } else { event as u32 };
    group
        .gathered_at(leader.site.number)
        .for_each(|(_, call, lane)| call.frame.set(call.site.results[0].place, lane, event.into()));

    let run = group.run;
    let reach = |arg: usize| Reach::of_pointer(run.kernel, leader.site.args[arg].value);
    let sides = [(to, to_stride, Mode::Store, reach(0)), (from, from_stride, Mode::Load, reach(1))];
    let attempts = |element: u64| {
        sides.map(|(start, stride, mode, reach)| {
            let pointer = start.wrapping_add(element.wrapping_mul(stride).wrapping_mul(element_bytes));
            Attempt { lane, pointer: reach.resolve(run, pointer), bytes: element_bytes, align: 1, skew: 0, mode }
        })
    };
    // The first element that lies outside ends the copy, so a wild count cannot take for ever.
    let mut copied = 0;
    while copied < count {
        show(group, leader, attempts(copied));
        if attempts(copied).map(|attempt| bounds::judge(group, origin, attempt)) != [true; 2] {
            break;
        }
        let [to, from] = attempts(copied).map(|attempt| attempt.target(group));
        race::observe_copy(group, leader, to, from, element_bytes as usize);
        move_element(group, leader, to, from, element_bytes as usize)?;
        copied += 1;
    }
    let [to, from] = [0, 1].map(|side| {
        let (allocation, offset) = attempts(0)[side].target(group);
        Side { allocation, offset, stride: sides[side].1.wrapping_mul(element_bytes) }
    });
    let transfer = Transfer { origin, event, count: copied, element_bytes, to, from };
    async_copy::check_overlap(group, transfer);
    async_copy::start(group, transfer);
    Ok(())
}

fn show(group: &Group, leader: Call, [to, from]: [Attempt; 2]) {
    if group.sink.is_some() {
        let (allocation, offset) = from.target(group);
        let element = group.peek(allocation, offset, from.bytes as usize);
        [from, to].into_iter().for_each(|attempt| observer::show_one(group, leader, attempt, false, &element));
    }
}

fn move_element(
    group: &mut Group,
    leader: Call,
    to: (usize, i64),
    from: (usize, i64),
    bytes: usize,
) -> Result<(), Error> {
    let piece = bytes.min(8);
    for at in (0..bytes as i64).step_by(piece) {
        if let Some(source) = group.cell(from.0, from.1 + at, piece, 0, Mode::Load)
            && let Some(target) = group.cell(to.0, to.1 + at, piece, 0, Mode::Store)
        {
            let undefined = uninitialized::copied(group, leader, to, from, bytes as u64, group.undefined_bits(source));
            group.write(target, group.read(source), undefined)?;
        }
    }
    Ok(())
}
