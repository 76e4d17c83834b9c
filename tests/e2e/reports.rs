//! Reports, suppressions and the project's file, starting from the stored formats' fixtures.

use crate::support::{Outcome, Sandbox, WAVEGRIND};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const REPORT: &str = include_str!("../fixtures/report-v1.json");
const SUPPRESSIONS: &str = include_str!("../fixtures/suppressions-v1.toml");

fn with_report() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", REPORT);
    sandbox
}

#[test]
fn a_report_survives_reading_and_writing_and_reads_like_a_compilers() {
    let outcome = with_report().reported("merge", &["in.json"]).exits(1);
    let mut expected = serde_json::from_str::<Value>(REPORT).unwrap();
    expected["merged"] = 1.into();
    expected["findings"].as_array_mut().unwrap().iter_mut().for_each(|finding| finding["tests"] = json!([]));
    assert_eq!(outcome.report, expected);
    assert_eq!(outcome.stderr, include_str!("../fixtures/report-v1.txt"));
}

#[test]
fn merging_sums_counts_in_any_order() {
    let sandbox = with_report();
    sandbox.write("other.json", REPORT.replace("2 events", "5 events").replace("\"line\": 12", "\"line\": 2"));
    let outcome = sandbox.reported("merge", &["in.json", "other.json", "in.json"]);
    assert_eq!(outcome.findings().iter().map(|finding| &finding["count"]).collect::<Vec<_>>(), [64, 128, 6]);
    assert_eq!(outcome.report["launches"], 9);
    assert_eq!(outcome.report, sandbox.reported("merge", &["other.json", "in.json", "in.json"]).report);
}

#[test]
fn unusable_reports_are_refused() {
    let sandbox = Sandbox::new();
    for (text, cause) in [(r#"{"version": 2}"#, "version 2"), (&REPORT[..200], "line 10"), ("", "EOF")] {
        sandbox.write("bad.json", text).wavegrind(&["merge", "bad.json"]).exits(125).says("bad.json").says(cause);
    }
}

#[test]
fn sarif_has_rules_regions_and_escaped_paths() {
    let sandbox = with_report();
    sandbox.wavegrind(&["merge", "in.json", "--sarif", "out.sarif"]).exits(1);
    let run = &serde_json::from_str::<Value>(&sandbox.read("out.sarif")).unwrap()["runs"][0];
    let result = &run["results"][0];
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], "data-race");
    let place = json!({
        "artifactLocation": { "uri": "my%20kernels/reduce.cl" },
        "region": { "startLine": 12, "startColumn": 13, "endColumn": 20 },
    });
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    assert_eq!(result["relatedLocations"].as_array().unwrap().len(), 3);
    assert_eq!(run["results"][1]["level"], "warning");
}

