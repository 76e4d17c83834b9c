//! Source files, spans, macro chains and the build log.
#![forbid(unsafe_code)]

mod diagnostics;
mod map;
mod symbols;

pub use diagnostics::{Diagnostics, Warnings};
pub use map::{SourceFile, SourceMap};
pub use symbols::{demangle, demangle_with_parameters, is_library_kernel};

/// A stretch of source text, as seen through the macro expansions that produced it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// Where the text starts, in the numbering that the [`SourceMap`] gives to all its files.
    pub start: u32,
    /// One past its last byte.
    pub end: u32,
    /// The macro expansion that produced it, or 0.
    pub expansion: u32,
}

/// A position in a file, with the text needed to show it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// In bytes, counted from 1.
    pub column: u32,
    /// How many bytes of the line are meant.
    pub length: u32,
    /// The whole line, without its ending.
    pub text: String,
}

/// Where a span lies, in the user's terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resolved {
    /// The outermost place: for text from a macro's body, the macro's use.
    pub position: Position,
    /// The macro bodies that the text came through, outermost first, each with the macro's name.
    pub macros: Vec<(String, Position)>,
}
