//! Finds what lvalues name, and loads and stores them.

use super::function::{Emitter, is_record};
use super::value_type;
use crate::ast::{Components, Expr, ExprKind, Initializer, Object};
use crate::types;
use wavegrind_builtins::operators;
use wavegrind_ir::{Access, CType, Compare, Op, Scalar, Space, Span, Type, Value, Values, align_at};

/// Memory that holds a value.
#[derive(Clone)]
pub(super) struct Place {
    pub pointer: Value,
    pub space: Space,
    pub align: u64,
    pub is_volatile: bool,
    /// The expression that names it.
    pub span: Span,
    /// Set if only these components of the vector at `pointer` are meant.
    pub components: Option<Components>,
}

impl Place {
    pub fn new(pointer: Value, space: Space, align: u64, span: Span) -> Self {
        Self { pointer, space, align, is_volatile: false, span, components: None }
    }

    /// An access to a value whose own alignment is `natural`.
    pub fn access(&self, natural: u64) -> Access {
        Access { volatile: self.is_volatile, ..Access::new(self.space, self.align.min(natural)) }
    }
}

/// An element of an array that is a record's member, or a row of another array.
struct InnerElement<'e> {
    array: &'e Expr,
    index: &'e Expr,
    stride: i64,
    length: u32,
}

impl<'e> InnerElement<'e> {
    fn of(pointer: &'e Expr) -> Option<Self> {
        let CType::Pointer(pointee) = &pointer.ty else { return None };
        let ExprKind::Offset(operands, stride @ 1..) = &pointer.kind else { return None };
        let ExprKind::AddressOf(array) = &operands[0].kind else { return None };
        let CType::Array(element, Some(length)) = &array.ty else { return None };
        let is_inner = match array.kind {
            // A member of one element is the old way to write a flexible array.
            ExprKind::Member(..) => *length > 1,
            ExprKind::Dereference(_) => true,
            _ => false,
        };
        let length = u32::try_from(*length).ok()?;
        (is_inner && **element == pointee.ty).then(|| Self { array, index: &operands[1], stride: *stride, length })
    }
}

impl Emitter<'_, '_> {
    /// Where an lvalue, or any record, lies that is about to be accessed.
    pub fn place(&mut self, expr: &Expr) -> Place {
        self.locate(expr, true)
    }

    pub fn address(&mut self, expr: &Expr) -> Value {
        self.locate(expr, false).pointer
    }

    fn locate(&mut self, expr: &Expr, is_accessed: bool) -> Place {
        let place = match &expr.kind {
            ExprKind::Object(object, _) => self.object_place(*object, expr.span),
            ExprKind::Literal(object, initializer) => self.initialize(*object, Some(initializer), expr.span),
            ExprKind::Dereference(pointer) => {
                let pointer =
                    if is_accessed { self.accessed_pointer(pointer, expr.span) } else { self.scalar(pointer) };
                Place::new(pointer, Space::Generic, 1, expr.span)
            }
            ExprKind::Member(base, offset) => {
                let base = Place { span: expr.span, ..self.locate(base, is_accessed) };
                self.displaced(&base, *offset)
            }
            ExprKind::Swizzle(base, components) => {
                let vector = self.place(base);
                let align = vector.align.min(base.ty.align(self.builder.target));
                return Place { components: Some(components.clone()), align, span: expr.span, ..vector };
            }
            _ => return self.record_place(expr),
        };
        let Some(lvalue) = expr.lvalue else { return place };
        let space = lvalue.space;
        let align = lvalue.align;
        let is_volatile = lvalue.qualifiers.is_volatile;
        Place { space, align, is_volatile, span: expr.span, ..place }
    }

    /// The value of a pointer whose pointee is about to be accessed. The subscripts that lead to it are guarded.
    fn accessed_pointer(&mut self, pointer: &Expr, span: Span) -> Value {
        match (&pointer.kind, InnerElement::of(pointer)) {
            (_, Some(element)) => self.checked_element(&element, span),
            (ExprKind::AddressOf(object), _) => self.place(object).pointer,
            _ => self.scalar(pointer),
        }
    }

    /// As [`Self::accessed_pointer`], for a built-in's argument. It looks through casts, which atomics often need.
    pub fn accessed_argument(&mut self, pointer: &Expr) -> Value {
        match &pointer.kind {
            ExprKind::Convert(operand) if matches!(operand.ty, CType::Pointer(_)) => self.accessed_argument(operand),
            _ => self.accessed_pointer(pointer, pointer.span),
        }
    }

