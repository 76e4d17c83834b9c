//! Guards for arithmetic that is suspect: signed overflow, shifts by the width or more, and the making of NaNs.

use crate::Overload;
use std::sync::Arc;
use wavegrind_ir::{Binary, Builder, Compare, Hazard, Scalar, Value, Values};

/// The built-in functions that can make a NaN from finite numbers, or from one infinity.
const MAKERS_OF_NANS: &str = "acos acosh acospi asin asinpi atanh cos cospi divide fmod log log10 log1p log2 normalize pow \
    powr remainder remquo rootn rsqrt sin sincos sinpi smoothstep sqrt tan tanpi tgamma";

/// For a call that has made `results` from the values of its operands.
pub fn builtin(builder: &mut Builder, overload: &Overload, operands: &[Values], results: &[Value]) {
    let name = stem(&overload.name);
    let is_float = matches!(overload.result.shape(), Some((Scalar::Float | Scalar::Double, _)));
    if !is_float || !MAKERS_OF_NANS.split(' ').any(|own| own == name) {
        return;
    }
    let takes_all = name == "normalize";
    for (index, &result) in results.iter().enumerate() {
        let own = operands.iter().flat_map(|all| all.get(index..=index).filter(|_| !takes_all).unwrap_or(all));
        let floats = Values::from_iter(own.copied().filter(|&value| builder.ty(value).is_float()));
        new_nan(builder, overload.name.clone(), result, &floats);
    }
}

fn stem(name: &str) -> &str {
    ["native_", "half_", "fast_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

pub fn shift(builder: &mut Builder, result: Value, count: Value) {
    let width = builder.int(builder.ty(count), builder.ty(result).bits().into());
    let is_wide = builder.compare(Compare::ULe, width, count);
    builder.guard(Hazard::WideShift, is_wide, &[result, count]);
}

pub fn signed(builder: &mut Builder, op: Binary, a: Value, b: Value, result: Value) {
    let ty = builder.ty(a);
    let zero = builder.int(ty, 0);
    let overflows = match op {
        Binary::Add | Binary::Sub => {
            let is_add = matches!(op, Binary::Add);
            // Adding makes a number less exactly if the addend is negative.
            let [low, high] = if is_add { [result, a] } else { [a, result] };
            let has_fallen = builder.compare(Compare::SLt, low, high);
            let should_fall = builder.compare(Compare::SLt, b, zero);
            builder.binary(Binary::Xor, has_fallen, should_fall)
        }
        Binary::Mul => {
            let high = builder.binary(Binary::SMulHigh, a, b);
            let top = builder.int(ty, (ty.bits() - 1).into());
            let sign = builder.binary(Binary::AShr, result, top);
            builder.compare(Compare::Ne, high, sign)
        }
        Binary::SDiv | Binary::SRem => {
            let least = builder.int(ty, 1 << (ty.bits() - 1));
            let minus_one = builder.int(ty, -1);
            let is_least = builder.compare(Compare::Eq, a, least);
            let negates = builder.compare(Compare::Eq, b, minus_one);
            builder.binary(Binary::And, is_least, negates)
        }
        _ => return,
    };
    builder.guard(Hazard::SignedOverflow(op), overflows, &[a, b]);
}

pub fn new_nan(builder: &mut Builder, maker: Arc<str>, result: Value, operands: &[Value]) {
    let mut is_new = builder.compare(Compare::FNe, result, result);
    for &operand in operands {
        let is_number = builder.compare(Compare::FEq, operand, operand);
        is_new = builder.binary(Binary::And, is_new, is_number);
    }
    builder.guard(Hazard::NewNan(maker), is_new, &[&[result], operands].concat());
}
