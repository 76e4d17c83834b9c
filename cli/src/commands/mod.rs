//! One module for each command. Its `execute` returns the exit status.

mod completions;
mod dap;
mod debug;
mod devices;
mod diff;
mod explain;
mod explore;
mod hipcc;
mod launch;
mod manual;
mod merge;
mod profile;
mod replay;
mod rerun;
mod run;
mod shrink;
mod trace;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Launch(launch::Launch),
    Replay(replay::Replay),
    Explore(explore::Explore),
    Trace(trace::Trace),
    Profile(profile::Profile),
    Diff(diff::Diff),
    Rerun(rerun::Rerun),
    Shrink(shrink::Shrink),
    Debug(debug::Debug),
    Dap(dap::Dap),
    Hipcc(hipcc::Hipcc),
    Merge(merge::Merge),
    Devices(devices::Devices),
    Explain(explain::Explain),
    Completions(completions::Completions),
    Manual(manual::Manual),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<u8> {
        wavegrind_session::choose_instruction_set().map_err(anyhow::Error::msg)?;
        match self {
            Self::Run(command) => command.execute(),
            Self::Launch(command) => command.execute(),
            Self::Replay(command) => command.execute(),
            Self::Explore(command) => command.execute(),
            Self::Trace(command) => command.execute(),
            Self::Profile(command) => command.execute(),
            Self::Diff(command) => command.execute(),
            Self::Rerun(command) => command.execute(),
            Self::Shrink(command) => command.execute(),
            Self::Debug(command) => command.execute(),
            Self::Dap(command) => command.execute(),
            Self::Hipcc(command) => command.execute(),
            Self::Merge(command) => command.execute(),
            Self::Devices(command) => command.execute(),
            Self::Explain(command) => command.execute(),
            Self::Completions(command) => command.execute(),
            Self::Manual(command) => command.execute(),
        }
    }
}
