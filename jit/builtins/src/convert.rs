//! Casts, `convert_*` and `as_*`.

use crate::Language;
use crate::builtin::{Builtin, FIXED, NUMBERS};
use crate::call::Call;
use crate::expr::{Expr, range};
use crate::signature::named_shape;
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{CType, Convert, Hazard, Unary};
use wavegrind_maths::half::{DOUBLE_TO_HALF, FLOAT_TO_HALF, HALF_TO_FLOAT};

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// Splits off a suffix such as `_rtz`.
    pub fn strip(name: &str) -> (&str, Option<Self>) {
        let suffixes = [("_rte", Self::Nearest), ("_rtz", Self::Zero), ("_rtp", Self::Up), ("_rtn", Self::Down)];
        let strip = |&(suffix, rounding)| Some((name.strip_suffix(suffix)?, Some(rounding)));
        suffixes.iter().find_map(strip).unwrap_or((name, None))
    }
}

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    match name.split_once('_')? {
        ("convert", rest) => conversion(rest, language),
        ("as", to) => reinterpretation(to, language),
        _ => None,
    }
}

fn conversion(name: &str, language: &Language) -> Option<Builtin> {
    let (name, rounding) = Rounding::strip(name);
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let (to, width) =
        named_shape(name, language).filter(|(to, _)| !(name.ends_with("_t") || saturate && to.is_float()))?;
    let signature = if width == 1 { format!("{name}(S)") } else { format!("{name}(S{width})") };
    let builtin = Builtin::each(signature, NUMBERS, move |[x]| match (x.scalar.is_float(), to.is_float()) {
        (_, true) => x.round_to(to, rounding.unwrap_or(Rounding::Nearest)),
        (true, false) => float_to_integer(x, to, rounding.unwrap_or(Rounding::Zero), saturate),
        (false, false) if saturate => x.saturate(to),
        (false, false) => x.cast(to),
    });
    Some(builtin.scalar_only())
}

