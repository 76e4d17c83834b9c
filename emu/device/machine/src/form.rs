//! How a source is stored and shown, for those who pass it on and need not know its language.

use wavegrind_command::Source;
use wavegrind_spirv::is_module;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceForm {
    Text,
    /// A compiler's output. Its lines are in the recipe's files.
    Module,
}

impl SourceForm {
    pub fn of(bytes: &[u8]) -> Self {
        if is_module(bytes) { Self::Module } else { Self::Text }
    }

    pub fn file_extension(self) -> &'static str {
        match self {
            Self::Text => "cl",
            Self::Module => "spv",
        }
    }
}

/// `None` if it is not for people to read.
pub fn readable_text(source: &Source) -> Option<&[u8]> {
    (SourceForm::of(&source.text) == SourceForm::Text).then_some(&source.text)
}
