//! The syntax of expressions. Their types are the checker's business.

use super::{Binding, Keyword, Parsed, Parser, Reported, Word};
use crate::ast::{Expr, ExprKind, Linkage, Lvalue, Object, Statement, StatementKind, Static};
use crate::types::{self, Qualified};
use wavegrind_ir::{CType, Space, Span, Variable};
use wavegrind_preprocess::{Kind, Token};

/// The operator that a compound assignment applies.
fn compound_operator(kind: Kind) -> Option<Kind> {
    Some(match kind {
        Kind::PlusAssign => Kind::Plus,
        Kind::MinusAssign => Kind::Minus,
        Kind::StarAssign => Kind::Star,
        Kind::SlashAssign => Kind::Slash,
        Kind::PercentAssign => Kind::Percent,
        Kind::AmpersandAssign => Kind::Ampersand,
        Kind::PipeAssign => Kind::Pipe,
        Kind::CaretAssign => Kind::Caret,
        Kind::ShiftLeftAssign => Kind::ShiftLeft,
        Kind::ShiftRightAssign => Kind::ShiftRight,
        _ => return None,
    })
}

impl Parser<'_> {
    /// `expression: assignment ("," assignment)*`
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let mut left = self.assignment()?;
        while self.eat(Kind::Comma) {
            let right = self.assignment()?;
            left = self.check.comma(left, right)?;
        }
        Ok(left)
    }

    /// `constant-expression: conditional`
    pub(super) fn integer_constant(&mut self) -> Parsed<i128> {
        let value = self.conditional().and_then(|value| self.check.value(value))?;
        value.integer().map_or_else(|| self.fail(value.span, "the expression is not an integer constant"), Ok)
    }

    /// `assignment: conditional (assignment-operator assignment)?`
    pub(super) fn assignment(&mut self) -> Parsed<Expr> {
        let target = self.conditional()?;
        let operator = compound_operator(self.peek().kind);
        if operator.is_none() && !self.is(Kind::Assign) {
            return Ok(target);
        }
        let token = self.advance();
        let value = self.nested(Self::assignment)?;
        let span = self.check.join(self.check.join(target.span, token.span), value.span);
        match operator {
            Some(operator) => self.check.update(operator, target, value, false, span),
            None => self.check.assign(target, value, span),
        }
    }

    /// `conditional: binary ("?" expression? ":" conditional)?`
    fn conditional(&mut self) -> Parsed<Expr> {
        let condition = self.binary(1)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let (condition, then) = match self.is(Kind::Colon) {
            true => self.evaluate_once(condition)?,
            false => (condition, self.nested(Self::expression)?),
        };
        self.expect(Kind::Colon)?;
        let otherwise = self.nested(Self::conditional)?;
        self.check.conditional(condition, then, otherwise)
    }

    /// For `a ?: b`: an expression that evaluates `a`, and one that gives its value again.
    fn evaluate_once(&mut self, expr: Expr) -> Parsed<(Expr, Expr)> {
        let value = self.check.value(expr)?;
        let ty = value.ty.clone();
        let span = value.span;
        if let Some(bits) = value.bits().cloned() {
            return Ok((value, Expr::constant(bits, ty, span)));
        }
        let align = ty.align(self.check.target());
        let object = self.new_local(Variable { name: String::new(), ty: ty.clone(), span }, align)?;
        let lvalue = Lvalue { space: Space::Private, qualifiers: Default::default(), align };
        let [target, again] = [(); 2].map(|()| self.check.object(object, ty.clone(), lvalue, span));
        Ok((self.check.assign(target, value, span)?, again))
    }

    /// `binary: cast (binary-operator cast)*`, by precedence.
    fn binary(&mut self, lowest: u8) -> Parsed<Expr> {
        let mut left = self.cast()?;
        while let Some(precedence) = self.peek().kind.precedence().filter(|&precedence| precedence >= lowest) {
            let operator = self.advance();
            let right = self.binary(precedence + 1)?;
            let span = self.check.join(self.check.join(left.span, operator.span), right.span);
            left = self.check.binary(operator.kind, left, right, span)?;
        }
        Ok(left)
    }

    pub(super) fn is_at_parenthesized_type(&self) -> bool {
        self.is(Kind::OpenParen) && self.starts_type(self.peek_ahead(1))
    }

    /// `cast: "(" type-name ")" (cast | (braced-list | "(" arguments ")") suffix*) | unary`
    fn cast(&mut self) -> Parsed<Expr> {
        if !self.is_at_parenthesized_type() {
            return self.unary();
        }
        let start = self.peek().span;
        let ty = self.parenthesized(Self::type_name)?;
        if self.is(Kind::OpenBrace) {
            let literal = self.compound_literal(ty, start)?;
            return self.suffixes(literal);
        }
        let is_list = self.is(Kind::OpenParen) && !self.is_at_parenthesized_type();
        if is_list && types::is_vector(&ty.ty) && self.peek_ahead(1).kind != Kind::OpenBrace {
            return self.vector_literal(&ty.ty, start);
        }
        let operand = self.nested(Self::cast)?;
        self.check.cast(operand, &ty.ty, self.span_from(start))
    }

    fn vector_literal(&mut self, ty: &CType, start: Span) -> Parsed<Expr> {
        let mut parts = self.arguments()?;
        let span = self.span_from(start);
        let literal = match parts.pop() {
            // One scalar is repeated. With anything else in the parentheses, this is a cast after all.
            Some(only) if parts.is_empty() && matches!(only.ty, CType::Scalar(_)) && self.is(Kind::Dot) => {
                self.check.cast(only, ty, span)?
            }
            Some(only) if parts.is_empty() => {
                let operand = self.suffixes(only)?;
                return self.check.cast(operand, ty, span);
            }
            last => self.check.concatenate(parts.into_iter().chain(last).collect(), ty, span)?,
        };
        self.suffixes(literal)
    }

    pub(super) fn compound_literal(&mut self, declared: Qualified, start: Span) -> Parsed<Expr> {
        let align = self.check.align_of(&declared);
        let Qualified { mut ty, qualifiers, space, .. } = declared;
        let (initializer, height) = self.measuring_height(|this| this.initializer(&mut ty))?;
        let span = self.span_from(start);
        let variable = Variable { name: String::new(), ty: ty.clone(), span };
        if self.function.is_some() && space != Some(Space::Constant) {
            let object = self.new_local(variable, align)?;
            let lvalue = Some(Lvalue { space: Space::Private, qualifiers, align });
            return self.check.bounded(Expr { kind: ExprKind::Literal(object, initializer), ty, span, lvalue, height });
        }
        let space = space.unwrap_or(if self.check.dialect.global_variables { Space::Global } else { Space::Constant });
        let initial = Some(self.check.initial_bytes(&initializer)?);
        let object = Static { variable, space, align, linkage: Linkage::Internal, is_defined: true, initial };
        let object = Object::Static(self.check.add_static(object));
        Ok(self.check.object(object, ty, Lvalue { space, qualifiers, align }, span))
    }

    /// Also returns a height above that of every expression that was read.
    fn measuring_height<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<(T, u32)> {
        let outer = std::mem::take(&mut self.check.tallest);
        let parsed = parse(self);
        let height = self.check.tallest + 1;
        self.check.tallest = outer.max(height);
        Ok((parsed?, height))
    }

    /// `unary: unary-operator cast | size-operator (unary | "(" type-name ")") | primary suffix*`
    pub(super) fn unary(&mut self) -> Parsed<Expr> {
        use Kind::*;
        let token = self.peek();
        match (token.kind, self.keyword()) {
            (Plus | Minus | Tilde | Bang | Star | Ampersand | Increment | Decrement, _) => {
                self.advance();
                let operand = self.nested(Self::cast)?;
                self.check.unary(token.kind, operand, self.span_from(token.span))
            }
            (_, Some(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep))) => {
                self.nested(|this| this.size_operator(keyword))
            }
            (_, Some(Keyword::Extension)) => {
                self.advance();
                self.nested(Self::cast)
            }
            _ => {
                let primary = self.primary()?;
                self.suffixes(primary)
            }
        }
    }

    /// `suffix: "[" expression "]" | ("." | "->") identifier | "++" | "--"`
    fn suffixes(&mut self, mut expr: Expr) -> Parsed<Expr> {
        loop {
            let token = self.peek();
            if token.kind == Kind::OpenParen {
                return self.fail(expr.span, format!("a value of type '{}' cannot be called", expr.ty));
            } else if !matches!(
                token.kind,
                Kind::OpenBracket | Kind::Dot | Kind::Arrow | Kind::Increment | Kind::Decrement
            ) {
                return Ok(expr);
            }
            self.advance();
            let whole = |this: &Self, base: &Expr| this.check.join(base.span, this.span_from(token.span));
            expr = match token.kind {
                Kind::OpenBracket => {
                    let index = self.nested(Self::expression)?;
                    self.expect(Kind::CloseBracket)?;
                    let span = whole(self, &expr);
                    self.check.subscript(expr, index, span)?
                }
                Kind::Dot | Kind::Arrow => {
                    let name = self.name()?;
                    let span = whole(self, &expr);
                    let base = if token.kind == Kind::Arrow { self.check.dereference(expr, span)? } else { expr };
                    self.check.member(base, &self.text(name), span)?
                }
                _ => {
                    let span = whole(self, &expr);
                    self.check.step(token.kind, expr, true, span)?
                }
            };
        }
    }

    /// `arguments: "(" (assignment ("," assignment)*)? ")"`
    pub(super) fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        self.parenthesized(|this| match this.is(Kind::CloseParen) {
            true => Ok(Vec::new()),
            false => this.comma_separated(Self::assignment),
        })
    }

    /// `primary: literal | identifier arguments? | "(" expression ")" | "(" block ")" | intrinsic`
    fn primary(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        match (token.kind, self.keyword()) {
            (Kind::Number, _) => self.number(),
            (Kind::Character, _) => self.character(),
            (Kind::String, _) => self.string_bytes().map(|bytes| self.check.string(bytes, self.span_from(token.span))),
            (Kind::OpenParen, _) if self.peek_ahead(1).kind == Kind::OpenBrace => self.statement_expression(),
            (Kind::OpenParen, _) => self.parenthesized_expression(),
            (Kind::Caret, _) => self.fail(token.span, "blocks are not supported"),
            (Kind::Other, _) => self.fail(token.span, "stray character or unterminated literal"),
            (_, Some(Keyword::Asm)) => self.assembly(),
            (_, Some(Keyword::Intrinsic(intrinsic))) => self.intrinsic(intrinsic),
            (Kind::Identifier, None) if !self.starts_type(token) => self.identifier(),
            _ => self.expected("an expression"),
        }
    }

    fn parenthesized_expression(&mut self) -> Parsed<Expr> {
        // `(f)(x)` is how a program calls a function that a macro hides.
        let name = self.peek_ahead(1);
        if self.is_name(name)
            && self.peek_ahead(2).kind == Kind::CloseParen
            && self.peek_ahead(3).kind == Kind::OpenParen
        {
            self.at += 3;
            return self.call(name);
        }
        let start = self.peek().span;
        let inner = self.parenthesized(Self::expression)?;
        let whole = self.span_from(start);
        // A macro's parentheses around its argument must not move the argument into the macro.
        Ok(if whole.expansion == inner.span.expansion { Expr { span: whole, ..inner } } else { inner })
    }

    fn identifier(&mut self) -> Parsed<Expr> {
        let name = self.peek();
        let binding = self.names.get(name.symbol);
        if binding.is_none() && self.text(name) == "asm" {
            return self.assembly();
        }
        let is_callable = matches!(binding, None | Some(Binding::Functions(_)));
        self.advance();
        if is_callable && self.is(Kind::OpenParen) {
            return self.call(name);
        }
        match (self.names.get(name.symbol), &self.words[name.symbol.index()]) {
            (Some(Binding::Object { object, ty, lvalue, value }), _) => {
                let kind = ExprKind::Object(*object, value.clone());
                Ok(Expr { kind, ty: ty.clone(), span: name.span, lvalue: Some(*lvalue), height: 0 })
            }
            (Some(&Binding::Enumerator(value, scalar)), _) | (None, &Word::Constant(value, scalar)) => {
                Ok(self.check.integer(value, &CType::Scalar(scalar), name.span))
            }
            (Some(Binding::Invalid), _) => Err(Reported),
            (Some(_), _) => self.fail(name.span, "taking the address of a function is not allowed in OpenCL"),
            (None, _) => self.fail(name.span, format!("use of undeclared identifier '{}'", self.text(name))),
        }
    }

    fn call(&mut self, name: Token) -> Parsed<Expr> {
        let arguments = self.arguments()?;
        let text = self.text(name);
        let span = self.span_from(name.span);
        let overloads = match self.names.get(name.symbol) {
            Some(Binding::Functions(overloads)) => &overloads[..],
            _ => &[],
        };
        self.check.call(&text, overloads, arguments, span)
    }

    fn statement_expression(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        if self.function.is_none() {
            return self.fail(start, "a statement expression is allowed only in a function");
        }
        let (mut statements, height) =
            self.measuring_height(|this| this.parenthesized(|this| this.scoped(Self::block_items)))?;
        let value = match statements.pop_if(|last| matches!(last.kind, StatementKind::Expression(_))) {
            Some(Statement { kind: StatementKind::Expression(last), .. }) => Some(Box::new(self.check.value(last)?)),
            _ => None,
        };
        let ty = value.as_ref().map_or(CType::Void, |value| value.ty.clone());
        let span = self.span_from(start);
        self.check.bounded(Expr { kind: ExprKind::Statements(statements, value), ty, span, lvalue: None, height })
    }
}
