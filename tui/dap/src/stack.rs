//! Wavefronts as threads, and their calls as frames. Below a kernel's frames lies its command in the timeline.

use crate::adapter::Adapter;
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use wavegrind_findings::HostLine;
use wavegrind_findings::text::coordinates;
use wavegrind_model::Viewpoint;

/// A frame's id is its thread's times this, plus its depth.
const FRAMES_PER_THREAD: usize = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTrace {
    thread_id: usize,
    #[serde(default)]
    start_frame: usize,
    /// 0 for all.
    #[serde(default)]
    levels: usize,
}

/// Between kernels, the host has the id of wavefront 0.
pub fn thread_of(wave: usize) -> usize {
    wave + 1
}

impl Adapter<'_> {
    pub fn threads(&self) -> Value {
        let names = match self.debugger.as_ref().and_then(|debugger| debugger.rerun()) {
            Some(rerun) => {
                let group = coordinates(rerun.group_id(), rerun.grid.dimensions);
                Vec::from_iter((0..rerun.wave_count()).map(|wave| format!("wavefront {wave} of group {group}")))
            }
            None => vec!["host".into()],
        };
        let threads = names.into_iter().enumerate().map(|(wave, name)| json!({ "id": thread_of(wave), "name": name }));
        json!({ "threads": Vec::from_iter(threads) })
    }

    /// `None` for the host.
    pub fn wave_of(&mut self, thread: usize) -> Result<Option<usize>> {
        let count = self.debugger()?.rerun().map(|rerun| rerun.wave_count());
        ensure!((1..=count.unwrap_or(1)).contains(&thread), "there is no thread {thread}");
        Ok(count.map(|_| thread - 1))
    }

    /// That of a frame or, with none, the present one. `None` if that is not in a kernel.
    pub fn viewpoint(&mut self, frame_id: Option<usize>) -> Result<Option<Viewpoint>> {
        let Some(id) = frame_id else {
            return Ok(self.debugger()?.rerun().map(|rerun| Viewpoint {
                wave: rerun.wave(),
                frame: rerun.frame,
                lane: None,
            }));
        };
        let Some(wave) = self.wave_of(id / FRAMES_PER_THREAD)? else { return Ok(None) };
        let frame = id % FRAMES_PER_THREAD;
        Ok((frame < self.debugger()?.frames_of(wave).len()).then_some(Viewpoint { wave, frame, lane: None }))
    }

    pub fn stack_trace(&mut self, arguments: StackTrace) -> Result<Value> {
        let mut frames = match self.wave_of(arguments.thread_id)? {
            Some(wave) => self.kernel_frames(wave)?,
            None => Vec::new(),
        };
        if let Some(index) = self.stopped.finding {
            let host = self.debugger()?.timeline.finding(index).host_lines().to_vec();
            frames.extend(host.iter().filter_map(|line| self.host_frame(line)));
        }
        frames.push(self.command_frame()?);
        frames.truncate(FRAMES_PER_THREAD);
        for (depth, frame) in frames.iter_mut().enumerate() {
            frame["id"] = (arguments.thread_id * FRAMES_PER_THREAD + depth).into();
        }
        let levels = if arguments.levels == 0 { usize::MAX } else { arguments.levels };
        let wanted = Vec::from_iter(frames.iter().skip(arguments.start_frame).take(levels));
        Ok(json!({ "stackFrames": wanted, "totalFrames": frames.len() }))
    }

    fn kernel_frames(&mut self, wave: usize) -> Result<Vec<Value>> {
        let debugger = self.debugger()?;
        let frames = debugger.frames_of(wave);
        let Some(program) = debugger.rerun().map(|rerun| rerun.program.clone()).filter(|_| !frames.is_empty()) else {
            let name = "waiting for its turn; a step goes to it";
            return Ok(vec![json!({ "name": name, "line": 0, "column": 0, "presentationHint": "label" })]);
        };
        let describe = |frame: wavegrind_model::Frame| {
            let mut place = self.place(&program, frame.line)?;
            place["name"] = frame.function.into();
            Ok(place)
        };
        frames.into_iter().map(describe).collect()
    }

    /// A finding knows the host's call that caused it.
    fn host_frame(&self, line: &HostLine) -> Option<Value> {
        let at = line.location.as_ref()?;
        let path = std::path::Path::new(&at.file).canonicalize().ok()?;
        Some(json!({
            "name": line.function.as_deref().unwrap_or(&line.module),
            "source": crate::sources::file(&path),
            "line": u64::from(at.line).saturating_sub(1) + self.first_line,
            "column": self.first_column,
        }))
    }

    fn command_frame(&mut self) -> Result<Value> {
        let debugger = self.debugger()?;
        let command = debugger.command();
        let (name, row) = match command < debugger.subject.trace.len() {
            true => (format!("command {command}"), debugger.timeline.row_of(command)),
            false => ("the end of the trace".into(), debugger.timeline.rows.len()),
        };
        let hint = debugger.rerun().map(|_| "subtle");
        Ok(json!({
            "name": name,
            "source": crate::sources::timeline(),
            "line": row as u64 + self.first_line,
            "column": self.first_column,
            "presentationHint": hint,
        }))
    }
}
