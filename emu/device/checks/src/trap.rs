//! `trap`: a work-item fails an assertion, or gives up in another way. It ends there, and the others go on.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::Kind;
use wavegrind_ir::{Hazard, Op};

pub const CHECK: Registration = Registration::of::<Trap>();

#[derive(Default)]
struct Trap;

impl SimpleCheck for Trap {
    const KINDS: &[Kind] = &[Kind::Trap];

    fn wants(op: &Op) -> bool {
        matches!(op, Op::Guard(Hazard::Trap(_)))
    }
}

impl Check for Trap {
    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(Op::Guard(Hazard::Trap(what))) = call.op() else { return };
        let violation = cx.violation(Kind::Trap, call.origin(), call.mask());
        cx.report(violation, |names| Explanation {
            message: format!("{} {what}", names.work_item(violation.culprit)),
            label: "it ends here".into(),
            notes: vec![format!("a card stops the whole launch; here the other {}s go on", names.words().work_item)],
            ..Explanation::default()
        });
    }
}
