//! The editor's breakpoints: at lines, in functions, on data, and at findings.
//!
//! An editor sends all of one file's, or of one kind's, whenever any changes. It may do so before a run is open.

use crate::adapter::Adapter;
use crate::sources::Source;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use wavegrind_findings::{Severity, unknown_name};
use wavegrind_model::{BreakLocation, SourceId, Viewpoint};

/// Each filter's id, label and findings. The first is on by default.
const FILTERS: [(&str, &str, Severity); 2] =
    [("errors", "Findings: errors", Severity::Error), ("warnings", "Findings: warnings", Severity::Warning)];

/// Breakpoints that are sent together.
#[derive(Clone, PartialEq)]
enum Set {
    File(String),
    InTrace(SourceId),
    Functions,
    Data,
}

#[derive(Clone, PartialEq)]
enum Target {
    Place(BreakLocation),
    /// By its `dataId`.
    Data(String),
}

struct Wanted {
    id: usize,
    set: Set,
    target: Target,
    condition: Option<String>,
    /// The model's, once it is set there.
    number: Option<usize>,
}

pub struct Breakpoints {
    wanted: Vec<Wanted>,
    last_id: usize,
    severities: Vec<Severity>,
    /// The expressions that have been offered for watching, each with its `dataId` and where it is meant.
    offered: Vec<(String, String, Option<Viewpoint>)>,
}

impl Default for Breakpoints {
    fn default() -> Self {
        Self { wanted: Vec::new(), last_id: 0, severities: vec![FILTERS[0].2], offered: Vec::new() }
    }
}

#[derive(Deserialize)]
pub struct SetBreakpoints {
    source: Source,
    #[serde(default)]
    breakpoints: Vec<Conditional<AtLine>>,
}

#[derive(Deserialize)]
pub struct List<T> {
    breakpoints: Vec<Conditional<T>>,
}

#[derive(Deserialize)]
struct Conditional<T> {
    #[serde(flatten)]
    at: T,
    condition: Option<String>,
}

#[derive(Deserialize)]
struct AtLine {
    line: u32,
}

#[derive(Deserialize)]
pub struct InFunction {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OnData {
    data_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataBreakpointInfo {
    #[serde(default)]
    variables_reference: usize,
    name: String,
    frame_id: Option<usize>,
}

#[derive(Deserialize)]
pub struct SetExceptionBreakpoints {
    filters: Vec<String>,
}

pub fn exception_filters() -> Value {
    FILTERS
        .iter()
        .map(|&(id, label, _)| json!({ "filter": id, "label": label, "default": id == FILTERS[0].0 }))
        .collect()
}

impl Breakpoints {
    /// The protocol's reason for a stop at some of the model's breakpoints, and the ids of those that are the editor's.
    pub fn identify(&self, numbers: &[usize]) -> (&'static str, Vec<usize>) {
        let hit =
            Vec::from_iter(self.wanted.iter().filter(|each| each.number.is_some_and(|own| numbers.contains(&own))));
        let reason = match hit.first().map(|each| &each.set) {
            Some(Set::Functions) => "function breakpoint",
            Some(Set::Data) => "data breakpoint",
            _ => "breakpoint",
        };
        (reason, hit.into_iter().map(|each| each.id).collect())
    }
}

impl Adapter<'_> {
    pub fn set_breakpoints(&mut self, arguments: SetBreakpoints) -> Result<Value> {
        let in_trace = self.sources.identify(&arguments.source);
        let path = arguments.source.path.unwrap_or_default();
        let first_line = self.first_line as u32;
        let place = |AtLine { line }| {
            let row = line.saturating_sub(first_line);
            let in_file = || BreakLocation::Line(Some(path.clone()), row.saturating_add(1));
            Target::Place(in_trace.map_or_else(in_file, |source| BreakLocation::Row(source, row as usize)))
        };
        Ok(self.replace(in_trace.map_or(Set::File(path.clone()), Set::InTrace), arguments.breakpoints, place))
    }

    pub fn set_function_breakpoints(&mut self, arguments: List<InFunction>) -> Result<Value> {
        Ok(self.replace(Set::Functions, arguments.breakpoints, |at| Target::Place(BreakLocation::Function(at.name))))
    }

    pub fn set_data_breakpoints(&mut self, arguments: List<OnData>) -> Result<Value> {
        Ok(self.replace(Set::Data, arguments.breakpoints, |on| Target::Data(on.data_id)))
    }

