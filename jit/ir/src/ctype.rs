//! OpenCL C types: shared by the front end, the built-in library, findings and the debugger.

use crate::{Target, Type};
use std::fmt;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

impl Space {
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Local => "local",
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Generic => "generic",
        }
    }
}

/// An arithmetic type. `size_t` and its kin are whichever of these the target makes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    /// The integer type of 1, 2, 4 or 8 bytes.
    pub fn integer(bytes: u64, is_signed: bool) -> Self {
        let [signed, unsigned] = match bytes {
            1 => [Self::Char, Self::UChar],
            2 => [Self::Short, Self::UShort],
            4 => [Self::Int, Self::UInt],
            _ => [Self::Long, Self::ULong],
        };
        if is_signed { signed } else { unsigned }
    }

    /// The signed integer type of the same size.
    pub fn as_signed(self) -> Self {
        Self::integer(self.size(), true)
    }

    /// The unsigned integer type of the same size.
    pub fn as_unsigned(self) -> Self {
        Self::integer(self.size(), false)
    }

    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// How a value of this type is held. A `half` is held as its bits.
    pub fn value_type(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Char | Self::UChar => Type::I8,
            Self::Short | Self::UShort | Self::Half => Type::I16,
            Self::Int | Self::UInt => Type::I32,
            Self::Long | Self::ULong => Type::I64,
            Self::Float => Type::F32,
            Self::Double => Type::F64,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Char => "char",
            Self::UChar => "uchar",
            Self::Short => "short",
            Self::UShort => "ushort",
            Self::Int => "int",
            Self::UInt => "uint",
            Self::Long => "long",
            Self::ULong => "ulong",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    D1,
    D1Array,
    D1Buffer,
    D2,
    D2Array,
    D3,
}

impl ImageKind {
    pub const ALL: [Self; 6] = [Self::D1, Self::D1Array, Self::D1Buffer, Self::D2, Self::D2Array, Self::D3];

    pub fn type_name(self) -> &'static str {
        match self {
            Self::D1 => "image1d_t",
            Self::D1Array => "image1d_array_t",
            Self::D1Buffer => "image1d_buffer_t",
            Self::D2 => "image2d_t",
            Self::D2Array => "image2d_array_t",
            Self::D3 => "image3d_t",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
}

/// What a pointer points at.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointee {
    pub ty: CType,
    pub space: Space,
    pub qualifiers: Qualifiers,
    /// The alignment that a `typedef` gives in place of the type's own.
    pub align: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: CType,
    pub qualifiers: Qualifiers,
    pub offset: u64,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub fields: Vec<Field>,
    pub size: u64,
    pub align: u64,
}

/// A struct or union. Two records are the same type only if they are the same object.
pub struct Record {
    pub name: String,
    pub is_union: bool,
    /// Unset while the type is incomplete.
    pub layout: OnceLock<Layout>,
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_union { "union" } else { "struct" }, self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum CType {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    /// `atomic_int` and its kin.
    Atomic(Scalar),
    Pointer(Arc<Pointee>),
    /// The length is `None` while the type is incomplete.
    Array(Arc<CType>, Option<u64>),
    Record(Arc<Record>),
    /// Held as a [`Type::Ptr`].
    Image(ImageKind, ImageAccess),
    /// Held as a [`Type::I32`] of `CLK_*` bits, with clang's values.
    Sampler,
    /// Held as a [`Type::I32`]; 0 is no event.
    Event,
}

impl CType {
    pub fn pointer(ty: CType, space: Space, qualifiers: Qualifiers) -> Self {
        Self::Pointer(Arc::new(Pointee { ty, space, qualifiers, align: None }))
    }

    /// A vector, or a scalar if the width is 1.
    pub fn with_shape(scalar: Scalar, width: u8) -> Self {
        if width == 1 { Self::Scalar(scalar) } else { Self::Vector(scalar, width) }
    }

    /// The element type and the width of a scalar or a vector.
    pub fn shape(&self) -> Option<(Scalar, u8)> {
        match *self {
            Self::Scalar(scalar) => Some((scalar, 1)),
            Self::Vector(scalar, width) => Some((scalar, width)),
            _ => None,
        }
    }

    /// Whether it is an array, a struct or a union.
    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Record(_))
    }

    /// The size in bytes, or `None` for an incomplete type.
    pub fn size(&self, target: Target) -> Option<u64> {
        match self {
            Self::Void => None,
            Self::Scalar(scalar) | Self::Atomic(scalar) => Some(scalar.size()),
            Self::Vector(scalar, count) => Some(scalar.size() * u64::from(count.next_power_of_two())),
            Self::Pointer(_) | Self::Image(..) => Some(target.pointer_bytes()),
            Self::Array(element, length) => element.size(target)?.checked_mul((*length)?),
            Self::Record(record) => record.layout.get().map(|layout| layout.size),
            Self::Sampler | Self::Event => Some(4),
        }
    }

    pub fn align(&self, target: Target) -> u64 {
        match self {
            Self::Array(element, _) => element.align(target),
            Self::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            _ => self.size(target).unwrap_or(1),
        }
    }
}

/// What is known of the alignment of an address that lies this far past an aligned one.
pub fn align_at(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => f.write_str(scalar.name()),
            Self::Vector(scalar, count) => write!(f, "{}{count}", scalar.name()),
            Self::Atomic(scalar) => write!(f, "atomic_{}", scalar.name()),
            Self::Pointer(to) => {
                let constness = if to.qualifiers.is_const { "const " } else { "" };
                write!(f, "{} {constness}{} *", to.space.name(), to.ty)
            }
            Self::Array(..) => {
                let mut element = self;
                let mut lengths = String::new();
                while let Self::Array(inner, length) = element {
                    lengths += &length.map_or("[]".into(), |length| format!("[{length}]"));
                    element = inner;
                }
                write!(f, "{element}{lengths}")
            }
            Self::Record(record) => write!(f, "{record:?}"),
            Self::Image(kind, _) => f.write_str(kind.type_name()),
            Self::Sampler => f.write_str("sampler_t"),
            Self::Event => f.write_str("event_t"),
        }
    }
}
