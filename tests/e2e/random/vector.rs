//! Random vector expressions. None has a side effect or undefined behaviour.

use super::expression::{COMPARISONS, Expressions, Uniformity};
use super::types::Vector;

impl Expressions {
    /// Wide vectors are rare, since they take long to compile.
    pub fn vector_type(&mut self) -> Vector {
        Vector { element: self.integer_type(), width: self.pick(&[2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 8, 8, 16]) }
    }

    fn vector_variable(&mut self) -> (&'static str, Vector) {
        self.vectors[self.rng.usize(..self.vectors.len())]
    }

    pub fn component(&mut self) -> String {
        let (name, ty) = self.vector_variable();
        format!("{name}.s{:x}", self.rng.usize(..ty.width))
    }

    /// A vector variable or some of its components, which may be assigned to.
    pub fn vector_place(&mut self) -> (String, Vector) {
        let (name, ty) = self.vector_variable();
        match self.rng.u8(..3) {
            0 if ty.width >= 4 => {
                (format!("{name}.{}", self.pick(&["lo", "hi", "even", "odd"])), Vector { width: ty.width / 2, ..ty })
            }
            1 => {
                let mut components = Vec::from_iter(0..ty.width);
                self.rng.shuffle(&mut components);
                components.truncate(self.pick(&[2, 3, 4]));
                (swizzle(name, &components), Vector { width: components.len(), ..ty })
            }
            _ => (name.into(), ty),
        }
    }

    fn vector_leaf(&mut self, ty: Vector) -> String {
        let Vector { element, width } = ty;
        match self.rng.u8(..10) {
            0 => format!("({ty})({})", self.integer(element, Uniformity::Varying, 0)),
            1 => {
                let first = self.integer(element, Uniformity::Varying, 0);
                let parts = match width {
                    2 => [first, self.integer(element, Uniformity::MaybeUniform, 0)],
                    3 | 4 => [first, self.vector_leaf(Vector { element, width: width - 1 })],
                    _ => [(); 2].map(|()| self.vector_leaf(Vector { element, width: width / 2 })),
                };
                format!("({ty})({})", parts.join(", "))
            }
            2 => format!("vload{width}({}, (const global {element} *)in)", self.below(8, 0)),
            3 if width <= 4 => format!("convert_{ty}(vload{width}({}, a))", self.below(2, 0)),
            5 => format!("((const global {ty} *)other)[{}]", self.below(8, 0)),
            6 if width <= 4 => format!("convert_{ty}(vload{width}({}, row))", self.below(2, 0)),
            4 if element.bits as usize * width == 64 => format!("as_{ty}(ul)"),
            _ => {
                let (name, source) = self.vector_variable();
                let components = Vec::from_iter((0..width).map(|_| self.rng.usize(..source.width)));
                format!("convert_{ty}({})", swizzle(name, &components))
            }
        }
    }

    /// An expression of exactly this type.
    pub fn vector(&mut self, ty: Vector, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.vector_leaf(ty) };
        let a = self.vector(ty, depth);
        let b = self.vector(ty, depth / 2);
        let element = ty.element;
        let unsigned = ty.with_sign(false);
        let comparison = self.pick(&COMPARISONS);
        match self.rng.u8(..14) {
            // Components are not promoted, and signed ones must not overflow.
            0..=2 => format!("as_{ty}(as_{unsigned}({a}) {} as_{unsigned}({b}))", self.pick(&["+", "-", "*", "<<"])),
            3 => format!("({a} {} {b})", self.pick(&["^", "&", "|", ">>"])),
            4 => format!("({a} {} (({b} & ({element})~2) | ({element})1))", self.pick(&["/", "%"])),
            5 => format!("as_{ty}({a} {} {b})", self.pick(&[comparison, comparison, "&&", "||"])),
            6 => format!("({a} {comparison} {b} ? {a} : {})", self.vector_leaf(ty)),
            7 => format!("select({a}, {b}, {})", self.vector_leaf(ty)),
            8 => format!("{}({a}, {b})", self.pick(&["min", "max", "rotate", "add_sat", "mul_hi"])),
            9 if ty.width != 3 => format!("shuffle({a}, as_{unsigned}({b}))"),
            10 => {
                let from = Vector { element: self.integer_type(), ..ty };
                format!("convert_{ty}{}({})", self.pick(&["", "_sat"]), self.vector(from, depth))
            }
            11 => format!("as_{ty}({}{a})", self.pick(&["~", "!"])),
            12 => format!("({} ? {a} : {b})", self.condition(Uniformity::Varying, 0)),
            _ => format!("({a} {} {})", self.pick(&["^", ">>"]), self.integer(element, Uniformity::Varying, 1)),
        }
    }

    /// A scalar that depends on a vector expression.
    pub fn reduced_vector(&mut self, depth: u32) -> String {
        let ty = Vector { element: self.integer_type().with_sign(true), width: self.pick(&[2, 3, 4]) };
        let vector = self.vector(ty, depth.min(1));
        match self.rng.bool() {
            true => format!("{}({vector})", self.pick(&["any", "all"])),
            false => format!("({vector}).{}", self.pick(&["x", "y", "z", "w"][..ty.width])),
        }
    }
}

fn swizzle(name: &str, components: &[usize]) -> String {
    components.iter().fold(format!("{name}.s"), |text, component| format!("{text}{component:x}"))
}
