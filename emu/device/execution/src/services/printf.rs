//! `printf`.

use crate::request::{AccessRequest, Payload};
use crate::{AccessKind, Call, Error, Group, Operand, bounds};
use wavegrind_builtins::format_printf;
use wavegrind_ir::{Printf, Type, lanes_of};

pub fn print(group: &mut Group, call: Call, printf: &Printf) -> Result<(), Error> {
    let dispatch = group.dispatch();
    let is_pointer = |arg: &Operand| dispatch.analysis().prepared.function.ty(arg.value()) == Type::Ptr;
    for lane in lanes_of(call.mask()) {
        // The formatter sees pointers as device addresses.
        let shown = |arg: Operand| if is_pointer(&arg) { dispatch.address_of(arg.get(lane)) } else { arg.get(lane) };
        let operands = Vec::from_iter(call.args().map(shown));
        let string_at = |address| {
            let pointer = call.args().filter(is_pointer).find(|&arg| shown(arg) == address);
            read_string(group, call, lane, pointer.map_or(0, |pointer| pointer.get(lane)))
        };
        let mut text = Vec::new();
        let is_valid = format_printf(printf, &operands, dispatch.target(), string_at, &mut text);
        call.result(0).bits().set(lane, if is_valid { 0 } else { u32::MAX.into() });
        group.printing.print(&text, &dispatch.printed)?;
    }
    Ok(())
}

fn read_string(group: &Group, call: Call, lane: usize, start: u64) -> Vec<u8> {
    let byte_at = |pointer| {
        let target = group.dispatch().target_of(pointer);
        let is_inside =
            bounds::check_one(group, call, AccessRequest::of_service(AccessKind::Load, 1, Payload::NONE), lane, target);
        group.peek(target, lane).filter(|&byte| is_inside && byte != 0)
    };
    (start..u64::MAX).map_while(byte_at).collect()
}
