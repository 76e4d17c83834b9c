//! Lets the threads of a launch agree that none of them can go on.

use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    /// All its groups were stalled throughout a round that began in this epoch.
    Stalled(u64),
    /// It has finished, or not begun.
    Gone,
}

pub struct DeadlockDetector(Mutex<State>);

struct State {
    /// It ends whenever a thread may have changed memory.
    epoch: u64,
    /// By thread.
    activities: Vec<Activity>,
}

impl DeadlockDetector {
    pub fn new(threads: usize) -> Self {
        Self(Mutex::new(State { epoch: 0, activities: vec![Activity::Gone; threads] }))
    }

    pub fn epoch(&self) -> u64 {
        self.0.lock().epoch
    }

    pub fn set(&self, thread: usize, activity: Activity) {
        let mut state = self.0.lock();
        state.epoch += 1;
        state.activities[thread] = activity;
    }

    /// A thread has got nowhere in a round that began in `epoch`. Returns whether this makes a deadlock,
    /// which it must then deal with: no other thread is told of the same one.
    pub fn stall(&self, thread: usize, epoch: u64) -> bool {
        let mut state = self.0.lock();
        state.activities[thread] = Activity::Stalled(epoch);
        let stuck = [Activity::Gone, Activity::Stalled(state.epoch)];
        let is_deadlock = state.activities.iter().all(|activity| stuck.contains(activity));
        if is_deadlock {
            state.epoch += 1;
            state.activities[thread] = Activity::Working;
        }
        is_deadlock
    }
}
