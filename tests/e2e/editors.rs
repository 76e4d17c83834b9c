//! `wavegrind dap`, driven by VS Code's test client, and the extension for VS Code.

use crate::support::{Outcome, Sandbox, WAVEGRIND, repository};
use serde_json::Value;

#[test]
fn a_real_client_drives_the_adapter() {
    let is_installed = repository("tests/dap/node_modules").is_dir();
    assert!(is_installed, "the client is missing; `scripts/test` installs it, and so does `npm ci --prefix tests/dap`");
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("node");
    Outcome::of(command.arg("--test").arg(repository("tests/dap/adapter.test.js")).env("WAVEGRIND", WAVEGRIND))
        .exits(0);
}

#[test]
fn the_extension_has_our_version_and_the_manual_has_its_settings() {
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
    let extension: Value = serde_json::from_str(&read("editors/vscode/package.json")).unwrap();
    assert_eq!(extension["version"], env!("CARGO_PKG_VERSION"));
    let settings = &extension["contributes"]["debuggers"][0]["configurationAttributes"]["launch"]["properties"];
    let manual = read("docs/reference/debugger.md");
    for name in settings.as_object().unwrap().keys() {
        assert!(manual.contains(&format!("`{name}`")), "docs/reference/debugger.md lacks `{name}`");
    }
}
