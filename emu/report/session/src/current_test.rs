//! The test that the program is running, as far as its environment tells.

use crate::stack::is_python;
use std::sync::{Arc, OnceLock};

/// pytest sets it to a test's id and its phase, as in `test_blur.py::test_edges (call)`. Children inherit it.
pub const PYTEST_VARIABLE: &str = "PYTEST_CURRENT_TEST";

/// For any other runner that gives each test a process, such as CTest.
const VARIABLE: &str = "WAVEGRIND_TEST";

pub(crate) struct CurrentTest {
    /// pytest's variable as the tool itself got it. That test lies around the whole run, and not in it.
    outer: Option<String>,
    at_start: OnceLock<Option<Arc<str>>>,
}

impl CurrentTest {
    pub fn new(outer: Option<String>) -> Self {
        Self { outer, at_start: OnceLock::new() }
    }

    pub fn name(&self) -> Option<Arc<str>> {
        // Another thread may be changing the environment, so it is read again only where it must be.
        if is_python() { self.read() } else { self.at_start.get_or_init(|| self.read()).clone() }
    }

    fn read(&self) -> Option<Arc<str>> {
        let variable = |name| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        match variable(PYTEST_VARIABLE).filter(|value| Some(value) != self.outer.as_ref()) {
            Some(value) => Some(value.rsplit_once(" (").map_or(value.as_str(), |(id, _phase)| id).into()),
            None => variable(VARIABLE).filter(|name| !name.is_empty()).map(Arc::from),
        }
    }
}
