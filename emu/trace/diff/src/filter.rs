//! Which kernels' launches are compared.

use serde::{Deserialize, Serialize};
use wavegrind_session::matches_any;
use wavegrind_trace::Step;

/// Patterns for kernels' names. The default lets all through.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelFilter {
    /// Empty for all.
    pub only: Vec<String>,
    pub except: Vec<String>,
}

impl KernelFilter {
    pub(crate) fn is_set(&self) -> bool {
        !self.only.is_empty() || !self.except.is_empty()
    }

    pub(crate) fn leaves_out(&self, step: &Step) -> bool {
        step.launch().is_some_and(|launch| {
            !self.only.is_empty() && !matches_any(&self.only, &launch.kernel)
                || matches_any(&self.except, &launch.kernel)
        })
    }
}
