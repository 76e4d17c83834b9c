//! What names stand for, block by block.

use crate::ast::{Bits, FunctionIndex, Lvalue, Object};
use crate::types::Qualified;
use wavegrind_ir::{CType, Scalar};
use wavegrind_preprocess::Symbol;

#[derive(Clone, Debug)]
pub(super) enum Binding {
    /// A variable, with its value if it is constant.
    Object {
        object: Object,
        ty: CType,
        lvalue: Lvalue,
        value: Option<Bits>,
    },
    /// The overloads of a function.
    Functions(Vec<FunctionIndex>),
    Typedef(Qualified),
    Enumerator(i128, Scalar),
    /// Its declaration had an error, and its uses need no more.
    Invalid,
}

/// One name space. Leaving a block undoes what the block declared.
pub(super) struct Scoped<T> {
    /// By symbol, with the depth of the declaring block.
    visible: Vec<Option<(T, usize)>>,
    hidden: Vec<(Symbol, Option<(T, usize)>)>,
    depth: usize,
}

impl<T: Clone> Scoped<T> {
    pub fn new(symbol_count: usize) -> Self {
        Self { visible: vec![None; symbol_count], hidden: Vec::new(), depth: 0 }
    }

    /// 0 at program scope.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn enter(&mut self) -> usize {
        self.depth += 1;
        self.hidden.len()
    }

    pub fn leave(&mut self, mark: usize) {
        self.depth -= 1;
        for (symbol, previous) in self.hidden.drain(mark..).rev() {
            self.visible[symbol.index()] = previous;
        }
    }

    pub fn get(&self, symbol: Symbol) -> Option<&T> {
        self.visible[symbol.index()].as_ref().map(|(value, _)| value)
    }

    /// Looks in the innermost block only.
    pub fn get_here(&self, symbol: Symbol) -> Option<&T> {
        self.visible[symbol.index()].as_ref().filter(|(_, depth)| *depth == self.depth).map(|(value, _)| value)
    }

    pub fn set(&mut self, symbol: Symbol, value: T) {
        let previous = self.visible[symbol.index()].replace((value, self.depth));
        self.hidden.push((symbol, previous));
    }
}
