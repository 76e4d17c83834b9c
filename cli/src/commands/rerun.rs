use crate::status;
use anyhow::Result;
use std::path::PathBuf;
use wavegrind_diff::Target;
use wavegrind_trace::Trace;

/// The child process of `diff`, which runs a trace's commands on its target
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Rerun {
    target: String,
    trace: PathBuf,
    /// A JSON list of the launches to leave out
    withheld: PathBuf,
    output: PathBuf,
    /// The file that this process's stdout goes to
    stdout: PathBuf,
}

impl Rerun {
    pub fn execute(self) -> Result<u8> {
        let withheld: Vec<usize> = serde_json::from_slice(&std::fs::read(&self.withheld)?)?;
        wavegrind_diff::rerun(
            &Trace::open(&self.trace)?.into(),
            &self.target.parse::<Target>()?,
            &withheld,
            &self.output,
            &std::fs::File::open(&self.stdout)?,
        )?;
        Ok(status::PASSED)
    }
}