fn float_to_integer(x: Expr<'_>, to: Scalar, rounding: Rounding, saturate: bool) -> Expr<'_> {
    let x = x.cast(x.scalar.max(Float));
    let whole = match rounding {
        Rounding::Zero => x,
        Rounding::Nearest => x.unary(Unary::RoundEven),
        Rounding::Up => x.unary(Unary::Ceil),
        Rounding::Down => x.unary(Unary::Floor),
    };
    if saturate {
        return whole.cast(to.max(Int)).saturate(to);
    }
    let integer = whole.cast(to);
    guard_conversion(whole, integer);
    integer
}

/// Guards against a float whose whole part does not fit the integer that it has been cast to.
pub fn guard_conversion<'a>(float: Expr<'a>, integer: Expr<'a>) {
    let float = float.cast(float.scalar.max(Float));
    let (least, greatest) = range(integer.scalar);
    let digits = if float.scalar == Float { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    // Beside a large least value, no float has a fraction.
    let is_large_enough = if -least < 1 << digits { float.gt((least - 1) as f64) } else { float.ge(least as f64) };
    let fits = is_large_enough & float.lt((greatest + 1) as f64);
    float.code.guard(Hazard::Conversion(integer.scalar), !fits, &[integer, float]);
}

impl Expr<'_> {
    /// Converts as a C cast does. A float out of an integer's range saturates at 32 or 64 bits, as on the cards.
    pub fn cast(self, to: Scalar) -> Self {
        let from = self.scalar;
        match (from, to) {
            _ if from == to => self,
            (Half, _) => self.code.library(&HALF_TO_FLOAT, &[self], Float).cast(to),
            (_, Bool) => self.ne(0),
            (Double, Half) => self.code.library(&DOUBLE_TO_HALF, &[self], Half),
            // An integer that `float` rounds is far beyond the range of `half`.
            (_, Half) => self.code.library(&FLOAT_TO_HALF, &[self.cast(Float)], Half),
            (Float | Double, Float | Double) => self.convert(Convert::FloatToFloat, to),
            (Float | Double, UInt | ULong) => self.convert(Convert::FloatToUnsigned, to),
            (Float | Double, _) => self.convert(Convert::FloatToSigned, to.max(Int)).cast(to),
            (UInt | ULong, Float | Double) => self.convert(Convert::UnsignedToFloat, to),
            (_, Float | Double) => self.cast(from.max(Int)).convert(Convert::SignedToFloat, to),
            _ => self.resize(to),
        }
    }

    fn resize(self, to: Scalar) -> Self {
        let signed = self.scalar.is_signed_integer();
        match self.known_bits() {
            Some(bits) if signed => self.code.int(to, self.scalar.value_type().sign_extend(bits)),
            Some(bits) => self.code.bits(to, bits),
            None => self.code.wrap(self.code.builder().resize(self.value, to.value_type(), signed), to),
        }
    }

    /// Converts between integers, clamping to the new range.
    pub fn saturate(self, to: Scalar) -> Self {
        let ((own_least, own_greatest), (least, greatest)) = (range(self.scalar), range(to));
        let x = if own_least < least { self.max(least as i64) } else { self };
        if own_greatest > greatest { x.min(greatest as i64) } else { x }.cast(to)
    }

    /// Converts to a floating-point type: to nearest first, then one step back if that went the wrong way.
    pub fn round_to(self, to: Scalar, rounding: Rounding) -> Self {
        let nearest = self.cast(to);
        let is_exact = self.scalar == to || self.scalar.size() < to.size();
        if is_exact || rounding == Rounding::Nearest {
            return nearest;
        }
        let (is_above, is_below) = self.compare_rounded(nearest);
        let bits = nearest.signed();
        let is_negative = nearest.top_bit();
        let upwards = is_negative.pick(bits.constant(-1), 1);
        let corrected = match rounding {
            Rounding::Up => bits.unless(is_below, bits + upwards),
            Rounding::Down => bits.unless(is_above, bits - upwards),
            _ => bits.unless((is_negative & is_below) | (!is_negative & is_above), bits - 1),
        };
        let rounded = corrected.bits_as(to);
        if rounded.is_flushing() && self.scalar == Double { self.round_near_zero(rounded, rounding) } else { rounded }
    }

    /// Mends `rounded` where the nearest `float` was a denormal, and so has been flushed before the step.
    fn round_near_zero(self, rounded: Self, rounding: Rounding) -> Self {
        let outwards = match rounding {
            Rounding::Up => 1.0,
            Rounding::Down => -1.0,
            _ => return rounded.flushed(),
        };
        let least_normal = f64::from(f32::MIN_POSITIVE);
        let greatest_denormal = f64::from(f32::MIN_POSITIVE.next_down());
        let distance = self * outwards;
        let reaches_normal = distance.gt(greatest_denormal) & distance.lt(least_normal);
        rounded.flushed().unless(reaches_normal, least_normal * outwards)
    }

    /// For a `float` that was made from bits: zero in place of a denormal, if the device flushes those.
    pub fn flushed(self) -> Self {
        if self.is_flushing() { self.unary(Unary::FlushDenormal) } else { self }
    }

    /// Whether denormals of its type count as zero.
    pub fn is_flushing(self) -> bool {
        self.scalar == Float && self.code.builder().target.flush_denormals
    }

    /// Whether `rounded` lies above this value, and whether below.
    fn compare_rounded(self, rounded: Self) -> (Self, Self) {
        if self.scalar.is_float() || rounded.scalar == Half {
            let common = self.scalar.max(Float);
            let exact = self.cast(common);
            let rounded = rounded.cast(common);
            return (rounded.gt(exact), rounded.lt(exact));
        }
        // Converting back is exact, unless rounding went past the type's greatest value.
        let back = rounded.cast(self.scalar);
        let overflowed = rounded.ge((range(self.scalar).1 + 1) as f64);
        (back.gt(self) | overflowed, back.lt(self))
    }
}

fn reinterpretation(name: &str, language: &Language) -> Option<Builtin> {
    let (to, width) = named_shape(name, language)?;
    let size = to.size() * u64::from(width.next_power_of_two());
    Some(Builtin::new(format!("{name}(any type of {size} bytes)"), FIXED, reinterpret))
}

fn reinterpret<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let byte_for_bool = |x: &Expr<'a>| x.cast(x.scalar.max(Char));
    let mut source: Vec<_> = call.args[0].iter().map(byte_for_bool).collect();
    if let CType::Pointer(_) = call.param(0) {
        source[0] = source[0].convert(Convert::PtrToInt, call.code.size_type());
    }
    let from = source[0].scalar;
    let to = call.result();
    source.resize(source.len().next_power_of_two(), call.code.bits(from, 0));
    let bits = to.as_unsigned();
    let component = |index: usize| {
        if from.size() == to.size() {
            source[index]
        } else if from.size() > to.size() {
            let parts = (from.size() / to.size()) as usize;
            (source[index / parts].unsigned() >> ((index % parts) as i64 * to.size() as i64 * 8)).cast(bits)
        } else {
            let parts = (to.size() / from.size()) as usize;
            pack(&source[index * parts..][..parts], bits)
        }
    };
    (0..call.result_width()).map(|index| component(index).bits_as(to)).collect()
}

/// Joins the bits of several values into one integer, the first lowest.
pub fn pack<'a>(parts: &[Expr<'a>], to: Scalar) -> Expr<'a> {
    let widened = |part: &Expr<'a>| part.unsigned().cast(to);
    let later = parts.iter().zip(0i64..).skip(1);
    later.fold(widened(&parts[0]), |packed, (part, index)| packed | (widened(part) << (index * part.bit_width())))
}
