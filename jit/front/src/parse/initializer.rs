//! Initialisers, with designators and left-out braces.

use super::declarator::MAX_OBJECT_BYTES;
use super::{Parsed, Parser};
use crate::ast::{Bits, Expr, Initializer};
use crate::check::member_path;
use crate::types::{self, compatible};
use wavegrind_ir::{CType, Scalar, Span};
use wavegrind_preprocess::Kind;

/// The most tokens that all `[a ... b]` designators together may stand for.
const MAX_REPEATED_TOKENS: usize = 1 << 21;

/// An aggregate that is being filled, and which of its parts comes next.
#[derive(Clone)]
struct Level {
    ty: CType,
    offset: u64,
    next: u64,
}

impl Level {
    fn advance(&mut self) {
        let is_union = matches!(&self.ty, CType::Record(record) if record.is_union);
        self.next = if is_union { u64::MAX } else { self.next.saturating_add(1) };
    }
}

impl Parser<'_> {
    /// `initializer: assignment | braced-list`. Gives an array of unknown length its length.
    pub(super) fn initializer(&mut self, ty: &mut CType) -> Parsed<Initializer> {
        let mut initializer = Initializer::default();
        let span = self.peek().span;
        if !matches!(ty, CType::Array(_, None)) {
            self.check.size_of(ty, span)?;
        }
        let length = if self.is(Kind::OpenBrace) {
            self.braced_list(ty, 0, &mut initializer)?
        } else if self.is_at_string_for(ty) {
            self.string_initializer(ty, 0, &mut initializer)?
        } else if matches!(ty, CType::Array(..)) {
            return self.fail(span, "an array's initialiser must be a list in braces");
        } else {
            let value = self.assignment()?;
            initializer.entries.push((0, self.check.initial_value(value, ty)?));
            0
        };
        if let CType::Array(_, unknown @ None) = ty {
            *unknown = Some(length);
        }
        let target = self.check.target();
        let Some(size) = ty.size(target).filter(|&size| size <= MAX_OBJECT_BYTES) else {
            return self.fail(span, "the array is too large: the limit is 4 GiB");
        };
        let given: u64 = initializer.entries.iter().filter_map(|(_, value)| value.ty.size(target)).sum();
        initializer.is_partial |= given < size;
        Ok(initializer)
    }

    fn is_at_string_for(&self, ty: &CType) -> bool {
        let holds_bytes = |element: &CType| matches!(element, CType::Scalar(Scalar::Char | Scalar::UChar));
        self.is(Kind::String)
            && self.peek_ahead(1).kind != Kind::OpenBracket
            && matches!(ty, CType::Array(element, _) if holds_bytes(element))
    }

    /// Returns the string's length, counting its NUL.
    fn string_initializer(&mut self, ty: &CType, offset: u64, into: &mut Initializer) -> Parsed<u64> {
        let span = self.peek().span;
        let bytes = self.string_bytes()?;
        let room = ty.size(self.check.target()).unwrap_or(u64::MAX);
        if bytes.len() as u64 > room {
            self.check.diagnostics.warning(span, "the string is too long for the array");
        }
        let constant = |&byte: &u8| Expr::constant(Bits::from_elem(byte.into(), 1), CType::Scalar(Scalar::Char), span);
        into.entries.extend((0..room).map(|index| offset + index).zip(bytes.iter().chain(&[0]).map(constant)));
        Ok(bytes.len() as u64 + 1)
    }

    /// Reads items up to the closing brace. A comma may follow the last.
    fn list_items(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.expect(Kind::OpenBrace)?;
        while !self.is(Kind::CloseBrace) {
            self.nested(&mut item)?;
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::CloseBrace).map(drop)
    }

    /// `braced-list: "{" (designation? initializer ",")* "}"`. Returns how many elements it reaches.
    fn braced_list(&mut self, ty: &CType, offset: u64, into: &mut Initializer) -> Parsed<u64> {
        if !ty.is_aggregate() {
            return self.braced_value(ty, offset, into).map(|()| 1);
        }
        let mut levels = vec![Level { ty: ty.clone(), offset, next: 0 }];
        let mut length = 0;
        self.list_items(|this| {
            if length == 0 && this.is_at_string_for(ty) {
                length = this.string_initializer(ty, offset, into)?;
                levels[0].next = u64::MAX;
                return Ok(());
            }
            let is_designated = this.is(Kind::Dot) || this.is(Kind::OpenBracket);
            let repeats = if is_designated { this.designation(&mut levels)? } else { 1 };
            into.is_partial |= is_designated;
            let start = this.at;
            for _ in 0..repeats {
                this.repeat_from(start)?;
                length = length.max(this.list_item(&mut levels, into)?);
            }
            Ok(())
        })?;
        Ok(length)
    }

    fn repeat_from(&mut self, start: usize) -> Parsed<()> {
        self.repeated_tokens += std::mem::replace(&mut self.at, start) - start;
        if self.repeated_tokens > MAX_REPEATED_TOKENS {
            let message = format!("the program's ranges stand for more than {MAX_REPEATED_TOKENS} tokens");
            return self.fail(self.peek().span, message);
        }
        Ok(())
    }

    /// A scalar or a vector in braces.
    fn braced_value(&mut self, ty: &CType, offset: u64, into: &mut Initializer) -> Parsed<()> {
        let start = self.peek().span;
        let mut parts = Vec::new();
        if !types::is_vector(ty) && self.peek_ahead(1).kind == Kind::OpenBrace {
            return self.list_items(|this| this.braced_value(ty, offset, into));
        }
        self.list_items(|this| this.assignment().map(|part| parts.push(part)))?;
        let span = self.span_from(start);
        if types::is_vector(ty) && !parts.is_empty() {
            into.entries.push((offset, self.check.concatenate(parts, ty, span)?));
            return Ok(());
        } else if parts.len() > 1 {
            self.check.diagnostics.warning(parts[1].span, "excess elements in initialiser");
        }
        if let Some(value) = parts.into_iter().next() {
            into.entries.push((offset, self.check.initial_value(value, ty)?));
        }
        Ok(())
    }

    /// The type and offset of a level's next part, if it has one.
    fn next_part(&self, level: &Level) -> Option<(CType, u64)> {
        match &level.ty {
            CType::Array(element, length) if level.next < length.unwrap_or(MAX_OBJECT_BYTES) => {
                Some((CType::clone(element), level.offset + level.next * element.size(self.check.target())?))
            }
            CType::Record(record) => {
                let field = record.layout.get()?.fields.get(level.next as usize)?;
                let ty = self.check.stand_ins.declared(field);
                (!matches!(ty, CType::Array(_, None))).then(|| (ty, level.offset + field.offset))
            }
            _ => None,
        }
    }

    /// Reads one item into the next part, or into that part's first part if braces are left out.
    /// Returns how many of the outermost elements are then begun.
    fn list_item(&mut self, levels: &mut Vec<Level>, into: &mut Initializer) -> Parsed<u64> {
        let mut value = None;
        loop {
            let depth = levels.len() - 1;
            let Some((ty, offset)) = self.next_part(&levels[depth]) else {
                if depth == 0 {
                    return self.excess_item(value).map(|()| 0);
                } else if levels[depth].next == 0 {
                    return self.fail(self.peek().span, "an aggregate with no elements needs braces of its own");
                }
                levels.pop();
                levels[depth - 1].advance();
                continue;
            };
            let descends = if value.is_none() && self.is(Kind::OpenBrace) {
                self.braced_list(&ty, offset, into).map(|_| false)?
            } else if value.is_none() && self.is_at_string_for(&ty) {
                self.string_initializer(&ty, offset, into).map(|_| false)?
            } else if value.is_none() && self.is(Kind::String) && ty.is_aggregate() {
                true
            } else {
                let given = value.take().map_or_else(|| self.assignment(), Ok)?;
                if ty.is_aggregate() && !(matches!(ty, CType::Record(_)) && compatible(&given.ty, &ty)) {
                    value = Some(given);
                } else {
                    into.entries.push((offset, self.check.initial_value(given, &ty)?));
                }
                value.is_some()
            };
            if !descends {
                let begun = levels[0].next + 1;
                levels[depth].advance();
                return Ok(begun);
            }
            levels.push(Level { ty, offset, next: 0 });
        }
    }

    fn excess_item(&mut self, value: Option<Expr>) -> Parsed<()> {
        self.check.diagnostics.warning(self.peek().span, "excess elements in initialiser");
        match value {
            None if self.is(Kind::OpenBrace) => self.at = self.after_group(self.at),
            None => drop(self.assignment()?),
            Some(_) => {}
        }
        Ok(())
    }

    /// `designation: ("." identifier | "[" constant-expression ("..." constant-expression)? "]")+ "="`
    ///
    /// Returns how many elements it names.
    fn designation(&mut self, levels: &mut Vec<Level>) -> Parsed<u64> {
        levels.truncate(1);
        let mut is_first = true;
        let mut count = 1;
        while self.is(Kind::Dot) || self.is(Kind::OpenBracket) {
            let span = self.peek().span;
            if count > 1 {
                return self.fail(span, "a range must be the last designator");
            } else if !std::mem::take(&mut is_first) {
                self.descend(levels, span)?;
            }
            if self.advance().kind == Kind::Dot {
                self.designate_member(levels)?;
            } else {
                let depth = levels.len() - 1;
                count = self.designate_elements(&mut levels[depth], span)?;
            }
        }
        self.expect(Kind::Assign)?;
        Ok(count)
    }

    fn descend(&mut self, levels: &mut Vec<Level>, span: Span) -> Parsed<()> {
        let Some((ty, offset)) = levels.last().and_then(|level| self.next_part(level)) else {
            return self.fail(span, "this member cannot be initialised");
        };
        levels.push(Level { ty, offset, next: 0 });
        Ok(())
    }

    fn designate_member(&mut self, levels: &mut Vec<Level>) -> Parsed<()> {
        let name = self.name()?;
        let depth = levels.len() - 1;
        let ty = levels[depth].ty.clone();
        let Some(path) = member_path(&ty, &self.text(name)) else {
            return self.fail(name.span, format!("no member named '{}' in '{ty}'", self.text(name)));
        };
        for (step, (index, _)) in path.into_iter().enumerate() {
            if step > 0 {
                self.descend(levels, name.span)?;
            }
            levels[depth + step].next = index as u64;
        }
        Ok(())
    }

    fn designate_elements(&mut self, level: &mut Level, span: Span) -> Parsed<u64> {
        let first = self.integer_constant()?;
        let last = if self.eat(Kind::Ellipsis) { self.integer_constant()? } else { first };
        self.expect(Kind::CloseBracket)?;
        let CType::Array(_, length) = level.ty else {
            return self.fail(span, format!("'{}' is not an array", level.ty));
        };
        if first < 0 || last < first || last >= length.unwrap_or(MAX_OBJECT_BYTES).into() {
            return self.fail(self.span_from(span), "the designator lies outside the array");
        }
        level.next = first as u64;
        Ok((last - first + 1) as u64)
    }
}
