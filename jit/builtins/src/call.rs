//! A call as a built-in's body sees it.

use crate::Overload;
use crate::expr::{Code, Expr};
use wavegrind_ir::{Access, CType, Op, Scalar, Space, Value};

pub struct Call<'a> {
    pub code: Code<'a>,
    /// Each argument's components. A scalar given for a vector has been repeated.
    pub args: Vec<Vec<Expr<'a>>>,
    /// The element type of `T`.
    pub element: Scalar,
    /// The width of `T`.
    pub width: usize,
    overload: &'a Overload,
}

pub fn emit<'a>(overload: &'a Overload, code: Code<'a>, args: &[Vec<Value>]) -> Vec<Value> {
    let builtin = &overload.builtin;
    let widen = |x: Expr<'a>| if builtin.half_as_float && x.scalar == Scalar::Half { x.cast(Scalar::Float) } else { x };
    let argument = |((values, param), &copies): ((&Vec<Value>, &CType), &u8)| {
        let components: Vec<_> = values.iter().map(|&value| widen(code.wrap(value, held_as(param)))).collect();
        components.repeat(copies.into())
    };
    let args = args.iter().zip(&overload.params).zip(&overload.copies).map(argument).collect();
    let call = Call { code, args, element: overload.element, width: overload.width.into(), overload };
    (builtin.body)(&call).into_iter().map(|result| result.cast(call.result()).value).collect()
}

/// The type that an [`Expr`] gives to each component of a value.
pub fn held_as(ty: &CType) -> Scalar {
    match ty {
        CType::Event | CType::Sampler => Scalar::UInt,
        _ => ty.shape().map_or(Scalar::ULong, |(scalar, _)| scalar),
    }
}

impl<'a> Call<'a> {
    /// A scalar argument.
    pub fn arg(&self, index: usize) -> Expr<'a> {
        self.args[index][0]
    }

    /// The value of an argument that the built-in lists among its immediates.
    pub fn immediate(&self, index: usize) -> i64 {
        let place = self.overload.builtin.immediates.iter().position(|&listed| listed == index);
        self.overload.immediates[place.expect("the built-in lists it")]
    }

    pub fn param(&self, index: usize) -> &CType {
        &self.overload.params[index]
    }

    /// The result's element type. Whatever the body returns is cast to it.
    pub fn result(&self) -> Scalar {
        held_as(&self.overload.result)
    }

    pub fn result_width(&self) -> usize {
        self.overload.result.shape().map_or(0, |(_, width)| width.into())
    }

    /// Applies a function to each component of the first `N` arguments.
    pub fn map<const N: usize, T>(&self, function: &dyn Fn([Expr<'a>; N]) -> T) -> Vec<T> {
        let width = self.args.first().map_or(1, Vec::len);
        (0..width).map(|component| function(std::array::from_fn(|arg| self.args[arg][component]))).collect()
    }

    pub fn pointer(&self, index: usize) -> Pointer<'a> {
        let CType::Pointer(pointee) = self.param(index) else { unreachable!("the signature asks for a pointer") };
        Pointer { address: self.arg(index), space: pointee.space }
    }

    /// Stores a second result through the last argument, which points at a scalar or vector.
    pub fn store_output(&self, scalar: Scalar, components: &[Expr<'a>]) {
        let components: Vec<_> = components.iter().map(|component| component.cast(scalar)).collect();
        let align = scalar.size() * components.len().next_power_of_two() as u64;
        self.pointer(self.args.len() - 1).store(align, &components);
    }
}

#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    pub address: Expr<'a>,
    pub space: Space,
}

impl<'a> Pointer<'a> {
    /// Moves by `index * stride` bytes.
    pub fn offset(self, index: Expr<'a>, stride: u64) -> Self {
        // An index as wide as an address wraps as the address does, so a huge one steps backwards.
        let bytes = index.signed().cast(Scalar::Long) * stride as i64;
        let value = self.address.code.builder().ptr_add(self.address.value, bytes.value);
        Self { address: Expr { value, ..self.address }, ..self }
    }

    pub fn load(self, align: u64, scalar: Scalar, count: usize) -> Vec<Expr<'a>> {
        self.address.code.op(Op::Load(Access::new(self.space, align)), &[self.address], &[scalar; 16][..count])
    }

    pub fn store(self, align: u64, components: &[Expr<'a>]) {
        self.address.code.op(Op::Store(Access::new(self.space, align)), &[&[self.address], components].concat(), &[]);
    }
}
