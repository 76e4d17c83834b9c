//! The single numbers and pointers that a type is made of.

use crate::value::scalar_of;
use std::ops::Range;
use wavegrind_ir::{CType, Part, Scalar, Selector, Target};

/// A scalar or a pointer within a larger type.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub ty: &'a CType,
    pub offset: u64,
    pub size: u64,
}

impl Leaf<'_> {
    pub fn bytes(&self) -> Range<u64> {
        self.offset..self.offset + self.size
    }

    pub fn float(&self) -> Option<Scalar> {
        scalar_of(self.ty).filter(|scalar| scalar.is_float())
    }
}

/// As `CType::part_at`, but an array of no given length has no end.
fn part_at(ty: &CType, offset: u64, target: Target) -> Option<Part<'_>> {
    let CType::Array(element, None) = ty else { return ty.part_at(offset, target) };
    let size = element.size(target)?;
    let index = offset.checked_div(size)?;
    Some(Part { selector: Selector::Element(index), ty: element, offset: index * size })
}

/// The parts that hold a byte, from the outermost in, each with its offset in the whole.
fn parts_around(ty: &CType, byte: u64, target: Target) -> impl Iterator<Item = Part<'_>> {
    std::iter::successors(part_at(ty, byte, target), move |outer| {
        let inner = part_at(outer.ty, byte - outer.offset, target)?;
        Some(Part { offset: outer.offset + inner.offset, ..inner })
    })
}

/// The one that holds a byte, unless that is padding. Of a union, the first member counts.
pub fn leaf_at(ty: &CType, byte: u64, target: Target) -> Option<Leaf<'_>> {
    let (ty, offset) = parts_around(ty, byte, target).last().map_or((ty, 0), |part| (part.ty, part.offset));
    let size = ty.stored_scalar(target)?.size();
    (byte < offset + size).then_some(Leaf { ty, offset, size })
}

/// Those that overlap some bytes.
pub fn leaves_in(ty: &CType, bytes: Range<u64>, target: Target) -> impl Iterator<Item = Leaf<'_>> {
    let mut next = bytes.start;
    std::iter::from_fn(move || {
        let leaf = (next..bytes.end).find_map(|byte| leaf_at(ty, byte, target))?;
        next = leaf.bytes().end;
        Some(leaf)
    })
}

/// The subscripts and fields that lead to the smallest part that has all of some bytes, such as `[3].at.s1`.
pub fn path_to(ty: &CType, bytes: Range<u64>, target: Target) -> String {
    let has_all = |part: &Part| part.offset + part.ty.size(target).unwrap_or(0) >= bytes.end;
    let parts = parts_around(ty, bytes.start, target).enumerate();
    // An element of a buffer is named even if the bytes go on past it.
    let is_buffer = matches!(ty, CType::Array(_, None));
    let named = parts.take_while(|(depth, part)| has_all(part) || (*depth == 0 && is_buffer));
    named.map(|(_, part)| part.selector.to_string()).collect()
}

pub fn has_floats(ty: &CType) -> bool {
    match ty {
        CType::Array(element, _) => has_floats(element),
        CType::Record(record) => {
            record.layout.get().is_some_and(|layout| layout.fields.iter().any(|field| has_floats(&field.ty)))
        }
        _ => scalar_of(ty).is_some_and(Scalar::is_float),
    }
}
