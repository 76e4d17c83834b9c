//! Progress on stderr, once the work has proved long: a bar on a terminal, and elsewhere a line now and then.

use crate::terminal;
use crossbeam::channel::{self, RecvTimeoutError, Sender};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;
use std::thread::JoinHandle;
use std::time::Duration;
use wavegrind_threads::Thread;

const PATIENCE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    /// Dropping the sender ends the thread, which keeps the bar alive during one long launch.
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub fn new(doing: &'static str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg} [{bar:30}] {percent}% {elapsed}");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is well formed").progress_chars("=> "))
            .with_message(doing)
            .with_finish(ProgressFinish::AndClear);
        let (sender, ended) = channel::bounded(0);
        let shown = bar.clone();
        let goes_on = move |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        let thread = Thread::new("bar").spawn(move || {
            if !std::io::stderr().is_terminal() {
                while goes_on(LINE_INTERVAL) && !shown.is_finished() && total > 0 {
                    terminal::say(format!("{doing}: {:.0}%", 100.0 * shown.position() as f64 / total as f64));
                }
            } else if goes_on(PATIENCE) && !shown.is_finished() {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on(TICK) && !shown.is_finished() {
                    shown.tick();
                }
            }
        });
        Self { bar, ticker: thread.ok().map(|thread| (sender, thread)) }
    }

    pub fn reach(&self, position: u64) {
        self.bar.set_position(position);
    }

    /// Takes the bar off the screen for good.
    pub fn end(&self) {
        self.bar.finish_and_clear();
    }

    /// Takes the bar off the screen while something is printed.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.ticker.take() {
            drop(sender);
            drop(thread.join());
        }
    }
}
