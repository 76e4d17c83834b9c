//! `out-of-bounds`, within one variable: a subscript leaves its own row, or its member array.
//!
//! Blind spot: a pointer that leaves a row or a member but stays in the variable.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Hazard, Op};

pub const CHECK: Registration = Registration::of::<Subscript>();

#[derive(Default)]
struct Subscript;

impl SimpleCheck for Subscript {
    const KINDS: &[Kind] = &[Kind::OutOfBounds];

    fn wants(op: &Op) -> bool {
        matches!(op, Op::Guard(Hazard::LeavesArray { .. }))
    }
}

impl Check for Subscript {
    /// The call's mask has the lanes whose subscript is outside.
    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(&Op::Guard(Hazard::LeavesArray { length, is_member })) = call.op() else { return };
        let cause = if is_member { Cause::OutsideMember } else { Cause::OutsideRow };
        let violation = cx.violation(Kind::OutOfBounds, call.origin(), call.mask()).because(cause);
        cx.report(violation, |names| {
            let (array, neighbour, help) = if is_member {
                ("a member array", "member or element", "check the index, or make the member larger")
            } else {
                (
                    "a row",
                    "row",
                    "check the order of the indices; to walk all the rows at once, cast the array to a pointer",
                )
            };
            let who = names.work_item(violation.culprit);
            let index = call.first_arg(1) as i32;
            Explanation {
                message: format!("{who} uses index {index} in {array} of {}", counted(length.into(), "element")),
                label: format!("the index is {index}"),
                notes: vec![format!("the access may land in another {neighbour}, where a card would not notice it")],
                help: Some(help.into()),
                ..Explanation::default()
            }
        });
    }
}
