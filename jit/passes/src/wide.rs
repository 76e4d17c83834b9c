//! Sends operations that 128-bit vectors lack to wavefront-wide functions, and gives every call
//! its operands as lane arrays.
#![allow(unsafe_code)]

use crate::evaluate::quotient_by_zero;
use crate::rewrite::Rewriter;
use wavegrind_ir::*;
use wavegrind_simd::{LANES, widest};

pub fn lower(r: &mut Rewriter, mut inst: Inst) {
    let varies = inst.args.iter().any(|&arg| r.is_varying(arg));
    if varies && let Some(function) = replacement(r, &inst) {
        inst.op = Op::Library(function);
    }
    let operands = match inst.op {
        Op::Store(_) | Op::Atomic(_) => &mut inst.args[1..],
        Op::Library(function) if varies || function.lanes != Lanes::Independent => &mut inst.args[..],
        _ => &mut [],
    };
    for operand in operands {
        if !r.is_varying(*operand) {
            *operand = r.make(Op::Spread, &[*operand], r.ty(*operand));
        }
    }
    r.push_unfolded(inst);
}

static REPLACEMENTS: [(Binary, &LaneFunction); 8] = [
    (Binary::UDiv, &UDIV),
    (Binary::URem, &UREM),
    (Binary::SDiv, &SDIV),
    (Binary::SRem, &SREM),
    (Binary::Shl, &SHL),
    (Binary::LShr, &LSHR),
    (Binary::AShr, &ASHR),
    (Binary::RotateLeft, &ROTATE),
];

fn replacement(r: &Rewriter, inst: &Inst) -> Option<&'static LaneFunction> {
    let Op::Binary(op) = inst.op else { return None };
    let shifts = matches!(op, Binary::Shl | Binary::LShr | Binary::AShr | Binary::RotateLeft);
    if r.ty(inst.args[0]) != Type::I32 || (shifts && !r.is_varying(inst.args[1])) {
        return None;
    }
    REPLACEMENTS.iter().find(|(replaced, _)| *replaced == op).map(|&(_, function)| function)
}

/// The operation on `I32`s that a function stands for, if this pass put it there.
pub fn replaced_operation(function: &LaneFunction) -> Option<Binary> {
    REPLACEMENTS.iter().find(|(_, replacement)| *replacement == function).map(|&(op, _)| op)
}

/// Divides as doubles: that is exact for 32-bit operands, and processors have no vector division of integers.
#[inline(always)]
fn unsigned_quotient(a: u32, b: u32) -> u32 {
    // Adding 2^52 leaves a whole number in the low bits of the mantissa.
    const INTEGERS: f64 = (1u64 << 52) as f64;
    let quotient = ((f64::from(a) / f64::from(b)).trunc() + INTEGERS).to_bits() as u32;
    if b == 0 { quotient_by_zero(a.into()) as u32 } else { quotient }
}

#[inline(always)]
fn signed_quotient(a: u32, b: u32) -> u32 {
    let magnitude = unsigned_quotient((a as i32).unsigned_abs(), (b as i32).unsigned_abs());
    if ((a ^ b) as i32) < 0 { magnitude.wrapping_neg() } else { magnitude }
}

macro_rules! wide_function {
    ($name:ident, |$a:ident, $b:ident| $result:expr) => {
        static $name: LaneFunction = LaneFunction {
            name: stringify!($name),
            params: &[Type::I32; 2],
            results: &[Type::I32],
            lanes: Lanes::Independent,
            entry: || {
                widest!(|operands: *const *mut u8, mask: u64| {
                    for chunk in (0..MAX_LANES / LANES).filter(|chunk| (mask >> (chunk * LANES)) as u16 != 0) {
                        // SAFETY: a `LaneEntry` is given three distinct arrays of `MAX_LANES` lanes.
                        let (a, b, out) = unsafe {
                            let [a, b, out] = *operands.cast::<[*mut [u32; LANES]; 3]>();
                            (*a.add(chunk), *b.add(chunk), &mut *out.add(chunk))
                        };
                        for lane in 0..LANES {
                            let ($a, $b) = (a[lane], b[lane]);
                            out[lane] = $result;
                        }
                    }
                })
            },
        };
    };
}

wide_function!(UDIV, |a, b| unsigned_quotient(a, b));
wide_function!(UREM, |a, b| a.wrapping_sub(unsigned_quotient(a, b).wrapping_mul(b)));
wide_function!(SDIV, |a, b| signed_quotient(a, b));
wide_function!(SREM, |a, b| a.wrapping_sub(signed_quotient(a, b).wrapping_mul(b)));
wide_function!(SHL, |a, b| a.wrapping_shl(b));
wide_function!(LSHR, |a, b| a.wrapping_shr(b));
wide_function!(ASHR, |a, b| (a as i32).wrapping_shr(b) as u32);
wide_function!(ROTATE, |a, b| a.rotate_left(b));
