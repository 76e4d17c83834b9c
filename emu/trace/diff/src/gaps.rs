//! What a trace itself shows to be missing from it.

use crate::Result;
use std::collections::BTreeMap;
use wavegrind_findings::text::counted;
use wavegrind_trace::Trace;

/// When one of these fails, code that the program meant to run has not run.
const RUNS_CODE: [&str; 5] =
    ["clBuildProgram", "clCompileProgram", "clLinkProgram", "clEnqueueNDRangeKernel", "clEnqueueTask"];

/// Each is a sentence, in which `run` names the trace's run.
pub fn of_trace(trace: &Trace, run: &str) -> Result<Vec<String>> {
    let ending = trace.ending();
    let mut gaps =
        Vec::from_iter(ending.cut_short.iter().map(|cause| format!("the trace of {run} is cut short: {cause}")));
    let other_failures = ending.failures.iter().filter(|&failure| Some(failure) != ending.cut_short.as_ref());
    gaps.extend(other_failures.map(|failure| format!("{run} failed: {failure}")));

    let mut failed = BTreeMap::<String, u64>::new();
    // Pass-through writes only those enqueues as calls that should also have a command.
    let mut unrecorded = BTreeMap::<String, u64>::new();
    let is_passed_through = |process: usize| !trace.processes()[process].is_emulated();
    for call in trace.calls() {
        let (process, call) = call?;
        if call.result < 0 && RUNS_CODE.contains(&&*call.name) {
            *failed.entry(call.name).or_default() += 1;
        } else if call.result == 0 && call.name.starts_with("clEnqueue") && is_passed_through(process) {
            *unrecorded.entry(call.name).or_default() += 1;
        }
    }
    for index in 0..trace.len() {
        if is_passed_through(trace.process_of(index)?)
            && let Some(count) = unrecorded.get_mut(&trace.step(index)?.call)
        {
            *count = count.saturating_sub(1);
        }
    }
    unrecorded.retain(|_, count| *count > 0);
    gaps.extend(
        failed.into_iter().map(|(name, count)| format!("{} to {name} failed in {run}", counted(count, "call"))),
    );
    gaps.extend(
        unrecorded
            .into_iter()
            .map(|(name, count)| format!("the trace of {run} lacks {} to {name}", counted(count, "call"))),
    );
    Ok(gaps)
}
