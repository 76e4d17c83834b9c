//! Emits expressions, as one value for each component.

use super::function::Emitter;
use super::{arithmetic, suspects, value_type, value_types};
use crate::ast::{Expr, ExprKind};
use crate::types::element;
use wavegrind_builtins::operators;
use wavegrind_ir::{Block, Builder, CType, Compare, Scalar, Span, Unary, Value, Values};

/// The type of the components. Pointers count as unsigned.
fn scalar_of(expr: &Expr) -> Scalar {
    element(&expr.ty).unwrap_or(Scalar::ULong)
}

/// Whether this is the old value in a compound assignment, which is loaded after the other operand is known.
fn is_current(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Convert(inner) => matches!(inner.kind, ExprKind::Current),
        kind => matches!(kind, ExprKind::Current),
    }
}

impl Emitter<'_, '_> {
    /// Evaluates an expression for its effects.
    pub fn discard(&mut self, expr: &Expr) {
        if expr.lvalue.is_some() || expr.ty.is_aggregate() {
            self.place(expr);
        } else {
            self.values(expr);
        }
    }

    pub fn scalar(&mut self, expr: &Expr) -> Value {
        self.values(expr)[0]
    }

    /// Evaluates an expression that is neither an lvalue nor a record.
    pub fn values(&mut self, expr: &Expr) -> Values {
        let ty = &expr.ty;
        match &expr.kind {
            ExprKind::Constant(bits) => {
                bits.iter().map(|&bits| self.builder.function.bits(value_type(ty), bits)).collect()
            }
            ExprKind::Hazardous(_, unfolded) => self.values(unfolded),
            ExprKind::Load(source) => self.read(source),
            ExprKind::Object(..) | ExprKind::Literal(..) | ExprKind::Dereference(_) | ExprKind::Member(..) => {
                self.read(expr)
            }
            ExprKind::AddressOf(object) => Values::from_elem(self.address(object), 1),
            ExprKind::Convert(operand) if *ty == CType::Void => {
                self.discard(operand);
                Values::new()
            }
            ExprKind::Swizzle(base, components) => {
                let values = self.values(base);
                // The fourth component of a 3-vector is anything.
                components.iter().map(|&index| values[usize::from(index).min(values.len() - 1)]).collect()
            }
            ExprKind::Concatenate(parts) => parts.iter().flat_map(|part| self.values(part)).collect(),
            ExprKind::Conditional(operands) => self.choose(operands, ty, Self::values),
            ExprKind::Comma(operands) => {
                self.discard(&operands[0]);
                self.values(&operands[1])
            }
            ExprKind::Assign(operands) => self.assign(operands),
            ExprKind::Update { operands, yields_old } => self.update(operands, *yields_old),
            ExprKind::Current => self.current(ty),
            ExprKind::Call(index, arguments) => self.call(*index, arguments, expr, None),
            ExprKind::Statements(statements, last) => {
                self.block(statements, |this| last.as_ref().map(|last| this.values(last)).unwrap_or_default())
            }
            _ => self.operation(expr),
        }
    }

    fn read(&mut self, source: &Expr) -> Values {
        let place = self.place(source);
        self.load(&place, &source.ty)
    }

    fn assign(&mut self, [target, value]: &[Expr; 2]) -> Values {
        let values = self.values(value);
        let place = self.place(target);
        self.store(&place, &target.ty, &values);
        values
    }

    fn update(&mut self, [target, value]: &[Expr; 2], yields_old: bool) -> Values {
        let place = self.place(target);
        self.updates.push((place.clone(), Values::new()));
        let new = self.values(value);
        self.store(&place, &target.ty, &new);
        self.updates.pop().filter(|_| yields_old).map_or(new, |(_, old)| old)
    }

    fn current(&mut self, ty: &CType) -> Values {
        let innermost = self.updates.len() - 1;
        let old = self.load(&self.updates[innermost].0.clone(), ty);
        self.updates[innermost].1.clone_from(&old);
        old
    }

    /// Evaluates every operand, and then computes with their values.
    fn operation(&mut self, expr: &Expr) -> Values {
        let operands = expr.kind.operands();
        let accesses_pointees = matches!(&expr.kind, ExprKind::Builtin(overload, _) if overload.accesses_pointees());
        let values = match operands {
            [left, right] if is_current(left) => {
                let right = self.values(right);
                vec![self.values(left), right]
            }
            _ => {
                let evaluate = |operand: &Expr| match operand.ty {
                    CType::Pointer(_) if accesses_pointees => Values::from_elem(self.accessed_argument(operand), 1),
                    _ => self.values(operand),
                };
                operands.iter().map(evaluate).collect()
            }
        };
        let results = compute(self.at(expr.span), expr, &values);
        if self.lowering.module.guards_suspects {
            suspects::guard(self.at(expr.span), expr, &values, &results);
        }
        results
    }

