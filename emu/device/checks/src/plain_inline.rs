//! `portability`: the kernel calls a plain `inline` function that AMD's compiler leaves undefined.
//!
//! By C99's rules such a function defines no symbol, so the program links only if every call is inlined. None is without
//! optimisation, or with `noinline`. Otherwise the function's size decides, by LLVM's own measure, which we can only estimate.

use crate::check::{KernelCheck, Registration};
use crate::report::{Explanation, Violation};
use crate::{LaunchCheck, Options, Verdict};
use rustc_hash::FxHashSet;
use wavegrind_analysis::Analysis;
use wavegrind_execution::Dispatch;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Function, Inst, Op, Origin, PlainInline, Space, Span};

pub const CHECK: Registration =
    Registration { kinds: &[Kind::Portability], for_kernel: |analysis| Box::new(Undefined::new(analysis)) };

/// Well above what LLVM inlines for AMD's cards, as our count is from before any optimisation.
const LARGE: usize = 2000;

/// Each function's name and place, and why it is not inlined.
#[derive(Clone)]
struct Undefined(Vec<(String, Span, &'static str)>);

impl Undefined {
    fn new(analysis: &Analysis) -> Self {
        let mut undefined = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![analysis.source().function];
        while let Some(id) = pending.pop() {
            let function = &analysis.module.functions[id];
            let callees =
                instructions(function).filter_map(|inst| if let Op::Call(id) = inst.op { Some(id) } else { None });
            pending.extend(callees.filter(|&callee| seen.insert(callee)));
            let reason = match function.plain_inline {
                Some(PlainInline::Unoptimised) => "optimisation is off, so it is not inlined",
                Some(PlainInline::Forbidden) => "its attributes forbid inlining it",
                Some(PlainInline::Optional) if size(function) > LARGE => "it may be too large to be inlined",
                _ => continue,
            };
            undefined.push((function.name.clone(), function.span, reason));
        }
        Self(undefined)
    }
}

fn instructions(function: &Function) -> impl Iterator<Item = &Inst> {
    function.blocks.values().flat_map(|block| &block.insts)
}

/// Leaves out what an optimiser makes free.
fn size(function: &Function) -> usize {
    let is_free = |op: &Op| {
        op.accessed_space() == Some(Space::Private)
            || matches!(
                op,
                Op::Statement(_) | Op::Declare | Op::Guard(_) | Op::PtrAdd | Op::Convert(_) | Op::Compare(_)
            )
    };
    instructions(function).filter(|inst| !is_free(&inst.op) && function.builtin_of(inst).is_none()).count()
        + function.builtins.len()
}

impl KernelCheck for Undefined {
    fn for_launch<'a>(&'a self, _: &'a Dispatch<'a>, _: Options) -> Option<Box<dyn LaunchCheck + 'a>> {
        (!self.0.is_empty()).then(|| Box::new(self.clone()) as _)
    }
}

impl LaunchCheck for Undefined {
    fn conclude(&self, verdict: &mut Verdict) {
        for &(ref name, span, reason) in &self.0 {
            let explanation = Explanation {
                message: format!("`{name}` is `inline` but not `static`, so ROCm's compiler leaves it undefined"),
                label: reason.into(),
                notes: vec!["the build then fails with \"undefined hidden symbol\"".into()],
                help: Some("make it `static inline`".into()),
                ..Explanation::default()
            };
            let origin = Origin { span, inlined: None };
            verdict.report(Violation::of_launch(Kind::Portability, origin, Cause::PlainInline), explanation);
        }
    }
}
