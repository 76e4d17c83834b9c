//! Addresses, subscripts, members and swizzles.

use super::Checker;
use crate::ast::{Components, Expr, ExprKind, Lvalue};
use crate::reported::Parsed;
use crate::types::{self, Qualified};
use smallvec::{SmallVec, smallvec};
use wavegrind_ir::{CType, Field, Qualifiers, Space, Span, align_at};

/// The members, each with its index, that lead through anonymous records to the one with this name.
pub(crate) fn member_path<'t>(ty: &'t CType, name: &str) -> Option<SmallVec<[(usize, &'t Field); 2]>> {
    let CType::Record(record) = ty else { return None };
    let fields = record.layout.get()?.fields.iter().enumerate();
    // A debugger's records hold C++'s base classes as anonymous members, which a class's own names hide.
    let own = fields.clone().find(|(_, field)| !name.is_empty() && field.name == name).map(|own| smallvec![own]);
    let within = |step: (usize, &'t Field)| Some([step].into_iter().chain(member_path(&step.1.ty, name)?).collect());
    own.or_else(|| fields.filter(|(_, field)| field.name.is_empty()).find_map(within))
}

/// The components that a selector such as `xy`, `s01` or `hi` names.
fn selected_components(name: &str, width: u8) -> Option<Components> {
    // The halves of a 3-vector are those of a 4-vector.
    let half = width.next_power_of_two() / 2;
    let by_letter = |letters: &str| name.chars().map(|letter| Some(letters.find(letter)? as u8)).collect();
    let components: Option<Components> = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..2 * half).step_by(2).collect()),
        "odd" => return Some((1..2 * half).step_by(2).collect()),
        _ if name.starts_with(['s', 'S']) => name[1..].chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect(),
        _ if name.starts_with(['x', 'y', 'z', 'w']) => by_letter("xyzw"),
        _ => by_letter("rgba"),
    };
    components.filter(|all| matches!(all.len(), 1 | 2 | 3 | 4 | 8 | 16) && all.iter().all(|&index| index < width))
}

