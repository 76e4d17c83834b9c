//! Seeded sweeps of every maths function, through its entry points.

use crate::half::{DOUBLE_TO_HALF, FLOAT_TO_HALF, HALF_TO_FLOAT, f64_to_half, half_to_f64};
use crate::table::FUNCTIONS;
use crate::{call, find, ulp_bound};
use std::f64::consts::{FRAC_PI_2, PI};
use wavegrind_ir::{LaneFunction, MAX_LANES, Type};
use wavegrind_simd::InstructionSet;

const ROUNDS: usize = 600;

type Lanes = [u64; MAX_LANES];

fn encode(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F32 => (value as f32).to_bits().into(),
        Type::F64 => value.to_bits(),
        _ => value as i32 as u32 as u64,
    }
}

fn decode(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::F64 => f64::from_bits(bits),
        _ => (bits as i32).into(),
    }
}

struct Inputs(fastrand::Rng);

impl Inputs {
    /// A mixture of special values, everyday ones, hard ones and arbitrary bits.
    fn next(&mut self, ty: Type) -> u64 {
        const SPECIAL: [f64; 12] =
            [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 10.0, 1e-40, 1e-310, f64::MAX, f64::INFINITY, f64::NAN];
        let random = &mut self.0;
        let magnitude = match random.u8(..8) {
            0 => SPECIAL[random.usize(..SPECIAL.len())],
            1 => random.u8(..40).into(),
            2 => f64::from(random.u16(..)) * FRAC_PI_2,
            3 => 1.0 + (random.f64() - 0.5) * libm::exp2(-random.f64() * 30.0),
            4 => random.f64() * 4.0,
            5 => libm::exp2(random.f64() * 64.0 - 32.0),
            6 => random.f64() * if ty == Type::F64 { 1100.0 } else { 160.0 },
            _ => return random.u64(..) & ty.mask(),
        };
        encode(ty, if random.bool() { magnitude } else { -magnitude })
    }

    fn arguments(&mut self, function: &LaneFunction) -> Vec<Lanes> {
        function.params.iter().map(|&ty| std::array::from_fn(|_| self.next(ty))).collect()
    }
}

fn error_in_ulps(ty: Type, got: f64, exact: f64) -> f64 {
    if got.to_bits() == decode(ty, encode(ty, exact)).to_bits() || (got.is_nan() && exact.is_nan()) {
        return 0.0;
    }
    if !got.is_finite() || !exact.is_finite() || exact == 0.0 && got == 0.0 {
        return f64::INFINITY;
    }
    let (fraction_bits, least_exponent) = if ty == Type::F32 { (23, -126) } else { (52, -1022) };
    (got - exact).abs() / libm::ldexp(1.0, libm::ilogb(exact).max(least_exponent) - fraction_bits)
}

/// `sin(πx)` and `cos(πx)`, with the signs of zero that the specification gives.
fn half_turns(x: f64) -> (f64, f64) {
    let turn = x.abs() % 2.0;
    let quadrant = (turn * 2.0).round();
    let (sin, cos) = ((turn - quadrant / 2.0) * PI).sin_cos();
    let (sin, cos) = [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][quadrant as usize % 4];
    ((sin + 0.0) * 1f64.copysign(x), cos + 0.0)
}

/// An implementation from elsewhere: mostly the system's C library.
fn reference(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "acos" => |x, _| x.acos(),
        "acosh" => |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        "acospi" => |x, _| x.acos() / PI,
        "asin" => |x, _| x.asin(),
        "asinh" => |x, _| libm::asinh(x),
        "asinpi" => |x, _| x.asin() / PI,
        "atan" => |x, _| x.atan(),
        "atan2" => f64::atan2,
        "atan2pi" => |y, x| y.atan2(x) / PI,
        "atanh" => |x, _| libm::atanh(x),
        "atanpi" => |x, _| x.atan() / PI,
        "cbrt" => |x, _| libm::cbrt(x),
        "cos" => |x, _| x.cos(),
        "cosh" => |x, _| x.cosh(),
        "cospi" => |x, _| half_turns(x).1,
        "erf" => |x, _| libm::erf(x),
        "exp" => |x, _| x.exp(),
        "exp10" => |x, _| 10f64.powf(x),
        "exp2" => |x, _| x.exp2(),
        "expm1" => |x, _| x.exp_m1(),
        "hypot" => f64::hypot,
        "ldexp" => |x, n| libm::ldexp(x, n as i32),
        "log" => |x, _| x.ln(),
        "log10" => |x, _| x.log10(),
        "log1p" => |x, _| x.ln_1p(),
        "log2" => |x, _| x.log2(),
        "pow" | "pown" => f64::powf,
        "powr" => |x, y| if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) },
        "sin" | "sincos" => |x, _| x.sin(),
        "sinh" => |x, _| x.sinh(),
        "sinpi" => |x, _| half_turns(x).0,
        "tan" => |x, _| x.tan(),
        "tanh" => |x, _| x.tanh(),
        "tanpi" => |x, _| half_turns(x).0 / half_turns(x).1,
        _ => return None,
    })
}

