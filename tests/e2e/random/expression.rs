//! Random scalar expressions over the variables of `prelude.cl`. None has a side effect or undefined behaviour.

use super::types::{Integer, UINT, Vector};
use fastrand::Rng;

pub const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

/// Numbers about which narrower arithmetic wraps. Device pointers have 40-bit offsets.
const EDGES: [u64; 12] =
    [0, 1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 30, 1 << 31, 1 << 32, 3_000_000_000, 1 << 38, 1 << 40, 1 << 63];

/// What an expression may depend on.
#[derive(Clone, Copy, PartialEq)]
pub enum Uniformity {
    /// Only what the whole group agrees on.
    Uniform,
    /// Also variables that are uniform unless divergent code has set them.
    MaybeUniform,
    Varying,
}

use Uniformity::{MaybeUniform, Uniform, Varying};

/// Makes the text of expressions. A `depth` bounds how deeply their operators nest.
pub struct Expressions {
    pub rng: Rng,
    /// The vector variables of the function that is being written.
    pub vectors: Vec<(&'static str, Vector)>,
}

impl Expressions {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn uniformity(&mut self) -> Uniformity {
        self.pick(&[Uniform, MaybeUniform, Varying, Varying])
    }

    pub fn integer_type(&mut self) -> Integer {
        Integer { bits: self.pick(&[8, 16, 32, 32, 64, 64]), signed: self.rng.bool() }
    }

    pub fn near_an_edge(&mut self) -> u64 {
        let reach = self.pick(&[1, 1, 40]);
        let number = self.pick(&EDGES).wrapping_add_signed(self.rng.i64(-reach..=reach));
        if self.rng.u8(..4) == 0 { number.wrapping_neg() } else { number }
    }

    fn constant(&mut self) -> String {
        match self.rng.u8(..6) {
            0 | 1 => format!("{:#x}ul", self.near_an_edge()),
            2 => format!("{:#x}ul", self.rng.u64(..)),
            _ => self.rng.i8(-2..12).to_string(),
        }
    }

    fn leaf(&mut self, uniformity: Uniformity) -> String {
        match (uniformity, self.rng.u8(..10)) {
            (_, 0 | 1) => self.constant(),
            (Uniform, _) => self.pick(&["n", "wide", "GROUP_ID", "in[n & 63]", "GROUP_ITEMS", "(n >> 5)"]).into(),
            (MaybeUniform, _) => self.pick(&["u0", "u1", "uw", "k0", "k1", "k2", "n", "wide", "fuel"]).into(),
            (_, 2) => self.leaf(MaybeUniform),
            (_, 3) => self.pick(&["x", "LOCAL_ID", "ITEM", "get_local_id(0)", "get_global_id(1)"]).into(),
            (_, 4) => self.pick(&["r.tag", "r.wide", "q->inner.low", "q->pair.y", "in[LOCAL_ID]", "mine[1]"]).into(),
            (_, 5) => self.component(),
            _ => self.integer_type().variable(),
        }
    }

    /// An expression of exactly this type.
    pub fn integer(&mut self, ty: Integer, uniformity: Uniformity, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return format!("({ty})({})", self.leaf(uniformity)) };
        let text = match self.rng.u8(..if uniformity == Varying { 18 } else { 12 }) {
            0..=9 => self.operation(ty, uniformity, depth),
            10 | 11 => {
                let from = self.integer_type();
                format!("convert_{ty}{}({})", self.pick(&["", "_sat"]), self.integer(from, uniformity, depth))
            }
            12..=15 => self.load(depth),
            16 => self.reduced_vector(depth),
            _ => self.converted_float(ty, depth),
        };
        format!("({ty})({text})")
    }

    /// An operator or a built-in function, on a first operand of this type.
    fn operation(&mut self, ty: Integer, uniformity: Uniformity, depth: u32) -> String {
        let a = self.integer(ty, uniformity, depth);
        let b_uniformity = if uniformity == Varying { self.uniformity() } else { uniformity };
        let b = self.integer(ty, b_uniformity, depth / 2);
        let other_type = self.integer_type();
        let other = self.integer(other_type, b_uniformity, depth / 2);
        let wrapping = ty.wrapping();
        match self.rng.u8(..16) {
            0..=2 => format!("({wrapping}){a} {} ({wrapping}){b}", self.pick(&["+", "-", "*"])),
            3 => format!("({wrapping}){a} << {other}"),
            4 => format!("{a} >> {other}"),
            5 => format!("{a} {} {other}", self.pick(&["&", "|", "^"])),
            6 => {
                // The operands have half the bits of the result, which cannot overflow.
                let (half, whole) = self.pick(&[("short", "int"), ("int", "long")]);
                format!("({whole})({half}){a} {} ({half}){other}", self.pick(&["+", "-", "*"]))
            }
            7..=9 => self.division(ty, &a, &b),
            10 | 11 => {
                let functions = ["min", "max", "rotate", "hadd", "rhadd", "mul_hi", "add_sat", "sub_sat", "abs_diff"];
                format!("{}({a}, {b})", self.pick(&functions))
            }
            12 => format!("{}({a})", self.pick(&["~", "!", "popcount", "clz", "abs"])),
            13 => format!("{a} {} {other}", self.pick(&COMPARISONS)),
            _ => format!("{} ? {a} : {other}", self.condition(uniformity, depth)),
        }
    }

