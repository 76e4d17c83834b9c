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

/// The lines that differ, each run of them under the header of its block.
fn changed_lines(before: &str, after: &str) -> String {
    let mut lines = String::new();
    let mut unwritten_header = None;
    for change in TextDiff::from_lines(before, after).iter_all_changes() {
        let is_header = !change.value().starts_with(' ');
        if is_header {
            unwritten_header = (change.tag() == ChangeTag::Equal).then_some(change);
        }
        if change.tag() != ChangeTag::Equal {
            for line in unwritten_header.take().into_iter().chain([change]) {
                write!(lines, "{} {}", line.tag(), line.value()).unwrap();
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
