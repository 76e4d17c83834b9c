use crate::status;
use anyhow::Result;
use std::path::PathBuf;

/// The child process of `diff`, which runs a trace's commands on its target
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Rerun {
    job: PathBuf,
}

impl Rerun {
    pub fn execute(self) -> Result<u8> {
        wavegrind_diff::serve_rerun(&self.job)?;
        Ok(status::PASSED)
    }
}
