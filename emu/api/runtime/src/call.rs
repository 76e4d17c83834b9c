//! The wrapper around every API call.

use crate::fault::contain;
use crate::platform::{platform, trace};
use crate::{Result, unchecked};
use opencl_sys::cl_int;
use std::cell::OnceCell;
use wavegrind_findings::Finding;
use wavegrind_session::{Api, Origin};
use wavegrind_threads::as_driver;

/// A call in progress.
pub struct Call {
    pub(crate) api: &'static Api,
    name: &'static str,
    origin: OnceCell<Origin>,
}

impl Call {
    /// Runs a call's body. An error becomes a finding and a code, and so does a panic.
    pub fn run<T>(name: &'static str, body: impl FnOnce(&Call) -> Result<T>) -> std::result::Result<T, cl_int> {
        Self::run_in(&Api::OPENCL, name, body)
    }

    /// The same for a function of any API.
    pub fn run_in<T>(
        api: &'static Api,
        name: &'static str,
        body: impl FnOnce(&Call) -> Result<T>,
    ) -> std::result::Result<T, cl_int> {
        as_driver(|| Self { api, name, origin: OnceCell::new() }.complete(body))
    }

    fn complete<T>(self, body: impl FnOnce(&Call) -> Result<T>) -> std::result::Result<T, cl_int> {
        let name = self.name;
        let recording = trace().map(|trace| (trace, wavegrind_trace::now()));
        let result = contain(name, || body(&self)).map_err(|error| {
            let code = error.code();
            // A panic here has been noted, and the call fails either way.
            let _ = contain(name, || {
                match error.is_finding() {
                    true => error.report(&self.origin()),
                    false => unchecked::call_refused(&self, &error),
                }
                Ok(())
            });
            code
        });
        if let Some((trace, start)) = recording {
            trace.call(name, result.as_ref().err().copied().unwrap_or(0), start);
        }
        result
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// For a finding that does not make the call fail.
    pub fn report(&self, finding: Finding) {
        self.origin().report(finding, None);
    }

    /// For findings of the machine's that belong to no command.
    pub(crate) fn report_all(&self, findings: Vec<Finding>) {
        findings.into_iter().for_each(|finding| self.origin().report_from_command(finding, None));
    }

    /// Says that the function is one of OpenCL 3.0's, which AMD's drivers do not have.
    pub fn note_new_function(&self) {
        self.report_all(platform().machine.check_new_function(self.name));
    }

    /// Walks the stack at most once.
    pub(crate) fn origin(&self) -> Origin {
        self.origin.get_or_init(|| Origin::capture(self.api, self.name)).clone()
    }
}
