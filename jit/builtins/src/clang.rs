//! The `__builtin_*` functions of clang and GCC that kernels use.

use crate::builtin::{Builtin, FIXED, INTEGERS};
use crate::call::{Call, Pointer};
use crate::expr::Expr;
use crate::{Language, integer, maths, relational};
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{Access, Binary, CType, Op, Unary, align_at};

pub fn find(name: &str, _: &Language) -> Option<Builtin> {
    let name = name.strip_prefix("__builtin_")?;
    let builtin = match name {
        "expect" => Builtin::each("long(long, long)", FIXED, |[value]| value),
        // Promises to an optimiser. Nothing here relies on them, so a broken one does no harm.
        "assume" => Builtin::new("void(bool)", FIXED, |_| Vec::new()),
        "unreachable" => Builtin::new("void()", FIXED, |_| Vec::new()),
        "trap" => Builtin::new("void()", FIXED, |call| {
            call.code.builder().trap("traps");
            Vec::new()
        }),
        "memcpy" | "memmove" => Builtin::new("void *(void *, const void *, size_t)", FIXED, move_bytes),
        "memset" => Builtin::new("void *(void *, int, size_t)", FIXED, set_bytes),
        "abs" => Builtin::uniform(&[Int], |[x]| integer::abs(x)),
        "labs" | "llabs" => Builtin::uniform(&[Long], |[x]| integer::abs(x)),
        _ => bit_count(name).or_else(|| bit_order(name)).or_else(|| overflow(name)).or_else(|| float(name))?,
    };
    Some(builtin.scalar_only())
}

fn bit_count(name: &str) -> Option<Builtin> {
    let stem = name.trim_end_matches('l');
    let count: for<'a> fn([Expr<'a>; 1]) -> Expr<'a> = match stem {
        "clz" => |[x]| x.unary(Unary::LeadingZeros),
        "ctz" => |[x]| x.unary(Unary::TrailingZeros),
        "popcount" => |[x]| x.unary(Unary::Popcount),
        "parity" => |[x]| x.unary(Unary::Popcount) & 1,
        "ffs" => |[x]| (x.unary(Unary::TrailingZeros) + 1).unless(x.eq(0), 0),
        _ => return None,
    };
    Some(Builtin::each("int(S)", if stem == name { &[UInt] } else { &[ULong] }, count))
}

fn bit_order(name: &str) -> Option<Builtin> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let types: &[Scalar] = match &name[stem.len()..] {
        "8" => &[UChar],
        "16" => &[UShort],
        "32" => &[UInt],
        "64" => &[ULong],
        _ => return None,
    };
    Some(match stem {
        "bswap" => Builtin::uniform(types, |[x]| reverse(x, 8)),
        "bitreverse" => Builtin::uniform(types, |[x]| reverse(x, 1)),
        "rotateleft" => Builtin::uniform(types, |[x, count]| x.binary(Binary::RotateLeft, count)),
        "rotateright" => Builtin::uniform(types, |[x, count]| x.binary(Binary::RotateLeft, -count)),
        _ => return None,
    })
}

/// Reverses the order of fields of `bits` bits, by swapping ever larger neighbours.
fn reverse(mut x: Expr<'_>, mut bits: i64) -> Expr<'_> {
    while bits < x.bit_width() {
        let even_fields = (u64::MAX / ((1 << bits) + 1)) as i64;
        x = ((x & even_fields) << bits) | ((x >> bits) & even_fields);
        bits *= 2;
    }
    x
}

/// `add_overflow` and its kin, whose operands may differ in type, and the typed forms such as `uaddl_overflow`.
fn overflow(name: &str) -> Option<Builtin> {
    let name = name.strip_suffix("_overflow")?;
    let operations = [("add", Binary::Add), ("sub", Binary::Sub), ("mul", Binary::Mul)];
    let (affixes, op) = operations.iter().find_map(|&(word, op)| Some((name.split_once(word)?, op)))?;
    let (signature, types): (_, &[Scalar]) = match affixes {
        ("", "") => (
            "bool(long, long, S *) | bool(long, ulong, S *) | bool(ulong, long, S *) | bool(ulong, ulong, S *)",
            INTEGERS,
        ),
        ("s", "") => ("bool(S, S, S *)", &[Int]),
        ("u", "") => ("bool(S, S, S *)", &[UInt]),
        ("s", "l" | "ll") => ("bool(S, S, S *)", &[Long]),
        ("u", "l" | "ll") => ("bool(S, S, S *)", &[ULong]),
        _ => return None,
    };
    let builtin = Builtin::new(signature, types, move |call| {
        let (exact, exceeds_128_bits) = Wide::of(call.arg(0)).apply(op, Wide::of(call.arg(1)));
        let result = exact.low.cast(call.element);
        call.store_output(call.element, &[result]);
        let stored = Wide::of(result);
        vec![exceeds_128_bits | stored.low.ne(exact.low) | stored.high.ne(exact.high)]
    });
    Some(builtin.accessing_pointees())
}

/// A signed integer of 128 bits, as two `ulong`s.
#[derive(Clone, Copy)]
struct Wide<'a> {
    high: Expr<'a>,
    low: Expr<'a>,
}

