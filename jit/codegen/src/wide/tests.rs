//! Runs each operation on awkward numbers in each width that the processor has, and holds it to `evaluate`.
#![allow(unsafe_code)]

use super::lower::Vectors;
use super::program::{Array, Effect, Program, Routine, Shadows, Source};
use super::*;
use crate::arithmetic::Arithmetic;
use crate::width::Width;
use cranelift_module::Module;
use wavegrind_ir::Type::{self, *};
use wavegrind_ir::{Binary, Compare, Convert, MAX_LANES, Op, Unary};
use wavegrind_passes::evaluate::evaluate;
use wavegrind_simd::InstructionSet;

const ARRAY_BYTES: u32 = 8 * MAX_LANES as u32;
const RESULT: usize = 3;

fn samples(ty: Type) -> Vec<u64> {
    let powers = [0, 1, 5, 7, 11, 15, 16, 23, 24, 25, 31, 32, 33, 52, 53, 54, 62, 63].map(|bit| 1u64 << bit);
    // These lie just past half way between two floats, which a conversion that rounds twice gets wrong.
    let near_ties = [(1 << 60) + (1 << 36) + 1, (1 << 63) + (1 << 39) + 1, 0x9e37_79b9_7f4a_7c15];
    let integers = powers.into_iter().chain(near_ties).flat_map(|bits| [bits - 1, bits, bits.wrapping_neg()]);
    let specials = [0.5, 1.5, 2.5, 0.3, 1e-40, 1e-310, 1e300, 4294967295.5, f64::INFINITY, f64::NAN];
    let floats = integers.clone().take(40).map(|bits| bits as i64 as f64).chain(specials).flat_map(|x| [x, -x]);
    match ty {
        F32 => floats.map(|x| (x as f32).to_bits().into()).collect(),
        F64 => floats.map(f64::to_bits).collect(),
        _ => integers.map(|bits| bits & ty.mask()).collect(),
    }
}

fn place(number: usize, ty: Type) -> crate::Place {
    let home = number as u32 * ARRAY_BYTES;
    if ty.is_wide() { crate::Place::Wide(home) } else { crate::Place::Narrow(home) }
}

fn halves(number: usize, ty: Type) -> Vec<Array> {
    let halves = if ty.is_wide() { vec![Some(0), Some(1)] } else { vec![None] };
    halves.into_iter().map(|half| Array { home: number as u32 * ARRAY_BYTES, half }).collect()
}

/// With `last`, that is the last operand, as a constant.
fn check(width: Width, op: &Op, (from, count, to): (Type, usize, Type), last: Option<u64>) {
    let mut program = Program::new(width);
    let mut args = Vec::from_iter((0..count).map(|number| {
        let ids = Vec::from_iter(halves(number, from).into_iter().map(|array| program.source(Source::Array(array))));
        Vectors { low: ids[0], high: ids.get(1).copied() }
    }));
    last.into_iter().for_each(|bits| args[count - 1] = program.constant(from, bits));
    let result = program.op(op, &args, from, to);
    assert!(!program.is_incomplete, "{op:?} on {from:?}");
    for (array, id) in halves(RESULT, to).into_iter().zip([result.low, result.upper()]) {
        program.effect(Effect::StoreArray(array), id);
    }
    let mut text = Text::default();
    let routine = Routine { windows: Vec::new(), programs: vec![program], shadows: Shadows::Absent };
    let start = write::function(&mut text, &routine, None).unwrap();
    if !InstructionSet::available().any(|set| Width::of(set) == Some(width)) {
        return;
    }
    let mut module = crate::target::new_module().unwrap();
    let id = module.declare_anonymous_function(&module.make_signature()).unwrap();
    module.define_function_bytes(id, Loops::ALIGN, &text.into_bytes(), &[]).unwrap();
    module.finalize_definitions().unwrap();
    let address = module.get_finalized_function(id).wrapping_add(start as usize);
    // SAFETY: a loop has this signature.
    let run = unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut u8, u64) -> u32>(address) };

    let samples = samples(from);
    let rows = (0..samples.len().pow(count.min(2) as u32)).map(|row| {
        let picks = [row, row / samples.len(), row * 7 + 3];
        let mut operands = Vec::from_iter(picks[..count].iter().map(|pick| samples[pick % samples.len()]));
        last.into_iter().for_each(|bits| operands[count - 1] = bits);
        operands
    });
    for rows in Vec::from_iter(rows).chunks(MAX_LANES) {
        let mut frame = [0u64; (RESULT + 1) * MAX_LANES];
        let frame = frame.as_mut_ptr().cast();
        for (lane, operands) in rows.iter().enumerate() {
            // SAFETY: the frame has these arrays.
            operands
                .iter()
                .enumerate()
                .for_each(|(number, &bits)| unsafe { place(number, from).set(frame, lane, bits) });
        }
        // SAFETY: the loop touches only those.
        assert_eq!(unsafe { run(frame, u64::MAX) }, 1);
        for (lane, operands) in rows.iter().enumerate() {
            // SAFETY: as above.
            let bits = unsafe { place(RESULT, to).get(frame, lane) } & to.mask();
            let expected = evaluate(op, from, to, operands).unwrap();
            // The passes make a NaN canonical where its bits can be seen.
            let is_computed = to.is_float() && op.is_arithmetic();
            let canonical =
                |bits| if is_computed { evaluate(&Op::CanonicalNan, to, to, &[bits]).unwrap() } else { bits };
            assert_eq!(
                canonical(bits),
                canonical(expected),
                "{op:?} of {operands:x?}, {from:?} to {to:?}, in {width:?}"
            );
        }
    }
}

