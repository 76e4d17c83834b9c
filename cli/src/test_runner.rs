//! Lets a test runner under the run, such as the pytest plug-in, ask for the findings of the test that has just ended.
//!
//! It connects to a socket in the run's folder. Each question and each answer is a line of JSON.

use anyhow::{Context, Result};
use crossbeam::channel::{self, Receiver, Sender};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use wavegrind_findings::Kind;
use wavegrind_threads::Thread;

const SOCKET: &str = "tests";

#[derive(Deserialize)]
pub struct Question {
    /// `None` in a runner's first question, which only announces it.
    pub test: Option<String>,
    /// The names of the kinds that do not fail this test, nor the run.
    #[serde(default)]
    pub allow: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Answer {
    /// The text of each finding that fails the test, and that no earlier answer has had.
    pub failing: Vec<String>,
    /// The kinds of all its findings, suppressed or not.
    pub kinds: Vec<Kind>,
    /// What is wrong with the question.
    pub error: Option<String>,
    /// The driver's file, in which the runner finds `wavegrindSettle`.
    pub driver: Option<PathBuf>,
}

/// A question, and the way back for its answer.
pub type Asked = (Question, Sender<Answer>);

pub fn listen(folder: &Path) -> Result<Receiver<Asked>> {
    // A socket's path may have only 107 bytes, which a temporary folder's can exceed.
    let bind = |folder: File| UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()));
    let (sender, questions) = channel::unbounded();
    // Some file systems have no sockets. Only a runner that wants to ask need hear of that.
    let Ok(listener) = File::open(folder).and_then(bind) else { return Ok(channel::never()) };
    let accept = move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let sender = sender.clone();
            // The runner sees its connection close, and says so.
            let _ = Thread::new("runner").spawn(move || drop(serve(stream, &sender)));
        }
    };
    Thread::new("runners").spawn(accept).context("cannot start a thread")?;
    Ok(questions)
}

fn serve(stream: UnixStream, questions: &Sender<Asked>) -> io::Result<()> {
    for line in BufReader::new(&stream).lines() {
        let (sender, answer) = channel::bounded(1);
        let answer = match serde_json::from_str(&line?) {
            Ok(question) => {
                // Once the run has ended, nobody answers.
                let _ = questions.send((question, sender));
                answer.recv().map_err(io::Error::other)?
            }
            Err(error) => Answer { error: Some(error.to_string()), ..Answer::default() },
        };
        (&stream).write_all((serde_json::to_string(&answer)? + "\n").as_bytes())?;
    }
    Ok(())
}
