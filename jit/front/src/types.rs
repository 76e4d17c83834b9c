//! Types as declarations give them, and the rules that relate types.

use std::sync::Arc;
use wavegrind_ir::{CType, Pointee, Qualifiers, Scalar, Space};

pub(crate) const BOOL: CType = CType::Scalar(Scalar::Bool);
pub(crate) const INT: CType = CType::Scalar(Scalar::Int);

/// A type with its qualifiers. Those of an array are its elements'.
#[derive(Clone, Debug)]
pub(crate) struct Qualified {
    pub ty: CType,
    pub space: Option<Space>,
    pub qualifiers: Qualifiers,
    pub is_restrict: bool,
    /// The alignment that a `typedef` gives in place of the type's own.
    pub align: Option<u32>,
}

impl From<CType> for Qualified {
    fn from(ty: CType) -> Self {
        Self { ty, space: None, qualifiers: Qualifiers::default(), is_restrict: false, align: None }
    }
}

impl Qualified {
    pub fn pointer_to(self, default_space: Space) -> CType {
        let Self { ty, space, qualifiers, align, .. } = self;
        CType::Pointer(Arc::new(Pointee { ty, space: space.unwrap_or(default_space), qualifiers, align }))
    }
}

pub(crate) fn union(a: Qualifiers, b: Qualifiers) -> Qualifiers {
    Qualifiers { is_const: a.is_const || b.is_const, is_volatile: a.is_volatile || b.is_volatile }
}

/// Whether two types are one, but for the lengths of incomplete arrays and for alignment.
pub(crate) fn compatible(a: &CType, b: &CType) -> bool {
    match (a, b) {
        (CType::Pointer(a), CType::Pointer(b)) => {
            a.space == b.space && a.qualifiers == b.qualifiers && compatible(&a.ty, &b.ty)
        }
        (CType::Array(a, m), CType::Array(b, n)) => (m == n || m.is_none() || n.is_none()) && compatible(a, b),
        _ => a == b,
    }
}

/// Whether a pointer into `inner` converts implicitly to one into `outer`.
pub(crate) fn encloses(outer: Space, inner: Space) -> bool {
    outer == inner || outer == Space::Generic && inner != Space::Constant
}

/// The type of a scalar, or of a vector's components.
pub(crate) fn element(ty: &CType) -> Option<Scalar> {
    ty.shape().map(|(scalar, _)| scalar)
}

/// How many components a value has.
pub(crate) fn width(ty: &CType) -> usize {
    if let CType::Vector(_, count) = *ty { count.into() } else { 1 }
}

pub(crate) fn is_vector(ty: &CType) -> bool {
    matches!(ty, CType::Vector(..))
}

pub(crate) fn is_integer(ty: &CType) -> bool {
    matches!(ty, CType::Scalar(scalar) if !scalar.is_float())
}

/// An array's innermost element, or the type itself.
pub(crate) fn without_arrays(mut ty: &CType) -> &CType {
    while let CType::Array(element, _) = ty {
        ty = element;
    }
    ty
}

/// The usual arithmetic conversions. Scalars are ordered by rank, with the unsigned after the signed.
pub(crate) fn common(a: Scalar, b: Scalar) -> Scalar {
    a.max(b).max(Scalar::Int)
}
