use crate::{Cli, status};
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::path::PathBuf;

/// Write the manual pages: wavegrind.1, and one for each command
#[derive(clap::Args)]
pub struct Manual {
    /// Such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Manual {
    pub fn execute(self) -> Result<u8> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("cannot write in {}", self.folder.display()))?;
        Ok(status::PASSED)
    }
}
