use crate::{Cli, status, terminal};
use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use wavegrind_findings::Kind;
use wavegrind_machine::{Profile, Quirk};

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Completions {
    /// The shell that is to read it
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn execute(self) -> Result<u8> {
        // clap_complete would offer hidden commands too.
        let all = Cli::command();
        let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
        let shown = shown.map(|command| command.clone().mut_args(with_names));
        let mut tool = Command::new("wavegrind").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut tool, "wavegrind", &mut script);
        terminal::print(script).map(|()| status::PASSED)
    }
}

/// Adds the names to offer, for the arguments that have parsers of their own.
fn with_names(argument: Arg) -> Arg {
    let names: Vec<&str> = match argument.get_id().as_str() {
        "device" => Profile::built_in_ids().into(),
        "portability" => [&["all"][..], &Profile::built_in_ids()].concat(),
        "quirk" => Quirk::ALL.map(Quirk::name).into(),
        "checks" => [&["all", "none"][..], &Kind::ALL.map(Kind::name)].concat(),
        "schedule" => vec!["reference", "reverse", "random"],
        "kind" => Kind::ALL.map(Kind::name).into(),
        _ => return argument,
    };
    argument.value_parser(PossibleValuesParser::new(names))
}
