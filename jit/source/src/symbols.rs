//! C++'s symbols, as the source would spell them.

use cpp_demangle::{DemangleOptions, Symbol};
use std::borrow::Cow;
use std::fmt;

/// A short symbol can stand for a name of any length. One that is longer than this is cut.
const LONGEST_NAME: usize = 240;

/// Such as `reduce<float>`. Any other name stays as it is. A type's symbol, which names a SYCL kernel, gives the type.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    let options = DemangleOptions::new().no_return_type();
    // A lambda is told from its neighbours by its parameters.
    let options = if symbol.starts_with("_ZTS") { options } else { options.no_params() };
    spell(symbol, options).map_or(symbol.into(), Cow::Owned)
}

/// Such as `reduce<float>(float*, int)`.
pub fn demangle_with_parameters(symbol: &str) -> Cow<'_, str> {
    spell(symbol, DemangleOptions::new().no_return_type()).map_or(symbol.into(), Cow::Owned)
}

/// Whether a kernel is one that a library adds to a program, and may have no use for.
pub fn is_library_kernel(symbol: &str) -> bool {
    demangle(symbol).starts_with("sycl::")
}

fn spell(symbol: &str, options: DemangleOptions) -> Option<String> {
    let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok())??;
    let mut name = Bounded(String::new());
    if parsed.structured_demangle(&mut name, &options).is_err() {
        name.0.push('…');
    }
    let name = name.0.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::");
    let name = name.replace("::operator()(sycl::handler&) const", "");
    (name != "…").then_some(name)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() >= LONGEST_NAME {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
