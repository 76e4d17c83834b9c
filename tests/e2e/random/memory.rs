//! Random accesses to every address space. All are in bounds, and a work-item writes only what no other one touches.

use super::expression::{COMPARISONS, Expressions, Uniformity};
use super::types::UINT;

/// An access with `#` for each subscript, and the length of each dimension.
type Array = (&'static str, &'static [u32]);

const WRITABLE: [Array; 16] = [
    ("a[#]", &[8]),
    ("b[#]", &[8]),
    ("p[#]", &[4]),
    ("((uchar *)p)[#]", &[16]),
    ("grid[#][#]", &[3, 5]),
    ("grid[k0 % 3][#]", &[5]),
    ("r.parts[#]", &[4]),
    ("q->parts[#]", &[4]),
    ("q->inner.bytes[#]", &[3]),
    ("rs[#].wide", &[2]),
    ("rs[#].inner.bytes[#]", &[2, 3]),
    ("pun.bytes[#]", &[8]),
    ("pun.halves[#]", &[2]),
    ("mine[#]", &[4]),
    ("((global uchar *)mine)[#]", &[16]),
    ("own[#]", &[2]),
];

const READ_ONLY: [Array; 13] = [
    ("in[#]", &[256]),
    ("(in + #)[#]", &[128, 128]),
    ("g[#]", &[64]),
    ("((const global char *)g)[#]", &[256]),
    ("((const global short *)in)[#]", &[512]),
    ("((const global ulong *)other)[#]", &[128]),
    ("in[16 * (LOCAL_ID % 16) + #]", &[16]),
    ("table[0][#]", &[8]),
    ("table[#][#]", &[8, 8]),
    ("table[LOCAL_ID / 32][#]", &[8]),
    ("row[#]", &[8]),
    ("primes[#]", &[12]),
    ("constant_records[#].wide", &[3]),
];

impl Expressions {
    /// An integer in memory that may be assigned to.
    pub fn place(&mut self, depth: u32) -> String {
        if self.rng.u8(..5) == 0 {
            let column = self.integer_type();
            return format!("COLUMN({column})");
        }
        let array = self.pick(&WRITABLE);
        self.element(array, depth)
    }

    pub fn load(&mut self, depth: u32) -> String {
        let (access, lengths) = if self.rng.bool() { self.pick(&WRITABLE) } else { self.pick(&READ_ONLY) };
        match self.rng.u8(..8) {
            0 => self.place(depth),
            1..=3 => {
                let length = lengths[0];
                let index = self.index_near(length);
                let element = self.element((&access.replacen('#', &index, 1), &lengths[1..]), depth);
                format!("{index} >= 0 && {index} < {length} ? {element} : 0")
            }
            _ => self.element((access, lengths), depth),
        }
    }

    fn element(&mut self, (access, lengths): (&str, &[u32]), depth: u32) -> String {
        lengths.iter().fold(access.into(), |text, &length| text.replacen('#', &self.subscript(length, depth), 1))
    }

    /// An index below `length`, in parentheses.
    fn subscript(&mut self, length: u32, depth: u32) -> String {
        let ty = self.integer_type();
        let wrapping = ty.wrapping();
        let text = match self.rng.u8(..10) {
            0..=2 => {
                // Most lengths are powers of two, whose remainders are only masks.
                let divisor = if length > 3 { self.rng.u32(3..=length) } else { length };
                format!("{} % {divisor}", self.wide_sum().of(self.work_item_number(), "wide"))
            }
            3 => format!("({wrapping})wide + {} - ({wrapping})same", self.below(length, depth)),
            4 => {
                let uniformity = self.uniformity();
                format!("({})({} % {length}ul)", wrapping.with_sign(true), self.integer(ty, uniformity, depth))
            }
            5 => format!("{} - (int)({})", length - 1, self.below(length, depth)),
            6 | 7 => {
                // A part that varies and a uniform one, which the compiler takes apart.
                let mask = (length / 2).next_power_of_two().min(64) - 1;
                let uniform = self.integer(UINT, Uniformity::MaybeUniform, 0);
                format!(
                    "({ty})({} & {mask}) + ({wrapping})({uniform} % {})",
                    self.work_item_number(),
                    (length - mask).min(100)
                )
            }
            _ => self.below(length, depth),
        };
        format!("({text})")
    }

