//! Declarators: the pointers, arrays and parameter lists around a name.

use super::attribute::Attributes;
use super::specifier::Specifiers;
use super::{Keyword, Parsed, Parser};
use crate::types::{INT, Qualified};
use std::sync::Arc;
use wavegrind_ir::{CType, Space, Span};
use wavegrind_preprocess::{Kind, Token};

/// How many pointers, arrays and records may lie within one another.
const MAX_TYPE_DEPTH: usize = 256;
pub(super) const MAX_OBJECT_BYTES: u64 = u32::MAX as u64;

pub(super) struct Parameter {
    pub declarator: Declarator,
    pub type_token: Option<Token>,
}

#[derive(Default)]
pub(super) struct Parameters {
    pub list: Vec<Parameter>,
    pub is_variadic: bool,
}

pub(super) struct Declarator {
    pub name: Option<Token>,
    /// The name, or where it would be.
    pub span: Span,
    /// For a function, its result.
    pub ty: Qualified,
    pub parameters: Option<Parameters>,
    /// Includes those of the specifiers.
    pub attributes: Attributes,
}

/// One step from a type to a more elaborate one.
enum Derivation {
    /// Carries the pointer's own qualifiers.
    Pointer(Qualified),
    Array(Option<u64>),
    Function(Parameters),
}

