//! A unit that is followed by a debugger's expression.

use super::function::Context;
use super::{Binding, Parsed, Parser};
use crate::ast::{Body, ExprKind, Function, Linkage, Lvalue, Object, Statement, StatementKind, Static};
use wavegrind_ir::{CType, Qualifiers, Space, Span, Variable};
use wavegrind_preprocess::Kind;

/// Separates the unit's tokens from the expression's.
pub(crate) const MARKER: &str = "__wavegrind_expression";

/// A variable that an expression may name.
#[derive(Clone, Debug)]
pub struct Given {
    pub name: String,
    pub ty: CType,
    pub space: Space,
}

impl Parser<'_> {
    /// `probe: translation-unit marker expression`
    ///
    /// The expression becomes the program's only kernel. Returns its type.
    pub fn probe(mut self, variables: &[Given]) -> Parsed<CType> {
        while self.has_more(Kind::End) && self.text(self.peek()) != MARKER {
            self.external_declaration();
        }
        let span = self.advance().span;
        self.bind_given(variables);
        let functions = &mut self.check.program.functions;
        functions.iter_mut().for_each(|function| function.kernel = None);
        let index = functions.len();
        let name = MARKER.into();
        let linkage = Linkage::Internal;
        let params = Vec::new();
        let result = CType::Void;
        let kernel = Some(Default::default());
        let float_options = Default::default();
        functions.push(Function {
            name,
            span,
            linkage,
            is_overloadable: false,
            params,
            result,
            kernel,
            inlining: Default::default(),
            float_options,
            body: None,
        });
        self.function = Some(Context { index, is_kernel: false, locals: Vec::new(), jumps: Default::default() });

        let expr = self.expression()?;
        if !self.is(Kind::End) {
            return self.expected("the end of the expression");
        }
        let ty = expr.ty.clone();
        let value = match ty {
            CType::Void => return self.fail(span, "the expression has no value"),
            CType::Array(..) | CType::Record(_) => {
                let pointer = CType::pointer(ty.clone(), Space::Generic, Qualifiers::default());
                self.check.node(ExprKind::AddressOf(Box::new(expr)), pointer, span)?
            }
            _ => self.check.value(expr)?,
        };
        let Some(Context { locals, jumps, .. }) = self.function.take() else { return Err(super::Reported) };
        if let Some(label) = jumps.undefined_labels().next() {
            return self.fail(label.span, "an expression cannot jump");
        }
        let function = &mut self.check.program.functions[index];
        function.result = value.ty.clone();
        let statements = vec![Statement { kind: StatementKind::Return(Some(value)), span }];
        function.body = Some(Body { locals, statements, label_count: jumps.label_count, end: span });
        Ok(ty)
    }

    /// Declares the variables that the remaining tokens name.
    fn bind_given(&mut self, variables: &[Given]) {
        for &token in &self.tokens[self.at..] {
            let Some(Given { name, ty, space }) = variables.iter().find(|given| given.name == self.text(token)) else {
                continue;
            };
            let lvalue = Lvalue { space: *space, qualifiers: Qualifiers::default(), align: 1 };
            let object = Object::Static(self.check.add_static(Static {
                variable: Variable { name: name.clone(), ty: ty.clone(), span: Span::default() },
                space: *space,
                align: 1,
                linkage: Linkage::Internal,
                is_defined: true,
                initial: None,
            }));
            self.names.set(token.symbol, Binding::Object { object, ty: ty.clone(), lvalue, value: None });
        }
    }
}
