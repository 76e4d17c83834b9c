//! `host-race`: one thread sets a kernel object while another sets or enqueues it, and nothing orders them.
//!
//! The preloaded library sees the C library's locks, but not those that are made of atomics. So an order that is not seen
//! counts as missing only if the code that makes both calls has no such means. Whatever the locks, it is reported if one
//! thread launches with a value that another has put in place of its own.

use crate::thread::nap;
use crate::visible_locks::has_only_visible_locks;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;
use wavegrind_threads::{Moment, sees_order, thread_number};

/// A launch that may race waits this long for the other thread to show that, a few times in a process's life.
const PAUSE: Duration = Duration::from_millis(4);
const PAUSES: usize = 16;

#[derive(Clone)]
struct Call {
    moment: Moment,
    origin: Origin,
}

/// The latest call that has set one argument.
struct Setting {
    call: Call,
    is_launched: bool,
    /// Another thread's call, whose value it has replaced before any launch, and whether it was seen to follow that.
    displaced: Option<(Call, bool)>,
}

/// A thread has launched with another's value. That is a hand-over, unless the other launches too.
struct MixUp {
    index: usize,
    launch: Origin,
    intruder: Call,
    is_ordered: bool,
}

#[derive(Default)]
struct State {
    /// By argument.
    settings: Vec<Option<Setting>>,
    latest_set: Option<Call>,
    /// Each thread's latest launch.
    launches: Vec<Call>,
    mix_up: Option<MixUp>,
    /// Whether two calls have had no order that we could see.
    is_suspect: bool,
    has_mix_up_finding: bool,
}

/// What threads have done with one kernel object.
pub struct KernelUsers {
    creator: usize,
    state: Mutex<State>,
}

impl Default for KernelUsers {
    fn default() -> Self {
        Self { creator: thread_number(), state: Mutex::default() }
    }
}

impl KernelUsers {
    /// `store` sets the argument, and says whether that has changed it. Only a thread's first call is asked its origin.
    pub fn set(&self, kernel: &str, index: usize, origin: impl FnOnce() -> Origin, store: impl FnOnce() -> bool) {
        let mut state = self.state();
        let is_changed = store();
        let moment = Moment::now();
        let count = state.settings.len().max(index + 1);
        state.settings.resize_with(count, || None);
        let (origin, displaced) = match state.settings[index].take() {
            Some(earlier) if earlier.call.moment.thread == moment.thread => (earlier.call.origin, earlier.displaced),
            Some(Setting { call, is_launched: false, .. }) if is_changed => {
                let is_ordered = call.moment.is_past();
                (origin(), Some((call, is_ordered)))
            }
            _ => (origin(), None),
        };
        let call = Call { moment, origin };
        state.check_order(kernel, &call, true);
        state.latest_set = Some(call.clone());
        state.settings[index] = Some(Setting { call, is_launched: false, displaced });
    }

    /// `read` takes the arguments.
    pub fn launch<T>(&self, kernel: &str, origin: Origin, read: impl FnOnce() -> T) -> T {
        static PAUSED: AtomicUsize = AtomicUsize::new(0);
        let mut state = self.state();
        let may_race = state.is_suspect || state.launches.is_empty() && thread_number() != self.creator;
        if may_race && !state.has_mix_up_finding && PAUSED.fetch_add(1, Relaxed) < PAUSES {
            drop(state);
            nap(PAUSE);
            state = self.state();
        }
        let call = Call { moment: Moment::now(), origin };
        state.check_order(kernel, &call, false);
        state.note_launch(kernel, call);
        read()
    }

    /// Where an argument was set.
    pub fn origin_of(&self, index: usize) -> Option<Origin> {
        Some(self.state().settings.get(index)?.as_ref()?.call.origin.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn check_order(&mut self, kernel: &str, call: &Call, is_set: bool) {
        if self.is_suspect {
            return;
        }
        let mut earlier = self.latest_set.iter().chain(self.launches.iter().filter(|_| is_set));
        let Some(other) = earlier.find(|other| !other.moment.is_past()) else { return };
        self.is_suspect = true;
        if has_only_visible_locks(&call.origin) && has_only_visible_locks(&other.origin) {
            let message = format!("two threads use one kernel object of `{kernel}`, and nothing orders them");
            let related = other.origin.related(format!("the other thread calls {}", other.origin.call));
            call.origin.report(finding(kernel, Severity::Warning, message), Some(related));
        }
    }

    fn note_launch(&mut self, kernel: &str, call: Call) {
        /// Of more threads than this, the earliest are no longer compared with.
        const THREADS: usize = 256;
        let thread = call.moment.thread;
        for (index, setting) in self.settings.iter_mut().enumerate() {
            let Some(setting) = setting else { continue };
            setting.is_launched = true;
            if let Some((_, is_ordered)) = setting.displaced.take_if(|(own, _)| own.moment.thread == thread) {
                self.mix_up =
                    Some(MixUp { index, launch: call.origin.clone(), intruder: setting.call.clone(), is_ordered });
            }
        }
        self.launches.retain(|launch| launch.moment.thread != thread);
        self.launches.drain(..self.launches.len().saturating_sub(THREADS));
        self.launches.push(call);

        let has_launched = |thread| self.launches.iter().any(|launch| launch.moment.thread == thread);
        let Some(mix_up) = self.mix_up.take_if(|mix_up| has_launched(mix_up.intruder.moment.thread)) else { return };
        if !std::mem::replace(&mut self.has_mix_up_finding, true) {
            let index = mix_up.index;
            let message =
                format!("`{kernel}` is launched with another thread's argument {index} in place of this one's");
            let severity = if mix_up.is_ordered || !sees_order() { Severity::Warning } else { Severity::Error };
            let related = mix_up.intruder.origin.related("the other thread sets it".into());
            mix_up.launch.report(finding(kernel, severity, message), Some(related));
        }
    }
}

fn finding(kernel: &str, severity: Severity, message: String) -> Finding {
    Finding {
        kernel: Some(kernel.into()),
        notes: vec!["a kernel object has one set of arguments, and setting them is not thread-safe".into()],
        help: Some("give each thread its own kernel object, or hold one lock from the first set to the enqueue".into()),
        ..Finding::new(Kind::HostRace, severity, message)
    }
}
