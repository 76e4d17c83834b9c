//! Setting and removing breakpoints and watchpoints.

use super::{Reply, number, said};
use crate::Debugger;
use crate::breakpoints::{Trigger, Watch};
use crate::program::{BreakLocation, Line, Program};
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use std::collections::BTreeSet;
use std::sync::Arc;
use wavegrind_findings::text::abridged;
use wavegrind_findings::{Severity, unknown_name};

/// How many of the trace's files an error lists.
const MAX_FILES_NAMED: usize = 8;

/// A new breakpoint, with its statement in the first program that has one for it.
pub struct Planted {
    pub number: usize,
    pub program: Arc<Program>,
    pub line: Line,
}

fn split_condition(text: &str) -> (&str, Option<&str>) {
    let at = text.find(" if ").or(text.find(" if("));
    at.map_or((text, None), |at| (text[..at].trim(), Some(text[at + " if".len()..].trim())))
}

fn parse_place(text: &str) -> Result<BreakLocation> {
    ensure!(!text.is_empty(), "say where to stop, as in `break 7 if l == 5`");
    if let Ok(line) = text.parse() {
        return Ok(BreakLocation::Line(None, line));
    }
    // A finding gives a column too.
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let without_column = text
        .rsplit_once(':')
        .filter(|(rest, column)| is_number(column) && rest.rsplit_once(':').is_some_and(|(_, line)| is_number(line)));
    Ok(match without_column.map_or(text, |(rest, _)| rest).rsplit_once(':') {
        // The name of a C++ function may have `::`.
        Some((file, line)) if !file.ends_with(':') => BreakLocation::Line(Some(file.into()), number(line)?),
        _ => BreakLocation::Function(text.into()),
    })
}

/// Why none of the trace's programs has a place.
fn nowhere(place: &BreakLocation, programs: &[Arc<Program>]) -> Error {
    match place {
        BreakLocation::Line(Some(file), _) if !programs.iter().any(|program| program.has_file(file)) => {
            let names = BTreeSet::from_iter(programs.iter().flat_map(|program| program.file_names()));
            if names.is_empty() {
                return anyhow!("the trace has no kernel that ran and tells its lines, in `{file}` or elsewhere");
            }
            let known = abridged(names, MAX_FILES_NAMED);
            anyhow!("no kernel of the trace comes from `{file}`; they come from {known}")
        }
        BreakLocation::Line(Some(file), line) => {
            anyhow!("line {line} of `{file}` leads to no statement of a kernel that ran")
        }
        BreakLocation::Line(None, line) => anyhow!("no kernel of the trace has a statement at or after line {line}"),
        BreakLocation::Row(..) => anyhow!("no kernel of the trace has a statement at or after that line"),
        BreakLocation::Function(name) => anyhow!("no kernel of the trace has or calls a function `{name}`"),
    }
}

impl Planted {
    /// What to tell the user.
    pub fn describe(&self) -> String {
        let (file, line) = self.program.name_of(self.line);
        format!("Breakpoint {} at {file}:{line}", self.number)
    }
}

impl Debugger {
    pub fn set_breakpoint(&mut self, place: BreakLocation, condition: Option<&str>) -> Result<Planted> {
        if let BreakLocation::Line(Some(file), _) = &place {
            self.look_for_sources_in(file.as_ref());
        }
        let mut programs = Vec::new();
        for launch in self.timeline.launch_of_each_program(self.command) {
            self.activity.reach(format!("building the program of command {launch}"))?;
            let program = self.program(launch)?;
            if let Some(line) = program.resolve(&place) {
                let number = self.breakpoints.add(Trigger::At(place, None), condition);
                return Ok(Planted { number, program, line });
            }
            programs.push(program);
        }
        Err(nowhere(&place, &programs))
    }

    /// Returns its number.
    pub fn set_watchpoint(&mut self, expression: &str, condition: Option<&str>) -> Result<usize> {
        ensure!(!expression.is_empty(), "say what to watch, as in `watch tile[3]`");
        let mut watch = Watch::new(expression);
        if let Ok(rerun) = self.rerun_mut() {
            rerun.prepare_for(expression)?;
            watch.settle(rerun)?;
        }
        Ok(self.breakpoints.add(Trigger::Watch(watch), condition))
    }

    pub fn set_condition(&mut self, number: usize, condition: Option<&str>) -> Result<()> {
        let found = self.breakpoints.all.iter_mut().find(|each| each.number == number);
        found.context("it has been deleted")?.set_condition(condition);
        Ok(())
    }

    /// A breakpoint or a watchpoint, unless it has gone already.
    pub fn remove_breakpoint(&mut self, number: usize) {
        self.breakpoints.all.retain(|each| each.number != number);
    }

    pub(super) fn add_breakpoint(&mut self, text: &str) -> Result<Reply> {
        let (place, condition) = split_condition(text);
        said(self.set_breakpoint(parse_place(place)?, condition)?.describe())
    }

    pub(super) fn add_watchpoint(&mut self, text: &str) -> Result<Reply> {
        let (expression, condition) = split_condition(text);
        said(format!("Watchpoint {}: {expression}", self.set_watchpoint(expression, condition)?))
    }

    pub(super) fn set_catching(&mut self, what: &str) -> Result<Reply> {
        let (severities, words): (&[_], _) = match what {
            "errors" => (&[Severity::Error], "errors"),
            "findings" | "" => (&[Severity::Error, Severity::Warning], "errors and warnings"),
            "nothing" => (&[], "no findings"),
            _ => bail!(unknown_name("choice", what, ["errors", "findings", "nothing"])),
        };
        self.catch(severities);
        said(format!("`continue` stops at {words}."))
    }

    pub(super) fn delete(&mut self, numbers: &str) -> Result<Reply> {
        let named = numbers.split_whitespace().map(|each| Ok(self.breakpoints.get(each)?.number));
        let named: Vec<usize> = named.collect::<Result<_>>()?;
        match named.is_empty() {
            true => self.breakpoints.all.clear(),
            false => named.into_iter().for_each(|number| self.remove_breakpoint(number)),
        }
        said("")
    }

    pub(super) fn set_enabled(&mut self, number: &str, is_enabled: bool) -> Result<Reply> {
        self.breakpoints.get(number)?.is_enabled = is_enabled;
        said("")
    }
}
