//! The specifiers and qualifiers that start a declaration.

use super::attribute::Attributes;
use super::word::{Basic, Storage};
use super::{Binding, Keyword, Parsed, Parser, Word};
use crate::types::{self, INT, Qualified};
use smallvec::SmallVec;
use wavegrind_ir::{CType, ImageAccess, Scalar, Space, Span};
use wavegrind_preprocess::{Kind, Token};

pub(super) struct Specifiers {
    pub ty: Qualified,
    /// The `typedef` name that gave the type, if one did.
    pub type_token: Option<Token>,
    pub storage: Option<Storage>,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

/// The parts of a type that have been read so far.
#[derive(Default)]
struct Parts {
    basic: SmallVec<[Basic; 4]>,
    named: Option<Qualified>,
    access: Option<ImageAccess>,
}

fn basic_type(words: &mut [Basic]) -> Option<CType> {
    use Basic::*;
    words.sort();
    let (sign, rest) = words.split_at(usize::from(matches!(words[0], Signed | Unsigned)));
    let pick = |signed, unsigned| if sign == [Unsigned] { unsigned } else { signed };
    Some(CType::Scalar(match (sign, rest) {
        ([], [Void]) => return Some(CType::Void),
        ([], [Bool]) => Scalar::Bool,
        ([], [Float]) => Scalar::Float,
        ([], [Double]) => Scalar::Double,
        (_, [Char]) => pick(Scalar::Char, Scalar::UChar),
        (_, [Short] | [Short, Int]) => pick(Scalar::Short, Scalar::UShort),
        (_, [] | [Int]) => pick(Scalar::Int, Scalar::UInt),
        (_, [Long] | [Long, Int] | [Long, Long] | [Long, Long, Int]) => pick(Scalar::Long, Scalar::ULong),
        _ => return None,
    }))
}

impl Parser<'_> {
    fn typedef(&self, token: Token) -> Option<Qualified> {
        match (self.names.get(token.symbol), &self.words[token.symbol.index()]) {
            (Some(Binding::Typedef(ty)), _) => Some(ty.clone()),
            (None, Word::Type(ty)) => Some(ty.clone().into()),
            _ => None,
        }
    }

    /// Whether a type name or a declaration starts with this token.
    pub(super) fn starts_type(&self, token: Token) -> bool {
        use Keyword::*;
        match self.keyword_of(token) {
            Some(Basic(_) | Storage(_) | Space(_) | Access(_) | Const | Volatile | Restrict | Inline | Kernel) => true,
            Some(Noreturn | Alignas | Attribute | Struct | Union | Enum | Typeof | Pipe) => true,
            Some(_) => false,
            None => token.kind == Kind::Identifier && self.typedef(token).is_some(),
        }
    }

    /// Whether the next token is a name that nothing declares, used as a type would be.
    pub(super) fn is_at_unknown_type(&self) -> bool {
        let token = self.peek();
        let next = self.peek_ahead(1);
        matches!(self.words[token.symbol.index()], Word::Plain)
            && token.kind == Kind::Identifier
            && self.names.get(token.symbol).is_none()
            && matches!(next.kind, Kind::Identifier | Kind::Star)
    }