#[test]
fn every_sarif_result_has_a_location_and_a_fingerprint_of_its_own() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/mistakes.c", &["-g0"]);
    sandbox.run(&["--sarif", "out.sarif", "--kernel", "absent"], &[&program, "first", "second"]).exits(1);
    let log = serde_json::from_str::<Value>(&sandbox.read("out.sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let texts =
        |pointer| BTreeSet::from_iter(results.iter().map(|result| result.pointer(pointer).unwrap().as_str().unwrap()));
    assert_eq!(texts("/locations/0/physicalLocation/artifactLocation/uri"), ["%3Cprogram%3E", "mistakes"].into());
    assert_eq!(texts("/partialFingerprints/primaryLocationLineHash").len(), results.len());
}

#[test]
fn markdown_has_the_verdict_and_keeps_users_text_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", REPORT.replace("my kernels/", "a|<b>*_/").replace("2 events", "``` events"));
    sandbox.wavegrind(&["merge", "in.json", "--markdown", "summary.md"]).exits(1);
    let summary = sandbox.read("summary.md");
    assert!(summary.starts_with("## wavegrind: failed\n\n1 error, 1 warning in 3 launches"), "{summary}");
    assert!(
        summary.contains("| error | data-race in reduce at a&#124;&#60;b&#62;&#42;&#95;/reduce.cl:12 | 64 |"),
        "{summary}"
    );
    assert!(summary.contains("````text\nwarning[leak]"), "{summary}");
}

#[test]
fn junit_is_well_formed_and_keeps_users_text() {
    let sandbox = with_report();
    sandbox.wavegrind(&["merge", "in.json", "--junit", "out.xml"]).exits(1);
    let read = "import xml.etree.ElementTree as E; r = E.parse('out.xml').getroot(); \
        print(r.get('tests'), r.get('failures'), r.find('.//failure').get('message'))";
    let printed = Outcome::of(sandbox.command("python3").args(["-c", read])).exits(0).stdout;
    assert_eq!(printed, "3 1 two work-items race on `tile[0]` <&\"\\u{1b}[2J>\n");
}

#[test]
fn suppressions_and_the_failing_severity_decide_the_status() {
    let sandbox = with_report();
    let merge = |rules: &str, fail_on| {
        sandbox.write("s.toml", rules).reported("merge", &["in.json", "--suppressions", "s.toml", "--fail-on", fail_on])
    };
    let outcome = merge(SUPPRESSIONS, "error").exits(0).says("0 errors, 1 warning, 1 suppressed");
    assert!(!outcome.stderr.contains("data-race"));
    assert_eq!(outcome.report["suppressed"][0]["kind"], "data-race");
    merge(SUPPRESSIONS, "warning").exits(1);
    merge("version = 1", "never").exits(0).says("1 error");
    for (from, to) in [("12", "14"), ("red*", "red"), ("\"reduce.cl", "\"duce.cl"), ("data-race", "hang")] {
        merge(&SUPPRESSIONS.replace(from, to), "error").exits(1);
    }
    merge(&SUPPRESSIONS.replace("kernel", "kernal"), "error")
        .exits(125)
        .says("s.toml:5: unknown key `kernal`; did you");
    merge(&SUPPRESSIONS.replace("-race", "race"), "error").exits(125).says("s.toml:4:").says("mean `data-race`");
    merge("version = 1\n[[suppress]]\n", "error").exits(125).says("s.toml:2: this would hide every finding");
}

#[test]
fn a_baseline_hides_what_it_was_made_from() {
    let sandbox = with_report();
    sandbox.wavegrind(&["merge", "in.json", "--write-suppressions", "base.toml"]).exits(1);
    let flags = ["in.json", "--suppressions", "base.toml", "--write-suppressions", "./base.toml"];
    let written = sandbox.read("base.toml");
    sandbox.reported("merge", &flags).passes();
    assert_eq!(sandbox.read("base.toml"), written);
    sandbox.reported("merge", &flags[..3]).passes().says("2 suppressed");
}

#[test]
fn the_projects_file_is_found_above_and_yields_to_the_command_line() {
    let sandbox = with_report();
    sandbox
        .write("wavegrind.toml", include_str!("../fixtures/project-v1.toml"))
        .write("suppressions.toml", SUPPRESSIONS);
    sandbox.write("build/in.json", REPORT);
    let merge = |flags: &[&str]| {
        Outcome::of(
            sandbox.command(WAVEGRIND).current_dir(sandbox.path("build")).args(["merge", "in.json"]).args(flags),
        )
    };
    merge(&[]).exits(1).says("1 suppressed");
    assert!(
        ["report.json", "report.sarif", "junit.xml"]
            .iter()
            .all(|name| sandbox.read(&format!("out/{name}")).contains("leak"))
    );
    merge(&["--fail-on", "error"]).exits(0);
    merge(&["--fail-on", "error", "--no-config"]).exits(1);
    assert!(sandbox.run(&[], &["clinfo", "--list"]).stdout.contains("Tahiti"));

    sandbox.write("wavegrind.toml", "version = 1\n\nchecks = 'leek'");
    merge(&[]).exits(125).says("wavegrind.toml:3: unknown kind `leek`");
}

#[test]
fn devices_lists_profiles_and_real_platforms() {
    let sandbox = Sandbox::new();
    let list: Value = serde_json::from_str(&sandbox.wavegrind(&["devices", "--json"]).exits(0).stdout).unwrap();
    let has =
        |key: &str, field: &str, value: &str| list[key].as_array().unwrap().iter().any(|item| item[field] == value);
    assert!(has("profiles", "name", "gfx906") && has("real", "platform", "Portable Computing Language"), "{list}");
    assert!(sandbox.wavegrind(&["devices"]).exits(0).stdout.contains("tahiti"));
}
