//! The tool's end of a trace: starting the file, sealing it, and opening one again.

use crate::collect::Collector;
use crate::terminal;
use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavegrind_findings::text::counted;
use wavegrind_session::{Config, Counter, Tracing};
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

/// A trace that is being written, if one was asked for.
pub struct Recording {
    path: Option<PathBuf>,
    failure: Option<String>,
}

impl Recording {
    /// Makes the file, and names it in the run's configuration. A full disk does not keep the run from starting.
    pub fn start(options: TraceOptions, config: &mut Config) -> Result<Self> {
        let Some(name) = options.trace else { return Ok(Self { path: None, failure: None }) };
        let problem = format!("cannot write the trace {}", name.display());
        let path = std::path::absolute(&name).context(problem.clone())?;
        match std::fs::create_dir_all(path.with_file_name("")).and_then(|()| wavegrind_trace::create(&path)) {
            Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                Ok(Self { path: None, failure: Some(format!("{problem}: {error}")) })
            }
            created => {
                created.context(problem)?;
                config.trace = Some(Tracing { path: path.clone(), accesses: options.trace_level == Level::Accesses });
                Ok(Self { path: Some(path), failure: None })
            }
        }
    }

    /// Seals the trace. `failures` are what kept the run from passing, besides its findings.
    /// Returns what went wrong, if the trace lacks something.
    pub fn finish(self, collector: &Collector, failures: &[String], was_killed: bool) -> Option<String> {
        let Some(path) = self.path else { return self.failure };
        let is_lost = collector.folder.count(Counter::LostTraces) > 0;
        let crash = failures.first().filter(|_| was_killed).cloned();
        let cut_short = if is_lost { Some("a process could not write to it".into()) } else { crash };
        let failures = failures.into();
        match wavegrind_trace::seal(&path, Ending { cut_short, failures, findings: collector.placed() }) {
            _ if is_lost => Some(format!("the trace {} is cut short", path.display())),
            Err(error) => Some(format!("cannot finish the trace {}: {error}", path.display())),
            Ok(()) => None,
        }
    }
}

/// Opens a trace, and says so if it is not whole.
pub fn open(path: &Path) -> Result<Arc<Trace>> {
    let trace = Trace::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    if let Some(cause) = &trace.ending().cut_short {
        let commands = counted(trace.len() as u64, "whole command");
        terminal::say(format!("warning: {} is truncated, after {commands}: {cause}", path.display()));
    }
    Ok(Arc::new(trace))
}
