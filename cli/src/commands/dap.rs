use super::debug::Debug;
use crate::{signals, status};
use anyhow::{Context, Result, anyhow};
use clap::Parser;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use wavegrind_dap::Tool;
use wavegrind_model::Debugger;

/// Be the debugger for an editor, by the Debug Adapter Protocol on stdin and stdout
#[derive(clap::Args)]
pub struct Dap {}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct DebugLine {
    #[command(flatten)]
    debug: Debug,
}

fn parse<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Result<Debug> {
    let first_line = |error: clap::Error| error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
    let line = DebugLine::try_parse_from(words).map_err(|error| anyhow!(first_line(error)));
    line.and_then(|line| line.debug.for_editor()).context("`options` takes those of `wavegrind debug`")
}

impl Dap {
    pub fn execute(self) -> Result<u8> {
        // The protocol gets the streams to itself, so that no driver and no child process can read from it or print into it.
        let input = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        let output = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(std::io::stderr())?;
        wavegrind_dap::serve(input, output, &self).map(|()| status::PASSED)
    }
}

impl Tool for Dap {
    fn recorder(&self, options: &[String], program: &[String], trace: &Path) -> Result<Command> {
        let mut words = vec![OsStr::new("--record-to"), trace.as_os_str()];
        words.extend(options.iter().map(OsStr::new).chain([OsStr::new("--")]).chain(program.iter().map(OsStr::new)));
        parse(words.clone())?;
        let mut command = Command::new(std::env::current_exe().context("cannot find wavegrind's own file")?);
        command.arg("debug").args(words);
        signals::unblock_in(&mut command);
        Ok(command)
    }

    fn open(&self, options: &[String], trace: &Path) -> Result<Debugger> {
        let trace = Path::new(".").join(trace);
        parse([trace.as_os_str()].into_iter().chain(options.iter().map(OsStr::new)))?
            .open()?
            .context("there is no trace")
    }
}
