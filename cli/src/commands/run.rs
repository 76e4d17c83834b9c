use crate::checking::{ProgramOutput, check_and_conclude};
use crate::conclude::Reporter;
use crate::options::{Emulation, Reporting, checked_devices, note_profiles};
use crate::project::ProjectChoice;
use crate::recording::TraceOptions;
use crate::terminal;
use anyhow::Result;
use std::ffi::OsString;
use wavegrind_diff::Target;
use wavegrind_files::Plan;
use wavegrind_findings::Checks;
use wavegrind_session::Config;

/// Run an unmodified program on the emulator, and check all that it does with OpenCL or HIP
#[derive(clap::Args)]
pub struct Run {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// Run on a vendor's driver, with no checks: `gpu`, or part of a platform's or device's name
    #[arg(long, value_name = "TARGET", num_args = 0..=1, require_equals = true, default_missing_value = "gpu")]
    #[arg(conflicts_with_all = ["device", "quirk"])]
    passthrough: Option<String>,
    /// For the CMake module: the program is one of many tests, which may not use OpenCL and whose output is judged
    #[arg(long, hide = true)]
    one_test: bool,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    recording: TraceOptions,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Run {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        let reporter = if self.one_test { Reporter::for_one_test() } else { Reporter::default() };
        reporter.attend(&plan, self.reporting, self.project, |project, reporter| {
            let mut config = self.emulation.configure(&project.emulation)?;
            self.passthrough.map(|target| pass_through(&target, &mut config)).transpose()?;
            note_profiles(&plan, &config)?;
            check_and_conclude(&self.program, ProgramOutput::Untouched, config, reporter, self.recording.claim(&plan)?)
        })
    }
}

fn pass_through(target: &str, config: &mut Config) -> Result<()> {
    match target.parse()? {
        Target::Emulated { names, quirks, .. } => {
            config.devices = checked_devices(&names)?;
            config.quirks = quirks;
        }
        Target::Real(name) => {
            terminal::say(format!("passing through to {}; nothing is checked", wavegrind_passthrough::find(&name)?));
            config.passthrough = Some(name);
            config.checks = Checks::NONE;
        }
    }
    Ok(())
}
