//! Calls, commands and findings as Chrome's trace events, which Perfetto opens.

use crate::{Result, summary};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};
use std::io::Write;
use std::ops::Range;
use wavegrind_command::Command;
use wavegrind_findings::Finding;
use wavegrind_trace::Trace;

/// The tracks of a process: its threads, then its commands that use no queue, then its queues.
const OBJECTS_TRACK: u64 = 1 << 20;

struct Timeline<W> {
    out: W,
    /// The time that counts as zero.
    start: u64,
    named: FxHashSet<(usize, u64)>,
    separator: &'static str,
}

/// `progress` is given the number of commands done.
pub fn timeline(trace: &Trace, out: impl Write, progress: impl Fn(usize)) -> Result<()> {
    let first_call = trace.calls().next().transpose()?.map(|(_, call)| call.time.start);
    let first_step = (!trace.is_empty()).then(|| trace.step(0)).transpose()?.map(|step| step.time.start);
    let start = first_call.into_iter().chain(first_step).min().unwrap_or(0);
    let mut timeline = Timeline { out, start, named: FxHashSet::default(), separator: "" };
    write!(timeline.out, "{{\"displayTimeUnit\": \"ns\", \"traceEvents\": [")?;
    for (number, process) in trace.processes().iter().enumerate() {
        let name = format!("{} ({})", process.program, process.pid);
        timeline.event((number, 0), json!({"ph": "M", "name": "process_name", "args": {"name": name}}))?;
    }
    for call in trace.calls() {
        let (process, call) = call?;
        let track = timeline.track(process, call.thread.into(), || format!("thread {}", call.thread))?;
        timeline.slice(track, &call.name, &call.time, json!({"result": call.result}))?;
    }
    for index in 0..trace.len() {
        progress(index);
        let step = trace.step(index)?;
        let process = trace.process_of(index)?;
        let track = match step.command {
            Command::Run { device, queue, .. } => {
                let name = || format!("queue {} on device {}", queue.0, device.0);
                timeline.track(process, queue.0.saturating_add(OBJECTS_TRACK + 1), name)?
            }
            _ => timeline.track(process, OBJECTS_TRACK, || "memory and programs".into())?,
        };
        let name = step.launch().map_or(step.call.as_str(), |launch| &launch.kernel);
        let details = summary(&step.command);
        let facts =
            json!({"command": index, "what": details, "status": step.status, "device_times": step.device_times});
        timeline.slice(track, name, &step.time, facts)?;
        step.findings.iter().try_for_each(|finding| timeline.finding(track, step.time.end, finding))?;
    }
    writeln!(timeline.out, "\n]}}")?;
    Ok(timeline.out.flush()?)
}

impl<W: Write> Timeline<W> {
    fn event(&mut self, (process, track): (usize, u64), mut event: Value) -> Result<()> {
        event["pid"] = (process + 1).into();
        event["tid"] = track.saturating_add(1).into();
        Ok(write!(self.out, "{}\n{event}", std::mem::replace(&mut self.separator, ","))?)
    }

    fn track(&mut self, process: usize, track: u64, name: impl FnOnce() -> String) -> Result<(usize, u64)> {
        if self.named.insert((process, track)) {
            self.event((process, track), json!({"ph": "M", "name": "thread_name", "args": {"name": name()}}))?;
        }
        Ok((process, track))
    }

    fn slice(&mut self, track: (usize, u64), name: &str, time: &Range<u64>, facts: Value) -> Result<()> {
        let start = microseconds(self.start, time.start);
        let length = microseconds(time.start, time.end);
        self.event(track, json!({"ph": "X", "name": name, "ts": start, "dur": length, "args": facts}))
    }

    fn finding(&mut self, track: (usize, u64), time: u64, finding: &Finding) -> Result<()> {
        let name = finding.kind.name();
        let time = microseconds(self.start, time);
        self.event(track, json!({"ph": "i", "s": "t", "name": name, "ts": time, "args": {"message": finding.message}}))
    }
}

fn microseconds(from: u64, to: u64) -> f64 {
    to.saturating_sub(from) as f64 / 1000.0
}