impl<'a> Wide<'a> {
    fn of(x: Expr<'a>) -> Self {
        let low = x.cast(ULong);
        Self { high: if x.scalar.is_signed_integer() { (low.signed() >> 63).unsigned() } else { low.constant(0) }, low }
    }

    /// The result, and whether it wrapped, which only a product of two huge `ulong`s can.
    fn apply(self, op: Binary, other: Self) -> (Self, Expr<'a>) {
        let low = self.low.binary(op, other.low);
        let never = self.low.code.int(Bool, 0);
        let (high, wrapped) = match op {
            Binary::Add => (self.high + other.high + low.lt(self.low).cast(ULong), never),
            Binary::Sub => (self.high - other.high - self.low.lt(other.low).cast(ULong), never),
            _ => {
                let high = self.low.mul_high(other.low) + (self.high & -other.low) + (other.high & -self.low);
                (high, self.high.eq(other.high) & high.top_bit())
            }
        };
        (Self { high, low }, wrapped)
    }
}

/// Functions that are named as in C: plain for `double`, with `f` for `float` and `f16` for `half`.
fn float(name: &str) -> Option<Builtin> {
    let suffixes: [(&str, &[Scalar]); 3] = [("", &[Double]), ("f", &[Float]), ("f16", &[Half])];
    let typed = |&(suffix, types)| {
        let constant =
            |signature, value| Builtin::new(signature, types, move |call| vec![call.code.float(call.element, value)]);
        match name.strip_suffix::<&str>(suffix)? {
            "inf" | "huge_val" => Some(constant("S()", f64::INFINITY)),
            "nan" => Some(constant("S(const char *)", f64::NAN)),
            "nearbyint" => Some(Builtin { types, ..maths::standard("rint")? }),
            stem => Some(Builtin { types, ..maths::standard(stem)? }),
        }
    };
    relational::float_test(name).or_else(|| suffixes.iter().find_map(typed))
}

/// The longest run of bytes that is handled without a loop, so that small objects can stay in registers.
const MOST_UNROLLED: u64 = 128;

/// The widest integer, up to a word, that divides a known size and what every pointer promises.
fn unit(call: &Call<'_>, size: u64) -> Scalar {
    let target = call.code.builder().target;
    let align = |index| if let CType::Pointer(to) = call.param(index) { to.ty.align(target) } else { 4 };
    Scalar::integer(align_at(4, size | align(0) | align(1)), false)
}

/// Accesses whose bytes may be undefined, as in copying a struct.
fn raw(pointer: Pointer<'_>) -> Access {
    Access { aggregate: true, ..Access::new(pointer.space, 1) }
}

fn load_raw<'a>(from: Pointer<'a>, index: Expr<'a>, unit: Scalar) -> Expr<'a> {
    index.code.op(Op::Load(raw(from)), &[from.offset(index, unit.size()).address], &[unit])[0]
}

fn store_raw<'a>(to: Pointer<'a>, index: Expr<'a>, value: Expr<'a>) {
    index.code.op(Op::Store(raw(to)), &[to.offset(index, value.scalar.size()).address, value], &[]);
}

/// The unit and the indices of a short run of known size.
fn unrolled<'a>(call: &Call<'a>) -> Option<(Scalar, Vec<Expr<'a>>)> {
    let size = call.arg(2).known_bits().filter(|&size| size <= MOST_UNROLLED)?;
    let unit = unit(call, size);
    Some((unit, (0..size / unit.size()).map(|index| call.code.bits(ULong, index)).collect()))
}

fn move_bytes<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let to = call.pointer(0);
    let from = call.pointer(1);
    let size = call.arg(2).cast(ULong);
    if let Some((unit, indices)) = unrolled(call) {
        let values: Vec<_> = indices.iter().map(|&index| load_raw(from, index, unit)).collect();
        indices.iter().zip(values).for_each(|(&index, value)| store_raw(to, index, value));
    } else {
        let backwards = from.address.lt(to.address);
        call.code.repeat(size, |step| {
            let index = step.unless(backwards, size - 1 - step);
            store_raw(to, index, load_raw(from, index, UChar));
        });
    }
    vec![to.address]
}

fn set_bytes<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let to = call.pointer(0);
    let byte = call.arg(1).cast(UChar);
    match unrolled(call) {
        Some((unit, indices)) => {
            let pattern = byte.cast(unit) * 0x0101_0101;
            indices.iter().for_each(|&index| store_raw(to, index, pattern));
        }
        None => call.code.repeat(call.arg(2), |index| store_raw(to, index, byte)),
    }
    vec![to.address]
}
