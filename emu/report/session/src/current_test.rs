//! The test that the program is running.

use crate::stack::is_in_pytest;
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// pytest sets it to a test's id and its phase, as in `test_blur.py::test_edges (call)`. Children inherit it.
pub const PYTEST_VARIABLE: &str = "PYTEST_CURRENT_TEST";

/// For any other runner that gives each test a process, such as CTest.
const VARIABLE: &str = "WAVEGRIND_TEST";

/// Names a file of the run's folder in which the pytest plug-in keeps the id of the running test. Unlike a variable, that
/// also reaches a child which serves many tests.
const FILE_VARIABLE: &str = "WAVEGRIND_TEST_FILE";

pub(crate) struct CurrentTest {
    file: Option<PathBuf>,
    /// pytest's variable as the tool itself got it. That test lies around the whole run, and not in it.
    outer: Option<String>,
    /// What the environment said when it was last read.
    latest: Mutex<Option<Arc<str>>>,
}

impl CurrentTest {
    pub fn new(folder: &Path, outer: Option<String>) -> Self {
        Self {
            file: std::env::var_os(FILE_VARIABLE).map(|name| folder.join(name)),
            latest: Mutex::new(from_environment(outer.as_ref())),
            outer,
        }
    }

    pub fn name(&self) -> Option<Arc<str>> {
        if let Some(Ok(id)) = self.file.as_ref().map(std::fs::read) {
            return (!id.is_empty()).then(|| String::from_utf8_lossy(&id).into());
        }
        // To read the environment while another thread changes it can crash, so only the thread that pytest runs on does.
        let fresh = is_in_pytest().then(|| from_environment(self.outer.as_ref()));
        // A forked child may find the lock held for ever.
        let Some(mut latest) = self.latest.try_lock_for(std::time::Duration::from_millis(1)) else { return fresh? };
        fresh.into_iter().for_each(|fresh| *latest = fresh);
        latest.clone()
    }
}

fn from_environment(outer: Option<&String>) -> Option<Arc<str>> {
    let variable = |name| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
    match variable(PYTEST_VARIABLE).filter(|value| Some(value) != outer) {
        Some(value) => Some(value.rsplit_once(" (").map_or(value.as_str(), |(id, _phase)| id).into()),
        None => variable(VARIABLE).filter(|name| !name.is_empty()).map(Arc::from),
    }
}
