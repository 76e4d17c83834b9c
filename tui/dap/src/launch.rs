//! Opens a trace, after recording it if a program is given.

use crate::adapter::Adapter;
use crate::interruption::Interruption;
use crate::stops::Motion;
use crate::wire::Client;
use anyhow::{Context, Result, bail, ensure};
use crossbeam::channel::{self, Receiver};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wavegrind_model::Debugger;
use wavegrind_model::Direction::Forward;
use wavegrind_session::private_folder;
use wavegrind_threads::Thread;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a program that is told to end may take over it, and how long its output may outlast it.
const GRACE: Duration = Duration::from_secs(3);
/// A longer line of the program's output is sent in pieces.
const MAX_LINE_BYTES: u64 = 1 << 16;

/// What the command-line tool does for the adapter. `options` are those of `wavegrind debug`.
pub trait Tool: Sync {
    /// A command that records a program in a file, and fails only if there is then nothing to debug. The last line of
    /// its stderr then says why.
    fn recorder(&self, options: &[String], program: &[String], trace: &Path) -> Result<Command>;

    fn open(&self, options: &[String], trace: &Path) -> Result<Debugger>;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    trace: Option<PathBuf>,
    program: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<PathBuf>,
    /// A variable that is null is removed.
    #[serde(default)]
    env: BTreeMap<String, Option<String>>,
    #[serde(default)]
    options: Vec<String>,
    #[serde(default)]
    stop_on_entry: bool,
}

/// Sends a stream to the editor's console. The receiver gets its last line, when it ends.
fn relay(stream: impl Read + Send + 'static, category: &'static str, client: Arc<Client>) -> Result<Receiver<String>> {
    let (sender, receiver) = channel::bounded(1);
    let mut stream = BufReader::new(stream);
    Thread::new(category).spawn(move || {
        let mut last = String::new();
        let mut line = Vec::new();
        while (&mut stream).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            last = String::from_utf8_lossy(&std::mem::take(&mut line)).into();
            client.output(category, &last);
        }
        sender.send(last)
    })?;
    Ok(receiver)
}

impl Adapter<'_> {
    pub fn launch(&mut self, launch: Launch) -> Result<Value> {
        ensure!(self.debugger.is_none(), "a run is open already");
        if let Some(folder) = &launch.cwd {
            std::env::set_current_dir(folder).with_context(|| format!("cannot enter {}", folder.display()))?;
        }
        let debugger = match (&launch.trace, &launch.program) {
            (Some(trace), None) => self.tool.open(&launch.options, trace)?,
            (None, Some(program)) => self.record(&launch, program)?,
            _ => bail!("give either `program`, to record it, or `trace`"),
        };
        let ending = debugger.subject.trace.ending();
        ending.cut_short.iter().for_each(|cause| self.client.say(&format!("warning: the trace is cut short: {cause}")));
        self.debugger = Some(debugger);
        self.plant_waiting_breakpoints();
        self.first_motion = Some(if launch.stop_on_entry { Motion::Enter } else { Motion::Run(Forward) });
        Ok(Value::Null)
    }

    fn record(&self, launch: &Launch, program: &str) -> Result<Debugger> {
        // An open trace outlives its file.
        let folder = private_folder().context("cannot make a temporary folder")?;
        let trace = folder.path().join("run.trace");
        let words = [&[program.into()], &launch.args[..]].concat();
        let mut command = self.tool.recorder(&launch.options, &words, &trace)?;
        for (name, value) in &launch.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().context("cannot start the recording")?;
        let stdout = relay(child.stdout.take().context("the program has no stdout")?, "stdout", self.client.clone())?;
        let stderr = relay(child.stderr.take().context("the program has no stderr")?, "stderr", self.client.clone())?;
        let exit = self.wait_for(&mut child)?;
        let deadline = Instant::now() + GRACE;
        let [_, last_words] = [stdout, stderr].map(|stream| stream.recv_deadline(deadline).unwrap_or_default());
        ensure!(*self.interrupted.lock() != Some(Interruption::Cancel), "the recording was cancelled");
        // A pause has been obeyed, and what was recorded up to then is wanted.
        *self.interrupted.lock() = None;
        ensure!(exit.success(), "`{program}` was not recorded: {}", last_words.trim());

        let mut debugger = self.tool.open(&launch.options, &trace)?;
        let files = words.iter().take(2).map(Path::new).filter(|path| path.is_file());
        files.filter_map(Path::parent).for_each(|folder| debugger.look_for_sources_in(folder));
        Ok(debugger)
    }

    /// A pause interrupts the program, as Ctrl-C does, and a cancellation ends it.
    fn wait_for(&self, child: &mut Child) -> Result<ExitStatus> {
        let recorder = Pid::from_child(child);
        let mut obeyed = None;
        let mut since = Instant::now();
        loop {
            if let Some(exit) = child.try_wait()? {
                return Ok(exit);
            }
            let wanted = *self.interrupted.lock();
            // The id is still the recorder's, which has not been waited for. It passes the signal on.
            if std::mem::replace(&mut obeyed, wanted) != wanted {
                _ = kill_process(
                    recorder,
                    if wanted == Some(Interruption::Pause) { Signal::INT } else { Signal::TERM },
                );
                since = Instant::now();
            } else if wanted == Some(Interruption::Cancel) && since.elapsed() > GRACE {
                _ = kill_process_group(recorder, Signal::KILL);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}