    fn replace<T>(&mut self, set: Set, given: Vec<Conditional<T>>, target: impl Fn(T) -> Target) -> Value {
        let mut old = Vec::from_iter(self.breakpoints.wanted.extract_if(.., |each| each.set == set));
        let mut states = Vec::new();
        for Conditional { at, condition } in given {
            let target = target(at);
            let condition = condition.filter(|condition| !condition.trim().is_empty());
            // A watchpoint that is set anew would watch what its expression means now, and not what it meant.
            let is_kept = |each: &Wanted| set == Set::Data && each.target == target && each.number.is_some();
            let mut wanted = old.iter().position(is_kept).map(|at| old.remove(at)).unwrap_or_else(|| {
                self.breakpoints.last_id += 1;
                Wanted { id: self.breakpoints.last_id, set: set.clone(), target, condition: None, number: None }
            });
            wanted.condition = condition;
            states.push(self.plant(&mut wanted));
            self.breakpoints.wanted.push(wanted);
        }
        if let Some(debugger) = &mut self.debugger {
            old.into_iter().filter_map(|each| each.number).for_each(|number| debugger.remove_breakpoint(number));
        }
        json!({ "breakpoints": states })
    }

    /// Sets a breakpoint in the model, and gives its state as the protocol has it.
    fn plant(&mut self, wanted: &mut Wanted) -> Value {
        let mut state = match self.try_to_plant(wanted) {
            Ok(line) => json!({ "verified": true, "line": line }),
            Err(_) if self.debugger.is_none() => json!({ "verified": false, "reason": "pending" }),
            Err(error) => json!({ "verified": false, "reason": "failed", "message": format!("{error:#}") }),
        };
        state["id"] = wanted.id.into();
        state
    }

    /// Returns the line that it has gone to, if it was asked for at one.
    fn try_to_plant(&mut self, wanted: &mut Wanted) -> Result<Option<u64>> {
        let condition = wanted.condition.as_deref();
        let first_line = self.first_line;
        match (&wanted.target, wanted.number) {
            (_, Some(number)) => self.debugger()?.set_condition(number, condition).map(|()| None),
            (Target::Place(place), None) => {
                let planted = self.debugger()?.set_breakpoint(place.clone(), condition)?;
                wanted.number = Some(planted.number);
                let row = match place {
                    BreakLocation::Line(..) => {
                        Some(u64::from(planted.program.name_of(planted.line).1).saturating_sub(1))
                    }
                    BreakLocation::Row(..) => Some(planted.line.row as u64),
                    BreakLocation::Function(_) => None,
                };
                Ok(row.map(|row| row + first_line))
            }
            (Target::Data(id), None) => {
                let offered = self.breakpoints.offered.iter().find(|(own, ..)| own == id).cloned();
                let (_, expression, viewpoint) = offered.context("that data is not of this session")?;
                let debugger = self.debugger()?;
                wanted.number = Some(match viewpoint {
                    Some(viewpoint) => debugger.viewing(viewpoint, |own| own.set_watchpoint(&expression, condition))?,
                    None => debugger.set_watchpoint(&expression, condition)?,
                });
                Ok(None)
            }
        }
    }

    /// Sets those that came before the run was open.
    pub fn plant_waiting_breakpoints(&mut self) {
        let mut all = std::mem::take(&mut self.breakpoints.wanted);
        for wanted in &mut all {
            let state = self.plant(wanted);
            self.client.event("breakpoint", json!({ "reason": "changed", "breakpoint": state }));
        }
        self.breakpoints.wanted = all;
        self.debugger.iter_mut().for_each(|debugger| debugger.catch(&self.breakpoints.severities));
    }

    pub fn set_exception_breakpoints(&mut self, arguments: SetExceptionBreakpoints) -> Result<Value> {
        let severity = |name: &String| {
            let filter = FILTERS.iter().find(|(id, ..)| id == name);
            filter.map(|filter| filter.2).with_context(|| unknown_name("filter", name, FILTERS.map(|filter| filter.0)))
        };
        self.breakpoints.severities = arguments.filters.iter().map(severity).collect::<Result<_>>()?;
        self.debugger.iter_mut().for_each(|debugger| debugger.catch(&self.breakpoints.severities));
        Ok(Value::Null)
    }

    pub fn data_breakpoint_info(&mut self, arguments: DataBreakpointInfo) -> Result<Value> {
        let found = match arguments.variables_reference {
            0 => self.watchable(&arguments.name, arguments.frame_id),
            parent => self.watchable_child(parent, &arguments.name),
        };
        Ok(match found {
            Ok((expression, viewpoint)) => {
                let offered = &mut self.breakpoints.offered;
                let id = format!("{}: {expression}", offered.len() + 1);
                let description = viewpoint
                    .and_then(|own| own.lane)
                    .map_or(expression.clone(), |lane| format!("{expression} in lane {lane}"));
                offered.push((id.clone(), expression, viewpoint));
                json!({ "dataId": id, "description": description, "accessTypes": ["write"], "canPersist": false })
            }
            Err(error) => json!({ "dataId": null, "description": format!("{error:#}") }),
        })
    }

    fn watchable(&mut self, expression: &str, frame: Option<usize>) -> Result<(String, Option<Viewpoint>)> {
        let viewpoint = self.viewpoint(frame)?;
        if let Some(viewpoint) = viewpoint {
            self.debugger()?.viewing(viewpoint, |debugger| debugger.datum(expression))?;
        }
        Ok((expression.into(), viewpoint))
    }
}
