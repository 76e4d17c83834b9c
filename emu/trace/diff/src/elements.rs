//! Reading an object's bytes by its type.

use wavegrind_image::ImageLayout;
use wavegrind_ir::{CType, Scalar, Selector, Target};

/// Two floats are near if they differ by less than this part of their size.
const NEAR: f64 = 1.0 / 1024.0;

/// One scalar of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub offset: usize,
    pub scalar: Scalar,
    /// Whether it holds a device address.
    pub is_pointer: bool,
}

/// How an object's bytes divide into scalars.
#[derive(Clone, Debug)]
pub enum Elements {
    /// Words or bytes, for memory whose type no command tells.
    Raw(Scalar),
    Typed(CType, Target),
    Texels(ImageLayout),
}

impl Elements {
    /// For what a kernel's pointer points at.
    pub fn behind(ty: &CType, target: Target) -> Self {
        match ty {
            CType::Pointer(to) if to.ty.size(target).is_some_and(|size| size > 0) => Self::Typed(to.ty.clone(), target),
            _ => Self::Raw(Scalar::UChar),
        }
    }

    /// The scalar that holds a byte, unless that is padding.
    pub fn leaf(&self, offset: usize) -> Option<Leaf> {
        match self {
            Self::Raw(scalar) => Some(Leaf::holding(offset, *scalar)),
            Self::Texels(layout) => Some(Leaf::holding(offset, layout.format.data_type().stored_as())),
            Self::Typed(ty, target) => descend(ty, *target, offset, &mut |_| {}),
        }
    }

    /// Such as `out[3].x`.
    pub fn label(&self, name: &str, offset: usize) -> String {
        match self {
            Self::Raw(_) => format!("byte {offset}"),
            Self::Texels(layout) => {
                let [texel, row, slice] = layout.strides();
                let size = layout.format.data_type().stored_as().size() as usize;
                let (z, rest) = if layout.size[2] > 1 { (offset / slice, offset % slice) } else { (0, offset) };
                format!("texel ({}, {}, {z}) channel {}", rest % row / texel, rest / row, rest % row % texel / size)
            }
            Self::Typed(ty, target) => {
                let mut label = name.to_owned();
                descend(ty, *target, offset, &mut |selector| label += &selector.to_string());
                label
            }
        }
    }

    pub fn show(&self, leaf: Leaf, bits: u64) -> String {
        let looks_like_bits = leaf.is_pointer || matches!(self, Self::Raw(_)) && bits >= 1 << 20;
        if looks_like_bits { format!("{bits:#x}") } else { leaf.scalar.show(bits) }
    }
}

/// Finds a byte in an array of `element`, and tells `path` each step on the way.
fn descend(element: &CType, target: Target, offset: usize, path: &mut dyn FnMut(Selector)) -> Option<Leaf> {
    let stride = element.size(target).filter(|&size| size > 0)?;
    path(Selector::Element(offset as u64 / stride));
    let mut ty = element;
    let mut inside = offset as u64 % stride;
    while let Some(part) = ty.part_at(inside, target) {
        path(part.selector);
        ty = part.ty;
        inside -= part.offset;
    }
    let is_pointer = matches!(ty, CType::Pointer(_));
    Some(Leaf { offset: offset - inside as usize, scalar: ty.stored_scalar(target)?, is_pointer })
}

impl Leaf {
    /// For a byte of an array of scalars.
    fn holding(offset: usize, scalar: Scalar) -> Self {
        Self { offset: offset - offset % scalar.size() as usize, scalar, is_pointer: false }
    }

    pub fn size(self) -> usize {
        self.scalar.size() as usize
    }

