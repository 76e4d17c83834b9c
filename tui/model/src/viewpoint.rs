//! Looks at the present moment from any wavefront, frame and lane of the group, without going there.

use crate::Direction::{Backward, Forward};
use crate::{Debugger, Frame, Rerun};
use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewpoint {
    pub wave: usize,
    /// 0 is the innermost.
    pub frame: usize,
    /// `None` for the selected one or, in another wavefront, the first that is active.
    pub lane: Option<usize>,
}

impl Rerun {
    /// The index of the stop that a wavefront has last come to, unless it has not started or the tape starts later.
    fn latest_stop(&self, wave: usize) -> Option<usize> {
        self.tape.stops[..=self.tape.at].iter().rposition(|stop| stop.wave == wave)
    }

    /// The call stack of any wavefront, as far as it is known.
    pub(crate) fn frames_of(&mut self, wave: usize) -> Vec<Frame> {
        let Some(theirs) = self.latest_stop(wave) else { return Vec::new() };
        let own = std::mem::replace(&mut self.tape.at, theirs);
        let frames = self.frames();
        self.tape.at = own;
        frames
    }

    /// Goes back to a wavefront's latest stop or, if it has not started, on to its first.
    pub(crate) fn go_to_latest_stop(&mut self, wave: usize) -> Result<()> {
        ensure!(wave < self.wave_count(), "there is no wavefront {wave}");
        let tick = self.tape.tick();
        let is_theirs = |rerun: &mut Self| Ok(rerun.wave() == wave);
        if self.wave() != wave {
            if !self.scan(Backward, is_theirs)? {
                self.show(self.group, tick, Forward)?;
                self.scan(Forward, is_theirs)?;
            }
            self.select_from(self.mask());
        }
        self.frame = 0;
        Ok(())
    }
}

impl Debugger {
    /// Empty outside a kernel, and for a wavefront whose place is not known.
    pub fn frames_of(&mut self, wave: usize) -> Vec<Frame> {
        self.rerun_mut().map(|rerun| rerun.frames_of(wave)).unwrap_or_default()
    }

    /// Does some work as if a viewpoint were selected. Memory stays as it is now. The work must not go anywhere.
    pub fn viewing<T>(&mut self, viewpoint: Viewpoint, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let rerun = self.rerun_mut()?;
        let is_elsewhere = viewpoint.wave != rerun.wave();
        if is_elsewhere {
            // If the work did this, it would tape the group again around the wrong stop.
            rerun.follow_earlier()?;
        }
        let theirs = rerun.latest_stop(viewpoint.wave).context("that wavefront's place is not known; step in it")?;
        let own = std::mem::replace(&mut rerun.tape.at, theirs);
        let frame = std::mem::replace(&mut rerun.frame, viewpoint.frame);
        let lane = rerun.lane;
        if is_elsewhere {
            rerun.select_from(rerun.mask());
        }
        rerun.lane = viewpoint.lane.unwrap_or(rerun.lane).min(rerun.items().len() - 1);
        let outcome = work(self);
        if let Ok(rerun) = self.rerun_mut() {
            if is_elsewhere {
                rerun.tape.at = own;
            }
            rerun.frame = frame;
            rerun.lane = lane;
        }
        outcome
    }
}
