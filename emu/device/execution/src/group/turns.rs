//! The order in which a group's wavefronts take their turns.

use wavegrind_schedule::Schedule;

#[derive(Default)]
pub struct Turns {
    /// Empty in the reference schedule.
    wavefronts: Vec<usize>,
    barriers_passed: u64,
}

impl Turns {
    #[inline(always)]
    pub fn begin(&mut self, schedule: Schedule, group: u64, wavefronts: usize) {
        if !schedule.is_reference() {
            self.wavefronts.resize(wavefronts, 0);
            self.barriers_passed = 0;
            self.arrange(schedule, group);
        }
    }

    #[inline(always)]
    pub fn pass_barrier(&mut self, schedule: Schedule, group: u64) {
        if !self.wavefronts.is_empty() {
            self.barriers_passed += 1;
            self.arrange(schedule, group);
        }
    }

    #[inline(always)]
    pub fn wavefront_at(&self, turn: usize) -> usize {
        self.wavefronts.get(turn).copied().unwrap_or(turn)
    }

    #[inline(never)]
    fn arrange(&mut self, schedule: Schedule, group: u64) {
        let order = schedule.wavefronts(self.wavefronts.len() as u64, group, self.barriers_passed);
        for (wavefront, turn) in self.wavefronts.iter_mut().zip(0..) {
            *wavefront = order.at(turn) as usize;
        }
    }
}
