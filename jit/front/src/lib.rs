//! The OpenCL C front end: from source text to a [`Module`]. It does no I/O.

mod input;
mod options;

pub use input::{Environment, HeadersRead, Reader, Unit};
pub use options::{MacroOption, OptionError, Options};
use wavegrind_ir::Module;

const UNAVAILABLE: &str = "error: the compiler is not available\n";

/// The outcome of [`compile`].
#[derive(Debug)]
pub struct Compiled {
    pub log: String,
    pub headers_read: HeadersRead,
    pub ok: bool,
}

/// The outcome of [`build`].
#[derive(Debug)]
pub struct Built {
    pub log: String,
    pub headers_read: HeadersRead,
    /// `None` if the log has an error.
    pub module: Option<Module>,
}

/// Checks one unit, which may use functions and variables that it does not define.
pub fn compile(_environment: &Environment, _unit: &Unit, _reader: Reader) -> Compiled {
    Compiled { log: UNAVAILABLE.into(), headers_read: Vec::new(), ok: false }
}

/// Compiles units and links them.
pub fn build(_environment: &Environment, _units: &[Unit], _reader: Reader) -> Built {
    Built { log: UNAVAILABLE.into(), headers_read: Vec::new(), module: None }
}

/// The unit's text after preprocessing, or the log if that fails.
pub fn preprocess(_environment: &Environment, _unit: &Unit, _reader: Reader) -> Result<String, String> {
    Err(UNAVAILABLE.into())
}