impl Checker<'_> {
    /// A pointer to what an expression names, seen as a `pointee`. It remembers an alignment that is lower than usual.
    pub(super) fn address(&mut self, expr: Expr, pointee: CType, span: Span) -> Parsed<Expr> {
        // An array that is no lvalue is a member of a function's result.
        let temporary = Lvalue { space: Space::Private, qualifiers: Qualifiers::default(), align: 1 };
        let Lvalue { space, qualifiers, align } = expr.lvalue.unwrap_or(temporary);
        let align = (align < pointee.align(self.target())).then_some(align as u32);
        let ty = Qualified { qualifiers, align, ..pointee.into() }.pointer_to(space);
        self.node(ExprKind::AddressOf(Box::new(expr)), ty, span)
    }

    pub(super) fn address_of(&mut self, expr: Expr, span: Span) -> Parsed<Expr> {
        let problem = match (&expr.kind, &expr.ty) {
            _ if expr.lvalue.is_none() => "a value that is not in memory",
            (ExprKind::Swizzle(..), _) => "a vector's component",
            (_, CType::Image(..) | CType::Sampler) => "an image or a sampler",
            (_, ty) => {
                let ty = ty.clone();
                return self.address(expr, ty, span);
            }
        };
        self.fail(span, format!("cannot take the address of {problem}"))
    }

    pub fn dereference(&mut self, pointer: Expr, span: Span) -> Parsed<Expr> {
        let pointer = self.value(pointer)?;
        let CType::Pointer(to) = pointer.ty.clone() else {
            return self.fail(span, format!("'{}' is not a pointer", pointer.ty));
        };
        let natural = to.ty.align(self.target());
        let align = to.align.map_or(natural, |align| natural.min(align.into()));
        let lvalue = Some(Lvalue { space: to.space, qualifiers: to.qualifiers, align });
        Ok(Expr { lvalue, ..self.node(ExprKind::Dereference(Box::new(pointer)), to.ty.clone(), span)? })
    }

    /// The size of what a pointer points at. As in GNU C, `void` has one byte.
    pub(super) fn stride(&mut self, pointer: &Expr) -> Parsed<i64> {
        match &pointer.ty {
            CType::Pointer(to) if to.ty != CType::Void => Ok(self.size_of(&to.ty, pointer.span)? as i64),
            _ => Ok(1),
        }
    }

    /// Moves a pointer forwards or backwards by a number of elements.
    pub(super) fn offset(&mut self, pointer: Expr, index: Expr, direction: i64, span: Span) -> Parsed<Expr> {
        let stride = self.stride(&pointer)?;
        let ty = pointer.ty.clone();
        self.node(ExprKind::Offset(Box::new([pointer, index]), direction * stride), ty, span)
    }

    pub fn subscript(&mut self, base: Expr, index: Expr, span: Span) -> Parsed<Expr> {
        let (base, index) = if types::is_integer(&base.ty) { (index, base) } else { (base, index) };
        let index = self.value(index)?;
        if !types::is_integer(&index.ty) {
            return self.fail(span, format!("a subscript must be an integer, not '{}'", index.ty));
        }
        let pointer = match base.ty {
            CType::Pointer(_) | CType::Array(..) => self.value(base)?,
            CType::Vector(_, width) if index.integer().is_some_and(|index| (0..width.into()).contains(&index)) => {
                return self.swizzle(base, index.integer().into_iter().map(|index| index as u8).collect(), span);
            }
            CType::Vector(scalar, _) if base.lvalue.is_none() || matches!(base.kind, ExprKind::Swizzle(..)) => {
                let vector = self.value(base)?;
                return self.node(ExprKind::Extract(Box::new([vector, index])), CType::Scalar(scalar), span);
            }
            CType::Vector(scalar, _) => self.address(base, CType::Scalar(scalar), span)?,
            _ => return self.fail(span, format!("'{}' is not an array, a pointer or a vector", base.ty)),
        };
        let element = self.offset(pointer, index, 1, span)?;
        self.dereference(element, span)
    }

    pub fn member(&mut self, base: Expr, name: &str, span: Span) -> Parsed<Expr> {
        let record = base.ty.clone();
        if let CType::Vector(_, width) = record {
            return match selected_components(name, width) {
                Some(components) => self.swizzle(base, components, span),
                None => self.fail(span, format!("'{name}' does not name components of '{record}'")),
            };
        }
        let Some(path) = member_path(&record, name) else {
            self.size_of(&record, span)?;
            let hint = if matches!(record, CType::Pointer(_)) { ", which is a pointer; use '->'" } else { "" };
            return self.fail(span, format!("no member named '{name}' in '{record}'{hint}"));
        };
        let ty = self.stand_ins.declared(path[path.len() - 1].1);
        let offset = path.iter().map(|(_, field)| field.offset).sum();
        let lvalue = base.lvalue.map(|outer| Lvalue {
            space: outer.space,
            qualifiers: path.iter().map(|(_, field)| field.qualifiers).fold(outer.qualifiers, types::union),
            align: align_at(outer.align, offset).min(ty.align(self.target())),
        });
        Ok(Expr { lvalue, ..self.node(ExprKind::Member(Box::new(base), offset), ty, span)? })
    }

    pub fn swizzle(&mut self, base: Expr, components: Components, span: Span) -> Parsed<Expr> {
        let ty =
            types::element(&base.ty).map_or(CType::Void, |scalar| CType::with_shape(scalar, components.len() as u8));
        let (base, components) = match base.kind {
            ExprKind::Object(_, Some(_)) => (self.value(base)?, components),
            ExprKind::Swizzle(inner, own) if components.iter().all(|&index| usize::from(index) < own.len()) => {
                (*inner, components.iter().map(|&index| own[usize::from(index)]).collect())
            }
            ExprKind::Swizzle(..) => (self.value(base)?, components),
            _ => (base, components),
        };
        let lvalue = base.lvalue;
        Ok(Expr { lvalue, ..self.node(ExprKind::Swizzle(Box::new(base), components), ty, span)? })
    }

    /// Fails unless the expression can be assigned to.
    pub(super) fn check_modifiable(&mut self, target: &Expr) -> Parsed<()> {
        let repeats = |all: &Components| (1..all.len()).any(|index| all[..index].contains(&all[index]));
        let problem = match (target.lvalue, &target.kind, &target.ty) {
            (None, ..) => "a value that is not a variable",
            (Some(Lvalue { space: Space::Constant, .. }), ..) => "constant memory",
            (Some(lvalue), ..) if lvalue.qualifiers.is_const => "something that is const",
            (_, ExprKind::Swizzle(_, components), _) if repeats(components) => "a component twice at once",
            (_, _, CType::Array(..)) => "an array",
            (_, _, CType::Image(..) | CType::Sampler) => "an image or a sampler",
            (_, _, CType::Atomic(_)) => "an atomic; use atomic_store",
            _ => return self.size_of(&target.ty, target.span).map(drop),
        };
        self.fail(target.span, format!("cannot assign to {problem}"))
    }
}
