//! A failed call: its code, and the rule that it broke.

use opencl_sys::cl_int;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;

pub type Result<T> = std::result::Result<T, Error>;

/// An [`Error`] with one of OpenCL's codes and a formatted message.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::codes::$code, stringify!($code), format!($($message)+))
    };
}

/// Returns an [`Error`] unless a rule holds.
#[macro_export]
macro_rules! ensure {
    ($rule:expr, $($error:tt)+) => {
        if !$rule {
            return Err($crate::error!($($error)+));
        }
    };
}

#[derive(Debug)]
pub struct Error {
    code: cl_int,
    code_name: &'static str,
    /// The finding to make of it, if it is a fault of the program's.
    kind: Option<Kind>,
    severity: Severity,
    message: String,
    notes: Vec<String>,
    help: Option<String>,
}

impl Error {
    pub fn new(code: cl_int, code_name: &'static str, message: String) -> Self {
        let kind = Some(Kind::ApiError);
        let severity = Severity::Error;
        Self { code, code_name, kind, severity, message, notes: Vec::new(), help: None }
    }

    pub fn code(&self) -> cl_int {
        self.code
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    /// Marks an answer that correct programs ask for and handle. A dead handle never is one.
    pub fn expected(self) -> Self {
        Self { kind: self.kind.filter(|&kind| kind != Kind::ApiError), ..self }
    }

    /// Marks what is usually a mistake, but which some correct programs ask for and handle.
    pub fn suspicious(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn after_release(self) -> Self {
        Self { kind: Some(Kind::UseAfterRelease), ..self }
    }

    /// Marks what is right, and which we cannot do.
    pub fn unsupported(self) -> Self {
        Self { kind: Some(Kind::Unchecked), ..self }
    }

    /// Gives it another API's code.
    pub fn recoded(self, code: cl_int, code_name: &'static str) -> Self {
        Self { code, code_name, ..self }
    }

    pub fn out_of_bounds(self) -> Self {
        Self { kind: Some(Kind::OutOfBounds), ..self }
    }

    /// Gives it the code of another, whose message says where it arose.
    pub fn within(self, outer: Self) -> Self {
        Self { code: outer.code, code_name: outer.code_name, ..self.at(&outer.message) }
    }

    /// Says where it arose.
    pub(crate) fn at(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn is_finding(&self) -> bool {
        self.kind.is_some()
    }

    /// Reports it against a call, unless it was expected.
    pub(crate) fn report(self, origin: &Origin) {
        let Some(kind) = self.kind else { return };
        let mut finding = Finding::new(kind, self.severity, self.message);
        finding.notes.push(format!("{} fails with {} ({})", origin.call, self.code_name, self.code));
        finding.notes.extend(self.notes);
        finding.help = self.help;
        origin.report(finding, None);
    }
}

impl From<wavegrind_command::RectError> for Error {
    fn from(error: wavegrind_command::RectError) -> Self {
        error!(CL_INVALID_VALUE, "{error}")
    }
}

impl From<wavegrind_arguments::InvalidValue> for Error {
    fn from(error: wavegrind_arguments::InvalidValue) -> Self {
        error!(CL_INVALID_VALUE, "{error}")
    }
}
