use crate::{Cli, status, terminal};
use anyhow::Result;
use clap::CommandFactory;

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn execute(self) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "wavegrind", &mut script);
        terminal::print(script).map(|()| status::PASSED)
    }
}
