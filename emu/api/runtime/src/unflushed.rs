//! With `--strict`, a command starts only once its queue has been flushed.
//!
//! A program that waits for such a command in a way that flushes nothing gets a `hang` finding. The queue is then flushed,
//! and later commands from the same call are no longer held, so that the program goes on at its usual speed.

use crate::platform::platform;
use crate::{Call, Event};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use wavegrind_command::QueueId;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::{Origin, current};
use wavegrind_threads::{Thread, fork_depth, program_threads};

/// How long a program may take to flush, where only time can tell whether it ever will.
const PATIENCE: Duration = Duration::from_secs(2);
/// After this long, commands start although nothing is seen to wait for them.
const LONGEST_HOLD: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(250);
/// This many queries of an event's status, with no enqueue or flush in between, are a loop that waits.
const POLLS: u32 = 100;

struct Held {
    event: Arc<Event>,
    origin: Origin,
}

#[derive(Default)]
struct State {
    queues: BTreeMap<QueueId, Vec<Held>>,
    /// The calls whose commands have been reported.
    excused: HashSet<Origin>,
    /// When the program last enqueued or flushed, and how often it has since polled the event at each address.
    active: Option<Instant>,
    polls: BTreeMap<usize, u32>,
    /// The fork depth of the process in which the watchdog runs.
    watchdog: Option<usize>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn note_activity(&mut self) {
        self.active = Some(Instant::now());
        self.polls.clear();
    }

    fn idle(&self) -> Duration {
        self.active.map_or(Duration::ZERO, |active| active.elapsed())
    }

    /// A held command that passes a test, or that such a one waits for.
    fn find(&self, test: impl Fn(&Event) -> bool) -> Option<(QueueId, Origin)> {
        let mut visited = HashSet::new();
        // The latest of a queue's commands is the one that the program knows by its event.
        let mut all = self.queues.iter().flat_map(|(&queue, held)| held.iter().rev().map(move |held| (queue, held)));
        all.find(|(_, held)| held.event.leads_to(&test, &mut visited)).map(|(queue, held)| (queue, held.origin.clone()))
    }

    /// The same, and excuses its call from now on.
    fn take_culprit(&mut self, test: impl Fn(&Event) -> bool) -> Option<(QueueId, Origin)> {
        let (queue, origin) = self.find(test)?;
        self.excused.insert(origin.clone());
        Some((queue, origin))
    }
}

pub(crate) fn is_on() -> bool {
    current().config().strict
}

/// Takes over the blocker that a new command has from its enqueueing.
pub(crate) fn hold(queue: QueueId, event: Arc<Event>, origin: Origin) {
    let mut state = state();
    state.note_activity();
    let is_excused = state.excused.contains(&origin);
    state.queues.entry(queue).or_default().push(Held { event, origin });
    if state.watchdog != Some(fork_depth()) && Thread::new("flush").spawn(watch).is_ok() {
        state.watchdog = Some(fork_depth());
    }
    drop(state);
    if is_excused {
        flush(queue);
    }
}

pub(crate) fn flush(queue: QueueId) {
    if is_on() {
        let mut state = state();
        state.note_activity();
        let held = state.queues.remove(&queue);
        drop(state);
        held.into_iter().flatten().for_each(|held| held.event.submit());
    }
}

pub(crate) fn flush_all() {
    if is_on() {
        let queues = Vec::from_iter(state().queues.keys().copied());
        queues.into_iter().for_each(flush);
    }
}

/// Judges a call that has waited this long while the devices have nothing to do. Says whether a flush is to blame.
pub(crate) fn examine_wait(call: &Call, awaited: &Event, waited: Duration) -> bool {
    let is_awaited = |event: &Event| std::ptr::eq(event, awaited);
    if !is_on() || state().find(is_awaited).is_none() {
        return false;
    }
    let is_alone = program_threads() == Some(1);
    if is_alone || waited >= PATIENCE {
        let culprit = state().take_culprit(is_awaited);
        let severity = if is_alone { Severity::Error } else { Severity::Warning };
        let_go(culprit, Some(call), severity, &format!("{} waits for", call.name()));
    }
    true
}

/// Notes that the program asks for the status of an event that has not ended.
pub(crate) fn examine_poll(call: &Call, polled: &Event) {
    if !is_on() {
        return;
    }
    let mut state = state();
    let polls = *state.polls.entry(std::ptr::from_ref(polled).addr()).and_modify(|polls| *polls += 1).or_insert(1);
    let is_waiting = polls.is_multiple_of(POLLS) || polls > 2 && state.idle() >= PATIENCE;
    let culprit = is_waiting.then(|| state.take_culprit(|event| std::ptr::eq(event, polled))).flatten();
    drop(state);
    let_go(culprit, Some(call), Severity::Warning, "the host polls an event that needs");
}

/// Looks after programs that wait where we cannot see it. It ends when no command is held.
fn watch() {
    loop {
        std::thread::sleep(TICK);
        let mut state = state();
        if state.queues.is_empty() {
            state.watchdog = None;
            return;
        }
        let idle = state.idle();
        let culprit = (idle >= PATIENCE).then(|| state.take_culprit(Event::is_seen_with_no_call)).flatten();
        drop(state);
        let_go(culprit, None, Severity::Warning, "a callback or fine-grained memory has waited for");
        if idle >= LONGEST_HOLD {
            flush_all();
            platform().scheduler.flush();
        }
    }
}

/// `wait` completes "... a command whose queue was never flushed".
fn let_go(culprit: Option<(QueueId, Origin)>, waiter: Option<&Call>, severity: Severity, wait: &str) {
    let Some((queue, origin)) = culprit else { return };
    let finding = Finding {
        notes: vec![
            "a driver need not start a command before a flush, and a blocking call flushes only its own queue".into(),
        ],
        help: Some("call clFlush on the command's queue before waiting".into()),
        ..Finding::new(Kind::Hang, severity, format!("{wait} a command whose queue was never flushed"))
    };
    match waiter {
        Some(waiter) => {
            waiter.origin().report(finding, Some(origin.related(format!("that command, {}, is enqueued", origin.call))))
        }
        None => origin.report(finding, None),
    }
    flush(queue);
    platform().scheduler.flush();
}
