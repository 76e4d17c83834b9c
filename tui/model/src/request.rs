//! What a client can ask of the debugger, and what it hears back. Typed commands become these too.

use crate::motion::StepKind;
use crate::{Debugger, Direction};
use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Step(StepKind, Direction),
    /// Runs to a breakpoint, or to a finding that is caught.
    Continue(Direction),
    /// Goes to a command, and stays outside it.
    Command(usize),
    /// By its index in the timeline.
    Finding(usize),
    /// Goes to the next place of the finding that was last visited.
    OtherSide,
    Group([u64; 3]),
    Wavefront(usize),
    /// Goes back to where a wavefront last was or, if it has not started, on to its start.
    LatestStop(usize),
    /// By its global id.
    Item([u64; 3]),
    Lane(usize),
    /// Selects a frame of the call stack; 0 is the innermost.
    Frame(usize),
}

/// What a request or a command has to say.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// For people. A client takes its facts from the other fields, and from the debugger.
    pub text: String,
    /// Whether the debugger has gone somewhere, which [`Debugger::position`] describes.
    pub has_moved: bool,
    pub reason: Reason,
    /// Whether [`Debugger::chain`] is new or has grown.
    pub has_answer: bool,
    pub wants_to_quit: bool,
}

/// Why the debugger is where it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reason {
    #[default]
    Asked,
    /// The numbers of the breakpoints and watchpoints that have stopped it.
    Breakpoints(Vec<usize>),
    /// By its index in the timeline.
    Finding(usize),
    Difference,
    /// The trace goes no further in this direction.
    Edge(Direction),
}

impl Reply {
    pub(crate) fn arrived(text: String, reason: Reason) -> Self {
        Self { text, has_moved: true, reason, ..Self::default() }
    }
}

impl Debugger {
    pub fn request(&mut self, request: Request) -> Result<Reply> {
        self.answer(|debugger| debugger.carry_out(request))
    }

    /// Does what follows each request and each command.
    pub(crate) fn answer(&mut self, work: impl FnOnce(&mut Self) -> Result<Reply>) -> Result<Reply> {
        let hits_before = Vec::from_iter(self.breakpoints.all.iter().map(|each| (each.number, each.hits)));
        let mut reply = work(self)?;
        let were_hit = self
            .breakpoints
            .all
            .iter()
            .filter(|each| each.hits > 0 && !hits_before.contains(&(each.number, each.hits)));
        let numbers = Vec::from_iter(were_hit.map(|each| each.number));
        if !numbers.is_empty() {
            reply.reason = Reason::Breakpoints(numbers);
        }
        if let Some(rerun) = self.rerun.as_mut().filter(|rerun| rerun.is_placed()) {
            self.displays.iter().try_for_each(|text| rerun.prepare_for(text))?;
        }
        Ok(reply)
    }

    pub(crate) fn carry_out(&mut self, request: Request) -> Result<Reply> {
        let mut text = String::new();
        match request {
            Request::Step(kind, direction) => text = self.step(kind, direction)?.unwrap_or_default(),
            Request::Continue(direction) => return self.run_to_stop(direction),
            Request::Command(index) => {
                self.trace().process_of(index)?;
                self.go_to(index)?;
            }
            Request::Finding(index) => return self.arrive_at_finding(index),
            Request::OtherSide => text = self.visit_other_side()?,
            Request::Group(id) => {
                let rerun = self.open_launch(self.upcoming_launch()?)?;
                rerun.switch_to(rerun.group_index(id)?, 0, u64::MAX)?;
                rerun.select_from(rerun.mask());
            }
            Request::Wavefront(wave) => {
                let rerun = self.rerun_mut()?;
                let last = rerun.wave_count() - 1;
                ensure!(wave <= last, "there is no wavefront {wave}; the last is {last}");
                rerun.switch_to(rerun.group, wave, u64::MAX)?;
                rerun.select_from(rerun.mask());
            }
            Request::LatestStop(wave) => self.rerun_mut()?.go_to_latest_stop(wave)?,
            Request::Item(id) => self.open_launch(self.upcoming_launch()?)?.go_to_item(id)?,
            Request::Lane(lane) => {
                let rerun = self.rerun_mut()?;
                let last = rerun.items().len() - 1;
                ensure!(lane <= last, "there is no lane {lane}; the last is {last}");
                rerun.lane = lane;
            }
            Request::Frame(frame) => {
                let rerun = self.rerun_mut()?;
                rerun.points().nth(frame).context("the call stack has no such frame")?;
                rerun.frame = frame;
            }
        }
        Ok(Reply::arrived(text, Reason::Asked))
    }

    fn arrive_at_finding(&mut self, index: usize) -> Result<Reply> {
        let count = self.timeline.findings.len();
        let number = index.wrapping_add(1);
        ensure!(index < count, "there is no finding {number}; the trace has {count}, and `info findings` lists them");
        self.visit_finding(index, 0)?;
        Ok(Reply::arrived(self.timeline.findings[index].render(), Reason::Finding(index)))
    }
}
