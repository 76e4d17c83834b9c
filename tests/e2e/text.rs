//! Whatever users' files and names hold, it stays text in all that the tool writes.

use crate::support::{Outcome, Sandbox, WAVEGRIND};

/// Ends a C comment, an XML section and a string; holds a trigraph and a placeholder; and commands a terminal.
const AWKWARD: &str = "*/ ]]> <&\"'\\ ??/ {0} \u{1b}[2J\u{9b}\u{7}\u{202e}\u{ffff}";
const OBEYED: [char; 4] = ['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}'];

/// Records a faulty kernel with that text in a file's name, a line, a warning, its output and its options.
fn record() -> (Sandbox, Outcome) {
    let name = AWKWARD.replace('/', "");
    let source = [
        format!("#warning {AWKWARD}\nkernel void k\u{9b}(global int *p\u{202e}) {{\n").as_bytes(),
        format!("printf(\"\\33[2J\\377\"); p\u{202e}[1] = 0; // {AWKWARD}").as_bytes(),
        b"\xff\0.\n}\n",
    ]
    .concat();
    let [file, options] = [&name, "-DA=*/??/\u{1b}"].map(toml::Value::from);
    let launch = format!("version = 1\nsource = {file}\noptions = {options}\nglobal = 1\n");
    let sandbox = Sandbox::new();
    sandbox.write(&name, source).write("k.toml", launch + "args.\"p\u{202e}\" = { values = [0] }\n");
    let outcome = sandbox.reported("launch", &["k.toml", "--trace", "t", "--sarif", "sarif", "--junit", "junit"]);
    (sandbox, outcome.exits(1))
}

#[test]
fn reports_parse_and_keep_the_text() {
    let (sandbox, outcome) = record();
    assert!(outcome.findings()[0]["locations"][0]["text"].as_str().unwrap().contains(AWKWARD));
    let sarif: serde_json::Value = serde_json::from_str(&sandbox.read("sarif")).unwrap();
    let uri = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert!(uri.as_str().unwrap().starts_with("%2A%20%5D%5D%3E"), "{uri}");
    let read = "import xml.etree.ElementTree as E; print(ascii(E.parse('junit').find('.//failure').text))";
    let failure = Outcome::of(sandbox.command("python3").args(["-c", read])).exits(0).stdout;
    assert!(failure.contains("// */ ]]> <&\""), "{failure}");
}

#[test]
fn the_terminal_gets_nothing_to_obey() {
    let (sandbox, outcome) = record();
    assert_eq!(outcome.stdout, "\u{1b}[2J\u{fffd}");
    assert!(!outcome.stderr.contains(OBEYED), "{:?}", outcome.stderr);
    let commands = [
        "replay t",
        "trace commands t",
        "trace accesses t",
        "profile t",
        "diff t t",
        "debug --batch --ex step --ex list t",
    ];
    for command in commands {
        // `script` gives the tool a terminal. With this type of it, there are no colours and no progress bars.
        let mut script = sandbox.command("script");
        script
            .args(["-qec", &format!("'{WAVEGRIND}' {command}"), "/dev/null"])
            .envs([("NO_COLOR", "1"), ("TERM", "dumb")]);
        let Outcome { status, stdout, .. } = Outcome::of(&mut script);
        assert!(status <= 1 && !stdout.is_empty() && !stdout.contains(OBEYED), "{command}: {status}: {stdout:?}");
    }
}

#[test]
fn exported_c_builds_the_same_program() {
    let (sandbox, _) = record();
    sandbox.wavegrind(&["trace", "export", "t", "--command", "2", "--format", "c", "--output", "out.c"]).exits(0);
    assert!(!sandbox.read("out.c").contains(OBEYED));
    Outcome::of(sandbox.command("cc").args(["-trigraphs", "out.c", "-lOpenCL"])).exits(0);
    let outcome = sandbox.run(&[], &["./a.out"]).exits(1);
    assert!(outcome.findings()[0]["locations"][0]["text"].as_str().unwrap().contains(AWKWARD));
}
