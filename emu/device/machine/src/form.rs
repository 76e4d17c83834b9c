//! How a source is stored and shown, for those who pass it on and need not know its language.

use wavegrind_command::Source;
use wavegrind_languages::{file_extension, is_compiled};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceForm {
    Text,
    /// A compiler's output. Its lines are in the recipe's files.
    Module {
        extension: &'static str,
    },
}

impl SourceForm {
    pub fn of(bytes: &[u8]) -> Self {
        if is_compiled(bytes) { Self::Module { extension: file_extension(bytes) } } else { Self::Text }
    }

    pub fn file_extension(self) -> &'static str {
        match self {
            Self::Text => "cl",
            Self::Module { extension } => extension,
        }
    }
}

/// `None` if it is not for people to read.
pub fn readable_text(source: &Source) -> Option<&[u8]> {
    (SourceForm::of(&source.text) == SourceForm::Text).then_some(&source.text)
}
