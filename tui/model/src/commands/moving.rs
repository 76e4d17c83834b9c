//! The commands that go somewhere.

use super::{Reply, moved, optional, said};
use crate::debugger::Follow;
use crate::motion::StepKind;
use crate::search::NanScope;
use crate::{Debugger, Direction, Reason, Request};
use anyhow::{Context, Result, anyhow, ensure};
use wavegrind_findings::unknown_name;

impl Debugger {
    pub(super) fn steps(&mut self, kind: StepKind, direction: Direction, count: &str) -> Result<Reply> {
        for _ in 0..optional::<u64>(count)?.unwrap_or(1) {
            self.activity.check()?;
            if let Some(report) = self.step(kind, direction)? {
                return moved(report);
            }
        }
        moved("")
    }

    pub(super) fn go_to_nan(&mut self, scope: &str) -> Result<Reply> {
        ensure!("output".starts_with(scope), "`nan` takes `output` or nothing, not `{scope}`");
        moved(self.run_to_nan(if scope.is_empty() { NanScope::Anywhere } else { NanScope::Output })?)
    }

    pub(super) fn set_follow(&mut self, name: &str) -> Result<Reply> {
        let named = Follow::ALL.into_iter().find(|each| each.name() == name);
        let next = name.is_empty().then(|| Follow::ALL[(self.follow as usize + 1) % Follow::ALL.len()]);
        self.follow =
            named.or(next).ok_or_else(|| anyhow!(unknown_name("unit", name, Follow::ALL.map(Follow::name))))?;
        said(format!("Steps follow the {}.", self.follow.name()))
    }

    pub(super) fn go_to_difference(&mut self, _: &str) -> Result<Reply> {
        ensure!(self.counterpart.is_some(), "there is no other run; give two traces, or --against");
        let differences = &self.timeline.differences;
        let next = differences.iter().find(|each| each.command > self.command).or(differences.first());
        let next = next.context("the two runs do not differ")?.clone();
        self.go_to(next.command)?;
        Ok(Reply { reason: Reason::Difference, ..moved(next.details)? })
    }

    pub(super) fn select_frame(
        &mut self,
        text: &str,
        choose: fn(usize, Option<usize>) -> Option<usize>,
    ) -> Result<Reply> {
        let given = optional(text)?;
        let frame = choose(self.rerun_mut()?.frame, given);
        self.carry_out(Request::Frame(frame.unwrap_or(usize::MAX)))
    }
}
