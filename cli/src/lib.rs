//! The `wavegrind` command.

mod baseline;
mod checking;
mod collect;
mod commands;
mod comparing;
mod conclude;
mod extent;
mod kernel_files;
mod options;
mod outputs;
mod process;
mod progress;
mod project;
mod recorded_findings;
mod recording;
mod report_files;
mod saved_sources;
mod signals;
mod suppressions;
mod terminal;
mod test_runner;
mod unchecked;

use clap::Parser;
use report_files::ReportFiles;
use std::process::ExitCode;
// The binary is the driver too.
use wavegrind_icd as _;
use wavegrind_report::Report;

/// Exit statuses of our own. Any other is the program's.
mod status {
    pub const PASSED: u8 = 0;
    pub const FOUND: u8 = 1;
    /// wavegrind could not do its job.
    pub const BROKEN: u8 = 125;
}

/// Runs OpenCL and HIP programs on an emulated AMD GPU, and reports their bugs at the source line
#[derive(Parser)]
#[command(name = "wavegrind", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    signals::survive_size_limit();
    ExitCode::from(match Cli::try_parse() {
        Ok(cli) => cli.command.execute().unwrap_or_else(|error| {
            terminal::say(format!("error: {error:#}"));
            status::BROKEN
        }),
        Err(usage) if usage.print().is_err() || usage.use_stderr() => {
            let arguments = Vec::from_iter(std::env::args_os().skip(1));
            let failures = vec![format!("error: {}", usage.kind())];
            ReportFiles::of_mistyped(&arguments).supersede(&Report { failures, ..Report::default() });
            status::BROKEN
        }
        Err(_) => status::PASSED,
    })
}
