//! Structs, unions and enumerations.

use super::attribute::Attributes;
use super::declarator::{Declarator, MAX_OBJECT_BYTES};
use super::{Binding, Keyword, Parsed, Parser};
use crate::types::{self, Qualified};
use rustc_hash::FxHashSet;
use std::sync::{Arc, OnceLock};
use wavegrind_ir::{CType, Field, Layout, Record, Scalar, Span};
use wavegrind_preprocess::{Kind, Token};

impl Parser<'_> {
    /// `tag: attributes identifier?`, where there is a name or a body.
    fn tag(&mut self, attributes: &mut Attributes) -> Parsed<Option<Token>> {
        self.attributes(attributes)?;
        if self.is(Kind::OpenBrace) { Ok(None) } else { self.name().map(Some) }
    }

    /// `record: ("struct" | "union") tag ("{" member* "}" attributes)?`
    pub(super) fn record(&mut self, is_union: bool) -> Parsed<CType> {
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        let span = self.previous_span();
        let record = self.find_or_declare_record(tag, is_union)?;
        if self.eat(Kind::OpenBrace) {
            let mut members = Vec::new();
            while self.has_more(Kind::CloseBrace) {
                self.recovering(|this| this.member(&mut members));
            }
            self.expect(Kind::CloseBrace)?;
            self.attributes(&mut attributes)?;
            let layout = self.lay_out(&record, members, &attributes, span)?;
            if record.layout.set(layout).is_err() {
                return self.fail(span, format!("redefinition of '{record:?}'"));
            }
        }
        Ok(CType::Record(record))
    }

    fn find_or_declare_record(&mut self, tag: Option<Token>, is_union: bool) -> Parsed<Arc<Record>> {
        let declares = self.is(Kind::OpenBrace) || self.is(Kind::Semicolon);
        let find = |tag: Token| if declares { self.tags.get_here(tag.symbol) } else { self.tags.get(tag.symbol) };
        match tag.and_then(find) {
            Some(CType::Record(record)) if record.is_union == is_union => return Ok(record.clone()),
            Some(_) => return self.fail(self.previous_span(), "this tag was declared as another kind of type"),
            None => {}
        }
        // Messages call a record with no tag by the name that follows it, which is usually its `typedef`.
        let name = tag.unwrap_or_else(|| self.tokens[self.after_attributes(self.after_group(self.at))]);
        let name = if self.is_name(name) { self.text(name).into_owned() } else { "(unnamed)".into() };
        let record = Arc::new(Record { name, is_union, layout: OnceLock::new() });
        if let Some(tag) = tag {
            self.tags.set(tag.symbol, CType::Record(record.clone()));
        }
        Ok(record)
    }

    /// `member: specifiers (declarator ("," declarator)*)? ";" | static-assertion | ";"`
    fn member(&mut self, members: &mut Vec<Declarator>) -> Parsed<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        } else if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        let specifiers = self.specifiers()?;
        for member in self.comma_separated(|this| this.declarator(&specifiers))? {
            let problem = match types::without_arrays(&member.ty.ty) {
                _ if self.is(Kind::Colon) => "bit-fields are not allowed in OpenCL",
                _ if member.parameters.is_some() => "a member cannot be a function",
                _ if member.ty.space.is_some() => "a member cannot have an address space",
                CType::Image(..) | CType::Sampler | CType::Event => {
                    "a member cannot be an image, a sampler or an event"
                }
                ty => {
                    let is_anonymous = matches!(ty, CType::Record(record) if record.name == "(unnamed)");
                    members.extend((member.name.is_some() || is_anonymous).then_some(member));
                    continue;
                }
            };
            return self.fail(member.span, problem);
        }
        if self.is(Kind::CloseBrace) { Ok(()) } else { self.expect(Kind::Semicolon).map(drop) }
    }

    fn member_alignment(&self, ty: &Qualified, own: &Attributes, record: &Attributes) -> u64 {
        let natural = if own.is_packed || record.is_packed { 1 } else { self.check.align_of(ty) };
        natural.max(own.aligned.unwrap_or(1)).min(self.packing.limit.unwrap_or(u64::MAX))
    }

    fn lay_out(
        &mut self,
        record: &Arc<Record>,
        members: Vec<Declarator>,
        attributes: &Attributes,
        span: Span,
    ) -> Parsed<Layout> {
        let mut layout = Layout { fields: Vec::new(), size: 0, align: attributes.aligned.unwrap_or(1) };
        let count = members.len();
        let mut depth = 0;
        let mut names = FxHashSet::default();
        for (index, Declarator { name, span, ty, attributes: own, .. }) in members.into_iter().enumerate() {
            let is_flexible = matches!(ty.ty, CType::Array(_, None)) && index + 1 == count;
            let size = if is_flexible { 0 } else { self.check.size_of(&ty.ty, span)? };
            let align = self.member_alignment(&ty, &own, attributes);
            let offset = if record.is_union { 0 } else { layout.size.next_multiple_of(align) };
            (layout.size, layout.align) = (layout.size.max(offset + size), layout.align.max(align));
            depth = depth.max(self.type_depth(&ty.ty, span)?);
            if let Some(name) = name.filter(|name| !names.insert(name.symbol)) {
                self.error(span, format!("duplicate member '{}'", self.text(name)));
            }
            let name = name.map(|name| self.text(name).into_owned()).unwrap_or_default();
            let Qualified { ty, qualifiers, .. } = ty;
            layout.fields.push(Field { name, ty: self.check.stand_ins.stored(ty), qualifiers, offset });
        }
        layout.size = layout.size.next_multiple_of(layout.align);
        if layout.size > MAX_OBJECT_BYTES {
            return self.fail(span, "the type is too large: the limit is 4 GiB");
        }
        self.record_depths.insert(Arc::as_ptr(record), depth);
        Ok(layout)
    }

    /// `enumeration: "enum" tag ("{" enumerator ("," enumerator)* ","? "}" attributes)?`
    pub(super) fn enumeration(&mut self) -> Parsed<CType> {
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        if let Some(tag) = tag {
            let has_body = self.is(Kind::OpenBrace);
            match if has_body { self.tags.get_here(tag.symbol) } else { self.tags.get(tag.symbol) } {
                Some(ty @ CType::Scalar(_)) if !has_body => return Ok(ty.clone()),
                Some(_) => return self.fail(tag.span, format!("redefinition of '{}'", self.text(tag))),
                None if !has_body => return Ok(CType::Scalar(Scalar::UInt)),
                None => {}
            }
        }
        self.advance();
        let mut next = 0;
        let mut low = 0;
        let mut high = 0;
        loop {
            let value = self.enumerator(next)?;
            (next, low, high) = (value + 1, low.min(value), high.max(value));
            if !self.eat(Kind::Comma) || self.is(Kind::CloseBrace) {
                break;
            }
        }
        self.expect(Kind::CloseBrace)?;
        self.attributes(&mut attributes)?;
        let ty = CType::Scalar(underlying_type(low, high, if attributes.is_packed { 1 } else { 4 }));
        if let Some(tag) = tag {
            self.tags.set(tag.symbol, ty.clone());
        }
        Ok(ty)
    }

    /// `enumerator: identifier attributes ("=" constant-expression)?`
    fn enumerator(&mut self, default: i128) -> Parsed<i128> {
        let name = self.name()?;
        self.skip_attributes()?;
        let value = if self.eat(Kind::Assign) { self.integer_constant()? } else { default };
        let scalar = if i32::try_from(value).is_ok() { Scalar::Int } else { underlying_type(value, value, 4) };
        self.bind_new(name, Binding::Enumerator(value, scalar));
        Ok(value)
    }
}

/// The smallest type that holds the values, which is unsigned if none is negative.
fn underlying_type(low: i128, high: i128, least_size: u64) -> Scalar {
    use Scalar::*;
    let holds = |scalar: Scalar, value| scalar.to_integer(crate::fold::from_integer(value, scalar)) == value;
    let fits = |&scalar: &Scalar| scalar.size() >= least_size && holds(scalar, low) && holds(scalar, high);
    [UChar, Char, UShort, Short, UInt, Int, ULong].into_iter().find(fits).unwrap_or(Long)
}
