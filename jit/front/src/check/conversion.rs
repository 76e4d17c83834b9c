//! Implicit conversions, casts and vector literals.

use super::Checker;
use crate::ast::{Components, Expr, ExprKind};
use crate::fallback::POINTER_AS_INTEGER;
use crate::reported::Parsed;
use crate::types::{self, BOOL, compatible, encloses, is_integer};
use wavegrind_ir::{CType, Pointee, Span};

/// Whether this is `0` or `(void *)0`, which converts to any pointer.
pub(super) fn is_null(expr: &Expr) -> bool {
    let is_void_pointer = matches!(&expr.ty, CType::Pointer(to) if to.ty == CType::Void);
    (is_void_pointer || is_integer(&expr.ty)) && expr.bits().is_some_and(|bits| bits[0] == 0)
}

impl Checker<'_> {
    /// Loads an lvalue, or turns an array into a pointer.
    pub fn value(&mut self, expr: Expr) -> Parsed<Expr> {
        let ty = expr.ty.clone();
        let span = expr.span;
        match (&expr.kind, &ty) {
            (_, CType::Array(element, _)) => self.address(expr, CType::clone(element), span),
            _ if expr.lvalue.is_none() => Ok(expr),
            (ExprKind::Object(_, Some(bits)), _) => Ok(Expr::constant(bits.clone(), ty, span)),
            _ => {
                self.size_of(&ty, span)?;
                self.node(ExprKind::Load(Box::new(expr)), ty, span)
            }
        }
    }

    /// Converts a value to a type that it is known to convert to.
    pub fn convert(&mut self, value: Expr, to: &CType) -> Parsed<Expr> {
        let span = value.span;
        match (value, to) {
            (value, _) if value.ty == *to => Ok(value),
            // A comparison is widened to `int`, and usually tested again at once.
            (Expr { kind: ExprKind::Convert(inner), .. }, &BOOL) if inner.ty == BOOL => Ok(Expr { span, ..*inner }),
            (value @ Expr { ty: CType::Scalar(_), .. }, &CType::Vector(scalar, width)) => {
                let is_bool = value.ty == BOOL;
                let mut value = self.convert(value, &CType::Scalar(scalar))?;
                if is_bool && !scalar.is_float() {
                    value = self.node(ExprKind::Negate(Box::new(value)), CType::Scalar(scalar), span)?;
                }
                self.node(ExprKind::Swizzle(Box::new(value), Components::from_elem(0, width.into())), to.clone(), span)
            }
            (value, _) => self.node(ExprKind::Convert(Box::new(value)), to.clone(), span),
        }
    }

    /// The `bool` that says whether a scalar is not zero.
    pub fn condition(&mut self, expr: Expr) -> Parsed<Expr> {
        let value = self.value(expr)?;
        match value.ty {
            CType::Scalar(_) | CType::Pointer(_) => self.convert(value, &BOOL),
            _ => self.fail(value.span, format!("a condition must be a scalar, not '{}'", value.ty)),
        }
    }

    /// Whether assignment converts the value to the type, and the warning that it deserves if so.
    pub(super) fn assignability(value: &Expr, to: &CType) -> Result<Option<&'static str>, &'static str> {
        match (&value.ty, to) {
            (CType::Void, _) | (_, CType::Array(..)) => Err("the types are incompatible"),
            (from, _) if compatible(from, to) => Ok(None),
            (CType::Scalar(_), CType::Scalar(_) | CType::Vector(..)) | (CType::Pointer(_), &BOOL) => Ok(None),
            (_, CType::Pointer(_) | CType::Event) if is_null(value) => Ok(None),
            (CType::Pointer(from), CType::Pointer(to)) => pointer_assignability(from, to),
            (from, CType::Sampler) if is_integer(from) => Ok(None),
            (CType::Pointer(_), other) | (other, CType::Pointer(_)) if is_integer(other) => {
                Ok(Some("a pointer and an integer need a cast"))
            }
            (CType::Vector(..), CType::Vector(..)) => Err("vectors convert only through convert_* or as_*"),
            _ => Err("the types are incompatible"),
        }
    }

    /// Converts as assignment, argument passing and `return` do.
    pub fn assigned(&mut self, expr: Expr, to: &CType) -> Parsed<Expr> {
        let value = self.value(expr)?;
        match Self::assignability(&value, to) {
            Ok(None) => {}
            Ok(Some(why)) => {
                if is_integer(&value.ty) || is_integer(to) {
                    self.rocm_refuses(value.span, POINTER_AS_INTEGER, "add a cast, or mend the type");
                }
                self.diagnostics.warning(value.span, format!("converting '{}' to '{to}': {why}", value.ty))
            }
            Err(why) => return self.fail(value.span, format!("cannot convert '{}' to '{to}': {why}", value.ty)),
        }
        self.convert(value, to)
    }

    /// Like assignment, but an atomic takes a plain value.
    pub fn initial_value(&mut self, expr: Expr, to: &CType) -> Parsed<Expr> {
        match *to {
            CType::Atomic(scalar) => self.assigned(expr, &CType::Scalar(scalar)),
            _ => self.assigned(expr, to),
        }
    }

    pub fn cast(&mut self, expr: Expr, to: &CType, span: Span) -> Parsed<Expr> {
        let value = if *to == CType::Void { expr } else { self.value(expr)? };
        let allowed = match (&value.ty, to) {
            (_, CType::Void) => Ok(None),
            (CType::Pointer(from), CType::Pointer(to)) if encloses(from.space, to.space) => Ok(None),
            _ => Self::assignability(&value, to),
        };
        match allowed {
            Ok(_) => Ok(Expr { span, ..self.convert(value, to)? }),
            Err(why) => self.fail(span, format!("cannot cast '{}' to '{to}': {why}", value.ty)),
        }
    }

    /// A vector made of scalars and smaller vectors.
    pub fn concatenate(&mut self, parts: Vec<Expr>, ty: &CType, span: Span) -> Parsed<Expr> {
        let scalar = types::element(ty);
        let component = scalar.map_or(CType::Void, CType::Scalar);
        let convert = |part: Expr| match part.ty {
            CType::Vector(own, _) if Some(own) == scalar => self.value(part),
            _ => self.assigned(part, &component),
        };
        let parts = parts.into_iter().map(convert).collect::<Parsed<Vec<_>>>()?;
        let given = parts.iter().map(|part| types::width(&part.ty)).sum::<usize>();
        let wanted = types::width(ty);
        if given != wanted {
            return self.fail(span, format!("'{ty}' has {wanted} components, but {given} are given"));
        }
        self.node(ExprKind::Concatenate(parts), ty.clone(), span)
    }
}

fn pointer_assignability(from: &Pointee, to: &Pointee) -> Result<Option<&'static str>, &'static str> {
    if !encloses(to.space, from.space) {
        Err("the address spaces differ")
    } else if from.ty != CType::Void && to.ty != CType::Void && !compatible(&from.ty, &to.ty) {
        Ok(Some("the pointer types are incompatible"))
    } else if types::union(from.qualifiers, to.qualifiers) != to.qualifiers {
        Ok(Some("qualifiers are discarded"))
    } else {
        Ok(None)
    }
}
