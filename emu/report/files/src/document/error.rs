//! Why a file's value does not fit the type that it is read into.

use std::fmt::Display;
use std::ops::Range;
use wavegrind_findings::unknown_name;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ValueError {
    cause: Cause,
    /// The bytes of the file that hold the innermost key or value at fault.
    pub(super) span: Option<Range<usize>>,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{}", unknown_name("key", name, known.iter().copied()))]
    UnknownKey { name: String, known: &'static [&'static str] },
    #[error("{}", unknown_name("value", name, known.iter().copied()))]
    UnknownValue { name: String, known: &'static [&'static str] },
    #[error("the key `{0}` is missing")]
    MissingKey(&'static str),
    #[error("{0}")]
    Other(String),
}

impl ValueError {
    fn new(cause: Cause) -> Self {
        Self { cause, span: None }
    }

    /// Places it in a value, unless it already has a place inside that one.
    pub(super) fn within(self, span: &Range<usize>) -> Self {
        Self { span: self.span.or(Some(span.clone())), ..self }
    }
}

impl From<toml::de::Error> for ValueError {
    fn from(error: toml::de::Error) -> Self {
        Self { cause: Cause::Other(error.message().into()), span: error.span() }
    }
}

impl serde::de::Error for ValueError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(Cause::Other(message.to_string()))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::new(Cause::UnknownKey { name: name.into(), known })
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::new(Cause::UnknownValue { name: name.into(), known })
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(Cause::MissingKey(name))
    }
}
