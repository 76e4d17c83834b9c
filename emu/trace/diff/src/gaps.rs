//! What a trace itself shows to be missing from it.

use crate::{KernelFilter, Result};
use std::collections::BTreeMap;
use wavegrind_findings::text::counted;
use wavegrind_trace::{Process, Trace};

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
    for call in trace.calls() {
        let (_, call) = call?;
        if call.result < 0 && RUNS_CODE.contains(&&*call.name) {
            *failed.entry(call.name).or_default() += 1;
        }
    }
    for (name, count) in failed {
        gaps.push(format!("{} to {name} failed in {run}", counted(count, "call")));
    }
    for (name, count) in unrecorded_calls(trace)? {
        gaps.push(format!("the trace of {run} lacks {} to {name}", counted(count, "call")));
    }
    Ok(gaps)
}

/// A comparison must not pass because its filter has left it no launch.
pub fn of_filter(filter: &KernelFilter, traces: [&Trace; 2]) -> Result<Option<String>> {
    if !filter.is_set() {
        return Ok(None);
    }
    for trace in traces {
        for index in 0..trace.len() {
            let step = trace.step(index)?;
            if step.launch().is_some() && !filter.leaves_out(&step) {
                return Ok(None);
            }
        }
    }
    Ok(Some("the kernel filter leaves out every kernel that ran".into()))
}

/// The enqueues that went to a vendor's driver and have no command in the trace: how many of each function.
pub fn unrecorded_calls(trace: &Trace) -> Result<BTreeMap<String, u64>> {
    let mut unrecorded = BTreeMap::<String, u64>::new();
    if trace.processes().iter().all(Process::is_emulated) {
        return Ok(unrecorded);
    }
    // Pass-through writes only those enqueues as calls that should also have a command.
    let is_passed_through = |process: usize| !trace.processes()[process].is_emulated();
    for call in trace.calls() {
        let (process, call) = call?;
        if call.result == 0 && call.name.starts_with("clEnqueue") && is_passed_through(process) {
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
    Ok(unrecorded)
}
