//! Emits statements.

use super::function::Emitter;
use crate::ast::{Case, Expr, Label, Loop, Statement, StatementKind, Switch};
use wavegrind_ir::{Block, Op, Scalar, Span, SwitchCase};

impl Emitter<'_, '_> {
    fn new_block(&mut self) -> Block {
        self.builder.function.new_block()
    }

    fn label(&mut self, label: Label) -> Block {
        *self.labels[label].get_or_insert_with(|| self.builder.function.new_block())
    }

    /// Falls through into a block, and goes on there.
    fn enter(&mut self, block: Block, span: Span) {
        self.jump(block, span);
        self.builder.block = block;
    }

    /// Marks where a debugger may stop.
    fn mark(&mut self, span: Span) {
        let scope = self.scope;
        self.at(span).emit(Op::Statement(scope), &[], &[]);
    }

    /// Emits statements and then `last`, which still sees their variables.
    pub fn block<T>(&mut self, statements: &[Statement], last: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope;
        statements.iter().for_each(|statement| self.statement(statement));
        let outcome = last(self);
        self.scope = outer;
        outcome
    }

    pub fn statement(&mut self, &Statement { ref kind, span }: &Statement) {
        match kind {
            StatementKind::Expression(expr) => {
                self.mark(span);
                self.discard(expr);
            }
            StatementKind::Declare(object, initializer) => {
                if initializer.is_some() {
                    self.mark(span);
                }
                self.declare(*object, span);
                if self.local_type(*object).is_some() {
                    self.initialize(*object, initializer.as_ref(), span);
                }
            }
            StatementKind::Block(statements) => self.block(statements, |_| ()),
            StatementKind::If(arms, otherwise) => self.if_statement(arms, otherwise.as_deref(), span),
            StatementKind::Loop(repeated) => self.loop_statement(repeated, span),
            StatementKind::Switch(switch) => self.switch_statement(switch, span),
            StatementKind::Label(label) => {
                let block = self.label(*label);
                self.enter(block, span);
            }
            StatementKind::Goto(label) => {
                self.mark(span);
                let target = self.label(*label);
                self.jump(target, span);
                self.builder.block = self.new_block();
            }
            StatementKind::Return(value) => {
                self.mark(span);
                self.return_value(value.as_ref(), span);
                self.builder.block = self.new_block();
            }
        }
    }

    /// Tests a condition, and goes on where it holds.
    fn guard(&mut self, condition: &Expr, otherwise: Block) {
        let then = self.new_block();
        self.mark(condition.span);
        self.branch(condition, then, otherwise);
        self.builder.block = then;
    }

    fn if_statement(&mut self, arms: &[(Expr, Statement)], otherwise: Option<&Statement>, span: Span) {
        let join = self.new_block();
        for (condition, body) in arms {
            let next = self.new_block();
            self.guard(condition, next);
            self.statement(body);
            self.jump(join, span);
            self.builder.block = next;
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise);
        }
        self.enter(join, span);
    }

    fn loop_statement(&mut self, repeated: &Loop, span: Span) {
        let head = self.new_block();
        let next = self.label(repeated.next);
        let exit = self.label(repeated.exit);
        let condition = repeated.condition.as_ref();
        self.enter(head, span);
        match condition {
            Some(condition) if repeated.tests_first => self.guard(condition, exit),
            Some(_) => {}
            None => self.mark(span),
        }
        self.statement(&repeated.body);
        self.enter(next, span);
        if let Some(step) = &repeated.step {
            self.mark(step.span);
            self.discard(step);
        }
        if let Some(condition) = condition.filter(|_| !repeated.tests_first) {
            self.guard(condition, exit);
        }
        self.jump(head, condition.map_or(span, |condition| condition.span));
        self.builder.block = exit;
    }

    fn switch_statement(&mut self, switch: &Switch, span: Span) {
        self.mark(switch.value.span);
        let value = self.scalar(&switch.value);
        let default = self.label(switch.default);
        let is_signed = crate::types::element(&switch.value.ty).is_some_and(Scalar::is_signed_integer);
        let lowered = |case: &Case| SwitchCase {
            low: case.low as i64,
            high: case.high as i64,
            edge: self.label(case.label).into(),
        };
        let cases = Vec::from_iter(switch.cases.iter().map(lowered));
        self.at(switch.value.span).switch(value, is_signed, &cases, &default.into());
        self.builder.block = self.new_block();
        self.statement(&switch.body);
        let exit = self.label(switch.exit);
        self.enter(exit, span);
    }
}
