//! Takes requests in turn. Each is carried out on a thread of its own, so that this one can show progress, and hear of
//! a pause or a cancellation.

use crate::Tool;
use crate::adapter::Adapter;
use crate::interruption::{Interrupted, Interruption};
use crate::wire::{self, CANCELLED, Client, Message};
use anyhow::{Result, anyhow};
use crossbeam::channel::{self, Receiver, select};
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io::{BufReader, Read, Write};
use std::sync::Arc;
use std::time::Duration;
use wavegrind_model::{Activity, WORKER_STACK_BYTES};
use wavegrind_threads::Thread;

/// Work that takes longer shows its progress, and this often.
const PATIENCE: Duration = Duration::from_millis(300);

/// The work in progress, as the requests that concern it see it.
struct Job {
    /// The request that has yet to get its response.
    request: Option<i64>,
    can_pause: bool,
    activity: Option<Arc<Activity>>,
    threads: Value,
    /// Its id as a piece of progress.
    id: String,
}

struct Server {
    client: Arc<Client>,
    incoming: Receiver<Result<Message>>,
    waiting: VecDeque<Message>,
    /// How the input has ended, once it has.
    end: Option<Result<()>>,
    interrupted: Interrupted,
    jobs: u64,
}

/// Serves one editor, until it disconnects or closes the input.
pub fn serve(input: impl Read + Send + 'static, output: impl Write + Send + 'static, tool: &dyn Tool) -> Result<()> {
    let client = Arc::new(Client::new(output));
    let interrupted = Interrupted::default();
    let mut adapter = Adapter::new(client.clone(), interrupted.clone(), tool);
    let incoming = listen(input, client.clone())?;
    let mut server = Server { client, incoming, waiting: VecDeque::new(), end: None, interrupted, jobs: 0 };
    while let Some(request) = server.next_request() {
        if request.command == "disconnect" {
            server.client.event("terminated", json!({}));
            server.client.respond(&request, Ok(Value::Null));
            return Ok(());
        }
        let can_pause = matches!(&*request.command, "launch" | "evaluate");
        server.work(&mut adapter, Some(request.seq), can_pause, |adapter| adapter.answer(&request))?;
        if let Some(motion) = adapter.take_motion() {
            server.work(&mut adapter, None, true, |adapter| adapter.make(motion))?;
        }
    }
    server.end.unwrap_or(Ok(()))
}

fn listen(input: impl Read + Send + 'static, client: Arc<Client>) -> Result<Receiver<Result<Message>>> {
    let (sender, receiver) = channel::unbounded();
    let mut input = BufReader::new(input);
    Thread::new("requests").spawn(move || {
        loop {
            match wire::read(&mut input).map(|bytes| bytes.map(|bytes| serde_json::from_slice::<Message>(&bytes))) {
                Ok(Some(Ok(message))) if message.is_request() => _ = sender.send(Ok(message)),
                // We send no requests, so we await no responses.
                Ok(Some(Ok(_))) => {}
                Ok(Some(Err(error))) => client.say(&format!("error: a message is not a request: {error}")),
                Ok(None) => break,
                Err(error) => return drop(sender.send(Err(error))),
            }
        }
    })?;
    Ok(receiver)
}

impl Server {
    fn take(&mut self, received: Option<Result<Message>>) {
        match received {
            Some(Ok(request)) => self.waiting.push_back(request),
            ending => {
                self.end = Some(ending.transpose().map(drop));
                self.incoming = channel::never();
            }
        }
    }

    fn next_request(&mut self) -> Option<Message> {
        if self.waiting.is_empty() && self.end.is_none() {
            self.take(self.incoming.recv().ok());
        }
        self.waiting.pop_front()
    }

    fn work(
        &mut self,
        adapter: &mut Adapter,
        request: Option<i64>,
        can_pause: bool,
        work: impl FnOnce(&mut Adapter) + Send,
    ) -> Result<()> {
        self.jobs += 1;
        let job = Job {
            request,
            can_pause,
            activity: adapter.activity(),
            threads: adapter.threads(),
            id: self.jobs.to_string(),
        };
        job.activity.iter().for_each(|activity| activity.reset());
        *self.interrupted.lock() = None;
        let shows_progress = adapter.shows_progress;
        // Nothing is sent: the worker drops its end when it is done.
        let (is_running, has_ended) = channel::bounded::<()>(0);
        std::thread::scope(|scope| {
            let worker = Thread::new("debug").stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, move || {
                work(adapter);
                drop(is_running);
            })?;
            self.attend(&job, &has_ended, shows_progress);
            worker.join().map_err(|_| anyhow!("the debugger has failed"))
        })
    }

    /// Waits for a job to end.
    fn attend(&mut self, job: &Job, has_ended: &Receiver<()>, shows_progress: bool) {
        let ticks = channel::tick(PATIENCE);
        let mut is_long = false;
        loop {
            self.answer_urgent(job, is_long);
            select! {
                recv(has_ended) -> _ => break,
                recv(self.incoming) -> received => self.take(received.ok()),
                recv(ticks) -> _ => {
                    if shows_progress {
                        self.show_progress(job, is_long);
                    }
                    is_long = true;
                }
            }
        }
        if is_long && shows_progress {
            self.client.event("progressEnd", json!({ "progressId": job.id }));
        }
    }

    fn show_progress(&self, job: &Job, has_begun: bool) {
        let message = job.activity.as_ref().map_or("recording, and reading the trace".into(), |own| own.progress());
        let mut body = json!({ "progressId": job.id, "message": message });
        if !has_begun {
            body["title"] = "wavegrind".into();
            body["cancellable"] = true.into();
            body["requestId"] = job.request.into();
        }
        self.client.event(if has_begun { "progressUpdate" } else { "progressStart" }, body);
    }

    fn interrupt(&self, job: &Job, interruption: Interruption) {
        *self.interrupted.lock() = Some(interruption);
        job.activity.iter().for_each(|activity| activity.cancel());
    }

    /// Deals with the requests that cannot wait for a job to end. One that is short still gets to end in its turn.
    fn answer_urgent(&mut self, job: &Job, is_long: bool) {
        let is_over = self.end.is_some() || self.waiting.iter().any(|request| request.command == "disconnect");
        if is_over && is_long {
            self.interrupt(job, Interruption::Cancel);
        }
        let is_urgent = |request: &Message| match &*request.command {
            "cancel" => true,
            "pause" => job.can_pause,
            // An editor asks for them before it pauses.
            "threads" => job.can_pause && is_long,
            _ => false,
        };
        while let Some(request) = self.waiting.iter().position(is_urgent).and_then(|at| self.waiting.remove(at)) {
            self.client
                .respond(&request, Ok(if request.command == "threads" { job.threads.clone() } else { Value::Null }));
            match &*request.command {
                "pause" => self.interrupt(job, Interruption::Pause),
                "cancel" => self.cancel(job, &request.arguments),
                _ => {}
            }
        }
    }

    fn cancel(&mut self, job: &Job, arguments: &Value) {
        let seq = arguments["requestId"].as_i64();
        if arguments["progressId"] == job.id || (seq.is_some() && seq == job.request) {
            self.interrupt(job, Interruption::Cancel);
        }
        let waiting = self.waiting.iter().position(|request| Some(request.seq) == seq);
        if let Some(request) = waiting.and_then(|at| self.waiting.remove(at)) {
            self.client.respond(&request, Err(anyhow!(CANCELLED)));
        }
    }
}
