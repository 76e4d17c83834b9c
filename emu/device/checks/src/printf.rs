//! `argument-mismatch`: a call of `printf` runs whose format does not suit its arguments.
//!
//! An integer of another size, as in `%d` for `get_global_id(0)`, is a warning.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use rustc_hash::FxHashMap;
use wavegrind_builtins::{Mismatch, find_mismatch};
use wavegrind_execution::Call;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Op, Service};

pub const CHECK: Registration = Registration::of::<Formats>();

/// By site.
#[derive(Default)]
struct Formats(FxHashMap<u32, Option<Mismatch>>);

impl SimpleCheck for Formats {
    const KINDS: &[Kind] = &[Kind::ArgumentMismatch];

    fn wants(op: &Op) -> bool {
        matches!(op, Op::Service(Service::Printf(_)))
    }
}

impl Check for Formats {
    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(Op::Service(Service::Printf(printf))) = call.op() else { return };
        let target = cx.group.dispatch().target();
        let Some(mismatch) = self.0.entry(call.site_number()).or_insert_with(|| find_mismatch(printf, target)) else {
            return;
        };
        let violation = cx.violation(Kind::ArgumentMismatch, call.origin(), call.mask()).because(Cause::PrintfFormat);
        cx.report(if mismatch.is_only_in_size { violation.warning() } else { violation }, |_| Explanation {
            message: mismatch.message.clone(),
            label: "what it prints is undefined".into(),
            help: mismatch.help.clone(),
            ..Explanation::default()
        });
    }
}