impl Parser<'_> {
    /// `type-name: specifiers declarator`
    pub(super) fn type_name(&mut self) -> Parsed<Qualified> {
        let specifiers = self.specifiers()?;
        match self.declarator(&specifiers)? {
            Declarator { name: None, parameters: None, ty, .. } if specifiers.storage.is_none() => Ok(ty),
            Declarator { span, .. } => self.fail(span, "expected the name of a type alone"),
        }
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Parsed<Declarator> {
        let ty = specifiers.ty.clone();
        let attributes = specifiers.attributes.clone();
        let mut declarator = Declarator { name: None, span: self.peek().span, ty, parameters: None, attributes };
        let derivations = self.derivations(&mut declarator)?;
        self.attributes(&mut declarator.attributes)?;
        self.apply_vector_size(&mut declarator.ty.ty, &mut declarator.attributes)?;
        for derivation in derivations {
            self.derive(&mut declarator, derivation)?;
        }
        Ok(declarator)
    }

    /// `declarator: ("*" qualifier*)* (identifier | "(" declarator ")")? (array-suffix | parameters)*`
    ///
    /// Returns the steps in the order in which they apply.
    fn derivations(&mut self, declarator: &mut Declarator) -> Parsed<Vec<Derivation>> {
        let mut steps = Vec::new();
        self.attributes(&mut declarator.attributes)?;
        while self.eat(Kind::Star) {
            let mut pointer = INT.into();
            while self.qualifier(&mut pointer, &mut declarator.attributes)? {}
            steps.push(Derivation::Pointer(pointer));
        }
        let mut inner = Vec::new();
        let next = self.peek_ahead(1);
        if self.is(Kind::Caret) {
            return self.fail(self.peek().span, "blocks are not supported");
        } else if self.is_name(self.peek()) {
            declarator.span = self.peek().span;
            declarator.name = Some(self.advance());
        } else if self.is(Kind::OpenParen) && next.kind != Kind::CloseParen && !self.starts_type(next) {
            inner = self.parenthesized(|this| this.derivations(declarator))?;
        }
        let first_suffix = steps.len();
        while self.is(Kind::OpenParen) || self.is(Kind::OpenBracket) {
            steps.push(match self.is(Kind::OpenParen) {
                true => Derivation::Function(self.parenthesized(Self::parameters)?),
                false => Derivation::Array(self.nested(Self::array_length)?),
            });
        }
        steps[first_suffix..].reverse();
        steps.append(&mut inner);
        Ok(steps)
    }

    /// `array-suffix: "[" ("static" | qualifier)* constant-expression? "]"`
    fn array_length(&mut self) -> Parsed<Option<u64>> {
        self.advance();
        while matches!(
            self.keyword(),
            Some(Keyword::Storage(_) | Keyword::Const | Keyword::Volatile | Keyword::Restrict)
        ) {
            self.advance();
        }
        if self.eat(Kind::CloseBracket) {
            return Ok(None);
        }
        let length = self.assignment().and_then(|length| self.check.value(length))?;
        self.expect(Kind::CloseBracket)?;
        match length.integer().map(u64::try_from) {
            Some(Ok(length)) => Ok(Some(length)),
            Some(Err(_)) => self.fail(length.span, "the length of the array is negative"),
            None => self.fail(length.span, "the length of an array must be an integer constant in OpenCL"),
        }
    }

    /// `parameters: "(" ("void" | parameter ("," parameter)* ("," "...")?)? ")"`
    fn parameters(&mut self) -> Parsed<Parameters> {
        let mut parameters = Parameters::default();
        while !self.is(Kind::CloseParen) && !parameters.is_variadic {
            if !parameters.list.is_empty() && !self.eat(Kind::Comma) {
                return self.expected("',' or ')'");
            }
            parameters.is_variadic = self.eat(Kind::Ellipsis);
            if !parameters.is_variadic {
                parameters.list.push(self.parameter()?);
            }
        }
        if let [Parameter { declarator: Declarator { name: None, ty, .. }, .. }] = &parameters.list[..]
            && ty.ty == CType::Void
        {
            parameters.list.clear();
        }
        Ok(parameters)
    }

    /// `parameter: specifiers declarator`
    fn parameter(&mut self) -> Parsed<Parameter> {
        let specifiers = self.specifiers()?;
        let mut declarator = self.declarator(&specifiers)?;
        if declarator.parameters.is_some() {
            return self.fail(declarator.span, "pointers to functions are not allowed in OpenCL");
        }
        if let CType::Array(element, _) = &declarator.ty.ty {
            let element = Qualified { ty: CType::clone(element), ..declarator.ty };
            declarator.ty = element.pointer_to(self.check.dialect.default_pointee_space()).into();
        }
        let is_image = matches!(declarator.ty.ty, CType::Image(..));
        if declarator.ty.space.take().is_some_and(|space| space != Space::Private) && !is_image {
            self.error(declarator.span, "a parameter cannot be in an address space; only what it points at can");
        }
        Ok(Parameter { declarator, type_token: specifiers.type_token })
    }

    fn derive(&mut self, declarator: &mut Declarator, derivation: Derivation) -> Parsed<()> {
        let span = declarator.span;
        let ty = &mut declarator.ty;
        if declarator.parameters.is_some() {
            return self.fail(span, "pointers to functions are not allowed in OpenCL");
        }
        match (derivation, &ty.ty) {
            (_, CType::Image(..)) => return self.fail(span, "an image can only be a function's parameter"),
            (Derivation::Function(_), CType::Array(..)) => return self.fail(span, "a function cannot return an array"),
            (Derivation::Function(parameters), _) => declarator.parameters = Some(parameters),
            (_, CType::Sampler) => return self.fail(span, "pointers to and arrays of samplers are not allowed"),
            (Derivation::Pointer(own), _) => {
                *ty = Qualified { ty: ty.clone().pointer_to(self.check.dialect.default_pointee_space()), ..own };
            }
            (Derivation::Array(length), element) => {
                let size = self.check.size_of(element, span)?;
                if size.max(1).saturating_mul(length.unwrap_or(0)) > MAX_OBJECT_BYTES {
                    return self.fail(span, "the array is too large: the limit is 4 GiB");
                }
                ty.ty = CType::Array(Arc::new(element.clone()), length);
            }
        }
        self.type_depth(&ty.ty, span).map(drop)
    }

    /// Fails for a type so deep that walking it could overflow a stack.
    pub(super) fn type_depth(&mut self, mut ty: &CType, span: Span) -> Parsed<usize> {
        let mut depth = 1;
        loop {
            ty = match ty {
                CType::Pointer(pointee) => &pointee.ty,
                CType::Array(element, _) => element,
                _ => break,
            };
            depth += 1;
        }
        if let CType::Record(record) = ty {
            depth += self.record_depths.get(&Arc::as_ptr(record)).unwrap_or(&0);
        }
        if depth > MAX_TYPE_DEPTH {
            return self.fail(span, format!("the type is nested more than {MAX_TYPE_DEPTH} deep"));
        }
        Ok(depth)
    }
}
