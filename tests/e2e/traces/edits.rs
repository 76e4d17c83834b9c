//! `replay --source`

use super::TRACE;
use crate::support::{Outcome, Sandbox, repository};

/// A trace, with its source beside it as `old.cl`.
struct Recorded {
    sandbox: Sandbox,
    source: String,
}

impl Recorded {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let source = std::fs::read_to_string(repository("tests/hosts/edited.cl")).unwrap();
        sandbox.run(&["--trace", TRACE], &[&sandbox.compile("tests/hosts/edited.c", &[])]).passes();
        sandbox.write("old.cl", &source);
        Self { sandbox, source }
    }

    fn replay(&self, replacement: &str) -> Outcome {
        self.sandbox.reported("replay", &[TRACE, "--source", replacement])
    }

    fn edit(&self, from: &str, to: &str) -> Outcome {
        assert!(self.source.contains(from));
        self.sandbox.write("new.cl", self.source.replace(from, to));
        self.replay("old.cl=new.cl")
    }
}

#[test]
fn the_first_launch_that_differs_is_shown_by_its_elements() {
    let recorded = Recorded::new();
    recorded.edit("in[i] * 2.0f", "in[i] + in[i]").says("0 of 2 launches and 0 of 1 read").exits(0);
    let outcome = recorded.edit("+ scaled[2 * i + 1]", "+ scaled[2 * i + 1] + (i == 9)");
    outcome.says("launch 2 (command").says("in 1 element of `sums`, by at most 1.0e0").says("sums[9] was 74").exits(1);
    recorded.edit("2.0f", "3.0f").says("kernel `scale`").says("2 of 2 launches and 1 of 1 read").exits(1);
    // The pairs' sums stay.
    recorded.edit("scaled[i] =", "scaled[i ^ 1] =").says("1 of 2 launches and 0 of 1 read").exits(1);
}

#[test]
fn a_new_store_and_a_missing_one_are_differences_too() {
    let recorded = Recorded::new();
    recorded.edit("* 2.0f;", "* 2.0f; ((global int *)in)[i] = 0;").says("of `in`").exits(1);
    recorded.edit("scaled[i] =", "if (i > 0) scaled[i] =").says("leaves byte 0 of buffer").exits(1);
}

#[test]
fn a_finding_lies_in_the_edited_file() {
    let outcome = Recorded::new().edit("* 2.0f;", "* 2.0f;\n\n    if (i == 0) scaled[128] = 0;").exits(1);
    let place = &outcome.findings()[0]["locations"][0];
    assert_eq!((place["file"].as_str(), place["line"].as_u64()), (Some("new.cl"), Some(5)), "{}", outcome.stderr);
}

#[test]
fn the_source_is_named_by_its_file_however_that_is_saved_or_by_a_kernel() {
    let recorded = Recorded::new();
    let edited = recorded.source.replace("2.0f", "FACTOR");
    recorded.sandbox.write("edits/new.cl", format!("\u{feff}#include \"factor.h\"\n{edited}"));
    recorded.sandbox.write("edits/factor.h", "#define FACTOR 3");
    recorded.sandbox.write("windows.cl", format!("\u{feff}{}\r\n", recorded.source.replace('\n', "\r\n")));
    for old in ["old.cl", "windows.cl", "sum", "edits/new.cl"] {
        recorded.replay(&format!("{old}=edits/new.cl")).says("scaled[1] was 2").exits(1);
    }
    recorded.sandbox.write("part.cl", "in[i] * 2.0f").write("other-part.cl", "in[i] * 4.0f");
    recorded.replay("part.cl=other-part.cl").says("scaled[1] was 2").exits(1);
}

#[test]
fn an_edit_that_cannot_run_says_why() {
    let recorded = Recorded::new();
    recorded.edit("2.0f", "two").says("'two'").says("does not build").exits(125);
    recorded.edit("global float *sums", "global float *sums, int more").says("takes 3 arguments, not 2").exits(1);
    recorded.edit("void sum(", "void add(").says("fails, which it did not when recorded").exits(1);
    recorded.replay("typo.cl=new.cl").says("no source of the trace is typo.cl").says("scale, sum").exits(125);
    recorded.replay("old.cl=missing.cl").says("cannot read missing.cl").exits(125);
    recorded.replay("old.cl").says("OLD=NEW").exits(125);
}
