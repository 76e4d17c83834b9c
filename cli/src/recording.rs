//! The tool's end of a trace: starting the file, sealing it, and opening one again.

use crate::collect::Collector;
use crate::extent::Extent;
use crate::terminal;
use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use std::fs::File;
use std::io;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempDir;
use wavegrind_files::{Draft, Output, Plan, unfinished_draft};
use wavegrind_findings::text::counted;
use wavegrind_session::{Config, Counter, Tracing, private_folder};
use wavegrind_trace::{Ending, Trace};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Level {
    /// Calls, commands, data and every work-item's accesses
    #[default]
    Accesses,
    /// No accesses; they are worked out again when asked for
    Commands,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Recording")]
pub struct TraceOptions {
    /// Record the run, for `replay`, `trace`, `diff` and `debug`
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// How much the trace holds
    #[arg(long, value_name = "LEVEL", value_enum, default_value_t, requires = "trace")]
    pub trace_level: Level,
}

impl TraceOptions {
    pub fn claim(&self, plan: &Plan) -> Result<TraceRequest> {
        let output = self.trace.as_ref().map(|path| plan.output("--trace", path)).transpose()?;
        Ok(TraceRequest { output, level: self.trace_level })
    }
}

/// The trace that a run is to write, if any.
pub struct TraceRequest {
    pub output: Option<Output>,
    pub level: Level,
}

/// A trace that the user has not asked to keep. Once it is open, it outlives its file.
pub struct TemporaryTrace(TempDir);

impl TemporaryTrace {
    pub fn new() -> Result<Self> {
        private_folder().map(Self).context("cannot make a temporary folder")
    }

    pub fn request(&self, level: Level) -> Result<TraceRequest> {
        TraceOptions { trace: Some(self.path()), trace_level: level }.claim(&Plan::default())
    }

    pub fn open(&self) -> Result<Arc<Trace>> {
        open(&self.path())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("run.trace")
    }
}

/// A trace that is being written, if one was asked for.
#[derive(Default)]
pub struct Recording {
    file: Option<TraceFile>,
    failure: Option<String>,
}

struct TraceFile {
    draft: Draft,
    /// What the run's processes append to.
    path: PathBuf,
    /// A trace for a pipe is gathered here first, since its writers read it too.
    spool: Option<TempDir>,
}

impl Recording {
    /// Makes the file, and names it in the run's configuration. A full disk does not keep the run from starting.
    pub fn start(request: TraceRequest, config: &mut Config) -> Result<Self> {
        let Some(output) = request.output else { return Ok(Self::default()) };
        let problem = format!("cannot write the trace {}", output.name().display());
        let draft = output.draft()?;
        let (path, spool) = match draft.path() {
            Some(path) => (path.to_owned(), None),
            None => private_folder().map(|folder| (folder.path().join("run.trace"), Some(folder)))?,
        };
        match wavegrind_trace::create(&path).and_then(|()| draft.share()) {
            Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                Ok(Self { file: None, failure: Some(format!("{problem}: {error}")) })
            }
            created => {
                created.context(problem)?;
                config.trace = Some(Tracing { path: path.clone(), accesses: request.level == Level::Accesses });
                Ok(Self { file: Some(TraceFile { draft, path, spool }), failure: None })
            }
        }
    }

    /// Seals the trace, and puts it in place unless it is void or has lost commands: an older one is then kept.
    /// Returns what went wrong, if the trace lacks something.
    pub fn finish(self, collector: &Collector, mut ending: Ending, extent: Extent) -> Option<String> {
        let Some(TraceFile { mut draft, path, spool }) = self.file else { return self.failure };
        let name = draft.output().name().to_owned();
        if extent == Extent::Void && draft.would_replace_a_file() {
            terminal::say(format!("{} is left as it was, since nothing was recorded", name.display()));
            return None;
        }
        let is_lost = collector.folder.count(Counter::LostTraces) > 0;
        if is_lost {
            ending.cut_short = Some("a process could not write to it".into());
        }
        let mut sealed = wavegrind_trace::seal(&path, ending);
        if spool.is_some() {
            let sent = File::open(&path).and_then(|mut file| io::copy(&mut file, &mut draft));
            sealed = sealed.and(sent.map(drop).map_err(Into::into));
        }
        let problem = match sealed {
            Ok(()) if !is_lost => return draft.finish().err().map(|error| format!("{error:#}")),
            Err(error) if !is_lost => format!("cannot be finished: {error}"),
            _ => "is cut short".into(),
        };
        Some(format!("the trace {} {problem}", draft.leave().unwrap_or(name).display()))
    }
}

/// Opens a trace, and says so if it is not whole.
pub fn open(path: &Path) -> Result<Arc<Trace>> {
    let opened = Trace::open(path);
    let is_sealed = opened.as_ref().is_ok_and(|trace| trace.ending().cut_short.is_none());
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let newer =
        unfinished_draft(path).filter(|draft| (is_sealed || !path.exists()) && modified(draft) > modified(path));
    if let Some(draft) = newer {
        terminal::say(format!("note: a later run has not ended, or was killed; its trace is {}", draft.display()));
    }
    let trace = opened.with_context(|| format!("cannot open {}", path.display()))?;
    if let Some(cause) = &trace.ending().cut_short {
        let commands = counted(trace.len() as u64, "whole command");
        terminal::say(format!("warning: {} is truncated, after {commands}: {cause}", path.display()));
    }
    Ok(Arc::new(trace))
}
