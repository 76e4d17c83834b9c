//! Runs a trace's commands on a target, each from the recorded inputs, and records that as another trace.
//!
//! A real driver may crash or hang, so the work is done in a child process, which is this program again. When the
//! driver ends that process, its command gets a step that says so, and a new process goes on from the next.

mod beacon;
mod bench;
mod host;
mod pointers;
mod supervisor;
mod worker;

pub use worker::serve_rerun;

use crate::launch::hazards;
use crate::{Comparison, Criteria, KernelFilter, Result, Runs, Target};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use supervisor::Supervisor;
use wavegrind_findings::Finding;
use wavegrind_trace::{Ending, Trace};

/// How to run traces on a target. The program that uses it must answer the command `rerun FILE` with [`serve_rerun`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rerun {
    /// As [`Target`] reads it.
    pub target: String,
    /// They follow each source's own.
    pub build_options: String,
    pub kernels: KernelFilter,
    /// Whether a real device is sent even the launches that could bring it down.
    pub is_risky: bool,
    /// How long a real device may take over one command.
    pub timeout: Duration,
}

/// What the child process is told.
#[derive(Serialize, Deserialize)]
struct Job {
    rerun: Rerun,
    /// By the launch's index.
    withheld: Vec<(usize, Finding)>,
    /// The kernels that have brought the driver down too often.
    abandoned: Vec<String>,
}

/// The files of one rerun.
struct Files {
    job: PathBuf,
    /// A link to the trace to run.
    source: PathBuf,
    output: PathBuf,
    beacon: PathBuf,
    /// The child's, which is where a driver puts what kernels print.
    stdout: PathBuf,
}

impl Files {
    fn beside(job: &Path) -> Self {
        Self {
            job: job.into(),
            source: job.with_file_name("source.trace"),
            output: job.with_file_name("target.trace"),
            beacon: job.with_file_name("beacon"),
            stdout: job.with_file_name("stdout.txt"),
        }
    }
}

impl Rerun {
    /// Does the trace at `path` differ on the target? It stops with [`crate::Error::Interrupted`] if `goes_on` says no.
    pub fn compare(&self, path: &Path, goes_on: impl Fn() -> bool) -> Result<Comparison> {
        let runs = self.record(Arc::new(Trace::open(path)?), path, |_| goes_on())?;
        crate::compare(&runs, &Criteria { kernels: self.kernels.clone(), ..Criteria::default() }, |_| {})
    }

    /// The first half of [`Self::compare`]. `trace` is the file at `path`, and `goes_on` is given its commands' indices.
    pub fn record(&self, trace: Arc<Trace>, path: &Path, goes_on: impl FnMut(usize) -> bool) -> Result<Runs> {
        let target: Target = self.target.parse()?;
        let device =
            matches!(target, Target::Real(_)).then(|| target.limits()).transpose()?.and_then(|mut all| all.pop());
        let withheld = match &device {
            Some(device) if !self.is_risky => hazards(&trace, device, &self.kernels)?,
            _ => Vec::new(),
        };
        // An open trace outlives its file.
        let folder = wavegrind_session::private_folder()?;
        let files = Files::beside(&folder.path().join("job.json"));
        std::os::unix::fs::symlink(std::path::absolute(path)?, &files.source)?;
        wavegrind_trace::create(&files.output)?;
        let job = Job { rerun: self.clone(), withheld, abandoned: Vec::new() };
        let gaps = Vec::from_iter(Supervisor::new(job, &files, &trace, device.as_ref()).run(goes_on)?);
        wavegrind_trace::seal(&files.output, Ending::default())?;
        Ok(Runs { left: trace, right: Arc::new(Trace::open(&files.output)?), is_rerun: true, gaps })
    }
}