    fn checked_element(&mut self, element: &InnerElement, span: Span) -> Value {
        let &InnerElement { array, index, stride, length } = element;
        let scalar = types::element(&index.ty).unwrap_or(Scalar::ULong);
        let start = self.place(array).pointer;
        let index = self.scalar(index);
        let builder = self.at(span);
        builder.guard_subscript(index, scalar.is_signed_integer(), length, matches!(array.kind, ExprKind::Member(..)));
        operators::offset(builder, start, index, scalar, stride)
    }

    /// Where the record lies that an expression yields.
    fn record_place(&mut self, expr: &Expr) -> Place {
        match &expr.kind {
            ExprKind::Load(record) => self.place(record),
            ExprKind::Comma(operands) => {
                self.discard(&operands[0]);
                self.place(&operands[1])
            }
            ExprKind::Assign(operands) => {
                let source = self.place(&operands[1]);
                let target = self.place(&operands[0]);
                self.copy(&target, &source, &expr.ty);
                target
            }
            ExprKind::Statements(statements, Some(last)) => self.block(statements, |this| this.place(last)),
            kind => {
                let result = self.temporary(&expr.ty, expr.span);
                match kind {
                    ExprKind::Call(index, arguments) => drop(self.call(*index, arguments, expr, Some(&result))),
                    ExprKind::Conditional(operands) => drop(self.choose(operands, &CType::Void, |this, arm| {
                        this.store_value(&result, arm);
                        Values::new()
                    })),
                    _ => unreachable!("only records and lvalues have places"),
                }
                result
            }
        }
    }

    pub fn displaced(&mut self, place: &Place, offset: u64) -> Place {
        let pointer = self.at(place.span).displaced(place.pointer, offset);
        Place { pointer, align: align_at(place.align, offset), components: None, ..*place }
    }

    /// The access and the pointer for each run of adjacent components, with the run's length.
    fn runs(&mut self, place: &Place, ty: &CType) -> Vec<(Access, Value, usize)> {
        let Some(components) = &place.components else {
            return vec![(place.access(ty.align(self.builder.target)), place.pointer, types::width(ty))];
        };
        // Components ask for the alignment of their whole vector.
        let size = types::element(ty).map_or(1, |scalar| scalar.size());
        let run = |run: &[u8]| {
            let offset = u64::from(run[0]) * size;
            let access = Access { skew: (offset % place.align) as u32, ..place.access(place.align) };
            (access, self.displaced(place, offset).pointer, run.len())
        };
        components.chunk_by(|a, b| a + 1 == *b).map(run).collect()
    }

    pub fn load(&mut self, place: &Place, ty: &CType) -> Values {
        let held = value_type(ty);
        let mut values = Values::new();
        for (access, pointer, count) in self.runs(place, ty) {
            values.extend(self.at(place.span).load(access, pointer, in_memory(held), count));
        }
        if held == Type::Bool {
            let zero = self.builder.int(Type::I8, 0);
            values[0] = self.builder.compare(Compare::Ne, values[0], zero);
        }
        values
    }

    pub fn store(&mut self, place: &Place, ty: &CType, values: &[Value]) {
        let byte = (value_type(ty) == Type::Bool).then(|| [self.at(place.span).resize(values[0], Type::I8, false)]);
        let mut values = byte.as_ref().map_or(values, |byte| byte);
        for (access, pointer, count) in self.runs(place, ty) {
            self.at(place.span).store(access, pointer, &values[..count]);
            values = &values[count..];
        }
    }

    /// Evaluates an expression of any type into a place.
    pub fn store_value(&mut self, place: &Place, value: &Expr) {
        if is_record(&value.ty) {
            let source = self.place(value);
            self.copy(place, &source, &value.ty);
        } else {
            let values = self.values(value);
            self.store(place, &value.ty, &values);
        }
    }

    /// Starts the life of a variable or a compound literal.
    pub fn initialize(&mut self, object: Object, initializer: Option<&Initializer>, span: Span) -> Place {
        let place = self.object_place(object, span);
        match (self.local_type(object), initializer) {
            (None, _) => {}
            (_, None) => drop(self.at(span).emit(Op::Declare, &[place.pointer], &[])),
            (Some(ty), Some(initializer)) => {
                if initializer.is_partial {
                    self.fill_with_zeros(&place, &ty);
                }
                for (offset, value) in &initializer.entries {
                    let part = self.displaced(&place, *offset);
                    self.store_value(&part, value);
                }
            }
        }
        place
    }
}

/// A `bool` in memory is a byte.
pub(super) fn in_memory(ty: Type) -> Type {
    if ty == Type::Bool { Type::I8 } else { ty }
}
