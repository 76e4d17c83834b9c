//! The error that the OpenCL specification allows each operation.

use wavegrind_ir::{Binary, FloatOptions, Op, Type, Unary};

/// The bound of `half_*` and `fast_*` functions. `native_*` ones have none, and are held to the same.
const COARSE_ULPS: f64 = 8192.0;
/// What a coarse function may miss by where its result crosses zero.
const COARSE_ABSOLUTE: f64 = 1.0 / 2048.0;
/// The same for a logarithm with relaxed maths.
const RELAXED_LOG_ABSOLUTE: f64 = 1.0 / (1 << 21) as f64;
/// A `float` division may be 2.5 ULPs from the true result, and a square root 3.
const DIVISION_ULPS: f64 = 3.0;
/// AMD's reciprocals and roots of a `double` are only first guesses, as good as those of a `float`.
const SEED_ULPS: f64 = (1 << 29) as f64;
/// The emulator's own maths functions are not all correctly rounded.
const OWN_ULPS: f64 = 1.0;
/// The error allowed in `smoothstep`, whatever its type.
const SMOOTHSTEP_ABSOLUTE: f64 = 1e-5;
/// Built-ins that the front end spells out, and that a device may compute in any way.
const FORMULAS: [&str; 10] = [
    "cross",
    "distance",
    "dot",
    "fast_distance",
    "fast_length",
    "fast_normalize",
    "length",
    "mix",
    "normalize",
    "smoothstep",
];

/// How far a result may be from the emulator's. The parts add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bound {
    pub ulps: f64,
    pub absolute: f64,
    /// The result may also be that for a first argument which is this far off, as after a rough range reduction.
    pub argument_ulps: f64,
    /// Whether a zero may have either sign.
    pub loses_zero_sign: bool,
}

impl Bound {
    pub fn ulps(ulps: f64) -> Self {
        Self { ulps, ..Self::default() }
    }
}

/// An operation in its context.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub op: &'a Op,
    pub ty: Type,
    /// The built-in that it is part of.
    pub builtin: Option<&'a str>,
    pub options: FloatOptions,
}

