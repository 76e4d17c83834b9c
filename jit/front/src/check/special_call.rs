//! Built-ins whose arguments no signature can describe.

use super::Checker;
use crate::ast::Expr;
use crate::reported::Parsed;
use crate::types::INT;
use wavegrind_ir::{Span, fence, memory_scope};

pub(crate) const FENCE: &str = "__builtin_amdgcn_fence";
pub(crate) const NONTEMPORAL_LOAD: &str = "__builtin_nontemporal_load";
pub(crate) const NONTEMPORAL_STORE: &str = "__builtin_nontemporal_store";

impl Checker<'_> {
    /// An ordinary access, as there is no cache to pass by.
    pub(super) fn nontemporal(&mut self, name: &str, mut arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        let wanted = if name == NONTEMPORAL_LOAD { 1 } else { 2 };
        let is_complete = arguments.len() == wanted;
        let Some(pointer) = arguments.pop().filter(|_| is_complete) else {
            return self.fail(span, format!("'{name}' takes {wanted} arguments"));
        };
        let place = self.dereference(pointer, span)?;
        match arguments.pop() {
            Some(value) => self.assign(place, value, span),
            None => self.value(place),
        }
    }

    /// Makes an order, a `memory_scope` and fence flags of `order, "scope", "address space"...`.
    pub(super) fn fence_arguments(&mut self, mut arguments: Vec<Expr>, span: Span) -> Parsed<Vec<Expr>> {
        let strings = arguments.iter().skip(1).map(|argument| self.constant_string(argument));
        let strings = strings.collect::<Option<Vec<_>>>().unwrap_or_default();
        let Some((scope, spaces)) = strings.split_first() else {
            return self.fail(span, format!("'{FENCE}' takes an order, and a scope as a string literal"));
        };
        let scope = match scope.strip_suffix(b"-one-as").unwrap_or(scope) {
            b"singlethread" => memory_scope::WORK_ITEM,
            b"workgroup" => memory_scope::WORK_GROUP,
            b"agent" | b"one-as" | b"" => memory_scope::DEVICE,
            b"wavefront" => memory_scope::SUB_GROUP,
            _ => return self.fail(span, "the scope must be singlethread, wavefront, workgroup, agent or empty"),
        };
        let mut flags = if spaces.is_empty() { fence::LOCAL | fence::GLOBAL | fence::IMAGE } else { 0 };
        for space in spaces {
            flags |= match &space[..] {
                b"local" => fence::LOCAL,
                b"global" => fence::GLOBAL | fence::IMAGE,
                _ => return self.fail(span, "a fence's address space must be local or global"),
            };
        }
        arguments.truncate(1);
        arguments.extend([scope, flags].map(|value| self.integer(value.into(), &INT, span)));
        Ok(arguments)
    }
}
