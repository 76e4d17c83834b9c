//! `overflow`: the kernel uses a variable at program scope whose initialiser converts a float that does not fit.
//!
//! No work-item computes that, so no guard sees it. It is a warning, as the kernel may never read that element.

use crate::check::{KernelCheck, Registration};
use crate::report::{Explanation, Violation};
use crate::{CheckOptions, LaunchCheck, Verdict};
use wavegrind_analysis::Root;
use wavegrind_execution::Dispatch;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Global, Origin};
use wavegrind_passes::pointer::Object;

pub const CHECK: Registration = Registration { kinds: &[Kind::Overflow], for_kernel: |_| Box::new(Initialisers) };

struct Initialisers;

struct Overflowing<'a>(Vec<&'a Global>);

impl KernelCheck for Initialisers {
    fn for_launch<'a>(&'a self, dispatch: &'a Dispatch<'a>, _: CheckOptions) -> Option<Box<dyn LaunchCheck + 'a>> {
        let globals = dispatch.allocations().iter().filter_map(|allocation| match allocation.root {
            Root::Object(Object::Global(id)) if allocation.usage.reads => Some(&dispatch.analysis().module.globals[id]),
            _ => None,
        });
        let overflowing = Vec::from_iter(globals.filter(|global| global.overflow.is_some()));
        (!overflowing.is_empty()).then(|| Box::new(Overflowing(overflowing)) as _)
    }
}

impl LaunchCheck for Overflowing<'_> {
    fn conclude(&self, verdict: &mut Verdict) {
        for (name, span) in self.0.iter().filter_map(|global| Some((&global.variable.name, global.overflow?))) {
            let explanation = Explanation {
                message: format!("`{name}` starts with a float that its integer type cannot hold"),
                label: "converted here".into(),
                notes: vec!["the result differs between compilers".into()],
                help: Some("write an integer, such as INT_MIN or INT_MAX".into()),
                ..Explanation::default()
            };
            let origin = Origin { span, inlined: None };
            verdict.report(Violation::of_launch(Kind::Overflow, origin, Cause::Conversion), explanation);
        }
    }
}
