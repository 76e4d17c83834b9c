//! Everything that is needed to build a program again, with no file system.

use std::collections::BTreeMap;

/// One translation unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The file name that messages give.
    pub name: String,
    pub text: Vec<u8>,
    pub options: String,
    /// Headers that the program handed over, by the name that `#include` gives.
    pub headers: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    pub sources: Vec<Source>,
    /// The files that the sources include, by the path under which the compiler asked for them.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl From<Source> for Recipe {
    fn from(source: Source) -> Self {
        Self { sources: vec![source], files: BTreeMap::new() }
    }
}
