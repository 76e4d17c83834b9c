//! Breakpoints and watchpoints, and the test of a stop against them.

use crate::Direction::{self, Backward, Forward};
use crate::bytes::Bytes;
use crate::program::{BreakLocation, Line, Program};
use crate::search::SearchTerms;
use crate::spot::{MemorySource, Spot};
use crate::tape::ObjectBytes;
use crate::{Rerun, Value, evaluate};
use anyhow::{Context, Result};
use wavegrind_engine::stepping::Point;
use wavegrind_ir::{CType, Target, lanes_of};
use wavegrind_trace::Step;

pub(crate) enum Trigger {
    /// With its line in the launch that it is armed for.
    At(BreakLocation, Option<Line>),
    Watch(Watch),
}

pub(crate) struct Watch {
    pub text: String,
    /// What is watched. It is decided at the first stop where the expression compiles.
    anchor: Option<Anchor>,
    /// Its object and bytes in the launch that it is armed for.
    place: Option<ObjectBytes>,
    last: Option<Value>,
    evaluation: Evaluation,
}

enum Anchor {
    /// Global memory, in all commands of a process, or each group's local memory in one launch.
    Memory { spot: Spot, ty: CType, target: Target, command: usize },
    /// Any other expression, for one work-item of one launch.
    Item { command: usize, item: [u64; 3] },
}

pub(crate) struct Breakpoint {
    pub number: usize,
    pub trigger: Trigger,
    pub condition: Option<String>,
    pub is_enabled: bool,
    pub hits: u64,
    /// Of the condition.
    evaluation: Evaluation,
}

#[derive(Default)]
pub struct Breakpoints {
    pub(crate) all: Vec<Breakpoint>,
    last_number: usize,
    /// Whether the line that the motion started on is still running.
    is_on_first_line: bool,
}

/// How an expression has fared. One that fails at some stops may be meant for others, so only one that has failed
/// wherever it was tried counts as a mistake.
#[derive(PartialEq, Eq)]
enum Evaluation {
    Untried,
    /// With the first error.
    Failed(String),
    Succeeded,
}

impl Evaluation {
    fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        match &outcome {
            Ok(_) => *self = Self::Succeeded,
            Err(error) if *self == Self::Untried => *self = Self::Failed(error.to_string()),
            Err(_) => {}
        }
        outcome.ok()
    }

    fn take_failure(&mut self) -> Option<String> {
        let Self::Failed(error) = self else { return None };
        let error = std::mem::take(error);
        *self = Self::Untried;
        Some(error)
    }
}

