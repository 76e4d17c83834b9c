//! How the bytes of a C type divide into elements, components and fields.

use crate::{CType, Scalar, Target};
use std::fmt;

/// An element of an array, a component of a vector, or a field of a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part<'a> {
    pub selector: Selector<'a>,
    pub ty: &'a CType,
    /// In bytes, from the start of the whole.
    pub offset: u64,
}

/// What names a part. It is displayed as the source writes it: `[3]`, `.s1` or `.name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector<'a> {
    Element(u64),
    Component(u64),
    /// The name is empty for an anonymous struct or union.
    Field(&'a str),
}

impl fmt::Display for Selector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Element(index) => write!(f, "[{index}]"),
            Self::Component(index) => write!(f, ".s{index:x}"),
            Self::Field("") => Ok(()),
            Self::Field(name) => write!(f, ".{name}"),
        }
    }
}

impl CType {
    /// The number that a value is in memory: for a pointer or an image, a device address. `None` for a type with parts.
    pub fn stored_scalar(&self, target: Target) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => Some(*scalar),
            Self::Pointer(_) | Self::Image(..) if target.address_bits == 64 => Some(Scalar::ULong),
            Self::Pointer(_) | Self::Image(..) | Self::Sampler | Self::Event => Some(Scalar::UInt),
            Self::Void | Self::Vector(..) | Self::Array(..) | Self::Record(_) => None,
        }
    }

    /// The part with this number, in the order of the source. An array has none if it has no bytes.
    pub fn part(&self, index: u64, target: Target) -> Option<Part<'_>> {
        match self {
            &Self::Vector(scalar, count) if index < count.into() => {
                Some(Part { selector: Selector::Component(index), ty: as_type(scalar), offset: index * scalar.size() })
            }
            Self::Array(element, Some(length)) if index < *length => {
                let stride = element.size(target).filter(|&size| size > 0)?;
                Some(Part { selector: Selector::Element(index), ty: element, offset: index * stride })
            }
            Self::Record(record) => {
                let field = record.layout.get()?.fields.get(index as usize)?;
                Some(Part { selector: Selector::Field(&field.name), ty: &field.ty, offset: field.offset })
            }
            _ => None,
        }
    }

    /// All of its parts. Those of a union overlap.
    pub fn parts(&self, target: Target) -> impl Iterator<Item = Part<'_>> {
        (0..).map_while(move |index| self.part(index, target))
    }

    /// The first part that holds a byte. `None` if the byte is padding, or lies past the end.
    pub fn part_at(&self, offset: u64, target: Target) -> Option<Part<'_>> {
        let holds_byte = |part: &Part| part.offset <= offset && part.ty.size(target) > Some(offset - part.offset);
        match self {
            Self::Vector(scalar, _) => self.part(offset / scalar.size(), target),
            Self::Array(element, _) => self.part(offset.checked_div(element.size(target)?)?, target),
            _ => self.parts(target).find(holds_byte),
        }
    }
}

/// A vector does not hold the type of its components, so a part borrows it from here.
fn as_type(scalar: Scalar) -> &'static CType {
    match scalar {
        Scalar::Bool => &CType::Scalar(Scalar::Bool),
        Scalar::Char => &CType::Scalar(Scalar::Char),
        Scalar::UChar => &CType::Scalar(Scalar::UChar),
        Scalar::Short => &CType::Scalar(Scalar::Short),
        Scalar::UShort => &CType::Scalar(Scalar::UShort),
        Scalar::Int => &CType::Scalar(Scalar::Int),
        Scalar::UInt => &CType::Scalar(Scalar::UInt),
        Scalar::Long => &CType::Scalar(Scalar::Long),
        Scalar::ULong => &CType::Scalar(Scalar::ULong),
        Scalar::Half => &CType::Scalar(Scalar::Half),
        Scalar::Float => &CType::Scalar(Scalar::Float),
        Scalar::Double => &CType::Scalar(Scalar::Double),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Field, Layout, Record};
    use std::sync::Arc;

    /// `struct { char tag; short rows[2]; float3 at; }`
    fn record() -> CType {
        let field = |name: &str, ty, offset| Field { name: name.into(), ty, qualifiers: Default::default(), offset };
        let fields = vec![
            field("tag", CType::Scalar(Scalar::Char), 0),
            field("rows", CType::Array(Arc::new(CType::Scalar(Scalar::Short)), Some(2)), 2),
            field("at", CType::Vector(Scalar::Float, 3), 16),
        ];
        let layout = Layout { fields, size: 32, align: 16 }.into();
        CType::Record(Arc::new(Record { name: "s".into(), is_union: false, layout }))
    }

    #[test]
    fn parts_have_their_names_and_offsets() {
        let list = |ty: &CType| {
            Vec::from_iter(
                ty.parts(Target::default()).map(|part| format!("{} {} {}", part.ty, part.selector, part.offset)),
            )
        };
        assert_eq!(list(&record()), ["char .tag 0", "short[2] .rows 2", "float3 .at 16"]);
        assert_eq!(list(&CType::Vector(Scalar::Half, 3)), ["half .s0 0", "half .s1 2", "half .s2 4"]);
        assert_eq!(list(&CType::Array(Arc::new(record()), Some(2))), ["struct s [0] 0", "struct s [1] 32"]);
        assert!(list(&CType::Array(Arc::new(record()), None)).is_empty());
    }

    #[test]
    fn padding_is_in_no_part() {
        let start = |ty: &CType, offset| ty.part_at(offset, Target::default()).map(|part| part.offset);
        let starts = [0, 1, 5, 6, 31, 32].map(|offset| start(&record(), offset));
        assert_eq!(starts, [Some(0), None, Some(2), None, Some(16), None]);
        assert_eq!([11, 12].map(|offset| start(&CType::Vector(Scalar::Float, 3), offset)), [Some(8), None]);
    }
}
