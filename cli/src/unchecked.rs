//! `unchecked`: what only the tool can see escape a run. The driver reports the rest.

use wavegrind_findings::text::counted;
use wavegrind_findings::{Finding, Kind, Severity};

/// The signature of the findings about `--kernel` starts with this.
const FILTER: &str = "filter";

/// `cause` goes into the finding's fingerprint, so its words must never change.
fn finding(cause: String, message: String, help: &str) -> Finding {
    Finding {
        help: Some(help.into()),
        signature: Some(cause),
        ..Finding::new(Kind::Unchecked, Severity::Error, message)
    }
}

/// An error if no pattern matched. While others do, one that does not may be meant for another shard of the tests.
pub fn idle_patterns(patterns: &[String], has_matched: impl Fn(usize) -> bool) -> Vec<Finding> {
    let idle = Vec::from_iter((0..patterns.len()).filter(|&index| !has_matched(index)).map(|index| &patterns[index]));
    let severity = if idle.len() == patterns.len() { Severity::Error } else { Severity::Warning };
    let describe = |pattern: &String| {
        let message = format!("the kernel filter `{pattern}` matches no kernel that ran");
        let help = "give the kernel's name as its source spells it; `*` and `?` are wildcards";
        Finding { severity, ..finding(format!("{FILTER} {pattern}"), message, help) }
    };
    idle.into_iter().map(describe).collect()
}

pub fn is_about_the_filter(finding: &Finding) -> bool {
    finding.signature.as_ref().is_some_and(|cause| cause.starts_with(FILTER))
}

pub fn launches_never_ran(count: u64) -> Finding {
    let message = "a launch never ran to its end: its process ended while it was still queued or running".into();
    let help = "call clFinish before the process ends, and set every user event that a launch waits for";
    Finding { count, ..finding("never ran".into(), message, help) }
}

pub fn outlived(program: &str, seconds: u64) -> Finding {
    let wait = counted(seconds, "second");
    let message =
        format!("`{program}` outlives the run by more than {wait}, and nothing that it does later is checked");
    let help = "have the program wait for its children; if this one never uses OpenCL, suppress this finding";
    finding(format!("outlived {program}"), message, help)
}

pub fn unlinked(program: &str) -> Finding {
    let message =
        format!("`{program}` has loaded another OpenCL driver in place of the emulator, so it is not checked");
    let help = "it must get OCL_ICD_VENDORS from whatever starts it, and leave that as it is";
    finding(format!("unlinked {program}"), message, help)
}

pub fn empty_trace() -> Finding {
    let help = "record a program that calls OpenCL";
    finding("empty trace".into(), "the trace has no command, so nothing is checked".into(), help)
}

pub fn unrecorded(call: &str, count: u64) -> Finding {
    let message =
        format!("the trace lacks {} to {call}, so the replay does not check all of the run", counted(count, "call"));
    let help = "pass-through cannot record every command; record the program on the emulator";
    Finding { count, call: Some(call.into()), ..finding(format!("unrecorded {call}"), message, help) }
}