impl Watch {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), anchor: None, place: None, last: None, evaluation: Evaluation::Untried }
    }

    pub fn settle(&mut self, rerun: &Rerun) -> Result<()> {
        let ty = rerun.compile(&self.text)?.ty.clone();
        let command = rerun.command;
        let spot = rerun.place_of(&self.text).ok().and_then(|(object, range)| rerun.spot(object, range).ok());
        self.anchor = Some(match spot {
            Some(spot) => Anchor::Memory { spot, ty, target: rerun.target(), command },
            None => Anchor::Item { command, item: rerun.items()[rerun.lane] },
        });
        self.begin_group(rerun);
        Ok(())
    }

    fn begin_group(&mut self, rerun: &Rerun) {
        self.place = match &self.anchor {
            Some(Anchor::Memory { spot, .. }) => rerun.places(spot).into_iter().next(),
            _ => None,
        };
        self.last = self.read(rerun);
    }

    fn read(&self, rerun: &Rerun) -> Option<Value> {
        match self.anchor.as_ref()? {
            Anchor::Memory { ty, .. } => {
                let (object, range) = self.place.as_ref()?;
                Some(Value {
                    ty: ty.clone(),
                    bytes: rerun.tape.read(*object, range.start as usize..range.end as usize, 0),
                })
            }
            Anchor::Item { item, .. } => {
                let lane = rerun.items().iter().position(|id| id == item)?;
                // Other lanes may have begun a new life of its variables, which is no change of its own.
                rerun.evaluate(&self.text, lane).ok().filter(|value| rerun.is_active(lane) || !value.is_undefined())
            }
        }
    }

    fn applies_to(&self, command: usize, step: &Step) -> bool {
        match &self.anchor {
            None => true,
            Some(Anchor::Memory { spot: Spot { source: MemorySource::Device(root), .. }, .. }) => {
                step.effects.iter().any(|patch| patch.memory == *root)
            }
            Some(Anchor::Memory { command: own, .. } | Anchor::Item { command: own, .. }) => *own == command,
        }
    }

    /// Returns whether it can stop the launch.
    fn arm(&mut self, rerun: &mut Rerun) -> Result<bool> {
        let applies = self.applies_to(rerun.command, &rerun.step);
        let is_global = match &self.anchor {
            Some(Anchor::Memory { spot, .. }) => matches!(spot.source, MemorySource::Device(_)),
            Some(Anchor::Item { .. }) => false,
            None => {
                let points = rerun.kernel.symbols.statements.iter().flatten().map(|statement| statement.point);
                let mut attempts = points.chain([rerun.end_point()]).map(|point| rerun.compile_at(point, &self.text));
                let Some(expression) = attempts.find_map(Result::ok) else {
                    self.evaluation.note(rerun.compile_at(rerun.end_point(), &self.text));
                    return Ok(false);
                };
                evaluate::reads_global_memory(&expression)
            }
        };
        if applies && is_global {
            rerun.follow_earlier()?;
        }
        Ok(applies)
    }

    /// Adds the groups of a launch that can change it. `None` if any can.
    fn add_to(&self, terms: &mut SearchTerms, rerun: &Rerun) -> Option<()> {
        match self.anchor.as_ref()? {
            Anchor::Memory { spot: Spot { source: MemorySource::Local(_), .. }, .. } => return None,
            Anchor::Memory { spot, .. } => terms.written.push(spot.clone()),
            Anchor::Item { item, .. } => terms.groups.push(rerun.locate(*item).ok()?.0),
        }
        Some(())
    }

    /// The earlier value, if it has changed, and the lanes that may have changed it.
    fn change(&mut self, rerun: &Rerun, direction: Direction) -> Option<(Value, u64)> {
        let now = self.read(rerun)?;
        let old = self.last.replace(now).filter(|old| Some(old) != self.last.as_ref())?;
        let writers = match (&self.anchor, &self.place) {
            (Some(Anchor::Item { item, .. }), _) => 1 << rerun.wave_and_lane(*item)?.1,
            (_, Some((object, range))) => {
                let index = rerun.tape.at.saturating_sub(usize::from(direction == Forward));
                let writes = rerun.tape.accesses_after(index).iter().filter(|at| at.writes && at.object == *object);
                writes.flat_map(|write| write.lanes_in(range.clone())).last().map_or(0, |lane| 1 << lane)
            }
            _ => 0,
        };
        Some((old, writers))
    }
}

impl Breakpoint {
    pub fn set_condition(&mut self, condition: Option<&str>) {
        self.condition = condition.map(String::from);
        self.evaluation = Evaluation::Untried;
    }

    /// The first lane of a mask that meets the condition.
    fn meeting(&mut self, rerun: &Rerun, mask: u64) -> Option<usize> {
        let Some(condition) = &self.condition else { return lanes_of(mask).next() };
        lanes_of(mask)
            .find(|&lane| self.evaluation.note(rerun.evaluate(condition, lane)).is_some_and(|value| value.holds()))
    }

    fn stops_at(&mut self, rerun: &Rerun, line: Line) -> Option<usize> {
        let own = rerun.line();
        (own.is_on_row_of(line) && own.column >= line.column).then(|| self.meeting(rerun, rerun.mask()))?
    }