    /// Atomics work on integers, so a buffer of floats is often declared as one of those.
    pub fn as_float(self) -> Option<Self> {
        match self.size() {
            _ if self.scalar.is_float() => Some(self),
            4 => Some(Self { scalar: Scalar::Float, ..self }),
            8 => Some(Self { scalar: Scalar::Double, ..self }),
            _ => None,
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        self.scalar.to_f64(bits)
    }

    /// All NaNs are alike, and infinitely far from any number.
    pub fn distance(self, a: u64, b: u64) -> f64 {
        let x = self.value(a);
        let y = self.value(b);
        match (x.is_nan(), y.is_nan()) {
            _ if !self.scalar.is_float() => self.scalar.to_integer(a).abs_diff(self.scalar.to_integer(b)) as f64,
            (true, true) => 0.0,
            (false, false) if x == y => 0.0,
            (false, false) => (x - y).abs(),
            _ => f64::INFINITY,
        }
    }

    /// `a - b`, which is exact for integers that are close to each other.
    pub fn difference(self, a: u64, b: u64) -> f64 {
        if self.scalar.is_float() {
            self.value(a) - self.value(b)
        } else {
            (self.scalar.to_integer(a) - self.scalar.to_integer(b)) as f64
        }
    }

    /// All NaNs are the same, and the two zeros are not.
    pub fn is_same(self, a: u64, b: u64) -> bool {
        a == b || self.value(a).is_nan() && self.value(b).is_nan()
    }

    /// A rough test of whether rounding could be all that parts two values. It excuses nothing.
    pub fn is_near(self, a: u64, b: u64) -> bool {
        self.is_same(a, b) || self.scalar.is_float() && self.difference(a, b).abs() < NEAR * self.value(a).abs()
    }

    /// A float type's smallest normal number, and the distance from 1 to the next.
    fn precision(self) -> Option<(f64, f64)> {
        match self.scalar {
            Scalar::Half => Some((2f64.powi(-14), 2f64.powi(-10))),
            Scalar::Float => Some((f32::MIN_POSITIVE.into(), f32::EPSILON.into())),
            Scalar::Double => Some((f64::MIN_POSITIVE, f64::EPSILON)),
            _ => None,
        }
    }

    /// The unit in a float's last place. It is 0 for an integer, an infinity or a NaN.
    pub fn ulp(self, bits: u64) -> f64 {
        const EXPONENT: u64 = 0x7ff << 52;
        let value = self.value(bits);
        let power = f64::from_bits(value.to_bits() & EXPONENT);
        self.precision().filter(|_| value.is_finite()).map_or(0.0, |(smallest, epsilon)| power.max(smallest) * epsilon)
    }

    /// A `half` never counts: no device may flush one that it stores.
    pub fn is_denormal(self, bits: u64) -> bool {
        let size = self.value(bits).abs();
        self.scalar != Scalar::Half && self.precision().is_some_and(|(smallest, _)| size > 0.0 && size < smallest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;
    use wavegrind_ir::{Field, Layout, Record};

    #[test]
    fn a_byte_is_found_through_records_and_vectors_unless_it_is_padding() {
        let field = |name: &str, ty, offset| Field { name: name.into(), ty, qualifiers: Default::default(), offset };
        let fields =
            vec![field("tag", CType::Scalar(Scalar::Char), 0), field("at", CType::Vector(Scalar::Float, 3), 16)];
        let record =
            Record { name: "s".into(), is_union: false, layout: Layout { fields, size: 32, align: 16 }.into() };
        let elements = Elements::Typed(CType::Record(Arc::new(record)), Target::default());
        assert_eq!(elements.leaf(54), Some(Leaf { offset: 52, scalar: Scalar::Float, is_pointer: false }));
        assert_eq!(elements.label("out", 52), "out[1].at.s1");
        assert_eq!([33, 60].map(|offset| elements.leaf(offset)), [None, None]);
    }

    #[test]
    fn distances_are_exact_for_large_integers_and_infinite_for_a_lone_nan() {
        let [long, float] = [Scalar::Long, Scalar::Float].map(|scalar| Leaf::holding(0, scalar));
        assert_eq!([long.distance(1 << 60, (1 << 60) + 1), long.distance(u64::MAX, 1)], [1.0, 2.0]);
        let [nan, other_nan, one] = [0x7fc0_0000, 0xffff_ffff, 0x3f80_0000];
        assert_eq!([float.distance(nan, other_nan), float.distance(nan, one)], [0.0, f64::INFINITY]);
    }
}
