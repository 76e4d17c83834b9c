//! The files that a command's options name for it to write.

use anyhow::{Result, ensure};
use std::path::Path;
use wavegrind_files::{Output, Plan};

/// Claims the file of an option that writes anything but a trace.
pub fn claim(plan: &Plan, option: &str, path: Option<&Path>) -> Result<Option<Output>> {
    path.map(|path| not_over_a_trace(plan.output(option, path)?)).transpose()
}

/// This is what comes of `--report *.trace`, and a trace may be all that is left of a run.
pub fn not_over_a_trace(output: Output) -> Result<Output> {
    let is_trace = wavegrind_trace::is_trace(&output.old_head());
    let name = output.name().display();
    ensure!(!is_trace, "{name} is a trace, so it cannot be {}; write to another file", output.role());
    Ok(output)
}
