//! Unary, binary, conditional and assignment operators.

use super::Checker;
use super::conversion::is_null;
use crate::ast::{Arithmetic, Comparison, Expr, ExprKind};
use crate::reported::Parsed;
use crate::types::{self, BOOL, INT, element, encloses, is_integer, is_vector};
use std::sync::Arc;
use wavegrind_ir::{CType, Pointee, Scalar, Span};
use wavegrind_preprocess::Kind;

fn comparison(operator: Kind) -> Option<Comparison> {
    Some(match operator {
        Kind::Equal => Comparison::Equal,
        Kind::NotEqual => Comparison::NotEqual,
        Kind::Less => Comparison::Less,
        Kind::LessEqual => Comparison::LessEqual,
        Kind::Greater => Comparison::Greater,
        Kind::GreaterEqual => Comparison::GreaterEqual,
        _ => return None,
    })
}

fn arithmetic(operator: Kind) -> Arithmetic {
    match operator {
        Kind::Plus => Arithmetic::Add,
        Kind::Minus => Arithmetic::Subtract,
        Kind::Star => Arithmetic::Multiply,
        Kind::Slash => Arithmetic::Divide,
        Kind::Percent => Arithmetic::Remainder,
        Kind::Ampersand | Kind::AndAnd => Arithmetic::And,
        Kind::Pipe | Kind::OrOr => Arithmetic::Or,
        Kind::ShiftLeft => Arithmetic::ShiftLeft,
        Kind::ShiftRight => Arithmetic::ShiftRight,
        _ => Arithmetic::Xor,
    }
}

fn is_integral(ty: &CType) -> bool {
    element(ty).is_some_and(|scalar| !scalar.is_float())
}

fn is_pointer(expr: &Expr) -> bool {
    matches!(expr.ty, CType::Pointer(_))
}

fn promoted(ty: &CType) -> CType {
    if let CType::Scalar(scalar) = *ty { CType::Scalar(types::common(scalar, scalar)) } else { ty.clone() }
}

/// The type that two pointers, or a pointer and an integer, are compared or chosen in.
fn common_pointer(a: &Expr, b: &Expr) -> Result<CType, &'static str> {
    match (&a.ty, &b.ty) {
        (pointer @ CType::Pointer(_), other) if is_integer(other) || is_null(b) => Ok(pointer.clone()),
        (other, pointer @ CType::Pointer(_)) if is_integer(other) || is_null(a) => Ok(pointer.clone()),
        (CType::Pointer(a), CType::Pointer(b)) if encloses(a.space, b.space) || encloses(b.space, a.space) => {
            Ok(CType::Pointer(Arc::new(Pointee {
                ty: if types::compatible(&a.ty, &b.ty) { a.ty.clone() } else { CType::Void },
                space: a.space.max(b.space),
                qualifiers: types::union(a.qualifiers, b.qualifiers),
                align: a.align.into_iter().chain(b.align).min(),
            })))
        }
        (CType::Pointer(_), CType::Pointer(_)) => Err("the address spaces differ"),
        _ => Err("the types are incompatible"),
    }
}

/// Takes a product apart, or gives the expression back.
fn factors(expr: Expr) -> Result<[Expr; 2], Box<Expr>> {
    match expr.kind {
        ExprKind::Arithmetic(Arithmetic::Multiply, factors) => Ok(*factors),
        _ => Err(Box::new(expr)),
    }
}