    /// Returns whether it can stop the launch.
    fn arm(&mut self, rerun: &mut Rerun) -> Result<bool> {
        let (place, armed) = match &mut self.trigger {
            Trigger::Watch(watch) => return watch.arm(rerun),
            Trigger::At(place, armed) => (place, armed),
        };
        *armed = rerun.program.resolve(place);
        let Some(line) = *armed else { return Ok(false) };
        let statements = rerun.kernel.symbols.statements.iter().zip(rerun.kernel.lines.iter());
        let on_line = statements.filter(|(_, at)| at.is_some_and(|at| at.is_on_row_of(line)));
        let points: Vec<Point> = on_line.filter_map(|(statement, _)| Some(statement.as_ref()?.point)).collect();
        let is_end = rerun.program.line(rerun.kernel.symbols.end).is_some_and(|end| end.is_on_row_of(line));
        let Some(condition) = &self.condition else { return Ok(is_end || !points.is_empty()) };
        let (compiled, failed): (Vec<_>, Vec<_>) =
            points.iter().map(|&at| rerun.compile_at(at, condition)).partition(Result::is_ok);
        if let Some(error) = failed.into_iter().next().filter(|_| compiled.is_empty()) {
            self.evaluation.note(error);
        }
        if compiled.iter().flatten().any(|expression| evaluate::reads_global_memory(expression)) {
            rerun.follow_earlier()?;
        }
        Ok(is_end || !compiled.is_empty())
    }

    /// If it stops here, selects the lane that it stops for and gives its message.
    fn test(&mut self, rerun: &mut Rerun, direction: Direction, skips_lines: bool) -> Result<Option<String>> {
        let watch = match &mut self.trigger {
            &mut Trigger::At(_, Some(line)) if !skips_lines => return self.test_line(rerun, direction, line),
            Trigger::Watch(watch) if watch.applies_to(rerun.command, &rerun.step) => watch,
            _ => return Ok(None),
        };
        if watch.anchor.is_none() {
            let settled = watch.settle(rerun);
            watch.evaluation.note(settled);
        }
        let Some((old, writers)) = watch.change(rerun, direction) else { return Ok(None) };
        let [old, new] = [Some(&old), watch.last.as_ref()]
            .map(|value| value.map(|value| rerun.format(value, false)).unwrap_or_default());
        let report = watch_report(self.number, &watch.text, &old, &new);
        let candidates = if writers == 0 { rerun.mask() } else { writers };
        Ok(self.meeting(rerun, candidates).map(|lane| {
            rerun.lane = lane;
            report
        }))
    }

    fn test_line(&mut self, rerun: &mut Rerun, direction: Direction, line: Line) -> Result<Option<String>> {
        let Some(mut lane) = self.stops_at(rerun, line) else { return Ok(None) };
        // Going backwards too, it stops at the line's first statement.
        while direction == Backward && !rerun.stop().starts_line && rerun.advance(Backward)? {
            match self.stops_at(rerun, line) {
                Some(earlier) => lane = earlier,
                None => {
                    rerun.advance(Forward)?;
                    break;
                }
            }
        }
        rerun.lane = lane;
        Ok(Some(format!("Breakpoint {}", self.number)))
    }
}

fn watch_report(number: usize, text: &str, old: &str, new: &str) -> String {
    format!("Watchpoint {number}: {text}\nOld value = {old}\nNew value = {new}")
}

impl Breakpoints {
    pub(crate) fn add(&mut self, trigger: Trigger, condition: Option<&str>) -> usize {
        self.last_number += 1;
        let number = self.last_number;
        let condition = condition.map(String::from);
        self.all.push(Breakpoint {
            number,
            trigger,
            condition,
            is_enabled: true,
            hits: 0,
            evaluation: Evaluation::Untried,
        });
        number
    }

    pub(crate) fn get(&mut self, number: &str) -> Result<&mut Breakpoint> {
        let found = self.all.iter_mut().find(|each| number.parse() == Ok(each.number));
        found.with_context(|| format!("there is no breakpoint {number}; `info breakpoints` lists them"))
    }

    fn enabled(&mut self) -> impl Iterator<Item = &mut Breakpoint> {
        self.all.iter_mut().filter(|each| each.is_enabled)
    }

    /// The number and line of each breakpoint in the present launch's program.
    pub fn lines(&self, rerun: &Rerun) -> Vec<(usize, Line)> {
        let line = |each: &Breakpoint| match &each.trigger {
            Trigger::At(place, _) if each.is_enabled => Some((each.number, rerun.program.resolve(place)?)),
            _ => None,
        };
        self.all.iter().filter_map(line).collect()
    }

    /// Whether a launch is worth opening.
    pub(crate) fn may_stop(&mut self, command: usize, step: &Step, program: &Program) -> bool {
        self.enabled().any(|each| match &each.trigger {
            Trigger::At(place, _) => program.resolve(place).is_some(),
            Trigger::Watch(watch) => watch.applies_to(command, step),
        })
    }

