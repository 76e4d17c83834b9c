//! The commands that go somewhere.

use super::{Reply, moved, number, optional, said};
use crate::debugger::Follow;
use crate::motion::Stride;
use crate::{Debugger, Direction, Rerun, parse_coordinates};
use anyhow::{Context, Result, anyhow, ensure};
use wavegrind_findings::unknown_name;

impl Debugger {
    pub(super) fn steps(&mut self, stride: Stride, direction: Direction, count: &str) -> Result<Reply> {
        for _ in 0..optional::<u64>(count)?.unwrap_or(1) {
            self.activity.check()?;
            if let Some(report) = self.step(stride, direction)? {
                return moved(report);
            }
        }
        moved("")
    }

    pub(super) fn set_follow(&mut self, name: &str) -> Result<Reply> {
        let named = Follow::ALL.into_iter().find(|each| each.name() == name);
        let next = name.is_empty().then(|| Follow::ALL[(self.follow as usize + 1) % Follow::ALL.len()]);
        self.follow =
            named.or(next).ok_or_else(|| anyhow!(unknown_name("unit", name, Follow::ALL.map(Follow::name))))?;
        said(format!("Steps follow the {}.", self.follow.name()))
    }

    pub(super) fn go_to_command(&mut self, index: &str) -> Result<Reply> {
        let index = number(index)?;
        self.trace().process_of(index)?;
        self.go_to(index).and_then(|()| moved(""))
    }

    pub(super) fn go_to_finding(&mut self, text: &str) -> Result<Reply> {
        let index = number::<usize>(text)?.wrapping_sub(1);
        let count = self.timeline.findings.len();
        ensure!(index < count, "there is no finding {text}; the trace has {count}, and `info findings` lists them");
        self.visit_finding(index, 0)?;
        moved(self.timeline.findings[index].render())
    }

    pub(super) fn go_to_difference(&mut self, _: &str) -> Result<Reply> {
        ensure!(self.counterpart.is_some(), "there is no other run; give two traces, or --against");
        let differences = &self.timeline.differences;
        let next = differences.iter().find(|each| each.command > self.command).or(differences.first());
        let next = next.context("the two runs do not differ")?.clone();
        self.go_to(next.command).and_then(|()| moved(next.details))
    }

    /// The present launch or else the next, in which the caller must show a group.
    fn launch(&mut self) -> Result<&mut Rerun> {
        self.open_launch(self.upcoming_launch()?)
    }

    pub(super) fn go_to_group(&mut self, id: &str) -> Result<Reply> {
        let id = parse_coordinates(id)?;
        let rerun = self.launch()?;
        rerun.switch_to(rerun.group_index(id)?, 0, u64::MAX)?;
        rerun.select_from(rerun.mask());
        moved("")
    }

    pub(super) fn go_to_wave(&mut self, text: &str) -> Result<Reply> {
        let wave = number(text)?;
        let rerun = self.rerun_mut()?;
        ensure!(wave < rerun.wave_count(), "there is no wavefront {wave}; the last is {}", rerun.wave_count() - 1);
        rerun.switch_to(rerun.group, wave, u64::MAX)?;
        rerun.select_from(rerun.mask());
        moved("")
    }

    pub(super) fn go_to_item(&mut self, id: &str) -> Result<Reply> {
        let id = parse_coordinates(id)?;
        self.launch()?.go_to_item(id).and_then(|()| moved(""))
    }

    pub(super) fn select_lane(&mut self, text: &str) -> Result<Reply> {
        let lane = number(text)?;
        let rerun = self.rerun_mut()?;
        ensure!(lane < rerun.items().len(), "there is no lane {lane}; the last is {}", rerun.items().len() - 1);
        rerun.lane = lane;
        moved("")
    }

    pub(super) fn select_frame(
        &mut self,
        text: &str,
        choose: fn(usize, Option<usize>) -> Option<usize>,
    ) -> Result<Reply> {
        let given = optional(text)?;
        let rerun = self.rerun_mut()?;
        let frame = choose(rerun.frame, given).filter(|&frame| frame < rerun.points().count());
        rerun.frame = frame.context("the call stack has no such frame")?;
        moved("")
    }
}