#[test]
fn each_operation_gives_the_bits_of_the_evaluator() {
    use {Binary::*, Compare::*, Convert::*, Unary::*};
    let mut cases = Vec::new();
    for ty in [I32, I64] {
        let shared = [Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, RotateLeft, UMin, UMax, SMin, SMax];
        let narrow = [UMulHigh, SMulHigh, UDiv, SDiv, URem, SRem].into_iter().filter(|_| ty == I32);
        cases.extend(shared.into_iter().chain(narrow).map(|op| (Op::Binary(op), (ty, 2, ty))));
        cases.extend([Not, LeadingZeros, TrailingZeros, Popcount].map(|op| (Op::Unary(op), (ty, 1, ty))));
        cases.extend([Eq, Ne, ULt, ULe, SLt, SLe].map(|op| (Op::Compare(op), (ty, 2, Bool))));
    }
    for ty in [F32, F64] {
        cases.extend([FAdd, FSub, FMul, FDiv, FMin, FMax].map(|op| (Op::Binary(op), (ty, 2, ty))));
        cases.extend([FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven].map(|op| (Op::Unary(op), (ty, 1, ty))));
        cases.extend([FEq, FNe, FLt, FLe].map(|op| (Op::Compare(op), (ty, 2, Bool))));
        cases.extend([(Op::Fma, (ty, 3, ty)), (Op::CanonicalNan, (ty, 1, ty))]);
        cases.extend([FloatToSigned, FloatToUnsigned].map(|op| (Op::Convert(op), (ty, 1, I32))));
        for from in [I32, I64] {
            cases.extend([SignedToFloat, UnsignedToFloat].map(|op| (Op::Convert(op), (from, 1, ty))));
        }
    }
    for (narrow, wide) in [(I8, I16), (I8, I32), (I16, I32), (I16, I64), (I32, I64)] {
        cases.extend([ZeroExtend, SignExtend].map(|op| (Op::Convert(op), (narrow, 1, wide))));
        cases.push((Op::Convert(Truncate), (wide, 1, narrow)));
    }
    cases.extend([(F32, 1, F64), (F64, 1, F32)].map(|types| (Op::Convert(FloatToFloat), types)));
    cases.push((Op::Unary(FlushDenormal), (F32, 1, F32)));
    for width in [Width::Avx2, Width::Avx512] {
        for (op, types) in &cases {
            let constants = [0, 1, 31, 37].into_iter().filter(|_| types.1 == 2 && !types.0.is_float());
            constants.map(Some).chain([None]).for_each(|last| check(width, op, *types, last));
        }
    }
}