impl Checker<'_> {
    pub fn unary(&mut self, operator: Kind, operand: Expr, span: Span) -> Parsed<Expr> {
        let value = match operator {
            Kind::Ampersand => return self.address_of(operand, span),
            Kind::Star => return self.dereference(operand, span),
            Kind::Increment | Kind::Decrement => return self.step(operator, operand, false, span),
            _ => self.value(operand)?,
        };
        let ty = promoted(&value.ty);
        match operator {
            Kind::Bang if is_vector(&ty) => self.compare(Comparison::Equal, value, self.integer(0, &ty, span), span),
            Kind::Bang => {
                let holds = self.condition(value)?;
                let fails = self.node(ExprKind::Not(Box::new(holds)), BOOL, span)?;
                self.convert(fails, &INT)
            }
            _ if element(&ty).is_none() || operator == Kind::Tilde && !is_integral(&ty) => {
                self.fail(span, format!("invalid operand of type '{}'", value.ty))
            }
            Kind::Plus => self.convert(value, &ty),
            _ => {
                let value = Box::new(self.convert(value, &ty)?);
                self.node(
                    if operator == Kind::Minus { ExprKind::Negate(value) } else { ExprKind::Not(value) },
                    ty,
                    span,
                )
            }
        }
    }

    /// The type that both operands of an arithmetic operator are converted to.
    fn common_type(&self, a: &CType, b: &CType) -> Result<CType, &'static str> {
        match (a, b) {
            (&CType::Scalar(a), &CType::Scalar(b)) => Ok(CType::Scalar(types::common(a, b))),
            (CType::Vector(..), CType::Vector(..)) if a == b => Ok(a.clone()),
            (CType::Vector(..), CType::Vector(..)) => Err("vectors must have the same type"),
            (vector @ CType::Vector(component, _), CType::Scalar(scalar))
            | (CType::Scalar(scalar), vector @ CType::Vector(component, _)) => {
                match self.fits_component(*scalar, *component) {
                    true => Ok(vector.clone()),
                    false => Err("the scalar has a greater rank than the vector's components"),
                }
            }
            _ => Err("they must be numbers"),
        }
    }

    /// Catalyst's compiler also takes a `uint` beside a vector of `int`.
    fn fits_component(&self, scalar: Scalar, component: Scalar) -> bool {
        scalar <= component || self.dialect.is_catalyst() && scalar.as_signed() == component && !scalar.is_float()
    }

    fn invalid_operands<T>(&mut self, left: &Expr, right: &Expr, why: &str, span: Span) -> Parsed<T> {
        self.fail(span, format!("invalid operands of types '{}' and '{}': {why}", left.ty, right.ty))
    }

    /// Converts both operands to a type, or reports why there is none.
    fn balance(&mut self, ty: Result<CType, &str>, left: Expr, right: Expr, span: Span) -> Parsed<[Expr; 2]> {
        let ty = ty.or_else(|why| self.invalid_operands(&left, &right, why, span))?;
        let [left, right] = [left, right].map(|operand| {
            // A cast repeats `true` as -1, but an operator repeats it as 1.
            let operand = if operand.ty == BOOL { self.convert(operand, &INT)? } else { operand };
            self.convert(operand, &ty)
        });
        Ok([left?, right?])
    }

    pub fn binary(&mut self, operator: Kind, left: Expr, right: Expr, span: Span) -> Parsed<Expr> {
        let left = self.value(left)?;
        let right = self.value(right)?;
        if let Some(comparison) = comparison(operator) {
            return self.compare(comparison, left, right, span);
        }
        let ty = match operator {
            Kind::AndAnd | Kind::OrOr => return self.logical(operator, left, right, span),
            Kind::Plus if is_pointer(&left) && is_integer(&right.ty) => return self.offset(left, right, 1, span),
            Kind::Plus if is_integer(&left.ty) && is_pointer(&right) => return self.offset(right, left, 1, span),
            Kind::Minus if is_pointer(&left) && is_integer(&right.ty) => return self.offset(left, right, -1, span),
            Kind::Minus if is_pointer(&left) && is_pointer(&right) => return self.distance(left, right, span),
            Kind::Plus | Kind::Minus | Kind::Star | Kind::Slash => self.common_type(&left.ty, &right.ty),
            _ if !is_integral(&left.ty) || !is_integral(&right.ty) => Err("they must be integers"),
            Kind::ShiftLeft | Kind::ShiftRight => match types::width(&right.ty) {
                width if width == 1 || width == types::width(&left.ty) => Ok(promoted(&left.ty)),
                _ => Err("their numbers of components differ"),
            },
            _ => self.common_type(&left.ty, &right.ty),
        };
        let [left, right] = self.balance(ty, left, right, span)?;
        let op = arithmetic(operator);
        let ty = left.ty.clone();
        let may_fuse = self.contracts && matches!(element(&ty), Some(Scalar::Float | Scalar::Double));
        if may_fuse && matches!(op, Arithmetic::Add | Arithmetic::Subtract) {
            return self.contract(op, left, right, span);
        }
        self.node(ExprKind::Arithmetic(op, Box::new([left, right])), ty, span)
    }

    /// A sum or difference, fused with the first of its operands that is a product.
    fn contract(&mut self, op: Arithmetic, left: Expr, right: Expr, span: Span) -> Parsed<Expr> {
        let ty = left.ty.clone();
        let mut signed = |term: Expr| match op {
            Arithmetic::Subtract => self.node(ExprKind::Negate(Box::new(term)), ty.clone(), span),
            _ => Ok(term),
        };
        let kind = match factors(left) {
            Ok([a, b]) => ExprKind::MultiplyAdd(Box::new([a, b, signed(right)?])),
            Err(left) => match factors(right) {
                Ok([a, b]) => ExprKind::MultiplyAdd(Box::new([signed(a)?, b, *left])),
                Err(right) => ExprKind::Arithmetic(op, Box::new([*left, *right])),
            },
        };
        self.node(kind, ty, span)
    }

    fn distance(&mut self, left: Expr, right: Expr, span: Span) -> Parsed<Expr> {
        let stride = self.stride(&left)?;
        if stride != self.stride(&right)? {
            return self.invalid_operands(&left, &right, "they point at different types", span);
        }
        let operands = self.balance(common_pointer(&left, &right), left, right, span)?;
        self.node(ExprKind::Distance(Box::new(operands), stride.max(1)), CType::Scalar(self.dialect.ptrdiff_t()), span)
    }

    fn compare(&mut self, op: Comparison, left: Expr, right: Expr, span: Span) -> Parsed<Expr> {
        let has_pointer = is_pointer(&left) || is_pointer(&right);
        let ty = if has_pointer { common_pointer(&left, &right) } else { self.common_type(&left.ty, &right.ty) };
        let operands = Box::new(self.balance(ty, left, right, span)?);
        if let CType::Vector(scalar, width) = operands[0].ty {
            return self.node(ExprKind::Compare(op, operands), CType::Vector(scalar.as_signed(), width), span);
        }
        let holds = self.node(ExprKind::Compare(op, operands), BOOL, span)?;
        self.convert(holds, &INT)
    }

    fn logical(&mut self, operator: Kind, left: Expr, right: Expr, span: Span) -> Parsed<Expr> {
        if is_vector(&left.ty) || is_vector(&right.ty) {
            let operands = self.balance(self.common_type(&left.ty, &right.ty), left, right, span)?;
            let [left, right] = operands.map(|operand| {
                let zero = self.integer(0, &operand.ty, span);
                self.compare(Comparison::NotEqual, operand, zero, span)
            });
            let operands = Box::new([left?, right?]);
            let ty = operands[0].ty.clone();
            return self.node(ExprKind::Arithmetic(arithmetic(operator), operands), ty, span);
        }
        let left = self.condition(left)?;
        let right = self.condition(right)?;
        let decided = self.integer((operator == Kind::OrOr).into(), &BOOL, span);
        let operands = if operator == Kind::OrOr { [left, decided, right] } else { [left, right, decided] };
        let holds = self.node(ExprKind::Conditional(Box::new(operands)), BOOL, span)?;
        self.convert(holds, &INT)
    }

    pub fn conditional(&mut self, condition: Expr, then: Expr, otherwise: Expr) -> Parsed<Expr> {
        let span = self.join(condition.span, otherwise.span);
        let condition = self.value(condition)?;
        let then = self.value(then)?;
        let otherwise = self.value(otherwise)?;
        if is_vector(&condition.ty) {
            return self.select(condition, then, otherwise, span);
        }
        let ty = match (&then.ty, &otherwise.ty) {
            (CType::Void, _) | (_, CType::Void) => Ok(CType::Void),
            (CType::Pointer(_), _) | (_, CType::Pointer(_)) => common_pointer(&then, &otherwise),
            (a, b) if a == b => Ok(promoted(a)),
            (a, b) => self.common_type(a, b),
        };
        let [then, otherwise] = self.balance(ty, then, otherwise, span)?;
        let condition = self.condition(condition)?;
        let ty = then.ty.clone();
        self.node(ExprKind::Conditional(Box::new([condition, then, otherwise])), ty, span)
    }

    fn select(&mut self, condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Parsed<Expr> {
        let width = types::width(&condition.ty);
        let ty = match (&then.ty, &otherwise.ty) {
            (&CType::Scalar(a), &CType::Scalar(b)) => Ok(CType::with_shape(a.max(b), width as u8)),
            (a, b) => self.common_type(a, b),
        };
        let [then, otherwise] = self.balance(ty, then, otherwise, span)?;
        let ty = then.ty.clone();
        let shape = |ty: &CType| (types::width(ty), element(ty).map(Scalar::size));
        if !is_integral(&condition.ty) || shape(&condition.ty) != shape(&ty) {
            return self.fail(span, format!("a condition of type '{}' cannot choose a '{ty}'", condition.ty));
        }
        self.node(ExprKind::Select(Box::new([condition, then, otherwise])), ty, span)
    }

    pub fn comma(&mut self, left: Expr, right: Expr) -> Parsed<Expr> {
        let right = self.value(right)?;
        let ty = right.ty.clone();
        let span = self.join(left.span, right.span);
        self.node(ExprKind::Comma(Box::new([left, right])), ty, span)
    }

    pub fn assign(&mut self, target: Expr, value: Expr, span: Span) -> Parsed<Expr> {
        self.check_modifiable(&target)?;
        let value = self.assigned(value, &target.ty)?;
        let ty = target.ty.clone();
        self.node(ExprKind::Assign(Box::new([target, value])), ty, span)
    }

    /// A compound assignment.
    pub fn update(
        &mut self,
        operator: Kind,
        target: Expr,
        operand: Expr,
        yields_old: bool,
        span: Span,
    ) -> Parsed<Expr> {
        self.check_modifiable(&target)?;
        let ty = target.ty.clone();
        let current = self.node(ExprKind::Current, ty.clone(), target.span)?;
        let value = self.binary(operator, current, operand, span)?;
        let value = self.assigned(value, &ty)?;
        self.node(ExprKind::Update { operands: Box::new([target, value]), yields_old }, ty, span)
    }

    /// `++` or `--`.
    pub fn step(&mut self, operator: Kind, target: Expr, yields_old: bool, span: Span) -> Parsed<Expr> {
        let one = self.integer(1, if is_vector(&target.ty) { &target.ty } else { &INT }, span);
        self.update(if operator == Kind::Increment { Kind::Plus } else { Kind::Minus }, target, one, yields_old, span)
    }
}
