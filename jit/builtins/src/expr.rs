//! Typed scalar expressions whose operators emit IR, so that bodies read as formulas.

use std::cell::{RefCell, RefMut};
use std::ops;
use wavegrind_ir::{
    Binary, Builder, Compare, Convert, Hazard, LaneFunction, Op, Query, Scalar, Service, Type, Unary, Value,
};
use wavegrind_maths::half::f64_to_half;

/// Hides the lifetime of the builder's own borrow, which every [`Expr`] would otherwise carry too.
trait SharedBuilder {
    fn get(&self) -> RefMut<'_, Builder>;
}

impl SharedBuilder for RefCell<&mut Builder> {
    fn get(&self) -> RefMut<'_, Builder> {
        RefMut::map(self.borrow_mut(), |builder| &mut **builder)
    }
}

/// The place where expressions are emitted.
#[derive(Clone, Copy)]
pub struct Code<'a>(&'a dyn SharedBuilder);

impl<'a> Code<'a> {
    pub fn new(builder: &'a RefCell<&mut Builder>) -> Self {
        Self(builder)
    }

    pub fn builder(self) -> RefMut<'a, Builder> {
        self.0.get()
    }

    pub fn wrap(self, value: Value, scalar: Scalar) -> Expr<'a> {
        Expr { code: self, value, scalar }
    }

    pub fn bits(self, scalar: Scalar, bits: u64) -> Expr<'a> {
        self.wrap(self.builder().function.bits(scalar.value_type(), bits), scalar)
    }

    pub fn int(self, scalar: Scalar, value: i64) -> Expr<'a> {
        if scalar.is_float() { self.float(scalar, value as f64) } else { self.bits(scalar, value as u64) }
    }

    pub fn float(self, scalar: Scalar, value: f64) -> Expr<'a> {
        match scalar {
            Scalar::Half => self.bits(scalar, f64_to_half(value).into()),
            _ => self.wrap(self.builder().float(scalar.value_type(), value), scalar),
        }
    }

    pub fn query(self, query: Query) -> Expr<'a> {
        self.wrap(self.builder().query(query), Scalar::integer(u64::from(query.result_type().bits() / 8), false))
    }

    pub fn size_type(self) -> Scalar {
        Scalar::integer(self.builder().target.pointer_bytes(), false)
    }

    pub fn op(self, op: Op, args: &[Expr<'a>], results: &[Scalar]) -> Vec<Expr<'a>> {
        let args: Vec<Value> = args.iter().map(|arg| arg.value).collect();
        let types: Vec<Type> = results.iter().map(|scalar| scalar.value_type()).collect();
        let values = self.builder().emit(op, &args, &types);
        values.iter().zip(results).map(|(&value, &scalar)| self.wrap(value, scalar)).collect()
    }

    pub fn service(self, service: Service, args: &[Expr<'a>], results: &[Scalar]) -> Vec<Expr<'a>> {
        self.op(Op::Service(service), args, results)
    }

    pub fn guard(self, hazard: Hazard, condition: Expr<'a>, operands: &[Expr<'a>]) {
        self.op(Op::Guard(hazard), &[&[condition], operands].concat(), &[]);
    }

    /// For a hazard that only the whole wavefront shows.
    pub fn guard_always(self, hazard: Hazard, operands: &[Expr<'a>]) {
        self.guard(hazard, self.int(Scalar::Bool, 1), operands);
    }

    /// Calls a lane function that has one result.
    pub fn library(self, function: &'static LaneFunction, args: &[Expr<'a>], result: Scalar) -> Expr<'a> {
        self.op(Op::Library(function), args, &[result])[0]
    }

    /// Emits `if (condition) body()`.
    pub fn when(self, condition: Expr<'a>, body: impl FnOnce()) {
        let [inside, after] = [(); 2].map(|()| self.builder().function.new_block());
        self.builder().branch(condition.value, inside, after);
        self.builder().block = inside;
        body();
        self.builder().jump(after, &[]);
        self.builder().block = after;
    }

    /// Emits `body` for the choice that `selector` names, or else for `default`. If the selector is no constant, each has a
    /// branch of its own, and the passes drop those that it turns out not to take.
    pub fn choose<T: Copy>(
        self,
        selector: Expr<'a>,
        choices: &[(u32, T)],
        default: T,
        body: impl Fn(T) -> Vec<Expr<'a>>,
    ) -> Vec<Expr<'a>> {
        if let Some(bits) = selector.known_bits() {
            return body(
                choices.iter().find(|&&(name, _)| u64::from(name) == bits).map_or(default, |&(_, choice)| choice),
            );
        }
        let after = self.builder().function.new_block();
        let finish = |results: &[Expr<'a>]| {
            self.builder().jump(after, &Vec::from_iter(results.iter().map(|result| result.value)))
        };
        for &(name, choice) in choices {
            let [inside, next] = [(); 2].map(|()| self.builder().function.new_block());
            let is_named = selector.eq(i64::from(name));
            self.builder().branch(is_named.value, inside, next);
            self.builder().block = inside;
            finish(&body(choice));
            self.builder().block = next;
        }
        let results = body(default);
        finish(&results);
        self.builder().block = after;
        let merged = |result: &Expr<'a>| {
            let param = self.builder().function.add_param(after, result.scalar.value_type());
            self.wrap(param, result.scalar)
        };
        results.iter().map(merged).collect()
    }

    /// Emits `for (ulong i = 0; i < count; i++) body(i)`.
    pub fn repeat(self, count: Expr<'a>, body: impl FnOnce(Expr<'a>)) {
        let [head, inside, after] = [(); 3].map(|()| self.builder().function.new_block());
        let count = count.cast(Scalar::ULong);
        let zero = self.int(Scalar::ULong, 0);
        let index = self.wrap(self.builder().function.add_param(head, Type::I64), Scalar::ULong);
        self.builder().jump(head, &[zero.value]);
        self.builder().block = head;
        let more = index.lt(count);
        self.builder().branch(more.value, inside, after);
        self.builder().block = inside;
        body(index);
        let next = index + 1;
        self.builder().jump(head, &[next.value]);
        self.builder().block = after;
    }
}

