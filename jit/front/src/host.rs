//! Answers the preprocessor's questions about one unit.

use crate::check::{NONTEMPORAL_LOAD, NONTEMPORAL_STORE};
use crate::{Dialect, HeadersRead, MacroOption, Reader, Unit, parse, predefined};
use std::cell::RefCell;

pub(crate) struct UnitHost<'a> {
    dialect: Dialect<'a>,
    unit: &'a Unit,
    reader: Reader<'a>,
    headers_read: RefCell<&'a mut HeadersRead>,
}

impl<'a> UnitHost<'a> {
    pub fn new(dialect: Dialect<'a>, unit: &'a Unit, reader: Reader<'a>, headers_read: &'a mut HeadersRead) -> Self {
        Self { dialect, unit, reader, headers_read: RefCell::new(headers_read) }
    }

    /// The `-D` and `-U` options as directives.
    pub fn prelude(&self) -> String {
        let directive = |option: &MacroOption| match option {
            MacroOption::Define(name, body) => format!("#define {name} {}\n", body.replace(['\n', '\r'], " ")),
            MacroOption::Undefine(name) => format!("#undef {name}\n"),
        };
        self.unit.options.macros.iter().map(directive).collect()
    }
}

fn content<'h>(headers: &'h [(String, Vec<u8>)], name: &str) -> Option<&'h [u8]> {
    headers.iter().find(|header| header.0 == name).map(|header| &header.1[..])
}

impl wavegrind_preprocess::Host for UnitHost<'_> {
    fn predefined(&self, name: &str) -> Option<String> {
        predefined::definition(name, &self.dialect)
    }

    fn has(&self, operator: &str, name: &str) -> bool {
        match operator {
            "__has_builtin" if name.starts_with("__builtin_") => {
                parse::is_keyword(name)
                    || matches!(name, NONTEMPORAL_LOAD | NONTEMPORAL_STORE)
                    || wavegrind_builtins::is_builtin(name, &self.dialect.language)
            }
            "__has_attribute" => parse::is_known_attribute(name, &self.dialect),
            "__has_extension" | "__has_feature" => matches!(
                name,
                "attribute_overloadable"
                    | "attribute_ext_vector_type"
                    | "c_alignas"
                    | "c_alignof"
                    | "c_generic_selections"
                    | "c_static_assert"
            ),
            _ => false,
        }
    }

    fn include_dirs(&self) -> &[String] {
        &self.unit.options.include_dirs
    }

    fn embedded(&self, name: &str) -> Option<&[u8]> {
        content(&self.unit.headers, name)
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let mut headers_read = self.headers_read.borrow_mut();
        if content(&headers_read, path).is_none() {
            headers_read.push((path.into(), (self.reader)(path)?));
        }
        content(&headers_read, path).map(Vec::from)
    }
}