    /// An index whose large terms cancel. It is below `length` for one work-item, and often for its neighbours.
    fn index_near(&mut self, length: u32) -> String {
        let sum = self.wide_sum();
        let chosen_item = format!("{}ul", self.rng.u8(..8));
        let here = sum.of(self.work_item_number(), "wide");
        let there = sum.of(&chosen_item, "same");
        let offset = self.rng.u32(..length);
        let (narrow, extension) =
            self.pick(&[("ulong", "ulong"), ("ulong", "long"), ("uint", "uint"), ("uint", "int")]);
        match self.rng.bool() {
            true => format!("(({extension})(({narrow}){here} - ({narrow}){there} + {offset}))"),
            false => format!("((ulong)({extension}){here} - (ulong)({extension}){there} + {offset})"),
        }
    }

    /// A comparison of a work-item's number plus a uniform term, as guards an access. It may wrap in some lanes only.
    pub fn bounds_test(&mut self) -> String {
        let ty = self.integer_type();
        let wrapping = ty.wrapping();
        let item = self.work_item_number();
        let start = self.pick(&["wide", "uw", "u0", "n"]);
        let operator = self.pick(&["+", "-"]);
        let limit = self.pick(&["same", "same + 20", "same - 20", "33", "0", "x"]);
        let comparison = self.pick(&COMPARISONS);
        format!("(({ty})(({wrapping}){start} {operator} ({wrapping}){item}) {comparison} ({ty})({limit}))")
    }

    fn work_item_number(&mut self) -> &'static str {
        self.pick(&[
            "(ulong)get_local_id(0)",
            "(ulong)get_local_id(0)",
            "(ulong)get_global_id(0)",
            "(ulong)LOCAL_ID",
            "(ulong)loaded_id",
        ])
    }

    fn wide_sum(&mut self) -> WideSum {
        if self.rng.u8(..3) == 0 {
            return WideSum("($WIDE + $ITEM)".into());
        }
        let first = self.wide_term(2);
        let second = self.wide_term(1);
        WideSum(format!("({first} + {second})"))
    }

    /// A `ulong` in the notation of [`WideSum`].
    fn wide_term(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.u8(..3) == 0 {
            return match self.rng.u8(..5) {
                0 => format!("{:#x}ul", self.near_an_edge()),
                1 | 2 => "$WIDE".into(),
                _ => "$ITEM".into(),
            };
        }
        let a = self.wide_term(depth - 1);
        let b = self.wide_term(depth - 1);
        let small = self.rng.u8(1..40);
        let count = self.rng.u8(..64);
        let sign = self.pick(&["", "(long)"]);
        let text = match self.rng.u8(..13) {
            0..=3 => format!("{a} {} {b}", self.pick(&["+", "+", "-", "*"])),
            4 => format!("(uint){a} + (uint){b}"),
            5 => format!("(int)((uint){a} - (uint){b})"),
            6 => format!("{a} < {b}"),
            7 | 8 => format!("{sign}{a} {} {small}", self.pick(&["/", "%"])),
            9 => format!("{a} << {count}"),
            10 => format!("{sign}{a} >> {count}"),
            11 => format!("{a} & {small}"),
            _ => format!("(short){a}"),
        };
        format!("(ulong)({text})")
    }
}

/// A `ulong` expression in which `$ITEM` stands for a work-item's number, and `$WIDE` for a large uniform one.
struct WideSum(String);

impl WideSum {
    fn of(&self, item: &str, wide: &str) -> String {
        self.0.replace("$ITEM", item).replace("$WIDE", wide)
    }
}
