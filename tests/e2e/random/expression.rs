//! Random expressions over the variables of `prelude.cl`. None has a side effect or undefined behaviour.

use fastrand::Rng;

pub const INTEGERS: [(&str, &str); 8] = [
    ("char", "c"),
    ("uchar", "uc"),
    ("short", "s"),
    ("ushort", "us"),
    ("int", "i"),
    ("uint", "ui"),
    ("long", "l"),
    ("ulong", "ul"),
];

/// What an expression may depend on.
#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    /// Only what the whole group agrees on.
    Uniform,
    /// Also variables that are uniform unless divergent code has set them.
    Doubtful,
    Varying,
}

pub struct Expressions(pub Rng);

impl Expressions {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    pub fn spread(&mut self) -> Spread {
        self.pick(&[Spread::Uniform, Spread::Doubtful, Spread::Varying, Spread::Varying])
    }

    fn constant(&mut self) -> String {
        match self.0.u8(..4) {
            0 => self.pick(&["-1", "127", "-128", "255", "65535", "0x7fffffff", "0x80000000u", "(1UL << 63)"]).into(),
            1 => format!("{}u", self.0.u32(..)),
            _ => self.0.u8(..12).to_string(),
        }
    }

    fn leaf(&mut self, spread: Spread) -> String {
        match (spread, self.0.u8(..8)) {
            (_, 0) => self.constant(),
            (Spread::Uniform, _) => self.pick(&["n", "GROUP_ID", "in[n & 63]", "GROUP_ITEMS", "(n >> 5)"]).into(),
            (Spread::Doubtful, _) => self.pick(&["u0", "u1", "k0", "k1", "k2", "n", "fuel"]).into(),
            (_, 1) => self.leaf(Spread::Doubtful),
            (_, 2) => self.pick(&["x", "LOCAL_ID", "ITEM", "get_local_id(0)", "get_global_id(1)"]).into(),
            (_, 3) => self.pick(&["v.x", "v.w", "w.s5", "r.tag", "r.wide", "in[LOCAL_ID]", "mine[1]"]).into(),
            _ => self.pick(&INTEGERS).1.into(),
        }
    }

    /// An element of some array, which may be assigned to.
    pub fn element(&mut self, depth: u32) -> String {
        let (array, mask) = self.pick(&[("a", 7), ("b", 7), ("p", 3), ("r.parts", 3), ("mine", 3)]);
        format!("{array}[{}]", self.below(mask + 1, depth))
    }

    /// A `uint` below `limit`.
    pub fn below(&mut self, limit: u32, depth: u32) -> String {
        let spread = self.spread();
        format!("{} % {limit}", self.integer("uint", spread, depth))
    }

    pub fn integer(&mut self, ty: &str, spread: Spread, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return format!("({ty})({})", self.leaf(spread)) };
        let (a, b) = (self.integer(ty, spread, depth), self.integer(ty, spread, depth / 2));
        // Signed overflow is undefined, and narrow types are promoted to `int`.
        let wrapping = if ty.ends_with("long") { "ulong" } else { "uint" };
        let text = match self.0.u8(..if spread == Spread::Varying { 14 } else { 10 }) {
            0..=2 => format!("({wrapping}){a} {} ({wrapping}){b}", self.pick(&["+", "-", "*", "<<"])),
            3 => format!("{a} {} {b}", self.pick(&["&", "|", "^", ">>"])),
            4 => format!("{a} {} ({ty})(({b} & ~2) | 1)", self.pick(&["/", "%"])),
            5 => format!("{}({a}, {b})", self.pick(&["min", "max", "rotate", "hadd", "mul_hi", "add_sat", "sub_sat"])),
            6 => format!("{}({a})", self.pick(&["~", "!", "popcount", "clz"])),
            7 => format!("{} ? {a} : {b}", self.condition(spread, depth)),
            8 | 9 => {
                let (other, saturate) = (self.pick(&INTEGERS).0, self.pick(&["", "_sat"]));
                format!("convert_{ty}{saturate}({})", self.integer(other, spread, depth))
            }
            10 | 11 => self.element(depth),
            12 => format!("g[{}]", self.below(64, depth)),
            _ => {
                let ty = self.pick(&["float", "double"]);
                format!("convert_int_sat({})", self.float(ty, depth))
            }
        };
        format!("({ty})({text})")
    }

    pub fn condition(&mut self, spread: Spread, depth: u32) -> String {
        let ty = self.pick(&INTEGERS).0;
        let a = self.integer(ty, spread, depth.min(1));
        match self.0.u8(..7) {
            0 | 1 if depth > 0 => {
                let other = if spread == Spread::Varying { self.spread() } else { spread };
                let (left, right) = (self.condition(other, depth - 1), self.condition(spread, depth - 1));
                format!("({left} {} {right})", self.pick(&["&&", "||"]))
            }
            2 if spread == Spread::Varying => format!("(LOCAL_ID < {})", self.pick(&[1, 7, 32, 33, 64])),
            3 if spread == Spread::Varying => format!("({} < {})", self.float("float", 1), self.float("float", 0)),
            4 => format!("({a} {} {})", self.pick(&["<", "<=", ">", ">=", "==", "!="]), self.integer(ty, spread, 0)),
            _ => format!("({a} & {})", self.pick(&[1, 2, 3, 4, 16])),
        }
    }

    /// Only operations that are correctly rounded.
    pub fn float(&mut self, ty: &str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return format!("({ty}){}", self.pick(&["f", "d", "c", "uc", "(u0 & 15)", "0.375f", "-2.5f"]));
        };
        let (a, b) = (self.float(ty, depth), self.float(ty, depth));
        match self.0.u8(..7) {
            0..=2 => format!("({a} {} {b})", self.pick(&["+", "-", "*"])),
            3 => format!("{}({a}, {b})", self.pick(&["fmin", "fmax"])),
            4 => format!("{}({a})", self.pick(&["fabs", "rint", "trunc", "ceil", "-"])),
            5 => format!("fma({a}, {b}, {a})"),
            _ => format!("({} ? {a} : {b})", self.condition(Spread::Varying, 0)),
        }
    }

    /// A `uint4`.
    pub fn vector(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let leaves = ["v", "v.wzyx", "convert_uint4(w.odd)", "(uint4)(ui)", "(uint4)(v.hi, u0, x)", "vload4(1, a)"];
            return self.pick(&leaves).into();
        };
        let (a, b) = (self.vector(depth), self.vector(depth));
        match self.0.u8(..6) {
            0..=2 => format!("({a} {} {b})", self.pick(&["+", "-", "*", "^", "&", "<<", ">>"])),
            3 => format!("({a} < {b} ? {a} : v)"),
            4 => format!("{}({a}, {b})", self.pick(&["min", "rotate", "shuffle"])),
            _ => format!("({a} + {})", self.integer("uint", Spread::Varying, 1)),
        }
    }
}
