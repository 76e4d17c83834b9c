//! Runs the passes on each `.cl` file in `tests/`, and compares what they do with the snapshot beside it.
//!
//! A snapshot has the front end's IR, then the lines that each pass removes and adds, and then the result. A file may
//! have the comments `// options: BUILD OPTIONS` and `// mode: debug`.

use crate::{Mode, Prepared, run_passes};
use similar::{ChangeTag, TextDiff};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;
use wavegrind_front::{Environment, Options, Unit};
use wavegrind_ir::{Function, Module, verify_function};

/// Each pass that has run, and whether it has ever changed a function.
type Coverage = BTreeMap<&'static str, bool>;

#[test]
fn each_pass_changes_the_files_as_their_snapshots_say() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let paths = BTreeSet::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);

    let mut coverage = Coverage::new();
    for path in paths.iter().filter(|path| path.extension() == Some("cl".as_ref())) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let snapshot = snapshot(name, &std::fs::read_to_string(path).unwrap(), &mut coverage);
        settings.bind(|| insta::assert_snapshot!(name, snapshot));
    }
    let idle = Vec::from_iter(coverage.iter().filter(|(_, has_changed)| !**has_changed).map(|(pass, _)| pass));
    assert!(!coverage.is_empty() && idle.is_empty(), "no file exercises {idle:?}");
}

fn snapshot(name: &str, source: &str, coverage: &mut Coverage) -> String {
    let module = build(source);
    let mode = match setting(source, "mode") {
        None => Mode::Optimize,
        Some("debug") => Mode::Debug,
        Some(other) => panic!("{name}: there is no mode `{other}`"),
    };
    let [kernel] = &module.kernels[..] else { panic!("{name} must have one kernel") };

    let mut latest = BTreeMap::from_iter(module.functions.values().map(|each| (each.name.clone(), text(each))));
    let mut snapshot = format!("# front end\n{}", String::from_iter(latest.values().cloned()));
    let prepared = run_passes(&module, kernel, mode, &mut |pass, function| {
        assert_eq!(verify_function(&module, function), Ok(()), "{name}, after {pass}:\n{function}");
        let before = latest.insert(function.name.clone(), text(function)).unwrap();
        let changes = changed_lines(&before, &latest[&function.name]);
        *coverage.entry(pass).or_default() |= !changes.is_empty();
        if !changes.is_empty() {
            write!(snapshot, "\n# {pass} in {}\n{changes}", function.name).unwrap();
        }
    });
    let prepared = prepared.unwrap();
    format!("{snapshot}\n# result\n{}{}", text(&prepared.function), uniformity(&prepared))
}

/// The text of a comment `// KEY: TEXT`.
fn setting<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
}

fn build(source: &str) -> Module {
    let options = Options::parse(setting(source, "options").unwrap_or_default()).unwrap();
    let unit = Unit { name: "test.cl".into(), source: source.into(), options, headers: Vec::new() };
    let built = wavegrind_front::build(&Environment::default(), &[unit], &|_| None);
    built.module.unwrap_or_else(|| panic!("{}", built.log))
}

/// A function without the slots that it no longer uses.
fn text(function: &Function) -> String {
    let whole = function.to_string();
    let mentions =
        |slot: &str| whole.split(|letter: char| !letter.is_alphanumeric()).filter(|&word| word == slot).count();
    let is_unused_slot =
        |line: &str| line.starts_with("  slot") && mentions(line.split_whitespace().next().unwrap()) == 1;
    whole.split_inclusive('\n').filter(|line| !is_unused_slot(line)).collect()
}

/// A function's text, cut before each line that is not indented: its own header, and then each block's.
fn sections(text: &str) -> Vec<String> {
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    lines.chunk_by(|_, next| next.starts_with(' ')).map(<[_]>::concat).collect()
}

/// The lines that differ, under the headers of their blocks. Comparing block by block shows a move as a move.
fn changed_lines(before: &str, after: &str) -> String {
    fn name(section: &str) -> &str {
        section.split_once(['(', ' ']).unwrap().0
    }
    fn find<'a>(sections: &'a [String], wanted: &str) -> Option<&'a str> {
        sections.iter().map(String::as_str).find(|section| name(section) == name(wanted))
    }
    let before = sections(before);
    let after = sections(after);
    let kept_or_added = after.iter().map(|new| (find(&before, new).unwrap_or_default(), new.as_str()));
    let removed = before.iter().filter(|old| find(&after, old).is_none()).map(|old| (old.as_str(), ""));

    let mut lines = String::new();
    for (old, new) in kept_or_added.chain(removed).filter(|(old, new)| old != new) {
        for change in TextDiff::from_lines(old, new).iter_all_changes() {
            if change.tag() != ChangeTag::Equal || !change.value().starts_with(' ') {
                write!(lines, "{} {}", change.tag(), change.value()).unwrap();
            }
        }
    }
    lines
}

fn uniformity(Prepared { function, cfg, uniformity, .. }: &Prepared) -> String {
    let mut varying = String::from("varying:");
    let mut divergent = String::from("divergent:");
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let values = data.params.iter().chain(data.insts.iter().flat_map(|inst| &inst.results));
        values.filter(|&&value| uniformity.is_varying(value)).for_each(|value| write!(varying, " {value}").unwrap());
        if uniformity.is_divergent(block) {
            write!(divergent, " {block}").unwrap();
        }
    }
    format!("{varying}\n{divergent}\n")
}
