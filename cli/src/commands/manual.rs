use crate::{Cli, status};
use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use std::path::PathBuf;
use wavegrind_files::Plan;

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
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        self.write(&Plan::default(), &command, SECTIONS)?;
        Ok(status::PASSED)
    }

    /// Writes a command's page, and those of its subcommands.
    fn write(&self, plan: &Plan, command: &Command, more_sections: &str) -> Result<()> {
        let page = Man::new(command.clone());
        let mut text = Vec::new();
        page.render(&mut text)?;
        text.extend(more_sections.as_bytes());
        plan.output("a manual page", &self.folder.join(page.get_filename()))?.write(text)?;
        let mut subcommands = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
        subcommands.try_for_each(|subcommand| self.write(plan, subcommand, ""))
    }
}
