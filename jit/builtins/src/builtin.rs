//! What defines a built-in function: a signature, the types it ranges over, and a body.

use crate::call::Call;
use crate::expr::Expr;
use std::borrow::Cow;
use std::sync::Arc;
use wavegrind_ir::Scalar::{self, *};

// Where nothing else decides between two overloads, the earlier type wins.
pub const FLOATS: &[Scalar] = &[Float, Double, Half];
pub const INTEGERS: &[Scalar] = &[Int, UInt, Long, ULong, Short, UShort, Char, UChar];
pub const NUMBERS: &[Scalar] = &[Int, UInt, Long, ULong, Short, UShort, Char, UChar, Float, Double, Half];
/// For a signature that does not mention `T`.
pub const FIXED: &[Scalar] = &[Int];

pub const ALL_WIDTHS: &[u8] = &[1, 2, 3, 4, 8, 16];

type Body = dyn for<'a> Fn(&Call<'a>) -> Vec<Expr<'a>> + Send + Sync;
type Validation = dyn Fn(&[i64]) -> Result<(), String> + Send + Sync;

#[derive(Clone)]
pub struct Builtin {
    /// In the notation of [`crate::signature`].
    pub signature: Cow<'static, str>,
    /// The element types that `T` may have.
    pub types: &'static [Scalar],
    /// The widths that `T` may have; 1 is a scalar.
    pub widths: &'static [u8],
    /// Whether the body sees `half` arguments as `float`, and has its result rounded back.
    pub half_as_float: bool,
    /// Whether every call accesses just the objects that its pointers point at. One that adds an offset, or takes a count, does not.
    pub accesses_pointees: bool,
    /// The arguments that go into an instruction's encoding, and so must be constants.
    pub immediates: &'static [usize],
    /// Is given the values of those.
    pub validation: Option<Arc<Validation>>,
    pub body: Arc<Body>,
}

impl Builtin {
    /// A function of whole arguments, for any width.
    pub fn new(
        signature: impl Into<Cow<'static, str>>,
        types: &'static [Scalar],
        body: impl for<'a> Fn(&Call<'a>) -> Vec<Expr<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            signature: signature.into(),
            types,
            widths: ALL_WIDTHS,
            half_as_float: false,
            accesses_pointees: false,
            immediates: &[],
            validation: None,
            body: Arc::new(body),
        }
    }

    /// A function that treats each component alike.
    pub fn each<const N: usize>(
        signature: impl Into<Cow<'static, str>>,
        types: &'static [Scalar],
        body: impl for<'a> Fn([Expr<'a>; N]) -> Expr<'a> + Send + Sync + 'static,
    ) -> Self {
        Self::new(signature, types, move |call| call.map(&body))
    }

    /// A component-wise function whose arguments and result are all `T`.
    pub fn uniform<const N: usize>(
        types: &'static [Scalar],
        body: impl for<'a> Fn([Expr<'a>; N]) -> Expr<'a> + Send + Sync + 'static,
    ) -> Self {
        Self::each(["T()", "T(T)", "T(T, T)", "T(T, T, T)"][N], types, body)
    }

    pub fn widths(self, widths: &'static [u8]) -> Self {
        Self { widths, ..self }
    }

    pub fn scalar_only(self) -> Self {
        self.widths(&[1])
    }

    pub fn immediates(self, immediates: &'static [usize]) -> Self {
        Self { immediates, ..self }
    }

    pub fn validated(self, validation: impl Fn(&[i64]) -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self { validation: Some(Arc::new(validation)), ..self }
    }

    pub fn accessing_pointees(self) -> Self {
        Self { accesses_pointees: true, ..self }
    }

    pub fn half_as_float(self) -> Self {
        Self { half_as_float: true, ..self }
    }
}
