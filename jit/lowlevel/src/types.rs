//! The types of values, and how their bytes divide into the scalars of our IR.

use anyhow::{Context, Result, bail, ensure};
use std::sync::Arc;
use wavegrind_ir::{CType, Field, Layout, Qualifiers, Record, Scalar, Space, Target, Type};

pub const BOOL: CType = CType::Scalar(Scalar::Bool);
pub const INT: CType = CType::Scalar(Scalar::Int);
pub const UINT: CType = CType::Scalar(Scalar::UInt);
pub const ULONG: CType = CType::Scalar(Scalar::ULong);

/// How deep types, and constants, may lie within each other.
pub const MAX_DEPTH: u32 = 128;
pub const MAX_OBJECT_BYTES: u64 = u32::MAX as u64;
/// The most parts, however deep, of a value that is handled whole.
const MAX_PARTS: u32 = 1 << 14;
const MAX_RUN: u64 = 16;

/// Only 64-bit addresses are supported, and no size depends on anything else.
const TARGET: Target = Target { address_bits: 64, wavefront_width: 64, flush_denormals: false };

pub fn size(ty: &CType) -> Result<u64> {
    ty.size(TARGET).with_context(|| format!("`{ty}` has no size"))
}

pub fn align(ty: &CType) -> u64 {
    ty.align(TARGET)
}

/// The type and the offset of an element, a component or a field.
pub fn part(ty: &CType, index: u64) -> Result<(&CType, u64)> {
    let part = ty.part(index, TARGET).with_context(|| format!("`{ty}` has no part {index}"))?;
    Ok((part.ty, part.offset))
}

pub fn integer(bits: u32) -> Result<CType> {
    Ok(CType::Scalar(match bits {
        1 => Scalar::Bool,
        8 => Scalar::UChar,
        16 => Scalar::UShort,
        32 => Scalar::UInt,
        64 => Scalar::ULong,
        _ => bail!("an integer of {bits} bits is not supported"),
    }))
}

pub fn vector(component: &CType, count: u64) -> Result<CType> {
    match (component, count) {
        (&CType::Scalar(scalar), 1..=16) => Ok(CType::Vector(scalar, count as u8)),
        _ => bail!("a vector of {count} × `{component}` is not supported"),
    }
}

pub fn array(element: CType, length: u64) -> Result<CType> {
    let fits = size(&element)?.checked_mul(length).is_some_and(|bytes| bytes <= MAX_OBJECT_BYTES);
    ensure!(fits && length <= MAX_OBJECT_BYTES, "an array of {length} × `{element}` is too large");
    Ok(CType::Array(Arc::new(element), Some(length)))
}

pub fn pointer(pointee: CType, space: Space) -> CType {
    CType::pointer(pointee, space, Qualifiers::default())
}

/// Lays the members out as C does.
pub fn record(name: &str, members: Vec<CType>, is_packed: bool) -> Result<CType> {
    let mut layout = Layout { fields: Vec::new(), size: 0, align: 1 };
    for (number, ty) in members.into_iter().enumerate() {
        // A compiler gives a sampler the room of a pointer.
        let room = if ty == CType::Sampler { &ULONG } else { &ty };
        let own_align = if is_packed { 1 } else { align(room) };
        let offset = layout.size.next_multiple_of(own_align);
        layout.size = offset + size(room)?;
        layout.align = layout.align.max(own_align);
        layout.fields.push(Field { name: format!("m{number}"), ty, qualifiers: Qualifiers::default(), offset });
        ensure!(layout.size <= MAX_OBJECT_BYTES, "the struct `{name}` is too large");
    }
    layout.size = layout.size.next_multiple_of(layout.align);
    let name = ["struct.", "class.", "union."].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name);
    Ok(CType::Record(Arc::new(Record { name: name.into(), is_union: false, layout: layout.into() })))
}

/// That of a scalar, or of a vector's components.
pub fn scalar(ty: &CType) -> Result<Scalar> {
    Ok(ty.shape().with_context(|| format!("`{ty}` is no number"))?.0)
}

/// A scalar, or a vector of as many as `like` has.
pub fn shaped(scalar: Scalar, like: &CType) -> CType {
    if let CType::Vector(_, count) = *like { CType::Vector(scalar, count) } else { CType::Scalar(scalar) }
}

/// A `bool` or a float stays as it is.
pub fn with_sign(scalar: Scalar, is_signed: bool) -> Scalar {
    if scalar == Scalar::Bool || scalar.is_float() { scalar } else { Scalar::integer(scalar.size(), is_signed) }
}

pub fn space(ty: &CType) -> Result<Space> {
    if let CType::Pointer(to) = ty { Ok(to.space) } else { bail!("`{ty}` is no pointer") }
}

/// Scalars of one type that lie side by side, which one access can move.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub offset: u64,
    pub ty: Type,
    pub count: usize,
    /// What their type needs.
    pub align: u64,
}

impl Run {
    /// A `bool` in memory is a byte.
    pub fn stored_type(self) -> Type {
        if self.ty == Type::Bool { Type::I8 } else { self.ty }
    }

    pub fn element_bytes(self) -> u64 {
        u64::from(self.stored_type().bits() / 8)
    }

    pub fn end(self) -> u64 {
        self.offset + self.element_bytes() * self.count as u64
    }
}

/// How a value is held unless it has parts.
fn held_as(ty: &CType) -> Option<Type> {
    match *ty {
        CType::Scalar(scalar) | CType::Atomic(scalar) => Some(scalar.value_type()),
        CType::Pointer(_) | CType::Image(..) => Some(Type::Ptr),
        CType::Sampler | CType::Event => Some(Type::I32),
        CType::Void | CType::Vector(..) | CType::Array(..) | CType::Record(_) => None,
    }
}

pub(crate) fn runs(ty: &CType) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    add_runs(ty, 0, &mut runs, &mut { MAX_PARTS })?;
    Ok(runs)
}

fn add_runs(ty: &CType, offset: u64, runs: &mut Vec<Run>, budget: &mut u32) -> Result<()> {
    let mut spend = |parts: u64| -> Result<()> {
        let left = u64::from(*budget).checked_sub(parts);
        *budget = left.with_context(|| format!("a value of more than {MAX_PARTS} parts is not supported"))? as u32;
        Ok(())
    };
    spend(1)?;
    match (ty, held_as(ty)) {
        (_, Some(held)) => runs.push(Run { offset, ty: held, count: 1, align: align(ty) }),
        (&CType::Vector(scalar, count), _) => {
            runs.push(Run { offset, ty: scalar.value_type(), count: count.into(), align: align(ty) })
        }
        (CType::Array(element, Some(length)), _) if let Some(held) = held_as(element) => {
            spend(*length)?;
            runs.extend(runs_of(held, offset, *length));
        }
        _ => {
            for part in ty.parts(TARGET) {
                add_runs(part.ty, offset + part.offset, runs, budget)?;
            }
        }
    }
    Ok(())
}

/// As few as may be.
pub(crate) fn runs_of(ty: Type, offset: u64, count: u64) -> impl Iterator<Item = Run> {
    let bytes = u64::from(ty.bits().div_ceil(8));
    let run = move |first| Run {
        offset: offset + first * bytes,
        ty,
        count: MAX_RUN.min(count - first) as usize,
        align: bytes,
    };
    (0..count).step_by(MAX_RUN as usize).map(run)
}

/// The types of the values that stand for one of this type.
pub(crate) fn leaves(ty: &CType) -> Result<Vec<Type>> {
    Ok(runs(ty)?.into_iter().flat_map(|run| std::iter::repeat_n(run.ty, run.count)).collect())
}
