//! Places, scopes and variables of the source, as debug records tell of them.

use crate::{FileId, MAX_DEBUG_DEPTH, Program};
use cranelift_entity::entity_impl;
use std::sync::Arc;
use wavegrind_ir::CType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);
entity_impl!(ScopeId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId);

/// [`Files::locate`](crate::Files::locate) makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    /// Counted from 1. It is 0 if it is unknown.
    pub column: u32,
    pub scope: Option<ScopeId>,
    pub inlined: Option<CallId>,
}

/// A function, or a block in one.
pub struct DebugScope {
    /// An earlier scope. A function has none.
    pub parent: Option<ScopeId>,
    pub function: Arc<str>,
}

#[derive(Clone, Debug)]
pub struct DebugVariable {
    pub name: String,
    pub ty: Option<CType>,
    /// With the scope that declares it, unless that is the whole unit.
    pub location: Option<Location>,
    /// Counted from 1.
    pub parameter: Option<u32>,
}

impl Program<'_> {
    pub fn add_function_scope(&mut self, name: &str) -> ScopeId {
        self.scopes.push(DebugScope { parent: None, function: name.into() })
    }

    /// One that would lie too deep is merged with its parent.
    pub fn add_block_scope(&mut self, parent: ScopeId) -> ScopeId {
        let depth = std::iter::successors(Some(parent), |&scope| self.scopes[scope].parent).count();
        let scope = DebugScope { parent: Some(parent), function: self.scopes[parent].function.clone() };
        if depth < MAX_DEBUG_DEPTH as usize { self.scopes.push(scope) } else { parent }
    }

    /// `None` if it would lie too deep.
    pub fn add_inlined_call(&mut self, at: Location) -> Option<CallId> {
        (self.call_stack(at).count() < MAX_DEBUG_DEPTH as usize).then(|| self.inlined_calls.push(at))
    }

    /// The place, and then each inlined call that leads to it.
    fn call_stack(&self, at: Location) -> impl Iterator<Item = Location> {
        std::iter::successors(Some(at), |at| Some(self.inlined_calls[at.inlined?]))
    }

    /// What a library does counts as done where the user called it.
    pub fn users_place(&self, at: Location) -> Option<Location> {
        self.call_stack(at).find(|at| !self.files.is_library(at.file))
    }
}
