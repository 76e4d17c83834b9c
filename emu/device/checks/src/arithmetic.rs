//! `overflow` and `invalid-value`: a result that does not fit its type, or is no number.
//!
//! The compiler puts a guard beside each such operation, which is called with the lanes at fault. A conversion or a factor
//! out of range is an error. The rest are only suspect: they are warnings, and have guards only under `--strict`.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Binary, Function, Hazard, Op, Scalar, Type, Vocabulary};

pub const CHECK: Registration = Registration::of::<Arithmetic>();

/// About how long it takes to count a violation.
const VIOLATION_NANOSECONDS: u64 = 30;

#[derive(Default)]
struct Arithmetic;

impl SimpleCheck for Arithmetic {
    const KINDS: &[Kind] = &[Kind::Overflow, Kind::InvalidValue];

    fn wants(op: &Op) -> bool {
        use Hazard::*;
        matches!(op, Op::Guard(Conversion(_) | WideFactor(_) | SignedOverflow(_) | WideShift | NewNan(_)))
    }
}

impl Check for Arithmetic {
    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(Op::Guard(hazard)) = call.op() else { return };
        // What is made from undefined bits is for `uninitialized` to judge, if it is used.
        let lanes = call.args().skip(1).fold(call.mask(), |lanes, operand| lanes & !operand.undefined_lanes());
        if lanes == 0 {
            return;
        }
        let overflow = |cause| cx.violation(Kind::Overflow, call.origin(), lanes).because(cause);
        let violation = match hazard {
            Hazard::Conversion(_) => overflow(Cause::Conversion),
            Hazard::WideFactor(_) => overflow(Cause::WideFactor),
            Hazard::SignedOverflow(_) => overflow(Cause::SignedOverflow).warning(),
            Hazard::WideShift => overflow(Cause::WideShift).warning(),
            _ => cx.violation(Kind::InvalidValue, call.origin(), lanes).warning(),
        };
        cx.group.add_effort(VIOLATION_NANOSECONDS);
        cx.report(violation, |names| {
            let guarded = GuardedLane {
                call,
                lane: lanes.trailing_zeros() as usize,
                function: &names.0.analysis().prepared.function,
            };
            let explanation = match *hazard {
                Hazard::Conversion(to) => guarded.conversion(to, names.words()),
                Hazard::WideFactor(scalar) => guarded.wide_factor(scalar),
                Hazard::SignedOverflow(op) => guarded.signed_overflow(op),
                Hazard::NewNan(ref maker) => guarded.new_nan(maker),
                _ => guarded.wide_shift(),
            };
            let message = format!("{} {}", names.work_item(violation.culprit), explanation.message);
            Explanation { message, ..explanation }
        });
    }
}

/// One lane of a guard's call. Operands count from 1, after the condition.
struct GuardedLane<'a> {
    call: Call<'a>,
    lane: usize,
    function: &'a Function,
}

impl GuardedLane<'_> {
    fn ty(&self, operand: usize) -> Type {
        self.function.ty(self.call.arg(operand).value())
    }

    fn bits(&self, operand: usize) -> u64 {
        self.call.arg(operand).get(self.lane)
    }

    fn signed(&self, operand: usize) -> i128 {
        self.ty(operand).sign_extend(self.bits(operand)).into()
    }

    fn float(&self, operand: usize) -> String {
        let scalar = if self.ty(operand).is_wide() { Scalar::Double } else { Scalar::Float };
        scalar.show(self.bits(operand))
    }

    fn conversion(&self, to: Scalar, words: &Vocabulary) -> Explanation {
        let name = to.name();
        Explanation {
            message: format!("converts {} to `{name}`, which cannot hold it", self.float(2)),
            label: format!("here it gives {}", to.show(self.bits(1))),
            notes: vec!["the result differs between cards, and a compiler may assume that it never happens".into()],
            help: Some((words.advice.conversion)(name)),
            ..Explanation::default()
        }
    }

    fn wide_factor(&self, scalar: Scalar) -> Explanation {
        let range = if scalar.is_signed_integer() { -1 << 23..1 << 23 } else { 0..1 << 24 };
        let [a, b] = [2, 3].map(|operand| scalar.to_integer(self.bits(operand)));
        let wide = if range.contains(&a) { b } else { a };
        Explanation {
            message: format!("multiplies {a} by {b} in 24 bits"),
            label: format!("{wide} is outside {} to {}", range.start, range.end - 1),
            notes: vec!["AMD's cards ignore the top byte of each factor, and others do not".into()],
            help: Some("use `*`".into()),
            ..Explanation::default()
        }
    }

    fn signed_overflow(&self, op: Binary) -> Explanation {
        let a = self.signed(1);
        let b = self.signed(2);
        let (symbol, exact) = match op {
            Binary::Add => ('+', a + b),
            Binary::Sub => ('-', a - b),
            Binary::Mul => ('*', a * b),
            Binary::SRem => ('%', -a),
            _ => ('/', -a),
        };
        let name = if self.ty(1).is_wide() { "long" } else { "int" };
        Explanation {
            message: format!("computes {a} {symbol} {b}, which overflows `{name}`"),
            label: format!("it needs {exact}"),
            notes: vec!["it wraps round here, but a compiler may assume that it never happens".into()],
            help: Some("use a wider type, or an unsigned one if it is meant to wrap".into()),
            ..Explanation::default()
        }
    }

    fn wide_shift(&self) -> Explanation {
        let width = self.ty(1).bits();
        let count = self.signed(2);
        Explanation {
            message: format!("shifts a value of {width} bits by {count}"),
            label: format!("the count is taken as {}", count.rem_euclid(width.into())),
            help: Some(format!("widen the value, as in `1ul << n`, or write `& {}` if that is meant", width - 1)),
            ..Explanation::default()
        }
    }

    fn new_nan(&self, maker: &str) -> Explanation {
        let operands = Vec::from_iter((2..self.call.args().len()).map(|operand| self.float(operand)));
        let expression = if maker == "/" { operands.join(" / ") } else { format!("{maker}({})", operands.join(", ")) };
        Explanation {
            message: format!("makes a NaN from {expression}"),
            label: "no operand is a NaN".into(),
            help: Some("test or clamp the operands first".into()),
            ..Explanation::default()
        }
    }
}
