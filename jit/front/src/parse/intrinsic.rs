//! Operators that take types, or that choose between expressions while compiling.

use super::word::Intrinsic;
use super::{Keyword, Parsed, Parser};
use crate::ast::{Components, Expr, ExprKind};
use crate::check::member_path;
use crate::types::{self, INT, Qualified};
use wavegrind_ir::{CType, Span};
use wavegrind_preprocess::Kind;

impl Parser<'_> {
    /// `sizeof`, `_Alignof` or `vec_step`.
    pub(super) fn size_operator(&mut self, keyword: Keyword) -> Parsed<Expr> {
        let start = self.advance().span;
        let operand = if self.is_at_parenthesized_type() {
            let ty = self.parenthesized(Self::type_name)?;
            if self.is(Kind::OpenBrace) { self.compound_literal(ty, start)?.ty.into() } else { ty }
        } else {
            let expr = self.unary()?;
            Qualified { align: expr.lvalue.map(|lvalue| lvalue.align as u32), ..expr.ty.into() }
        };
        let span = self.span_from(start);
        let size_t = CType::Scalar(self.check.dialect.size_t());
        let value = match keyword {
            Keyword::Sizeof => self.check.size_of(&operand.ty, span)?,
            Keyword::Alignof => self.check.align_of(&operand),
            _ if types::element(&operand.ty).is_some() => types::width(&operand.ty).next_power_of_two() as u64,
            _ => return self.fail(span, format!("'vec_step' needs a scalar or a vector, not '{}'", operand.ty)),
        };
        Ok(self.check.integer(value.into(), &size_t, span))
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic) -> Parsed<Expr> {
        let span = self.advance().span;
        match intrinsic {
            Intrinsic::FunctionName => {
                let name = self.function.as_ref().map(|context| &self.check.program.functions[context.index].name);
                Ok(self.check.string(name.cloned().unwrap_or_default().into_bytes(), span))
            }
            Intrinsic::Generic => self.parenthesized(|this| this.generic_selection(span)),
            Intrinsic::Offsetof => self.parenthesized(|this| this.offset_of(span)),
            Intrinsic::ShuffleVector => self.parenthesized(|this| this.shuffle_vector(span)),
            Intrinsic::AsType => {
                let (value, ty) = self.pair(Self::operand, Self::type_name)?;
                self.check.call(&format!("as_{}", ty.ty), &[], vec![value], span)
            }
            Intrinsic::ConvertVector => {
                let (value, Qualified { ty, .. }) = self.pair(Self::operand, Self::type_name)?;
                if !types::is_vector(&ty) || types::width(&ty) != types::width(&value.ty) {
                    return self.fail(span, format!("cannot convert '{}' to '{ty}'", value.ty));
                }
                self.check.convert(value, &ty)
            }
            Intrinsic::IsConstant => {
                let value = self.parenthesized(Self::operand)?;
                Ok(self.check.integer(value.bits().is_some().into(), &INT, span))
            }
            Intrinsic::TypesCompatible => {
                let (a, b) = self.pair(Self::type_name, Self::type_name)?;
                Ok(self.check.integer(types::compatible(&a.ty, &b.ty).into(), &INT, span))
            }
            Intrinsic::Choose => {
                match self.pair(Self::integer_constant, |this| this.comma_separated(Self::assignment))? {
                    (condition, mut arms) if arms.len() == 2 => Ok(arms.swap_remove(usize::from(condition == 0))),
                    _ => self.fail(span, "'__builtin_choose_expr' takes three arguments"),
                }
            }
        }
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let expr = self.assignment()?;
        self.check.value(expr)
    }

    /// `"(" first "," second ")"`
    fn pair<A, B>(&mut self, first: fn(&mut Self) -> Parsed<A>, second: fn(&mut Self) -> Parsed<B>) -> Parsed<(A, B)> {
        self.parenthesized(|this| {
            let first = first(this)?;
            this.expect(Kind::Comma)?;
            Ok((first, second(this)?))
        })
    }

    /// `assignment ("," (type-name | "default") ":" assignment)+`
    fn generic_selection(&mut self, span: Span) -> Parsed<Expr> {
        let given = self.operand()?.ty;
        let mut chosen = None;
        let mut default = None;
        while self.eat(Kind::Comma) {
            let ty = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Kind::Colon)?;
            let value = Some(self.assignment()?);
            match ty {
                None => default = value,
                Some(ty) if types::compatible(&ty.ty, &given) && ty.qualifiers == Default::default() => chosen = value,
                Some(_) => {}
            }
        }
        chosen.or(default).map_or_else(|| self.fail(span, format!("'_Generic' has no case for '{given}'")), Ok)
    }

    /// `type-name "," identifier ("." identifier | "[" constant-expression "]")*`
    fn offset_of(&mut self, span: Span) -> Parsed<Expr> {
        let mut ty = self.type_name()?.ty;
        let mut offset = 0i128;
        self.expect(Kind::Comma)?;
        loop {
            let name = self.name()?;
            let record = ty;
            let Some(path) = member_path(&record, &self.text(name)) else {
                return self.fail(name.span, format!("no member named '{}' in '{record}'", self.text(name)));
            };
            offset += path.iter().map(|(_, field)| i128::from(field.offset)).sum::<i128>();
            ty = path[path.len() - 1].1.ty.clone();
            while let CType::Array(element, _) = ty.clone()
                && self.eat(Kind::OpenBracket)
            {
                offset += self.integer_constant()? * i128::from(self.check.size_of(&element, span)?);
                self.expect(Kind::CloseBracket)?;
                ty = CType::clone(&element);
            }
            if !self.eat(Kind::Dot) {
                return Ok(self.check.integer(offset, &CType::Scalar(self.check.dialect.size_t()), span));
            }
        }
    }

    /// `assignment "," assignment ("," constant-expression)+`
    fn shuffle_vector(&mut self, span: Span) -> Parsed<Expr> {
        let first = self.operand()?;
        self.expect(Kind::Comma)?;
        let second = self.operand()?;
        self.expect(Kind::Comma)?;
        let indices = self.comma_separated(Self::integer_constant)?;
        let CType::Vector(scalar, width) = first.ty else { return self.fail(first.span, "expected a vector") };
        let is_valid = |index: &i128| (-1..2 * i128::from(width)).contains(index);
        if second.ty != first.ty || !indices.iter().all(is_valid) || !matches!(indices.len(), 2 | 3 | 4 | 8 | 16) {
            return self.fail(span, "expected two vectors of one type, and 2, 3, 4, 8 or 16 indices into them");
        }
        let both =
            self.check.node(ExprKind::Concatenate(vec![first, second]), CType::Vector(scalar, 2 * width), span)?;
        self.check.swizzle(both, indices.iter().map(|&index| index.max(0) as u8).collect::<Components>(), span)
    }
}
