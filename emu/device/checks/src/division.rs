//! `division-by-zero`: an active lane's integer divisor is zero. The result is what AMD's cards give.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::Kind;
use wavegrind_ir::{Hazard, Op};

pub const CHECK: Registration = Registration::of::<Division>();

#[derive(Default)]
struct Division;

impl SimpleCheck for Division {
    const KINDS: &[Kind] = &[Kind::DivisionByZero];

    fn wants(op: &Op) -> bool {
        *op == Op::Guard(Hazard::DivisionByZero)
    }
}

impl Check for Division {
    /// The call's mask has the lanes that divide by zero.
    fn call(&mut self, cx: &mut Context, call: Call) {
        let violation = cx.violation(Kind::DivisionByZero, call.origin(), call.mask());
        cx.report(violation, |names| Explanation {
            message: format!("{} divides by zero", names.work_item(violation.culprit)),
            label: "the divisor is 0".into(),
            notes: vec!["a GPU does not trap here: it goes on with a meaningless result".into()],
            help: Some("test the divisor first, as in `d != 0 ? x / d : 0`".into()),
            ..Explanation::default()
        });
    }
}
