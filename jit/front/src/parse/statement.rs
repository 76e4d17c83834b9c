//! Statements.

use super::{Keyword, Parsed, Parser};
use crate::ast::{Case, Expr, Label, Loop, Statement, StatementKind, Switch};
use crate::fold;
use crate::types::{self, BOOL};
use rustc_hash::FxHashMap;
use wavegrind_ir::{CType, Scalar, Span};
use wavegrind_preprocess::{Kind, Symbol, Token};

struct OpenSwitch {
    scalar: Scalar,
    cases: Vec<Case>,
    default: Option<Label>,
}

struct NamedLabel {
    label: Label,
    first_mention: Token,
    is_defined: bool,
}

/// Where a function's jumps can lead.
#[derive(Default)]
pub(super) struct Jumps {
    pub label_count: usize,
    named: FxHashMap<Symbol, NamedLabel>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    switches: Vec<OpenSwitch>,
}

impl Jumps {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        self.label_count - 1
    }

    fn named(&mut self, name: Token) -> &mut NamedLabel {
        let label = self.new_label();
        self.named.entry(name.symbol).or_insert(NamedLabel { label, first_mention: name, is_defined: false })
    }

    pub fn undefined_labels(&self) -> impl Iterator<Item = Token> {
        self.named.values().filter(|named| !named.is_defined).map(|named| named.first_mention)
    }
}

