//! Runs the `.cl` files through the front end and through clang, which must agree.
//!
//! A file's first line may be `// options: ...`. In `reject`, each faulty line ends in `// error: TEXT`, or in
//! `// our error: TEXT` if clang accepts it.

use crate::{build_units, unit};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use wavegrind_front::Environment;

struct File {
    path: PathBuf,
    source: String,
    options: String,
}

fn files(folder: &str) -> Vec<File> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.unwrap().path();
        let source = std::fs::read_to_string(&path).unwrap();
        let options = source.lines().next().unwrap().strip_prefix("// options:").unwrap_or_default().into();
        File { path, source, options }
    };
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).read_dir().unwrap().map(read).collect()
}

fn clang(file: &File, flags: &[&str]) -> Output {
    let mut command = Command::new("clang");
    command.args(["-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-w", "-ferror-limit=0"]);
    command.args(file.options.split_whitespace()).args(flags).arg(&file.path).output().expect("the tests need clang")
}

/// The line and text of each error in a log.
fn errors(log: &str) -> impl Iterator<Item = (usize, &str)> {
    log.lines().filter_map(|line| {
        let (place, message) = line.split_once(": error: ")?;
        Some((place.rsplit(':').nth(1)?.parse().ok()?, message))
    })
}

#[test]
fn accepts_what_clang_accepts() {
    for file in files("accept") {
        let built = build_units(&[unit(&*file.source, &file.options)]);
        assert!(built.module.is_some(), "{:?}:\n{}", file.path, built.log);
        let clang = clang(&file, &["-fsyntax-only"]);
        assert!(clang.status.success(), "{}", String::from_utf8_lossy(&clang.stderr));
    }
}

#[test]
fn rejects_the_lines_that_clang_rejects() {
    for file in files("reject") {
        let marked = |mark: &'static str| {
            (1..).zip(file.source.lines()).filter_map(move |(n, line)| Some((n, line.split_once(mark)?.1)))
        };
        let log = build_units(&[unit(&*file.source, &file.options)]).log;
        let mut expected: Vec<_> = marked("// error: ").chain(marked("// our error: ")).collect();
        let mut found: Vec<_> = errors(&log).collect();
        expected.sort();
        found.sort();
        let agree = expected.iter().zip(&found).all(|(a, b)| a.0 == b.0 && b.1.contains(a.1));
        assert!(agree && expected.len() == found.len(), "{:?}:\n{log}", file.path);

        let clang = String::from_utf8(clang(&file, &["-fsyntax-only"]).stderr).unwrap();
        let lines: BTreeSet<_> = errors(&clang).map(|error| error.0).collect();
        assert_eq!(lines, marked("// error: ").map(|error| error.0).collect(), "{clang}");
    }
}

#[test]
fn preprocesses_as_clang_does() {
    let tokens = |source: &[u8], options: &str| {
        let text = wavegrind_front::preprocess(&Environment::default(), &unit(source, options), &|_| None).unwrap();
        text.split_whitespace().map(String::from).collect::<Vec<_>>().join(" ")
    };
    for file in files("tokens") {
        // Clang's output has no macros left, so preprocessing it again only evens out the spaces.
        let expected = tokens(&clang(&file, &["-E", "-P", "-cl-no-stdinc"]).stdout, "");
        assert_eq!(tokens(file.source.as_bytes(), &file.options), expected, "{:?}", file.path);
    }
}
