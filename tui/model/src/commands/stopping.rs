//! The commands that manage breakpoints and watchpoints.

use super::{Reply, number, said};
use crate::Debugger;
use crate::breakpoints::{Trigger, Watch};
use crate::program::Place;
use anyhow::{Result, bail, ensure};

fn split_condition(text: &str) -> (&str, Option<&str>) {
    let at = text.find(" if ").or(text.find(" if("));
    at.map_or((text, None), |at| (text[..at].trim(), Some(text[at + " if".len()..].trim())))
}

impl Debugger {
    pub(super) fn add_breakpoint(&mut self, text: &str) -> Result<Reply> {
        let (at, condition) = split_condition(text);
        ensure!(!at.is_empty(), "say where to stop, as in `break 7 if l == 5`");
        let place = match at.rsplit_once(':') {
            Some((file, line)) => Place::Line(Some(file.into()), number(line)?),
            None => at.parse().map_or_else(|_| Place::Function(at.into()), |line| Place::Line(None, line)),
        };
        let (earlier, later) =
            self.timeline.launches.split_at(self.timeline.launches.partition_point(|&at| at < self.command));
        for launch in [later, earlier].concat() {
            let program = self.program(launch)?;
            if let Some(line) = program.resolve(&place) {
                let (file, line) = program.name(line.file, line.row);
                return said(format!(
                    "Breakpoint {} at {file}:{line}",
                    self.breakpoints.add(Trigger::At(place, None), condition)
                ));
            }
        }
        match place {
            Place::Line(..) => bail!("no kernel of the trace has a statement at or after line {at}"),
            Place::Function(_) => bail!("no kernel of the trace has or calls a function `{at}`"),
        }
    }

    pub(super) fn add_watchpoint(&mut self, text: &str) -> Result<Reply> {
        let (text, condition) = split_condition(text);
        ensure!(!text.is_empty(), "say what to watch, as in `watch tile[3]`");
        let mut watch = Watch::new(text);
        if let Ok(rerun) = self.rerun_mut() {
            rerun.prepare_for(text)?;
            watch.settle(rerun)?;
        }
        said(format!("Watchpoint {}: {text}", self.breakpoints.add(Trigger::Watch(watch), condition)))
    }

    pub(super) fn delete(&mut self, numbers: &str) -> Result<Reply> {
        let doomed: Vec<usize> =
            numbers.split_whitespace().map(|each| Ok(self.breakpoints.get(each)?.number)).collect::<Result<_>>()?;
        self.breakpoints.all.retain(|each| !doomed.is_empty() && !doomed.contains(&each.number));
        said("")
    }

    pub(super) fn set_enabled(&mut self, number: &str, is_enabled: bool) -> Result<Reply> {
        self.breakpoints.get(number)?.is_enabled = is_enabled;
        said("")
    }
}
