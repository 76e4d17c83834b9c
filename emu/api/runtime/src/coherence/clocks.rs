//! Vector clocks that tell whether a command is ordered after another device's.
//!
//! Each device runs one command at a time, and counts them. Order passes between devices through wait lists, and
//! through the host's seeing an event's status before it enqueues a command or sets a user event.
//!
//! The host's checks have finer clocks, but results must not depend on whether those are on. These err only towards
//! order: all commands of one device count as ordered, and what one host thread has seen counts for all.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use wavegrind_command::DeviceId;

/// For each device, how many of its commands are sure to have ended.
#[derive(Clone, Default)]
struct Clock(Vec<u64>);

impl Clock {
    fn get(&self, device: DeviceId) -> u64 {
        self.0.get(device.0).copied().unwrap_or(0)
    }

    fn entry(&mut self, device: DeviceId) -> &mut u64 {
        self.0.resize(self.0.len().max(device.0 + 1), 0);
        &mut self.0[device.0]
    }

    fn join(&mut self, other: &Self) {
        for (index, &count) in other.0.iter().enumerate() {
            let own = self.entry(DeviceId(index));
            *own = count.max(*own);
        }
    }
}

/// An event's clocks. A command's are set when it starts, and a user event's when the program sets it.
#[derive(Default)]
pub(crate) struct Stamp {
    at_start: OnceLock<Clock>,
    at_end: OnceLock<Clock>,
}

/// Where a command stands among the others of its context.
#[derive(Clone)]
pub(crate) struct Position {
    /// Rises in the order of enqueueing.
    pub serial: u64,
    pub stamp: Arc<Stamp>,
    /// What the host had seen when it enqueued the command.
    host: Clock,
    /// Emptied when the command starts.
    wait_list: Vec<Arc<Stamp>>,
}

impl Position {
    /// Whether it is ordered after a command on `device`. Both have started.
    pub fn follows(&self, other: &Self, device: DeviceId) -> bool {
        let count = |position: &Self| position.stamp.at_end.get().map_or(0, |clock| clock.get(device));
        count(self) >= count(other)
    }
}

#[derive(Default)]
pub(crate) struct Clocks(Mutex<State>);

#[derive(Default)]
struct State {
    host: Clock,
    /// At the end of the command that each has started last.
    devices: FxHashMap<DeviceId, Clock>,
    enqueued: u64,
}

impl Clocks {
    pub fn enqueue(&self, wait_list: Vec<Arc<Stamp>>) -> Position {
        let mut state = self.0.lock();
        state.enqueued += 1;
        Position { serial: state.enqueued, stamp: Arc::default(), host: state.host.clone(), wait_list }
    }

    /// To be called once a command's predecessors have ended, also if it is not to run.
    pub fn start(&self, device: DeviceId, position: &mut Position) {
        let mut state = self.0.lock();
        let clock = state.devices.entry(device).or_default();
        clock.join(&position.host);
        for earlier in std::mem::take(&mut position.wait_list) {
            earlier.at_end.get().into_iter().for_each(|ended| clock.join(ended));
        }
        position.stamp.at_start.get_or_init(|| clock.clone());
        *clock.entry(device) += 1;
        position.stamp.at_end.get_or_init(|| clock.clone());
    }

    pub fn set_user_event(&self, stamp: &Stamp) {
        stamp.at_end.get_or_init(|| self.0.lock().host.clone());
    }

    /// The host has seen that a command runs.
    pub fn observe_start(&self, stamp: &Stamp) {
        stamp.at_start.get().into_iter().for_each(|clock| self.0.lock().host.join(clock));
    }

    /// The host has seen an event complete or fail.
    pub fn observe_end(&self, stamp: &Stamp) {
        stamp.at_end.get().into_iter().for_each(|clock| self.0.lock().host.join(clock));
    }

    /// The host has seen a queue of this device finish.
    pub fn observe_finish(&self, device: DeviceId) {
        let State { host, devices, .. } = &mut *self.0.lock();
        devices.get(&device).into_iter().for_each(|clock| host.join(clock));
    }
}