/// The least and the greatest value of an integer type.
pub fn range(scalar: Scalar) -> (i128, i128) {
    let count = 1i128 << (scalar.size() * 8);
    if scalar.is_signed_integer() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

/// A value with its C type. Nothing is promoted: both operands of an operator have the left one's
/// type, and a `half` must be cast before any arithmetic. A handle such as a pointer counts as `ulong`.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub code: Code<'a>,
    pub value: Value,
    pub scalar: Scalar,
}

/// An expression, or a literal that takes the type of its neighbour.
pub trait Operand<'a>: Copy {
    fn like(self, other: Expr<'a>) -> Expr<'a>;
}

impl<'a> Operand<'a> for Expr<'a> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn like(self, other: Expr<'a>) -> Expr<'a> {
        other.code.int(other.scalar, self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn like(self, other: Expr<'a>) -> Expr<'a> {
        other.code.float(other.scalar, self)
    }
}

impl<'a> Expr<'a> {
    pub fn bit_width(self) -> i64 {
        self.scalar.size() as i64 * 8
    }

    pub fn known_bits(self) -> Option<u64> {
        self.code.builder().function.known_bits(self.value)
    }

    /// A constant of this expression's type.
    pub fn constant(self, value: impl Operand<'a>) -> Self {
        value.like(self)
    }

    pub fn unary(self, op: Unary) -> Self {
        Self { value: self.code.builder().unary(op, self.value), ..self }
    }

    pub fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let other = other.like(self);
        Self { value: self.code.builder().binary(op, self.value, other.value), ..self }
    }

    pub fn convert(self, op: Convert, to: Scalar) -> Self {
        self.code.wrap(self.code.builder().convert(op, self.value, to.value_type()), to)
    }

    /// The same bits as another type of the same size.
    pub fn bits_as(self, to: Scalar) -> Self {
        self.convert(Convert::Bitcast, to)
    }

    pub fn unsigned(self) -> Self {
        self.bits_as(self.scalar.as_unsigned())
    }

    pub fn signed(self) -> Self {
        self.bits_as(self.scalar.as_signed())
    }

    /// Picks among a float's, a signed and an unsigned integer's.
    fn by_kind<T>(self, float: T, signed: T, unsigned: T) -> T {
        match self.scalar {
            scalar if scalar.is_float() => float,
            scalar if scalar.is_signed_integer() => signed,
            _ => unsigned,
        }
    }

    fn compare(self, op: Compare, other: Self) -> Self {
        self.code.wrap(self.code.builder().compare(op, self.value, other.value), Scalar::Bool)
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.compare(self.by_kind(Compare::FEq, Compare::Eq, Compare::Eq), other.like(self))
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.compare(self.by_kind(Compare::FNe, Compare::Ne, Compare::Ne), other.like(self))
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.compare(self.by_kind(Compare::FLt, Compare::SLt, Compare::ULt), other.like(self))
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.compare(self.by_kind(Compare::FLe, Compare::SLe, Compare::ULe), other.like(self))
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.like(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Self {
        other.like(self).le(self)
    }

    /// `self ? then : otherwise`
    pub fn pick(self, then: Self, otherwise: impl Operand<'a>) -> Self {
        let otherwise = otherwise.like(then);
        Self { value: self.code.builder().select(self.value, then.value, otherwise.value), ..then }
    }

    /// `condition ? replacement : self`
    pub fn unless(self, condition: Self, replacement: impl Operand<'a>) -> Self {
        condition.pick(replacement.like(self), self)
    }

    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.binary(self.by_kind(Binary::FMin, Binary::SMin, Binary::UMin), other)
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.binary(self.by_kind(Binary::FMax, Binary::SMax, Binary::UMax), other)
    }

    pub fn mul_high(self, other: Self) -> Self {
        self.binary(if self.scalar.is_signed_integer() { Binary::SMulHigh } else { Binary::UMulHigh }, other)
    }

    pub fn fma(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        let factor = factor.like(self);
        let addend = addend.like(self);
        Self { value: self.code.builder().fma(self.value, factor.value, addend.value), ..self }
    }

    pub fn fabs(self) -> Self {
        self.unary(Unary::FAbs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn recip(self) -> Self {
        self.constant(1.0) / self
    }

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    pub fn is_infinite(self) -> Self {
        self.fabs().eq(f64::INFINITY)
    }

    /// Whether the top bit is set, in an integer or a float.
    pub fn top_bit(self) -> Self {
        self.signed().lt(0)
    }

    pub fn copysign(self, sign: Self) -> Self {
        let magnitude = range(self.signed().scalar).1 as i64;
        ((self.signed() & magnitude) | (sign.signed() & !magnitude)).bits_as(self.scalar)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident: $float:ident $signed:ident $unsigned:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Expr<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(self.by_kind(Binary::$float, Binary::$signed, Binary::$unsigned), other)
            }
        }
    )*};
}

operators! {
    Add add: FAdd Add Add;
    Sub sub: FSub Sub Sub;
    Mul mul: FMul Mul Mul;
    Div div: FDiv SDiv UDiv;
    BitAnd bitand: And And And;
    BitOr bitor: Or Or Or;
    BitXor bitxor: Xor Xor Xor;
    Shl shl: Shl Shl Shl;
    Shr shr: LShr AShr LShr;
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.scalar.is_float() { self.unary(Unary::FNeg) } else { self.constant(0) - self }
    }
}
