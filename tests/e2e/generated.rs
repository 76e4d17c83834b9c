//! Sources that no file holds, and sources that are one long line.

use crate::support::Sandbox;

const LAID_OUT: &str = "\
kernel void k(global int *p, int x) {
    int sum = 0;
    for (int i = 0; i < 1000; i++) {
        sum += i * x;
    }
    if (x > 5) {
        sum = 0;
    } else {
        p[x] = sum;
    }
    p[0] = sum;
}
";

/// The extension keeps the file from being searched.
fn with_one_line() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/hosts/source.c", &[]);
    sandbox.write("k.bin", Vec::from_iter(LAID_OUT.lines().map(str::trim)).join(" "));
    sandbox
}

#[test]
fn a_long_line_is_shown_laid_out() {
    let sandbox = with_one_line();
    let outcome = sandbox.run(&[], &["./source", "k.bin"]).exits(1);
    let outcome =
        outcome.says("<source> (line 1 laid out):9:9").says("8 |     } else {\n").says("9 |         p[x] = sum;\n");
    assert_eq!(outcome.findings()[0]["locations"][0]["line"], 1);
    let profile = sandbox.wavegrind(&["profile", "--top", "1", "--", "./source", "k.bin"]).exits(0).stdout;
    assert!(profile.contains("<source>:1 in `k`\n             | p[0] = sum;\n"), "{profile}");
}

#[test]
fn findings_and_coverage_point_into_the_saved_text() {
    let sandbox = with_one_line();
    sandbox.run(&["--trace", "run.trace", "--write-suppressions", "base.toml"], &["./source", "k.bin"]).exits(1);
    let options = ["--save-sources", "saved", "--coverage", "lines.info"];
    // The second run finds the first one's file, and must not take it for the user's.
    for (command, subject) in [("run", &["--", "./source", "k.bin"][..]), ("replay", &["run.trace"])] {
        let outcome = sandbox.reported(command, &[&options, subject].concat()).exits(1);
        let at = &outcome.findings()[0]["locations"][0];
        let file = at["file"].as_str().unwrap();
        assert_eq!(sandbox.read(file), LAID_OUT);
        assert_eq!([&at["line"], &at["column"]], [9, 9]);
        assert!(sandbox.read("lines.info").contains(&format!("SF:{file}\n")));
        assert!(sandbox.read("lines.info").contains("DA:7,0\nDA:9,1\n"));
    }
    sandbox.write("by-file.toml", "version = 1\n[[suppress]]\nfile = '<source>'");
    for rules in ["base.toml", "by-file.toml"] {
        sandbox.run(&["--save-sources", "saved", "--suppressions", rules], &["./source", "k.bin"]).passes();
    }
}

#[test]
fn the_projects_file_saves_only_under_its_own_folder() {
    let sandbox = with_one_line();
    sandbox.write("inner/wavegrind.toml", "version = 1\nsave-sources = '../saved'");
    sandbox
        .run(&["--config", "inner/wavegrind.toml"], &["./source", "k.bin"])
        .exits(125)
        .says("only under its own folder");
}
