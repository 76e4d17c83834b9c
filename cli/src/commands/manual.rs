use crate::{Cli, status};
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

/// The sections of the main page that the options cannot give.
const SECTIONS: &str = include_str!("../../manual.roff");

/// Write the manual pages: wavegrind.1, and one for each command
#[derive(clap::Args)]
pub struct Manual {
    /// Such as ~/.local/share/man/man1
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

impl Manual {
    pub fn execute(self) -> Result<u8> {
        self.write().with_context(|| format!("cannot write in {}", self.folder.display()))?;
        Ok(status::PASSED)
    }

    fn write(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        clap_mangen::generate_to(Cli::command(), &self.folder)?;
        File::options().append(true).open(self.folder.join("wavegrind.1"))?.write_all(SECTIONS.as_bytes())
    }
}
