//! Random statements that change a variable or memory, and hold no label or jump.

use super::expression::Expressions;
use super::expression::Uniformity::{MaybeUniform, Varying};
use super::types::{UINT, ULONG};

impl Expressions {
    pub fn assignment(&mut self) -> String {
        let ty = self.integer_type();
        match self.rng.u8(..28) {
            0 | 1 => format!("{} += {};", self.pick(&["u0", "u1", "uw"]), self.integer(ULONG, MaybeUniform, 1)),
            2..=5 => format!("{} {} {};", self.place(1), self.pick(&["=", "^="]), self.integer(ty, Varying, 2)),
            6 => format!("f = TAME(float, {});", self.float("float", 2)),
            7 => format!("d = TAME(double, {});", self.float("double", 2)),
            8..=10 => self.vector_assignment(),
            11 | 12 => self.pointer_assignment(),
            13 | 14 => self.record_assignment(),
            15 => self.compound_assignment(),
            16 => self.partly_set_variable(),
            17 | 18 => format!("MIX({});", self.load(1)),
            19 => format!("flag {} {};", self.pick(&["=", "^=", "|="]), self.condition(Varying, 1)),
            20 => format!("agreed ^= {};", self.condition(MaybeUniform, 1)),
            21 => self.atomic(),
            22 => self.conditional_side_effect(),
            _ => format!("{} ^= {};", ty.variable(), self.integer(ty, Varying, 3)),
        }
    }

    fn vector_assignment(&mut self) -> String {
        let (place, ty) = self.vector_place();
        let value = self.vector(ty, 2);
        match self.rng.u8(..6) {
            0 if ty.width <= 4 => {
                format!("vstore{0}(convert_uint{0}({value}), 0, {1});", ty.width, self.pick(&["p", "b + 1", "mine"]))
            }
            1 => format!("{place} = {value};"),
            2 if ty.element.bits as usize * ty.width <= 64 => {
                format!("vstore{}({value}, {}, (global {} *)mine);", ty.width, self.below(2, 0), ty.element)
            }
            3 if ty.width <= 4 => {
                let written = self.below(2, 0);
                let read = self.below(2, 0);
                format!(
                    "{{ {ty} pair[2] = {{{place}, {value}}}; pair[{written}].yx ^= pair[1].xy; {place} = pair[{read}]; }}"
                )
            }
            _ => format!("{place} ^= {value};"),
        }
    }

    /// `p` keeps 4 elements ahead of it, `g` 64 and `row` 8.
    fn pointer_assignment(&mut self) -> String {
        let uniformity = self.uniformity();
        let condition = self.condition(uniformity, 1);
        match self.rng.u8(..8) {
            0 | 1 => format!("p = {condition} ? {} : b + {};", self.pick(&["a", "a + 4", "p"]), self.below(5, 0)),
            2 | 3 => format!("g = {condition} ? {} : in + {};", self.pick(&["other", "g"]), self.below(128, 0)),
            4 => format!("q = {condition} ? {} : rs + {};", self.pick(&["&r", "q"]), self.below(2, 0)),
            5 => format!("row = {condition} ? row : table[{}];", self.below(8, 0)),
            6 => format!("{{ uint *choices[3] = {{p, a + 2, b}}; p = choices[{}]; }}", self.below(3, 1)),
            _ => format!("for (uint *at = p + {}; at < p + 4; at++) *at += at - p + (p == a);", self.below(5, 0)),
        }
    }

    /// Whole structs are copied, with their padding.
    fn record_assignment(&mut self) -> String {
        let records = ["r", "*q", "rs[x & 1]", "rs[k0 & 1]", "*stored"];
        let target = self.pick(&records);
        let source = self.pick(&records);
        match self.rng.u8(..5) {
            0 => format!("{target} = stirred({source}, {});", self.integer(UINT, Varying, 1)),
            1 => format!("({target}).inner = ({source}).inner;"),
            2 => format!("{target} = constant_records[{}];", self.below(3, 0)),
            3 => format!("{target} = {} ? {source} : r;", self.condition(Varying, 0)),
            _ => format!("{target} = {source};"),
        }
    }

    /// The operation is in the operands' common type, and its result is narrowed.
    fn compound_assignment(&mut self) -> String {
        let ty = self.integer_type();
        let variable = ty.variable();
        let operand_type = self.integer_type();
        let operand = self.integer(operand_type, Varying, 1);
        match self.rng.u8(..4) {
            0 => format!("{variable} {} ({operand} & 7) + 1;", self.pick(&["/=", "%=", ">>="])),
            1 => format!("MIX({});", self.pick(&["uc++", "--us", "ui--", "++ul", "pun.bytes[x & 7]++"])),
            _ => format!("{variable} {} ({}){operand};", self.pick(&["+=", "-=", "*="]), ty.wrapping()),
        }
    }

    /// On memory that only this work-item uses, so that the old value is known.
    fn atomic(&mut self) -> String {
        let operation = self.pick(&["add", "sub", "xchg", "min", "max", "and", "or", "xor"]);
        let array = self.pick(&["mine", "own"]);
        format!("MIX(atomic_{operation}({array} + {}, {}));", self.below(2, 0), self.integer(UINT, Varying, 0))
    }

    /// An operand that changes a variable, and that only some lanes evaluate.
    fn conditional_side_effect(&mut self) -> String {
        let uniformity = self.uniformity();
        let condition = self.condition(uniformity, 0);
        let effect = self.pick(&["uc++ & 1", "--u0", "(us += 3, s)", "p[1]++", "(flag = !flag)", "own[1]--"]);
        match self.rng.bool() {
            true => format!("MIX({condition} {} {effect});", self.pick(&["&&", "||"])),
            false => format!("MIX({condition} ? {effect} : uw++);"),
        }
    }

    /// A variable that is unset in some lanes, and read only in the others.
    fn partly_set_variable(&mut self) -> String {
        let ty = self.integer_type();
        let (declarator, place) = self.pick(&[("late", "late"), ("late[3]", "late[x % 3]")]);
        let condition = self.condition(Varying, 0);
        let value = self.integer(ty, Varying, 1);
        let between = self.assignment();
        format!(
            "{{ {ty} {declarator}; bool set = {condition}; if (set) {place} = {value}; {between} if (set) MIX({place}); }}"
        )
    }
}