    /// The divisor is never 0, and never -1, by which the least number overflows.
    fn division(&mut self, ty: Integer, a: &str, b: &str) -> String {
        let operator = self.pick(&["/", "%"]);
        let constant = match self.rng.bool() {
            true => self.near_an_edge(),
            false => self.rng.i64(-20..40) as u64,
        };
        let all_ones = u64::MAX >> (64 - ty.bits);
        match self.rng.u8(..5) {
            0 | 1 if ![0, all_ones].contains(&(constant & all_ones)) => format!("{a} {operator} ({ty}){constant:#x}ul"),
            2 => format!("{a} {operator} (({b} & 63) + 1)"),
            3 => format!("{b} != 0 && {b} != -1 ? {a} {operator} {b} : 7"),
            _ => format!("{a} {operator} ({ty})(({b} & ~2) | 1)"),
        }
    }

    /// A `uint` below `limit`.
    pub fn below(&mut self, limit: u32, depth: u32) -> String {
        let uniformity = self.uniformity();
        format!("{} % {limit}", self.integer(UINT, uniformity, depth))
    }

    /// A condition in parentheses.
    pub fn condition(&mut self, uniformity: Uniformity, depth: u32) -> String {
        let ty = self.integer_type();
        let a = self.integer(ty, uniformity, depth.min(1));
        let other = if uniformity == Varying { self.uniformity() } else { uniformity };
        let comparison = self.pick(&COMPARISONS);
        match self.rng.u8(..12) {
            0 | 1 if depth > 0 => {
                let left = self.condition(other, depth - 1);
                let right = self.condition(uniformity, depth - 1);
                format!("({left} {} {right})", self.pick(&["&&", "||"]))
            }
            2 if uniformity == Varying => format!("(LOCAL_ID < {})", self.pick(&[1, 7, 32, 33, 64])),
            3 if uniformity == Varying => {
                format!("({} {comparison} {})", self.float("float", 1), self.float("float", 0))
            }
            4 if uniformity == Varying => self.bounds_test(),
            7 if uniformity == Varying => self.pick(&["(flag)", "(!flag)", "(flag != agreed)"]).into(),
            8 if uniformity != Uniform => "(agreed)".into(),
            5 | 6 => format!("({a} {comparison} {})", self.integer(ty, other, 0)),
            _ => format!("({a} & {})", self.pick(&[1, 2, 3, 4, 16])),
        }
    }

    /// Only operations that are correctly rounded.
    pub fn float(&mut self, ty: &str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return format!("({ty}){}", self.pick(&["f", "d", "c", "uc", "(u0 & 15)", "0.375f", "-2.5f"]));
        };
        let a = self.float(ty, depth);
        let b = self.float(ty, depth);
        match self.rng.u8(..8) {
            0..=2 => format!("({a} {} {b})", self.pick(&["+", "-", "*"])),
            3 => format!("{}({a}, {b})", self.pick(&["fmin", "fmax"])),
            4 | 5 => format!("{}({a})", self.pick(&["fabs", "rint", "trunc", "ceil", "-"])),
            6 => format!("fma({a}, {b}, {a})"),
            _ => format!("({} ? {a} : {b})", self.condition(Varying, 0)),
        }
    }

    /// A float of any magnitude, an infinity or a NaN. It is no denormal, which some cards flush.
    fn any_float(&mut self, ty: &str) -> String {
        let bits = self.integer(UINT, Varying, 0);
        let special = self.pick(&["INFINITY", "-INFINITY", "NAN", "-0.0f", "0x1p31f", "0x1p32f", "0x1p63f", "0x1p64f"]);
        format!("({ty})(x % 5 ? as_float({bits} | 0x800000) : {special})")
    }

    /// An integer that has passed through floating point.
    fn converted_float(&mut self, ty: Integer, depth: u32) -> String {
        let (float, as_bits) = self.pick(&[("float", "as_uint"), ("double", "as_ulong")]);
        let from = self.integer_type();
        let uniformity = self.uniformity();
        let rounded = format!("({float}){}", self.integer(from, uniformity, depth));
        let saturate = format!("convert_{ty}_sat{}", self.pick(&["", "", "_rte", "_rtp", "_rtn"]));
        match self.rng.u8(..6) {
            0 => format!("{as_bits}({rounded})"),
            3 => format!("{saturate}({})", self.any_float(float)),
            4 => format!("{} {} {rounded}", self.any_float(float), self.pick(&COMPARISONS)),
            1 => format!("{saturate}({rounded} * {})", self.float(float, 0)),
            // The rounding error of a product, which is 0 if the two operations are not fused.
            2 => format!("{as_bits}(fma({rounded}, ({float})0.1f, -({rounded} * ({float})0.1f)))"),
            _ => format!("{saturate}({})", self.float(float, depth)),
        }
    }
}
