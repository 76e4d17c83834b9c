//! What an installation has besides the commands: completions, manual pages, and room for profiles of one's own.

use crate::support::{Outcome, Sandbox, repository};

#[test]
fn bash_completes_commands_options_and_names() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.wavegrind(&["completions", "bash"]).exits(0).stdout);
    let complete = |line: &str| {
        let ask = r#"source ./script; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _wavegrind "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        Outcome::of(sandbox.command("bash").args(["-c", ask, "bash", "wavegrind"]).args(line.split(' '))).stdout
    };
    assert_eq!(complete("re"), "replay\n");
    assert_eq!(complete("run --write"), "--write-suppressions\n");
    assert_eq!(complete("run --device gfx9"), "gfx906 gfx942\n");
    assert_eq!(complete("explain data"), "data-race\n");
}

#[test]
fn manual_pages_know_the_options_and_the_exit_statuses() {
    let sandbox = Sandbox::new();
    sandbox.wavegrind(&["manual", "man1"]).exits(0);
    assert!(sandbox.read("man1/wavegrind-run.1").contains("sarif"));
    assert!(sandbox.read("man1/wavegrind.1").contains("EXIT STATUS"));
}

#[test]
fn a_profile_of_version_1_loads() {
    let profile = repository("tests/fixtures/profile-v1.toml");
    let shown = Sandbox::new().run(&["--device", profile.to_str().unwrap()], &["clinfo", "--raw"]).exits(0).stdout;
    let answer = |query: &str| Some(shown.lines().find_map(|line| line.split_once(query))?.1.trim());
    assert_eq!(["CL_DEVICE_NAME", "CL_DEVICE_MAX_COMPUTE_UNITS"].map(answer), [Some("My card"), Some("7")]);
}
