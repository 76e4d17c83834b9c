//! `portability`: the kernel calls a plain `inline` function that AMD's compiler leaves undefined.
//!
//! By C99's rules such a function defines no symbol, so the program links only if every call is inlined. None is without
//! optimisation, or with `noinline`. Otherwise the function's size decides, by LLVM's own measure, which we can only estimate.

use crate::check::{KernelCheck, Registration};
use crate::report::{Explanation, Remark, Violation};
use crate::{CheckOptions, LaunchCheck, Verdict};
use rustc_hash::FxHashSet;
use wavegrind_analysis::Analysis;
use wavegrind_execution::Dispatch;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Function, Inst, Op, Origin, PlainInline, Space};

pub const CHECK: Registration =
    Registration { kinds: &[Kind::Portability], for_kernel: |analysis| Box::new(UndefinedFunctions::new(analysis)) };

/// Well above what LLVM inlines for AMD's cards, as our count is from before any optimisation.
const LARGE: usize = 2000;

#[derive(Clone)]
struct UndefinedFunctions(Vec<UndefinedFunction>);

#[derive(Clone)]
struct UndefinedFunction {
    name: String,
    definition: Origin,
    call: Origin,
    /// Why it is not inlined.
    reason: &'static str,
}

impl UndefinedFunctions {
    fn new(analysis: &Analysis) -> Self {
        let functions = &analysis.module.functions;
        let mut undefined = Vec::new();
        let mut seen = FxHashSet::default();
        let mut callers = vec![analysis.source().function];
        while let Some(caller) = callers.pop() {
            for inst in instructions(&functions[caller]) {
                let Op::Call(callee) = inst.op else { continue };
                if !seen.insert(callee) {
                    continue;
                }
                callers.push(callee);
                let function = &functions[callee];
                undefined.extend(reason_not_to_inline(function).map(|reason| UndefinedFunction {
                    name: function.name.clone(),
                    definition: Origin { span: function.span, inlined: None },
                    call: inst.origin,
                    reason,
                }));
            }
        }
        Self(undefined)
    }
}

/// `None` unless it is a plain `inline` function.
fn reason_not_to_inline(function: &Function) -> Option<&'static str> {
    match function.plain_inline? {
        PlainInline::Unoptimised => Some("optimisation is off, so it is not inlined"),
        PlainInline::Forbidden => Some("its attributes forbid inlining it"),
        PlainInline::Optional => (size(function) > LARGE).then_some("it may be too large to be inlined"),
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
                Op::Statement(_)
                    | Op::Reach(_)
                    | Op::Declare
                    | Op::Guard(_)
                    | Op::PtrAdd
                    | Op::Convert(_)
                    | Op::Compare(_)
            )
    };
    instructions(function).filter(|inst| !is_free(&inst.op) && function.builtin_of(inst).is_none()).count()
        + function.builtins.len()
}

impl KernelCheck for UndefinedFunctions {
    fn for_launch<'a>(&'a self, _: &'a Dispatch<'a>, _: CheckOptions) -> Option<Box<dyn LaunchCheck + 'a>> {
        (!self.0.is_empty()).then(|| Box::new(self.clone()) as _)
    }
}

impl LaunchCheck for UndefinedFunctions {
    fn conclude(&self, verdict: &mut Verdict) {
        for &UndefinedFunction { ref name, definition, call, reason } in &self.0 {
            let explanation = Explanation {
                message: format!("`{name}` is `inline` but not `static`, so ROCm's compiler leaves it undefined"),
                label: reason.into(),
                elsewhere: vec![Remark::new(call, "it is called here")],
                notes: vec!["the build then fails with \"undefined hidden symbol\"".into()],
                help: Some("make it `static inline`".into()),
                ..Explanation::default()
            };
            verdict.report(Violation::of_launch(Kind::Portability, definition, Cause::PlainInline), explanation);
        }
    }
}