    /// Gets ready for a motion within a launch. Returns whether any can stop it.
    pub(crate) fn arm(&mut self, rerun: &mut Rerun) -> Result<bool> {
        let any = self.enabled().try_fold(false, |any, each| each.arm(rerun).map(|applies| any || applies))?;
        if rerun.is_placed() {
            rerun.frame = 0;
            self.begin_group(rerun);
        }
        self.is_on_first_line = rerun.is_placed();
        Ok(any)
    }

    /// What marks the groups in which they can stop the launch that they are armed for. `None` if any group may.
    pub(crate) fn search_terms(&mut self, rerun: &Rerun) -> Option<SearchTerms> {
        let end = rerun.program.line(rerun.kernel.symbols.end);
        let mut terms = SearchTerms::default();
        for each in self.enabled() {
            match &each.trigger {
                Trigger::At(_, Some(line)) if end.is_some_and(|end| end.is_on_row_of(*line)) => return None,
                Trigger::At(_, Some(line)) => {
                    // The tape must try a condition until it has once had a value, or a mistake in it would go unseen.
                    let condition = each.condition.clone().filter(|_| each.evaluation == Evaluation::Succeeded);
                    terms.probes.lines.push((*line, condition));
                }
                Trigger::Watch(watch) if watch.applies_to(rerun.command, &rerun.step) => {
                    watch.add_to(&mut terms, rerun)?
                }
                _ => {}
            }
        }
        Some(terms)
    }

    /// Takes the watched values as they are now.
    pub(crate) fn begin_group(&mut self, rerun: &Rerun) {
        self.is_on_first_line = false;
        for each in self.enabled() {
            if let Trigger::Watch(watch) = &mut each.trigger {
                watch.begin_group(rerun);
            }
        }
    }

    /// Tests a stop that a motion has just come to. With `only_watches`, lines do not count.
    pub(crate) fn test(
        &mut self,
        rerun: &mut Rerun,
        direction: Direction,
        only_watches: bool,
    ) -> Result<Option<String>> {
        self.is_on_first_line &= direction == Forward && !rerun.stop().starts_line;
        let skips_lines = only_watches || self.is_on_first_line;
        let mut reports = Vec::new();
        for each in self.enabled() {
            let report = each.test(rerun, direction, skips_lines)?;
            each.hits += u64::from(report.is_some());
            reports.extend(report);
        }
        Ok((!reports.is_empty()).then(|| reports.join("\n")))
    }

    /// Tests writes from outside kernels. `contents` gives some bytes before and after them, if they may have changed.
    pub(crate) fn test_writes(
        &mut self,
        direction: Direction,
        mut contents: impl FnMut(&Spot) -> Result<Option<[Bytes; 2]>>,
    ) -> Result<Option<String>> {
        let mut reports = Vec::new();
        for each in self.enabled() {
            let Trigger::Watch(watch) = &each.trigger else { continue };
            let Some(Anchor::Memory { spot, ty, target, .. }) = &watch.anchor else { continue };
            let Some([before, after]) = contents(spot)? else { continue };
            if before.means_the_same_as(&after) {
                continue;
            }
            let in_order = if direction == Forward { [before, after] } else { [after, before] };
            let [old, new] = in_order.map(|bytes| Value { ty: ty.clone(), bytes }.plain_text(*target));
            reports.push(watch_report(each.number, &watch.text, &old, &new));
            if each.condition.is_some() {
                reports.push("Its condition is not tested outside kernels.".into());
            }
            each.hits += 1;
        }
        Ok((!reports.is_empty()).then(|| reports.join("\n")))
    }

    /// The message for a breakpoint whose expression has failed wherever it was evaluated.
    pub(crate) fn problem(&mut self) -> Option<String> {
        self.enabled().find_map(|each| {
            let of_watch = match &mut each.trigger {
                Trigger::Watch(watch) => watch.evaluation.take_failure(),
                Trigger::At(..) => None,
            };
            let problem = of_watch.or_else(|| each.evaluation.take_failure())?;
            Some(format!("breakpoint {} could never be tested: {problem}", each.number))
        })
    }
}
