//! Goes somewhere, and tells the editor where and why.

use crate::adapter::Adapter;
use crate::stack::thread_of;
use crate::variables::Node;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use wavegrind_model::{Direction, Reason, Reply, Request, Sheet, StepKind};

pub enum Motion {
    /// To the first statement of the first launch.
    Enter,
    Run(Direction),
    /// In a wavefront, unless no kernel is running.
    Step {
        wave: Option<usize>,
        step: Request,
    },
    /// One that a command in the console has made already.
    Made(Reply),
}

/// What holds until the next motion.
#[derive(Default)]
pub struct Stopped {
    /// By `variablesReference`, less one.
    pub nodes: Vec<Node>,
    /// The one that was last read, with its index.
    pub sheet: Option<(usize, Sheet)>,
    /// The finding that it has stopped for.
    pub finding: Option<usize>,
    /// As the editor was last told of them.
    threads: Value,
    caveats: Vec<&'static str>,
}

impl Adapter<'_> {
    pub fn make(&mut self, motion: Motion) {
        let is_entry = matches!(motion, Motion::Enter);
        if matches!(motion, Motion::Made(_)) {
            // The editor did not ask for it, and would take a second stopped thread for a rival of the first.
            self.client.event("continued", json!({ "threadId": self.present_thread(), "allThreadsContinued": true }));
        }
        let outcome = self.go(motion);
        let old = std::mem::take(&mut self.stopped);
        self.announce_threads(&old.threads);
        self.announce_caveats(&old.caveats);
        let mut stop = match outcome {
            Ok(reply) => self.explain(reply),
            Err(_) if self.is_interrupted() => json!({ "reason": "pause" }),
            Err(error) => {
                self.client.say(&format!("error: {error:#}"));
                json!({ "reason": "pause", "description": format!("{error:#}") })
            }
        };
        if is_entry {
            stop["reason"] = "entry".into();
        }
        stop["threadId"] = self.present_thread().into();
        stop["allThreadsStopped"] = true.into();
        self.client.event("stopped", stop);
    }

    fn go(&mut self, motion: Motion) -> Result<Reply> {
        let debugger = self.debugger()?;
        match motion {
            Motion::Enter => debugger.request(Request::Step(StepKind::Line, Direction::Forward)),
            Motion::Run(direction) => debugger.request(Request::Continue(direction)),
            Motion::Step { wave: None, step } => debugger.request(step),
            Motion::Step { wave: Some(wave), step } => {
                let is_placed = !debugger.frames_of(wave).is_empty();
                let arrival = debugger.request(Request::LatestStop(wave))?;
                if is_placed { debugger.request(step) } else { Ok(arrival) }
            }
            Motion::Made(reply) => Ok(reply),
        }
    }

    /// Another group has other wavefronts, though they take the same ids.
    fn announce_threads(&mut self, old: &Value) {
        let new = self.threads();
        if *old != new {
            for (threads, reason) in [(old, "exited"), (&new, "started")] {
                for thread in threads["threads"].as_array().into_iter().flatten() {
                    self.client.event("thread", json!({ "reason": reason, "threadId": thread["id"] }));
                }
            }
        }
        self.stopped.threads = new;
    }

    fn announce_caveats(&mut self, old: &[&str]) {
        let rerun = self.debugger.as_ref().and_then(|debugger| debugger.rerun());
        self.stopped.caveats = rerun.into_iter().flat_map(|rerun| rerun.caveats()).collect();
        for caveat in self.stopped.caveats.iter().filter(|caveat| !old.contains(caveat)) {
            self.client.say(&format!("note: {caveat}"));
        }
    }

    fn present_thread(&self) -> usize {
        thread_of(self.debugger.as_ref().and_then(|debugger| debugger.rerun()).map_or(0, |rerun| rerun.wave()))
    }

    /// The body of a `stopped` event.
    fn explain(&mut self, reply: Reply) -> Value {
        self.client.say(&reply.text);
        let debugger = self.debugger.as_ref();
        match reply.reason {
            Reason::Asked | Reason::Difference => json!({ "reason": "step" }),
            Reason::Breakpoints(numbers) => {
                let (reason, ids) = self.breakpoints.identify(&numbers);
                let who =
                    debugger.and_then(|debugger| debugger.rerun()).map(|rerun| format!("Paused in {}", rerun.who()));
                json!({ "reason": reason, "hitBreakpointIds": ids, "description": who })
            }
            Reason::Finding(index) => {
                self.stopped.finding = Some(index);
                let finding = debugger.map(|debugger| &debugger.timeline.finding(index).finding);
                json!({
                    "reason": "exception",
                    "description": finding.map(|finding| &finding.message),
                    "text": finding.map(|finding| finding.kind.name()),
                })
            }
            Reason::Edge(Direction::Forward) => json!({ "reason": "pause", "description": "At the end of the trace" }),
            Reason::Edge(Direction::Backward) => {
                json!({ "reason": "entry", "description": "At the start of the trace" })
            }
        }
    }

    pub fn exception_info(&mut self) -> Result<Value> {
        let index = self.stopped.finding.context("this stop is not at a finding")?;
        let found = self.debugger()?.timeline.finding(index);
        let finding = &found.finding;
        let help = finding.help.iter().map(|help| format!("help: {help}"));
        let description =
            Vec::from_iter([finding.message.clone()].into_iter().chain(finding.notes.clone()).chain(help));
        Ok(json!({
            "exceptionId": finding.kind.name(),
            "description": description.join("\n"),
            "breakMode": "always",
            "details": { "message": found.render(), "typeName": finding.kind.name() },
        }))
    }
}