    /// Evaluates one of two arms, as a condition says.
    pub fn choose(
        &mut self,
        [condition, then, otherwise]: &[Expr; 3],
        ty: &CType,
        mut evaluate: impl FnMut(&mut Self, &Expr) -> Values,
    ) -> Values {
        if let Some(holds) = condition.integer() {
            return evaluate(self, if holds != 0 { then } else { otherwise });
        }
        let [then_block, otherwise_block, join] = [(); 3].map(|()| self.builder.function.new_block());
        self.branch(condition, then_block, otherwise_block);
        for (block, arm) in [(then_block, then), (otherwise_block, otherwise)] {
            self.builder.block = block;
            let values = evaluate(self, arm);
            self.at(arm.span).jump(join, &values);
        }
        self.builder.block = join;
        value_types(ty).map(|ty| self.builder.function.add_param(join, ty)).collect()
    }

    /// Ends the block with a test of a `bool`. `&&`, `||` and `!` become control flow.
    pub fn branch(&mut self, condition: &Expr, then: Block, otherwise: Block) {
        let decided = |expr: &Expr| expr.integer().map(|holds| if holds != 0 { then } else { otherwise });
        match (&condition.kind, decided(condition)) {
            (_, Some(target)) => self.jump(target, condition.span),
            (ExprKind::Not(inner), _) => self.branch(inner, otherwise, then),
            (ExprKind::Conditional(operands), _) => {
                let arms = [&operands[1], &operands[2]];
                let blocks = arms.map(|arm| decided(arm).unwrap_or_else(|| self.builder.function.new_block()));
                self.branch(&operands[0], blocks[0], blocks[1]);
                for (arm, block) in arms.into_iter().zip(blocks).filter(|(arm, _)| decided(arm).is_none()) {
                    self.builder.block = block;
                    self.branch(arm, then, otherwise);
                }
            }
            _ => {
                let holds = self.scalar(condition);
                self.at(condition.span).branch(holds, then, otherwise);
            }
        }
    }

    pub fn jump(&mut self, target: Block, span: Span) {
        self.at(span).jump(target, &[]);
    }
}

/// Applies an operator or a built-in to the values of its operands.
fn compute(builder: &mut Builder, expr: &Expr, values: &[Values]) -> Values {
    let operands = expr.kind.operands();
    let lists = || values.iter().map(|values| values.to_vec());
    let one = match &expr.kind {
        ExprKind::Builtin(overload, _) => {
            return wavegrind_builtins::emit(overload, builder, &lists().collect::<Vec<_>>()).into();
        }
        ExprKind::Printf(format, _) => {
            let arguments: Vec<_> = operands.iter().map(|operand| operand.ty.clone()).zip(lists()).collect();
            wavegrind_builtins::emit_printf(builder, format, &arguments)
        }
        ExprKind::Extract(_) => builder.component_at(&values[0], values[1][0]),
        _ => return (0..values[0].len()).map(|index| component(builder, expr, |at| values[at][index])).collect(),
    };
    Values::from_elem(one, 1)
}

/// One component of an operator's result, from that component of each operand.
fn component(builder: &mut Builder, expr: &Expr, operand: impl Fn(usize) -> Value) -> Value {
    let operands = expr.kind.operands();
    let first = operand(0);
    let scalar = scalar_of(&operands[0]);
    match expr.kind {
        ExprKind::Convert(_) => arithmetic::convert(builder, first, &operands[0].ty, &expr.ty),
        ExprKind::Negate(_) => operators::negate(builder, first, scalar),
        ExprKind::Not(_) => builder.unary(Unary::Not, first),
        ExprKind::Arithmetic(op, _) => {
            operators::binary(builder, arithmetic::operation(op, scalar), first, operand(1), scalar)
        }
        ExprKind::MultiplyAdd(_) => builder.fma(first, operand(1), operand(2)),
        ExprKind::Compare(op, _) => {
            let holds = arithmetic::compare(builder, op, first, operand(1), scalar);
            builder.resize(holds, value_type(&expr.ty), true)
        }
        ExprKind::Offset(_, stride) => operators::offset(builder, first, operand(1), scalar_of(&operands[1]), stride),
        ExprKind::Distance(_, stride) => arithmetic::distance(builder, first, operand(1), stride),
        ExprKind::Select(_) => {
            let zero = builder.int(scalar.value_type(), 0);
            let is_negative = builder.compare(Compare::SLt, first, zero);
            builder.select(is_negative, operand(1), operand(2))
        }
        _ => unreachable!("other expressions are not computed by component"),
    }
}
