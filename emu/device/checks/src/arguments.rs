//! `argument-mismatch`: the host has passed an integer's bits for a float, or a float's for an integer.
//!
//! Only the bits tell, so it is a warning. An integer below 2^23 reads as a denormal or, if negative, as a NaN. A round float
//! reads as an integer of about 10^9. The kernel must also use the argument as that type, and not just its bits.
//!
//! Blind spots: larger integers, floats with many digits, and the contents of buffers and structs.

use crate::check::{KernelCheck, Registration};
use crate::report::{Explanation, Remark, Violation};
use crate::{CheckOptions, LaunchCheck, Verdict};
use rustc_hash::FxHashSet;
use std::sync::OnceLock;
use wavegrind_analysis::Analysis;
use wavegrind_execution::Dispatch;
use wavegrind_findings::{Cause, Kind};
use wavegrind_ir::{Binary, CType, Compare, Convert, KernelParam, Op, Origin, Scalar, Value};

pub const CHECK: Registration =
    Registration { kinds: &[Kind::ArgumentMismatch], for_kernel: |_| Box::new(Arguments::default()) };

#[derive(Default)]
struct Arguments {
    /// The values that the kernel takes as numbers. It is worked out when some bits are first in doubt.
    numbers: OnceLock<FxHashSet<Value>>,
}

/// A parameter whose bits are those of another type.
struct Mismatch<'a> {
    param: &'a KernelParam,
    scalar: Scalar,
    bits: u64,
    meant: Scalar,
    first_use: Option<Origin>,
}

impl KernelCheck for Arguments {
    fn for_launch<'a>(&'a self, dispatch: &'a Dispatch<'a>, _: CheckOptions) -> Option<Box<dyn LaunchCheck + 'a>> {
        let analysis = dispatch.analysis();
        let why = analysis.source().vocabulary.untyped_arguments?;
        let mut given = dispatch.params();
        let mut mismatches = Vec::new();
        for (param, values) in analysis.source().param_values(&analysis.prepared.function) {
            let components = given.split_off(..values.len())?;
            let (CType::Scalar(scalar) | CType::Vector(scalar, _)) = param.ty else { continue };
            mismatches.extend(components.iter().find_map(|&(value, bits)| {
                let meant = likely_type(scalar, bits)?;
                let numbers = self.numbers.get_or_init(|| numbers(analysis));
                let first_use = || analysis.prepared.instructions().find(|(_, _, inst)| inst.args.contains(&value));
                let mismatch =
                    || Mismatch { param, scalar, bits, meant, first_use: first_use().map(|(_, _, inst)| inst.origin) };
                numbers.contains(&value).then(mismatch)
            }));
        }
        (!mismatches.is_empty()).then(|| Box::new(Mismatches { mismatches, why }) as _)
    }
}

/// The other type that some bits look like, if they make no sense as their own.
fn likely_type(scalar: Scalar, bits: u64) -> Option<Scalar> {
    // The least of the negative ones would be the NaN that x86 makes.
    let is_small = |integer: Scalar, digits: u32| {
        bits != 0 && (1 - (1 << (digits - 2))..1 << (digits - 1)).contains(&integer.to_integer(bits))
    };
    let is_round = |float: Scalar, digits: u32| {
        // A power of two is a likely integer too, such as a limit or a mask.
        (1e-3..1e7).contains(&float.to_f64(bits).abs())
            && bits.trailing_zeros() >= digits / 2
            && !bits.is_power_of_two()
    };
    match scalar {
        Scalar::Float => is_small(Scalar::Int, f32::MANTISSA_DIGITS).then_some(Scalar::Int),
        Scalar::Double => is_small(Scalar::Long, f64::MANTISSA_DIGITS).then_some(Scalar::Long),
        Scalar::Int | Scalar::UInt => {
            (is_round(Scalar::Float, f32::MANTISSA_DIGITS) && bits >> 31 == 0).then_some(Scalar::Float)
        }
        Scalar::Long | Scalar::ULong => {
            (is_round(Scalar::Double, f64::MANTISSA_DIGITS) && bits >> 63 == 0).then_some(Scalar::Double)
        }
        _ => None,
    }
}

fn numbers(analysis: &Analysis) -> FxHashSet<Value> {
    let function = &analysis.prepared.function;
    let takes_numbers = |op: &Op| match op {
        Op::Binary(Binary::And | Binary::Or | Binary::Xor | Binary::Shl | Binary::LShr | Binary::RotateLeft) => false,
        Op::Compare(Compare::Eq | Compare::Ne) | Op::Convert(Convert::Bitcast | Convert::Truncate) => false,
        Op::Convert(_) | Op::LanesLess | Op::Address { .. } => true,
        op => op.is_arithmetic(),
    };
    let insts = || analysis.prepared.instructions().map(|(_, _, inst)| inst);
    // Bits that pass from one family to the other have been reinterpreted on purpose.
    let of_family = |is_float: bool| {
        // Kernels that fill or copy take any type's bits as integers, and never as floats.
        let takers = insts().filter(move |inst| takes_numbers(&inst.op) || (is_float && !inst.op.is_pure()));
        let operands = takers.flat_map(|inst| inst.args.iter().copied());
        analysis.dataflow().ancestors(operands, move |value| function.ty(value).is_float() == is_float)
    };
    of_family(true).chain(of_family(false)).map(|(value, _)| value).collect()
}

struct Mismatches<'a> {
    mismatches: Vec<Mismatch<'a>>,
    why: &'static str,
}

impl LaunchCheck for Mismatches<'_> {
    fn conclude(&self, verdict: &mut Verdict) {
        for &Mismatch { param, scalar, bits, meant, first_use } in &self.mismatches {
            let cause = if scalar.is_float() { Cause::IntegerForFloat } else { Cause::FloatForInteger };
            let violation =
                Violation::of_launch(Kind::ArgumentMismatch, Origin { span: param.span, inlined: None }, cause);
            let explanation = Explanation {
                message: format!(
                    "the argument `{}` has the bits of the `{}` {}",
                    param.name,
                    meant.name(),
                    meant.show(bits)
                ),
                label: format!("as a `{}` they are {}", scalar.name(), scalar.show(bits)),
                elsewhere: Vec::from_iter(first_use.map(|origin| Remark::new(origin, "it is used here"))),
                notes: vec![self.why.into()],
                help: Some(format!("pass a cl_{}", param.ty)),
                ..Explanation::default()
            };
            verdict.report(violation, explanation);
        }
    }
}
