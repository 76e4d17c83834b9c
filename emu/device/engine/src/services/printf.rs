//! `printf`.

use crate::Error;
use crate::access::Mode;
use crate::access::lane::Attempt;
use crate::allocation::address_of;
use crate::checks::{bounds, uninitialized};
use crate::group::Group;
use crate::site::Call;
use wavegrind_ir::{Printf, Type, lanes_of};

pub fn print(group: &mut Group, call: Call, printf: &Printf) -> Result<(), Error> {
    uninitialized::operands(group, call, &call.site.args, "an argument of printf");
    let run = group.run;
    let is_pointer = |arg: usize| run.kernel.plan.function().ty(call.site.args[arg].value) == Type::Ptr;
    for lane in lanes_of(call.mask) {
        let raw = |arg| call.arg(arg, lane);
        let shown = |arg| if is_pointer(arg) { address_of(&run.descriptions, raw(arg)) } else { raw(arg) };
        let operands: Vec<u64> = (0..call.site.args.len()).map(shown).collect();
        let string = |address| {
            let pointer = (0..operands.len()).find(|&arg| is_pointer(arg) && operands[arg] == address).map_or(0, raw);
            read_string(group, call, lane, pointer)
        };
        let mut text = Vec::new();
        let is_valid =
            wavegrind_builtins::format_printf(printf, &operands, run.kernel.module.target, string, &mut text);
        call.frame.set(call.site.results[0].place, lane, if is_valid { 0 } else { u32::MAX.into() });
        group.printing.print(&text, &run.printed)?;
    }
    Ok(())
}

fn read_string(group: &mut Group, call: Call, lane: usize, start: u64) -> Vec<u8> {
    let mut byte_at = |pointer| {
        let attempt = Attempt { lane, pointer, bytes: 1, align: 1, skew: 0, mode: Mode::Load };
        let (allocation, offset) = bounds::judge(group, call.site.origin, attempt).then(|| attempt.target(group))?;
        Some(group.read(group.cell(allocation, offset, 1, lane, Mode::Load)?) as u8).filter(|&byte| byte != 0)
    };
    (start..u64::MAX).map_while(&mut byte_at).collect()
}