#[test]
fn errors_are_within_the_bounds() {
    let mut inputs = Inputs(fastrand::Rng::with_seed(1));
    let mut failures = Vec::new();
    for (row, reference) in FUNCTIONS.iter().filter_map(|row| Some((row, reference(row.name)?))) {
        for function in [&row.float, &row.double] {
            let mut worst = (0.0, String::new());
            for _ in 0..ROUNDS {
                let args = inputs.arguments(function);
                for (lane, &bits) in call(function, &args, u64::MAX)[0].iter().enumerate() {
                    let [x, y] = [0, args.len() - 1].map(|arg| decode(function.params[arg], args[arg][lane]));
                    // C leaves signalling NaNs open, and its library treats them apart.
                    let [x, y] = [x, y].map(|arg| if arg.is_nan() { f64::NAN } else { arg });
                    let got = decode(function.results[0], bits);
                    let exact = reference(x, y);
                    let error = error_in_ulps(function.results[0], got, exact);
                    if error > worst.0 {
                        worst = (error, format!("{function:?}({x:e}, {y:e}) = {got:e}, not {exact:e}: {error:.2} ulp"));
                    }
                }
            }
            failures.extend((worst.0 > ulp_bound(function).unwrap().into()).then_some(worst.1));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn results_depend_on_neither_the_cpu_nor_other_lanes() {
    let mut inputs = Inputs(fastrand::Rng::with_seed(2));
    let maths = FUNCTIONS.iter().flat_map(|row| [&row.float, &row.double]);
    for function in maths.chain([&HALF_TO_FLOAT, &FLOAT_TO_HALF, &DOUBLE_TO_HALF]) {
        for _ in 0..ROUNDS / 10 {
            let args = inputs.arguments(function);
            InstructionSet::Baseline.force().unwrap();
            let expected = call(function, &args, u64::MAX);
            for set in InstructionSet::available() {
                set.force().unwrap();
                let mask = inputs.0.u64(1..) >> inputs.0.u32(..64) | 1 << inputs.0.u32(..64);
                for (got, expected) in call(function, &args, mask).iter().zip(&expected) {
                    for lane in wavegrind_ir::lanes_of(mask) {
                        let first = args[0][lane];
                        assert_eq!(got[lane], expected[lane], "{function:?} of {first:#x} with {set:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn exact_cases_are_exact() {
    let cases: &[(&str, &[f64], &[f64])] = &[
        ("pow", &[3.0, 2.0], &[9.0]),
        ("pow", &[-7.0, 5.0], &[-16807.0]),
        ("pow", &[49.0, 0.5], &[7.0]),
        ("exp10", &[6.0], &[1e6]),
        ("log10", &[1000.0], &[3.0]),
        ("log2", &[1024.0], &[10.0]),
        ("exp2", &[-3.0], &[0.125]),
        ("sincos", &[-0.0], &[-0.0, 1.0]),
        ("rootn", &[-27.0, 3.0], &[-3.0]),
        ("rootn", &[-0.0, -3.0], &[f64::NEG_INFINITY]),
        ("rootn", &[-0.0, 2.0], &[0.0]),
        ("fmod", &[-7.5, 2.0], &[-1.5]),
        ("remainder", &[7.0, 2.0], &[-1.0]),
        ("remquo", &[-1000.25, 1.0], &[-0.25, -104.0]),
        ("frexp", &[48.0], &[0.75, 6.0]),
        ("ilogb", &[0.0], &[i32::MIN as f64]),
        ("ilogb", &[f64::NAN], &[i32::MAX as f64]),
        ("logb", &[-0.3], &[-2.0]),
        ("tgamma", &[5.0], &[24.0]),
        ("erfc", &[0.0], &[1.0]),
        ("lgamma", &[2.0], &[0.0]),
        ("lgamma_r", &[-3.0], &[f64::INFINITY, 0.0]),
    ];
    for &(name, args, expected) in cases {
        for function in [&find(name).unwrap().float, &find(name).unwrap().double] {
            let lanes: Vec<_> = args.iter().zip(function.params).map(|(&arg, &ty)| [encode(ty, arg); _]).collect();
            let results = call(function, &lanes, 1);
            let got: Vec<_> = results.iter().zip(function.results).map(|(lanes, &ty)| decode(ty, lanes[0])).collect();
            assert_eq!(format!("{got:?}"), format!("{expected:?}"), "{function:?}{args:?}");
        }
    }
}

#[test]
fn halves_round_to_nearest_even() {
    const INFINITY: u16 = 0x7c00;
    for bits in 0..INFINITY {
        let exponent = i32::from(bits >> 10);
        let fraction = f64::from(bits & 0x3ff);
        let unit = libm::ldexp(1.0, exponent.max(1) - 25);
        let value = (fraction + if exponent > 0 { 1024.0 } else { 0.0 }) * unit;
        assert_eq!((half_to_f64(bits), half_to_f64(bits | 0x8000)), (value, -value));
        let tie = value + unit / 2.0;
        let rounded = [value, tie.next_down(), tie, tie.next_up(), -value].map(f64_to_half);
        assert_eq!(rounded, [bits, bits, bits + bits % 2, bits + 1, bits | 0x8000]);
    }
    assert_eq!((f64_to_half(1e300), f64_to_half(1e-300), half_to_f64(INFINITY)), (INFINITY, 0, f64::INFINITY));
    assert!(half_to_f64(f64_to_half(f64::NAN)).is_nan());
}
