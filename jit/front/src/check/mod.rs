//! Builds typed expressions from their operands, by the rules of OpenCL C. It knows nothing of tokens or scopes.

mod access;
mod call;
mod conversion;
mod departures;
mod initial_bytes;
mod operator;
mod special_call;
mod stand_in;

use crate::ast::{Bits, Expr, ExprKind, InitialBytes, Linkage, Lvalue, Object, Program, Static, StaticIndex};
use crate::reported::{Parsed, Reported};
use crate::types::{self, Qualified};
use crate::{Dialect, fold};
pub(crate) use access::member_path;
pub(crate) use special_call::{NONTEMPORAL_LOAD, NONTEMPORAL_STORE};
use stand_in::StandIns;
use std::sync::Arc;
use wavegrind_ir::{CType, Qualifiers, Scalar, Space, Span, Target, Variable};
use wavegrind_source::{Diagnostics, SourceMap};

/// The depth of an expression's tree. Each term of `a + b + c` adds one.
const MAX_HEIGHT: u32 = 20_000;

pub(crate) struct Checker<'a> {
    pub dialect: Dialect<'a>,
    pub diagnostics: &'a mut Diagnostics,
    pub program: &'a mut Program,
    sources: &'a SourceMap,
    /// Whether `a * b + c` is rounded once.
    pub contracts: bool,
    /// The greatest height of an expression since this was last reset.
    pub tallest: u32,
    pub stand_ins: StandIns,
    /// Of all variables' initial bytes so far.
    total_initial_bytes: u64,
}

impl<'a> Checker<'a> {
    pub fn new(
        dialect: Dialect<'a>,
        sources: &'a SourceMap,
        diagnostics: &'a mut Diagnostics,
        program: &'a mut Program,
    ) -> Self {
        Self {
            dialect,
            diagnostics,
            program,
            sources,
            contracts: true,
            tallest: 0,
            total_initial_bytes: 0,
            stand_ins: StandIns::default(),
        }
    }

    pub fn target(&self) -> Target {
        self.dialect.language.target
    }

    pub fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Parsed<T> {
        self.diagnostics.error(span, message);
        Err(Reported)
    }

    pub fn join(&self, first: Span, second: Span) -> Span {
        self.sources.join(first, second)
    }

    pub fn size_of(&mut self, ty: &CType, span: Span) -> Parsed<u64> {
        ty.size(self.target()).map_or_else(|| self.fail(span, format!("the type '{ty}' is incomplete")), Ok)
    }

    pub fn align_of(&self, ty: &Qualified) -> u64 {
        ty.align.map_or_else(|| ty.ty.align(self.target()), u64::from)
    }

    /// A constant of an arithmetic or vector type.
    pub fn integer(&self, value: i128, ty: &CType, span: Span) -> Expr {
        let bits = types::element(ty).map_or(0, |scalar| fold::from_integer(value, scalar));
        Expr::constant(Bits::from_elem(bits, types::width(ty)), ty.clone(), span)
    }

    pub fn object(&self, object: Object, ty: CType, lvalue: Lvalue, span: Span) -> Expr {
        Expr { kind: ExprKind::Object(object, None), ty, span, lvalue: Some(lvalue), height: 0 }
    }

    pub fn add_static(&mut self, object: Static) -> StaticIndex {
        self.program.statics.push(object);
        self.program.statics.len() - 1
    }

    pub fn string(&mut self, mut bytes: Vec<u8>, span: Span) -> Expr {
        bytes.push(0);
        let ty = CType::Array(Arc::new(CType::Scalar(Scalar::Char)), Some(bytes.len() as u64));
        let index = self.add_static(Static {
            variable: Variable { name: String::new(), ty: ty.clone(), span },
            space: Space::Constant,
            align: 1,
            linkage: Linkage::Internal,
            is_defined: true,
            initial: Some(InitialBytes { bytes, pointers: Vec::new(), overflow: None }),
        });
        let lvalue = Lvalue { space: Space::Constant, qualifiers: Qualifiers::default(), align: 1 };
        self.object(Object::Static(index), ty, lvalue, span)
    }

    /// Makes a value from checked operands, folding it if they are constant.
    pub fn node(&mut self, kind: ExprKind, ty: CType, span: Span) -> Parsed<Expr> {
        let height = kind.operands().iter().map(|operand| operand.height + 1).max().unwrap_or(0);
        let Some(bits) = fold::fold(&kind, &ty) else {
            return self.bounded(Expr { kind, ty, span, lvalue: None, height });
        };
        if height >= MAX_HEIGHT / 2 || !fold::is_hazardous(&kind, &ty) {
            return Ok(Expr::constant(bits, ty, span));
        }
        let unfolded = Box::new(Expr { kind, ty: ty.clone(), span, lvalue: None, height });
        self.bounded(Expr { kind: ExprKind::Hazardous(bits, unfolded), ty, span, lvalue: None, height: height + 1 })
    }

    pub fn bounded(&mut self, expr: Expr) -> Parsed<Expr> {
        if expr.height > MAX_HEIGHT {
            return self.fail(expr.span, format!("the expression is more than {MAX_HEIGHT} operators deep"));
        }
        self.tallest = self.tallest.max(expr.height);
        Ok(expr)
    }
}