impl Operation<'_> {
    /// `None` if the result must be the emulator's. Contraction is a matter apart.
    pub fn bound(self) -> Option<Bound> {
        let bound = match self.op {
            _ if let Some(instruction) = self.builtin.and_then(|name| name.strip_prefix("__builtin_amdgcn_")) => {
                self.of_instruction(instruction)?
            }
            Op::Library(function) => self.of_function(wavegrind_maths::ulp_bound(function)?.into()),
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => self.of_division(),
            Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul) | Op::Fma => self.of_arithmetic(),
            _ => return None,
        };
        let loses_zero_sign = self.options.no_signed_zeros || self.is_in_formula();
        Some(Bound { loses_zero_sign, ..bound }).filter(|bound| *bound != Bound::default())
    }

    fn is_in_formula(self) -> bool {
        self.builtin.is_some_and(|name| FORMULAS.contains(&name))
    }

    fn has_prefix(self, prefix: &str) -> bool {
        self.ty == Type::F32 && self.builtin.is_some_and(|name| name.starts_with(prefix))
    }

    fn of_function(self, ulps: f64) -> Bound {
        if ulps == 0.0 {
            return Bound::default();
        }
        let name = self.builtin.unwrap_or_default();
        let plain = name.trim_start_matches("native_").trim_start_matches("half_");
        let smallest_normal = if self.ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let epsilon = if self.ty == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let absolute = match plain {
            // The specification gives it no bound, as its result crosses zero.
            "lgamma" | "lgamma_r" => ulps * epsilon,
            // A result that underflows to zero has no ULP to measure by.
            "exp" | "exp2" | "exp10" | "erfc" | "pow" | "pown" | "powr" => ulps * epsilon * smallest_normal,
            _ => 0.0,
        };
        let strict = Bound { ulps: ulps + OWN_ULPS, absolute, ..Bound::default() };
        let coarse = Bound { ulps: COARSE_ULPS, absolute: smallest_normal, ..Bound::default() };
        let crossing_zero = Bound { absolute: COARSE_ABSOLUTE, argument_ulps: 4.0, ..coarse };
        let is_relaxed = self.options.unsafe_math && self.ty == Type::F32;
        match plain {
            "sin" | "cos" | "tan" | "log" | "log2" | "log10" if self.has_prefix("native_") => crossing_zero,
            _ if self.has_prefix("native_") || self.has_prefix("half_") => coarse,
            _ if !is_relaxed => strict,
            "sin" | "cos" | "sincos" | "sinpi" | "cospi" => Bound { ulps: strict.ulps, ..crossing_zero },
            "exp" | "exp2" | "exp10" | "cosh" => Bound { argument_ulps: 4.0, ..strict },
            "log" | "log2" | "log10" => Bound { absolute: RELAXED_LOG_ABSOLUTE, ..strict },
            // These may be derived from the others.
            "tan" | "tanpi" | "sinh" | "tanh" | "asinh" | "acosh" | "atanh" | "expm1" | "log1p" => crossing_zero,
            "acos" | "acospi" | "asin" | "asinpi" | "atan" | "atanpi" | "atan2" | "atan2pi" => coarse,
            "cbrt" | "pow" | "pown" | "powr" | "rootn" => coarse,
            _ => strict,
        }
    }

    /// For a part of one of AMD's instructions, by its ISA guides.
    fn of_instruction(self, name: &str) -> Option<Bound> {
        Some(match (name, self.op) {
            ("rcp" | "rsq", Op::Binary(Binary::FDiv)) | ("sqrt", Op::Unary(Unary::Sqrt)) => Bound::ulps(SEED_ULPS),
            ("rcpf" | "rsqf", Op::Binary(Binary::FDiv)) | ("sqrtf", Op::Unary(Unary::Sqrt)) => {
                Bound::ulps(DIVISION_ULPS)
            }
            ("sinf" | "cosf" | "logf" | "exp2f", Op::Library(_)) => {
                let native = if name == "exp2f" { "native_exp2" } else { "native_sin" };
                Self { builtin: Some(native), ..self }.of_function(COARSE_ULPS)
            }
            ("fdot2", Op::Binary(Binary::FAdd)) => Bound::ulps(1.0),
            _ => return None,
        })
    }

    /// For a division or a square root.
    fn of_division(self) -> Bound {
        let is_root = matches!(self.op, Op::Unary(_));
        let is_rough = ["native_", "half_", "fast_"].into_iter().any(|prefix| self.has_prefix(prefix));
        match self.builtin {
            // A reciprocal root gets its whole bound at the division.
            Some("rsqrt" | "native_rsqrt" | "half_rsqrt" | "fast_normalize") if is_root => Bound::default(),
            _ if is_rough => Bound::ulps(COARSE_ULPS),
            Some("rsqrt") => Bound::ulps(2.0 + 2.0 * OWN_ULPS),
            Some("smoothstep") => Bound { absolute: SMOOTHSTEP_ABSOLUTE, ..Bound::default() },
            _ if self.is_in_formula() || self.options.unsafe_math => Bound::ulps(DIVISION_ULPS),
            _ if self.ty == Type::F64 || self.options.correctly_rounded_divide_sqrt => Bound::default(),
            _ => Bound::ulps(DIVISION_ULPS),
        }
    }

    /// For a sum or a product.
    fn of_arithmetic(self) -> Bound {
        match self.builtin {
            Some("degrees" | "radians") => Bound::ulps(2.0 + OWN_ULPS),
            _ if self.is_in_formula() => Bound::ulps(1.0),
            // The compiler may regroup them.
            None | Some("mad" | "fma") if self.options.unsafe_math => Bound::ulps(1.0),
            _ => Bound::default(),
        }
    }
}