    /// `specifiers: (storage-class | qualifier | type-specifier | function-specifier | attributes)+`
    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let start = self.peek().span;
        let first = self.at;
        let ty = INT.into();
        let attributes = Attributes::default();
        let mut found =
            Specifiers { ty, type_token: None, storage: None, is_inline: false, is_kernel: false, attributes };
        let mut parts = Parts::default();
        while self.qualifier(&mut found.ty, &mut found.attributes)? || self.specifier(&mut found, &mut parts)? {}
        if self.at == first {
            return self.expected("a type");
        }
        let span = self.span_from(start);
        let named = match (parts.named, &mut parts.basic[..]) {
            (Some(named), []) => Some(named),
            (None, []) => {
                self.check.diagnostics.warning(span, "the type is missing, and defaults to 'int'");
                Some(INT.into())
            }
            (None, words) => basic_type(words).map(Qualified::from),
            (Some(_), _) => None,
        };
        let Some(named) = named else { return self.fail(span, "invalid combination of type specifiers") };
        if let Some(space) = named.space {
            self.set_space(&mut found.ty, space, span);
        }
        found.ty.qualifiers = types::union(found.ty.qualifiers, named.qualifiers);
        found.ty.is_restrict |= named.is_restrict;
        (found.ty.ty, found.ty.align) = (named.ty, named.align);
        self.apply_vector_size(&mut found.ty.ty, &mut found.attributes)?;
        self.finish_type(&mut found.ty.ty, parts.access, span);
        Ok(found)
    }

    fn finish_type(&mut self, ty: &mut CType, access: Option<ImageAccess>, span: Span) {
        let dialect = self.check.dialect;
        let problem = match (&mut *ty, access) {
            (CType::Image(..), _) if !dialect.language.images => "the device does not support images",
            (_, Some(ImageAccess::ReadWrite)) if !dialect.read_write_images => "'read_write' needs OpenCL C 2.0",
            (CType::Image(_, given), Some(access)) => return *given = access,
            (_, Some(_)) if dialect.is_catalyst() => return,
            (_, Some(_)) => "only an image can have an access qualifier",
            (CType::Scalar(Scalar::Double) | CType::Vector(Scalar::Double, _), _) if !dialect.language.fp64 => {
                "the type 'double' needs cl_khr_fp64, which the device does not support"
            }
            (CType::Vector(Scalar::Half, _), _) if !dialect.language.fp16 => {
                "vectors of 'half' need cl_khr_fp16, which the device does not support"
            }
            _ => return,
        };
        self.error(span, problem);
    }

    fn set_space(&mut self, ty: &mut Qualified, space: Space, span: Span) {
        if ty.space.replace(space).is_some_and(|previous| previous != space) {
            self.error(span, "a type cannot have more than one address space");
        } else if space == Space::Generic && !self.check.dialect.language.generic_address_space {
            self.error(span, "the generic address space needs OpenCL C 2.0");
        }
    }

    /// Reads one qualifier or attribute, if one is next.
    pub(super) fn qualifier(&mut self, ty: &mut Qualified, attributes: &mut Attributes) -> Parsed<bool> {
        match self.keyword() {
            Some(Keyword::Const) => ty.qualifiers.is_const = true,
            Some(Keyword::Volatile) => ty.qualifiers.is_volatile = true,
            Some(Keyword::Restrict) => ty.is_restrict = true,
            Some(Keyword::Space(space)) => self.set_space(ty, space, self.peek().span),
            Some(Keyword::Attribute) => return self.attributes(attributes).map(|()| true),
            _ => return Ok(false),
        }
        self.advance();
        Ok(true)
    }

    /// Reads one specifier that is not a qualifier, if one is next.
    fn specifier(&mut self, found: &mut Specifiers, parts: &mut Parts) -> Parsed<bool> {
        let token = self.peek();
        let Some(keyword) = self.keyword() else {
            return Ok(parts.named.is_none() && parts.basic.is_empty() && self.typedef_name(found, parts));
        };
        if !self.starts_type(token) && keyword != Keyword::Extension {
            return Ok(false);
        }
        self.advance();
        match keyword {
            Keyword::Basic(word) => parts.basic.push(word),
            Keyword::Storage(storage) if found.storage.is_none_or(|given| given == storage) => {
                found.storage = Some(storage);
            }
            Keyword::Access(access) if parts.access.is_none_or(|given| given == access) => parts.access = Some(access),
            Keyword::Inline => found.is_inline = true,
            Keyword::Kernel => found.is_kernel = true,
            Keyword::Noreturn | Keyword::Extension => {}
            Keyword::Alignas => found.attributes.aligned = found.attributes.aligned.max(Some(self.alignment()?)),
            Keyword::Pipe => return self.fail(token.span, "pipes are not supported"),
            Keyword::Struct | Keyword::Union if parts.named.is_none() => {
                parts.named = Some(self.nested(|this| this.record(keyword == Keyword::Union))?.into());
            }
            Keyword::Enum if parts.named.is_none() => parts.named = Some(self.nested(Self::enumeration)?.into()),
            Keyword::Typeof if parts.named.is_none() => {
                if self.text(token) == "typeof" {
                    self.check.rocm_refuses(token.span, "the compiler does not know `typeof`", "write __typeof__");
                }
                parts.named = Some(self.parenthesized(Self::type_or_expression)?)
            }
            _ => return self.fail(token.span, format!("'{}' conflicts with an earlier specifier", self.text(token))),
        }
        Ok(true)
    }

    fn typedef_name(&mut self, found: &mut Specifiers, parts: &mut Parts) -> bool {
        let token = self.peek();
        parts.named = self.typedef(token);
        if parts.named.is_none() && self.is_at_unknown_type() {
            self.error(
                token.span,
                match &*self.text(token) {
                    "queue_t" | "clk_event_t" | "ndrange_t" => "device-side enqueue is not supported".into(),
                    name => format!("unknown type name '{name}'"),
                },
            );
            parts.named = Some(INT.into());
        }
        found.type_token = parts.named.is_some().then(|| self.advance());
        parts.named.is_some()
    }

    /// The operand of `typeof`.
    fn type_or_expression(&mut self) -> Parsed<Qualified> {
        if self.starts_type(self.peek()) {
            return self.type_name();
        }
        let expr = self.expression()?;
        let space = expr.lvalue.map(|lvalue| lvalue.space).filter(|&space| space != Space::Private);
        let qualifiers = expr.lvalue.map(|lvalue| lvalue.qualifiers).unwrap_or_default();
        Ok(Qualified { space, qualifiers, ..expr.ty.into() })
    }
}
