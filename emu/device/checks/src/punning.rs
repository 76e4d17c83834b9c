//! `aliasing`, under `--strict`: an object is written as one type and used as another.
//!
//! The passes find such accesses and guard them; this reports those that run.
//!
//! Blind spot: a pointer that may come from several objects, or from memory.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Hazard, Op};

pub const CHECK: Registration = Registration::of::<Punning>();

#[derive(Default)]
struct Punning;

impl SimpleCheck for Punning {
    const KINDS: &[Kind] = &[Kind::Aliasing];

    fn wants(op: &Op) -> bool {
        matches!(op, Op::Guard(Hazard::TypePun { .. }))
    }
}

impl Check for Punning {
    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(Op::Guard(Hazard::TypePun { object, accessed_as })) = call.op() else { return };
        let violation = cx.violation(Kind::Aliasing, call.origin(), call.mask()).because(Cause::TypePunning);
        cx.report(violation.warning(), |_| {
            let family = if accessed_as.is_float() { "float" } else { "integer" };
            Explanation {
                message: format!(
                    "`{object}` is accessed as a {}-bit {family}, and as another type",
                    accessed_as.bits()
                ),
                label: "it is not declared with this type".into(),
                notes: vec!["a compiler may take the two for different memory, and reorder them".into()],
                help: Some("use a union or an `as_` function, such as as_int".into()),
                ..Explanation::default()
            }
        });
    }
}