impl Parser<'_> {
    fn jumps(&mut self) -> &mut Jumps {
        &mut self.function.as_mut().expect("statements are read only in functions").jumps
    }

    /// `block: "{" (declaration | statement)* "}"`, in the current scope.
    pub(super) fn block_items(&mut self) -> Parsed<Vec<Statement>> {
        self.apply_pragmas();
        self.expect(Kind::OpenBrace)?;
        let contracts = self.check.contracts;
        let mut statements = Vec::new();
        while self.has_more(Kind::CloseBrace) {
            self.recovering(|this| this.block_item(&mut statements));
        }
        self.apply_pragmas();
        self.check.contracts = contracts;
        self.expect(Kind::CloseBrace)?;
        Ok(statements)
    }

    fn block_item(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        self.labels(statements)?;
        if self.is_at_declaration() {
            return self.declaration(statements);
        } else if !self.is(Kind::CloseBrace) {
            statements.push(self.statement()?);
        }
        Ok(())
    }

    fn is_at_declaration(&mut self) -> bool {
        while self.eat_keyword(Keyword::Extension) {}
        let is_unknown_type =
            self.is_at_unknown_type() && self.is_name(self.peek_ahead(1)) && self.text(self.peek()) != "asm";
        self.starts_type(self.tokens[self.after_attributes(self.at)])
            || self.keyword() == Some(Keyword::StaticAssert)
            || is_unknown_type
    }

    /// `label: (identifier | "default" | "case" constant-expression ("..." constant-expression)?) ":"`
    fn labels(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        loop {
            let token = self.peek();
            let label = match self.keyword() {
                Some(Keyword::Case | Keyword::Default) => self.case_label()?,
                None if token.kind == Kind::Identifier && self.peek_ahead(1).kind == Kind::Colon => {
                    self.advance();
                    if std::mem::replace(&mut self.jumps().named(token).is_defined, true) {
                        self.error(token.span, format!("redefinition of label '{}'", self.text(token)));
                    }
                    self.jumps().named(token).label
                }
                _ => return Ok(()),
            };
            self.expect(Kind::Colon)?;
            statements.push(Statement { kind: StatementKind::Label(label), span: token.span });
        }
    }

    fn case_label(&mut self) -> Parsed<Label> {
        let is_default = self.keyword() == Some(Keyword::Default);
        let span = self.advance().span;
        let low = if is_default { 0 } else { self.integer_constant()? };
        let high = if self.eat(Kind::Ellipsis) { self.integer_constant()? } else { low };
        let label = self.jumps().new_label();
        let Some(switch) = self.jumps().switches.last_mut() else {
            return self.fail(span, "this label is not in a switch statement");
        };
        let [low, high] = [low, high].map(|value| switch.scalar.to_integer(fold::from_integer(value, switch.scalar)));
        if !is_default {
            switch.cases.extend((low <= high).then_some(Case { low, high, label, span }));
        } else if switch.default.replace(label).is_some() {
            self.error(span, "the switch has more than one default label");
        }
        Ok(label)
    }

    /// `statement: label* attributes (block | selection | iteration | jump | expression? ";")`
    fn statement(&mut self) -> Parsed<Statement> {
        let mut labelled = Vec::new();
        self.labels(&mut labelled)?;
        self.skip_attributes()?;
        let start = self.peek().span;
        let kind = self.nested(Self::statement_kind)?;
        let span = if let StatementKind::Expression(expr) = &kind { expr.span } else { start };
        let statement = Statement { kind, span };
        if labelled.is_empty() {
            return Ok(statement);
        }
        labelled.push(statement);
        Ok(Statement { kind: StatementKind::Block(labelled), span })
    }

    fn statement_kind(&mut self) -> Parsed<StatementKind> {
        let kind = match self.keyword() {
            Some(Keyword::If) => return self.if_statement(),
            Some(Keyword::Switch) => return self.switch_statement(),
            Some(Keyword::While) => return self.while_statement(),
            Some(Keyword::For) => return self.scoped(Self::for_statement),
            Some(Keyword::Do) => self.do_statement()?,
            Some(Keyword::Return) => self.return_statement()?,
            Some(keyword @ (Keyword::Goto | Keyword::Break | Keyword::Continue)) => self.jump(keyword)?,
            None if self.is(Kind::OpenBrace) => return self.scoped(Self::block_items).map(StatementKind::Block),
            None if self.is(Kind::Semicolon) => StatementKind::Block(Vec::new()),
            _ => StatementKind::Expression(self.expression()?),
        };
        self.expect(Kind::Semicolon)?;
        Ok(kind)
    }

    fn condition(&mut self) -> Parsed<Expr> {
        let condition = self.expression()?;
        self.check.condition(condition)
    }

    /// After an error the statement's body is still checked.
    fn parenthesized_condition(&mut self) -> Parsed<Expr> {
        let open = self.at;
        self.parenthesized(Self::condition).or_else(|reported| {
            if self.tokens[open].kind != Kind::OpenParen {
                return Err(reported);
            }
            self.at = self.after_group(open);
            Ok(self.check.integer(0, &BOOL, Span::default()))
        })
    }

    /// `"if" "(" expression ")" statement ("else" statement)?`
    fn if_statement(&mut self) -> Parsed<StatementKind> {
        let mut arms = Vec::new();
        while self.eat_keyword(Keyword::If) {
            arms.push((self.parenthesized_condition()?, self.statement()?));
            if !self.eat_keyword(Keyword::Else) {
                return Ok(StatementKind::If(arms, None));
            }
        }
        Ok(StatementKind::If(arms, Some(Box::new(self.statement()?))))
    }

    /// Reads the statement that `break` leaves, and that `continue` repeats if there is a `next`.
    fn breakable(&mut self, next: Option<Label>) -> Parsed<(Statement, Label)> {
        let jumps = self.jumps();
        let exit = jumps.new_label();
        let outer = (jumps.break_to, jumps.continue_to);
        (jumps.break_to, jumps.continue_to) = (Some(exit), next.or(outer.1));
        let body = self.statement();
        let jumps = self.jumps();
        (jumps.break_to, jumps.continue_to) = outer;
        Ok((body?, exit))
    }

    fn loop_body(&mut self, condition: Option<Expr>, step: Option<Expr>) -> Parsed<Box<Loop>> {
        let next = self.jumps().new_label();
        let (body, exit) = self.breakable(Some(next))?;
        Ok(Box::new(Loop { condition, step, body, tests_first: true, next, exit }))
    }

    /// `"while" "(" expression ")" statement`
    fn while_statement(&mut self) -> Parsed<StatementKind> {
        self.advance();
        let condition = self.parenthesized_condition()?;
        self.loop_body(Some(condition), None).map(StatementKind::Loop)
    }

    /// `"do" statement "while" "(" expression ")"`
    fn do_statement(&mut self) -> Parsed<StatementKind> {
        self.advance();
        let mut repeated = self.loop_body(None, None)?;
        if !self.eat_keyword(Keyword::While) {
            return self.expected("'while'");
        }
        (repeated.condition, repeated.tests_first) = (Some(self.parenthesized_condition()?), false);
        Ok(StatementKind::Loop(repeated))
    }

    /// `"for" "(" (declaration | expression? ";") expression? ";" expression? ")" statement`
    fn for_statement(&mut self) -> Parsed<StatementKind> {
        let span = self.advance().span;
        let mut statements = Vec::new();
        let (condition, step) = self.parenthesized(|this| {
            if this.is_at_declaration() {
                this.declaration(&mut statements)?;
            } else if !this.eat(Kind::Semicolon) {
                let first = this.expression()?;
                statements.push(Statement { span: first.span, kind: StatementKind::Expression(first) });
                this.expect(Kind::Semicolon)?;
            }
            let condition = (!this.is(Kind::Semicolon)).then(|| this.condition()).transpose()?;
            this.expect(Kind::Semicolon)?;
            Ok((condition, (!this.is(Kind::CloseParen)).then(|| this.expression()).transpose()?))
        })?;
        statements.push(Statement { kind: StatementKind::Loop(self.loop_body(condition, step)?), span });
        Ok(StatementKind::Block(statements))
    }

    /// `"switch" "(" expression ")" statement`
    fn switch_statement(&mut self) -> Parsed<StatementKind> {
        self.advance();
        let value = self.parenthesized(Self::expression).and_then(|value| self.check.value(value))?;
        let scalar = match value.ty {
            CType::Scalar(scalar) if !scalar.is_float() => types::common(scalar, scalar),
            _ => return self.fail(value.span, format!("a switch needs an integer, not '{}'", value.ty)),
        };
        let value = self.check.convert(value, &CType::Scalar(scalar))?;
        self.jumps().switches.push(OpenSwitch { scalar, cases: Vec::new(), default: None });
        let body = self.breakable(None);
        let (mut cases, default) =
            self.jumps().switches.pop().map(|open| (open.cases, open.default)).unwrap_or_default();
        let (body, exit) = body?;
        cases.sort_by_key(|case| case.low);
        for pair in cases.windows(2).filter(|pair| pair[1].low <= pair[0].high) {
            self.error(pair[1].span, format!("duplicate case value {}", pair[1].low));
        }
        Ok(StatementKind::Switch(Box::new(Switch { value, cases, default: default.unwrap_or(exit), body, exit })))
    }

    /// `"goto" identifier | "break" | "continue"`
    fn jump(&mut self, keyword: Keyword) -> Parsed<StatementKind> {
        let token = self.advance();
        let target = match keyword {
            Keyword::Break => self.jumps().break_to,
            Keyword::Continue => self.jumps().continue_to,
            _ => Some(self.name().map(|name| self.jumps().named(name).label)?),
        };
        match target {
            Some(label) => Ok(StatementKind::Goto(label)),
            None => self.fail(token.span, format!("'{}' is not in a loop", self.text(token))),
        }
    }

    /// `"return" expression?`
    fn return_statement(&mut self) -> Parsed<StatementKind> {
        let span = self.advance().span;
        let function = self.function.as_ref().map(|context| &self.check.program.functions[context.index]);
        let result = function.map_or(CType::Void, |function| function.result.clone());
        let value = (!self.is(Kind::Semicolon)).then(|| self.expression()).transpose()?;
        Ok(StatementKind::Return(match value {
            None if result != CType::Void => return self.fail(span, "the function must return a value"),
            Some(value) if result != CType::Void => Some(self.check.assigned(value, &result)?),
            Some(value) if value.ty != CType::Void => {
                return self.fail(value.span, "a void function cannot return a value");
            }
            nothing => nothing,
        }))
    }
}
