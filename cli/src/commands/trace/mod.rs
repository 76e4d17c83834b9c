//! `wavegrind trace`: questions about a trace, and exports of it.

mod accesses;
mod commands;
mod export;
mod history;
mod picture;
mod rows;
mod selection;

use crate::recording;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::sync::Arc;
use wavegrind_replay::{Catalog, Replayer, Setup};

/// Look into a trace: its commands, its accesses, an element's history, or an export
#[derive(clap::Args)]
pub struct Trace {
    #[command(subcommand)]
    question: Question,
}

#[derive(clap::Subcommand)]
enum Question {
    Commands(commands::Commands),
    Accesses(accesses::Accesses),
    History(history::History),
    Export(export::Export),
}

/// What all of them take.
#[derive(clap::Args)]
struct Common {
    /// A recorded run
    trace: PathBuf,
    /// A command's index, as `trace commands` gives it
    #[arg(long, value_name = "N")]
    command: Option<usize>,
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,
}

struct Opened {
    trace: Arc<wavegrind_trace::Trace>,
    setups: Vec<Setup>,
    command: Option<usize>,
    json: bool,
}

impl Opened {
    fn catalog(&self) -> Catalog<'_> {
        Catalog::new(&self.trace, &self.setups)
    }

    fn replayer(&self) -> Replayer {
        Replayer::new(self.trace.clone(), self.setups.clone())
    }

    /// The one that was asked for, or else all.
    fn commands(&self) -> std::ops::Range<usize> {
        self.command.map_or(0..self.trace.len(), |index| index..index + 1)
    }
}

impl Common {
    fn answer(&self, question: impl FnOnce(&Opened) -> Result<()>) -> Result<u8> {
        let trace = recording::open(&self.trace)?;
        let answer = || {
            self.command.map(|index| trace.process_of(index)).transpose()?;
            question(&Opened { setups: Setup::recorded(&trace)?, trace, command: self.command, json: self.json })
        };
        match answer() {
            Err(error) if !rows::reader_has_left(&error) => Err(error).context(self.trace.display().to_string()),
            _ => Ok(crate::status::PASSED),
        }
    }
}

impl Trace {
    pub fn execute(self) -> Result<u8> {
        match self.question {
            Question::Commands(asked) => asked.common.answer(|opened| asked.print(opened)),
            Question::Accesses(asked) => asked.common.answer(|opened| asked.print(opened)),
            Question::History(asked) => asked.common.answer(|opened| asked.print(opened)),
            Question::Export(asked) => asked.common.answer(|opened| asked.write(opened)),
        }
    }
}
